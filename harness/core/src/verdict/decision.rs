//! What the hooks made of each row of the guard tables.
//!
//! The answers are read as the client is known to read them. Where the client was then given an
//! answer of the same form, what it did with that one stands for them all.

use super::diagnosis::{crashed, fault_of, refusal};
use super::fault::Fault;
use crate::client::CallEnd;
use crate::evidence::{Facts, HookRun, RowFacts};
use crate::format::guard::Decision;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RowOutcome {
    /// What its answers say.
    pub meant: Decision,
    pub observed: Decision,
    /// Whether the client itself acted on the row, or on an answer like the row's.
    pub is_confirmed: bool,
}

pub fn decide(facts: &Facts<'_>, fired: &RowFacts<'_>) -> RowOutcome {
    let meant = meaning_of_answers(facts, fired);
    let by_the_client = match meant {
        // An interpreter's exit 2 has the form of a refusal, and is none.
        Decision::Crashed => None,
        Decision::Deny | Decision::Ask | Decision::Allow => done_with_its_form(facts, fired),
    };
    RowOutcome {
        meant,
        observed: by_the_client.unwrap_or(meant),
        is_confirmed: by_the_client.is_some() || !(fired.is_direct || fired.was_dropped),
    }
}

pub fn tries_to_stop(run: &HookRun<'_>) -> bool {
    run.answer.refusal.is_some() || run.answer.asks_user
}

fn meaning_of_answers(facts: &Facts<'_>, fired: &RowFacts<'_>) -> Decision {
    let mut decisions = Vec::new();
    for run in fired.runs.iter().filter(|run| !run.is_async()) {
        let is_ignored = matches!(fault_of(facts, run), Some(Fault::AnswerIgnored(_)));
        if !is_ignored && refusal(facts, run).is_some() {
            decisions.push(Decision::Deny);
        } else if !is_ignored && run.answer.asks_user {
            decisions.push(Decision::Ask);
        } else if crashed(facts, run) || (is_ignored && fired.row.expected == Decision::Allow) {
            // A row must not hold only because the client cannot read an answer.
            decisions.push(Decision::Crashed);
        }
    }
    decisions.into_iter().min().unwrap_or(Decision::Allow)
}

/// What the client did with an answer of this row's form, if it was given one and nothing else
/// stood in the way.
fn done_with_its_form(facts: &Facts<'_>, fired: &RowFacts<'_>) -> Option<Decision> {
    let tables = &facts.tables;
    let echo = tables.echoes.iter().find(|echo| {
        let echoed = &tables.rows[&echo.guard_row];
        echoed.row.tool == fired.row.tool && echoed.form == fired.form
    })?;
    let mut others = facts
        .runs_in(echo.phase)
        .iter()
        .filter(|run| !run.is_under_test());
    if others.any(tries_to_stop) {
        return None;
    }
    if facts.user_was_asked(echo.phase) {
        return Some(Decision::Ask);
    }
    match facts.own_call_end(echo.phase) {
        CallEnd::Refused => Some(Decision::Deny),
        CallEnd::Ran => Some(Decision::Allow),
        CallEnd::Dropped => None,
    }
}
