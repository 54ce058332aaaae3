//! What the client wrote to its stderr in a run that gives it no reason to write there.
//!
//! A line that may bear on a claim rejects the run here. `verdict` warns of any other.

use super::breach::Breach;
use super::facts::Facts;
use crate::format::journal::{Entry, RowIndex};
use crate::rules::Rejections;
use crate::util::text::contains_any;

/// Words for the things that a run of probes vouches for.
const CLAIM_WORDS: [&str; 6] = [
    "hook",
    "plugin",
    "setting",
    "permission",
    "retry",
    "api error",
];

pub(super) fn check(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    for line in unexpected_lines(facts) {
        if line.bears_on_a_claim {
            rejections.add(Breach::TellingLogLine(line.text.into()), [line.row]);
        }
    }
}

pub struct LogLine<'a> {
    pub row: RowIndex,
    pub text: &'a str,
    /// It is in a run of probes alone, and speaks of something that such a run vouches for.
    pub bears_on_a_claim: bool,
}

/// The client's stderr in a run of the synthetic plugin, which gives it nothing to say there.
pub fn unexpected_lines<'a>(facts: &Facts<'a>) -> Vec<LogLine<'a>> {
    if !facts.spec.is_synthetic {
        return Vec::new();
    }
    let only_probes = !facts.spec.uses_the_model();
    let mut lines = Vec::new();
    for (row, entry) in facts.timeline.entries() {
        if let Entry::Log { raw, .. } = entry {
            let bears_on_a_claim = only_probes && contains_any(&raw.to_lowercase(), &CLAIM_WORDS);
            lines.push(LogLine {
                row,
                text: raw,
                bears_on_a_claim,
            });
        }
    }
    lines
}
