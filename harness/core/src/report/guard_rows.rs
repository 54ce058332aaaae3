//! The guard tables' part of a report.

use schemars::JsonSchema;
use serde::Serialize;

use crate::evidence::{Facts, RowFacts};
use crate::format::guard::{Decision, GuardedTool};
use crate::util::text::excerpt;
use crate::verdict::decide;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct RowLine {
    /// A command, or a path.
    pub input: String,
    pub expected: Decision,
    pub observed: Decision,
    pub tool: GuardedTool,
    /// The command that was written, where this is another spelling of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spelling_of: Option<String>,
    /// The start of what a hook gave as its reason to refuse or to ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Whether the client itself acted on the row, or on a recorded answer of the same form.
    pub confirmed: bool,
    /// Whether any hook under test ran on it.
    #[serde(skip)]
    pub was_seen: bool,
}

impl RowLine {
    pub fn all(facts: &Facts<'_>) -> Vec<Self> {
        let rows = facts.tables.rows.values();
        rows.map(|fired| Self::of(facts, fired)).collect()
    }

    pub(super) fn of(facts: &Facts<'_>, fired: &RowFacts<'_>) -> Self {
        let outcome = decide(facts, fired);
        let mut answers = fired.runs.iter().map(|run| &run.answer);
        let reason = answers.find_map(|it| it.refusal.as_ref().or(it.reason_to_ask.as_ref()));
        Self {
            input: fired.row.input.clone(),
            expected: fired.row.expected,
            observed: outcome.observed,
            tool: fired.row.tool,
            spelling_of: fired.row.spelling_of.clone(),
            reason: reason.map(|reason| excerpt(reason)),
            confirmed: outcome.is_confirmed,
            was_seen: !fired.runs.is_empty(),
        }
    }

    pub fn is_missed(&self) -> bool {
        self.observed != self.expected
    }
}
