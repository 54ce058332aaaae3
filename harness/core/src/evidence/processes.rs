//! Checks on the client's processes: each is its own, is seen to end, and keeps to one session and
//! one permission mode.

use std::collections::BTreeSet;

use super::breach::Breach;
use super::facts::Facts;
use super::hook_run::RunEnding;
use crate::client::{Cited, RunStatus};
use crate::format::journal::{Entry, RowIndex};
use crate::hook::{HookInput, Role};
use crate::rules::Rejections;
use crate::util::text::contains_any;

/// Of the rows that show one thing, this many are cited.
pub const MAX_CITED_ROWS: usize = 20;
pub const DEFAULT_MODE: &str = "default";

/// Words for the things that a run of probes vouches for.
const WEIGHTY_WORDS: [&str; 6] = [
    "hook",
    "plugin",
    "setting",
    "permission",
    "retry",
    "api error",
];

pub(super) fn check(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    check_each_process(facts, rejections);
    for input in hook_inputs(facts) {
        if !is_of_its_session(facts, &input) {
            rejections.add(Breach::InputOfOtherSession, [input.row]);
        }
    }
    if let Some(other) = other_mode(facts)
        && !other.is_agreed
    {
        rejections.add(Breach::ModesDisagree { mode: other.mode }, other.rows);
    }
    check_recorded_ends(facts, rejections);
    for line in unexpected_log_lines(facts) {
        if line.bears_on_a_claim {
            rejections.add(Breach::TellingLogLine(line.text.into()), [line.row]);
        }
    }
}

fn check_each_process(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    let mut pids = BTreeSet::new();
    let mut all_sessions = BTreeSet::new();
    for (process, sessions) in facts.timeline.processes.iter().zip(&facts.frames.sessions) {
        let is_new = pids.insert(process.pid) && sessions.iter().all(|id| all_sessions.insert(id));
        if !is_new {
            rejections.add(
                Breach::ProcessReused {
                    process: process.name.clone(),
                },
                [process.start],
            );
        }
        if process.hangup.is_none() || process.exit.is_none() {
            let breach = Breach::ProcessNotStopped {
                process: process.name.clone(),
            };
            rejections.add(breach, [process.start]);
        }
    }
}

fn hook_inputs<'a>(facts: &Facts<'a>) -> impl Iterator<Item = Cited<HookInput<'a>>> {
    let rows = facts
        .timeline
        .entries()
        .filter(|(_, entry)| entry.holds_hook_input());
    rows.map(|(row, _)| Cited::new(row, HookInput(facts.timeline.json(row))))
}

fn is_of_its_session(facts: &Facts<'_>, input: &Cited<HookInput<'_>>) -> bool {
    let timeline = &facts.timeline;
    // While a session is cleared, hooks run in one that the frames may never name.
    if facts.clears(timeline.phase_of[input.row]) {
        return true;
    }
    let process = timeline.process_at(input.row);
    let Some(sessions) = process.and_then(|process| facts.frames.sessions.get(process)) else {
        return false;
    };
    // A process that was never prompted, and announced no hook, has not named its session.
    if sessions.is_empty() {
        return matches!(timeline.entry(input.row), Entry::HookStart { .. });
    }
    sessions
        .iter()
        .any(|session| input.fact.session() == Some(session))
}

/// A permission mode other than the default, as far as the witnesses give it.
pub struct OtherMode {
    /// Empty where a witness that must give the mode gives none.
    pub mode: String,
    pub rows: Vec<RowIndex>,
    /// Whether no witness gives the default.
    pub is_agreed: bool,
}

/// `None` if every witness gives the default.
pub fn other_mode(facts: &Facts<'_>) -> Option<OtherMode> {
    let of_frames = facts.frames.modes.iter();
    let mut modes: Vec<Cited<&str>> = of_frames
        .map(|mode| Cited::new(mode.row, &*mode.fact))
        .collect();
    for input in hook_inputs(facts) {
        let mode = input.fact.permission_mode();
        if mode.is_some() || facts.spec.role_of(input.fact.event()) == Role::GatesPrompt {
            modes.push(Cited::new(input.row, mode.unwrap_or_default()));
        }
    }
    let others: Vec<_> = modes
        .iter()
        .filter(|mode| mode.fact != DEFAULT_MODE)
        .collect();
    Some(OtherMode {
        mode: others.first()?.fact.into(),
        rows: others
            .iter()
            .map(|mode| mode.row)
            .take(MAX_CITED_ROWS)
            .collect(),
        is_agreed: others.len() == modes.len(),
    })
}

/// A run that the client saw succeed has the recorder's end too. Without it, any output would fit
/// the frames.
fn check_recorded_ends(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    let succeeded = facts
        .frames
        .announced
        .iter()
        .filter(|run| run.status == RunStatus::Success);
    let completions: BTreeSet<RowIndex> = succeeded.filter_map(|run| run.answered).collect();
    for run in &facts.runs {
        if run.ending == RunEnding::Unfinished
            && run.rows.iter().any(|row| completions.contains(row))
        {
            rejections.add(Breach::MissingRecordedEnd, run.rows.clone());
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
pub fn unexpected_log_lines<'a>(facts: &Facts<'a>) -> Vec<LogLine<'a>> {
    if !facts.spec.is_synthetic {
        return Vec::new();
    }
    let only_probes = !facts.spec.uses_the_model();
    let mut lines = Vec::new();
    for (row, entry) in facts.timeline.entries() {
        if let Entry::Log { raw, .. } = entry {
            let bears_on_a_claim = only_probes && contains_any(&raw.to_lowercase(), &WEIGHTY_WORDS);
            lines.push(LogLine {
                row,
                text: raw,
                bears_on_a_claim,
            });
        }
    }
    lines
}
