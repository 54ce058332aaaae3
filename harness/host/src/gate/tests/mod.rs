//! The gate's rules, one condition at a time: on sketches of a run, and on edits of real receipts.

mod attribution;
mod diagnosis;
mod effects;
mod expectations;
mod health;
mod installation;
mod plan;
mod probes;
mod requests;
mod sketch;
mod summary;
mod witnesses;

use super::outcome::Report;
use crate::rules::Finding;

impl Report {
    /// Each finding as `VERDICT RULE: MESSAGE`, with its cause and its fix.
    pub(crate) fn lines(&self) -> Vec<String> {
        let line = |finding: &Finding| {
            let more = [&finding.cause, &finding.fix]
                .into_iter()
                .flatten()
                .map(|more| format!(" | {more}"));
            format!(
                "{} {}: {}{}",
                finding.verdict.word(),
                finding.rule,
                finding.message,
                String::from_iter(more)
            )
        };
        self.findings.iter().map(line).collect()
    }

    /// The first finding whose line holds these words.
    #[track_caller]
    pub(crate) fn finds(&self, words: &str) -> &Finding {
        let at = self.lines().iter().position(|line| line.contains(words));
        &self.findings[at.ok_or_else(|| self.lines()).expect(words)]
    }

    #[track_caller]
    pub(crate) fn lacks(&self, words: &str) -> &Self {
        assert!(
            !self.lines().iter().any(|line| line.contains(words)),
            "{words:?} in {:#?}",
            self.lines()
        );
        self
    }

    /// One finding, with these words, or none if there are no words.
    #[track_caller]
    pub(crate) fn finds_only(&self, words: &str) -> &Self {
        let lines = self.lines();
        let fits = lines.len() == usize::from(!words.is_empty())
            && lines.iter().all(|line| line.contains(words));
        assert!(fits, "expected only {words:?}: {lines:#?}");
        self
    }
}
