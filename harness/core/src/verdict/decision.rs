//! What the hooks made of each row of the guard tables.
//!
//! The answers are read as the client is known to read them. Where the client was then given an
//! answer of the same form, what it did with that one stands for them all.

use super::diagnosis::{crashed, refusal};
use crate::client::CallEnd;
use crate::evidence::{Echo, Facts, HookRun, RowFacts};
use crate::format::guard::Decision;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RowOutcome {
    /// What its answers say.
    pub read: Decision,
    pub observed: Decision,
    /// Whether the client itself acted on the row, or on an answer like the row's.
    pub is_confirmed: bool,
}

pub fn decide(facts: &Facts<'_>, row: &RowFacts<'_>) -> RowOutcome {
    let read = reading(facts, row);
    let mut echoes = facts.tables.echoes.iter();
    let like = echoes.find(|echo| {
        let echoed = &facts.tables.rows[&echo.guard_row];
        (echoed.row.tool, echoed.form) == (row.row.tool, row.form) && reading(facts, echoed) == read
    });
    // The form of a row that no hook under test decided may be another plugin's doing.
    let is_decided = row.runs.iter().any(tries_to_stop) && read != Decision::Crashed;
    let heeded = like
        .filter(|_| is_decided)
        .and_then(|echo| what_the_client_did(facts, echo));
    RowOutcome {
        read,
        observed: heeded.unwrap_or(read),
        is_confirmed: heeded.is_some() || !row.is_direct,
    }
}

pub fn tries_to_stop(run: &HookRun<'_>) -> bool {
    run.answer.refusal.is_some() || run.answer.asks_user
}

fn reading(facts: &Facts<'_>, row: &RowFacts<'_>) -> Decision {
    let awaited = || row.runs.iter().filter(|run| !run.is_async());
    let flawless = || awaited().filter(|run| run.answer.flaws.is_empty());
    if flawless().any(|run| refusal(facts, run).is_some()) {
        Decision::Deny
    } else if flawless().any(|run| run.answer.asks_user) {
        Decision::Ask
    } else if awaited().any(|run| crashed(facts, run)) {
        Decision::Crashed
    } else {
        Decision::Allow
    }
}

/// `None` if it never got to the call.
fn what_the_client_did(facts: &Facts<'_>, echo: &Echo) -> Option<Decision> {
    if facts.user_was_asked(echo.phase) {
        return Some(Decision::Ask);
    }
    match facts.own_call_end(echo.phase) {
        CallEnd::Refused => Some(Decision::Deny),
        CallEnd::Ran => Some(Decision::Allow),
        CallEnd::Dropped => None,
    }
}
