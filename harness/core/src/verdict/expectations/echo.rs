//! Tells a text that a hook or a tool gave the model from one that the client only repeated.
//!
//! When a hook refuses, or a call is not run, the client writes an error for the model. It may quote
//! the hook's command and the call's input. A text in those shows nothing about what the hook does.

use super::dropped_call::may_test_removal;
use super::step::JudgedStep;
use crate::client::CallEnd;
use crate::util::json::Lenient;

/// Whether the step's requests hold `text`, but nowhere outside such an error's own words.
pub fn is_only_echoed(step: &JudgedStep<'_, '_>, text: &str) -> bool {
    let facts = step.facts;
    let runs = facts.runs_in(step.phase);
    let mut reasons = runs.iter().filter_map(|run| run.answer.refusal.as_ref());
    if reasons.any(|reason| reason.contains(text)) {
        return false;
    }
    let mut echoes = echoes_of_call(step);
    for run in runs {
        if run.answer.refusal.is_some() || !run.succeeded() {
            echoes.extend(parts_between_variables(&run.command));
        }
    }
    echoes.retain(|echo| echo.contains(text));
    !echoes.is_empty()
        && facts.model_read(step.phase, text)
        && !facts.model_read_outside(step.phase, text, &echoes)
}

fn echoes_of_call<'f>(step: &JudgedStep<'f, '_>) -> Vec<&'f str> {
    let facts = step.facts;
    let Some(call) = facts.own_call(step.phase) else {
        return Vec::new();
    };
    let planned = facts.turn(step.phase).and_then(|turn| turn.own_call());
    let error_is_the_point = facts
        .step(step.phase)
        .is_some_and(|step| may_test_removal(facts, step));
    match call.end {
        CallEnd::Ran => Vec::new(),
        CallEnd::Dropped if error_is_the_point => Vec::new(),
        CallEnd::Dropped => vec![&call.result],
        CallEnd::Refused => planned.map(|call| call.input.strings()).unwrap_or_default(),
    }
}

/// The client fills in each `${NAME}` before it quotes a command.
fn parts_between_variables(command: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut rest = command;
    while let Some((before, variable)) = rest.split_once("${")
        && let Some((_name, after)) = variable.split_once('}')
    {
        parts.push(before);
        rest = after;
    }
    parts.push(rest);
    parts
}
