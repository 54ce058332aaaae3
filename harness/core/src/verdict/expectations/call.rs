//! The expectations on a step's tool call: `denied`, `allowed`, `asked`, `approved_by` and
//! `rewritten`.

use serde_json::Value;

use super::step::JudgedStep;
use crate::client::{Call, CallEnd};
use crate::evidence::{HookRun, Owner, RunEnding};
use crate::hook::Role;
use crate::scenario::file::Approver;
use crate::scenario::{Expect, Text};
use crate::util::json::Lenient;
use crate::util::text::excerpt;
use crate::verdict::diagnosis::crashed;
use crate::verdict::miss::{CallOutcome, Miss};

pub fn denied(step: &JudgedStep<'_, '_>, expect: &Expect) -> Option<Miss> {
    let wanted = expect.denied.as_ref()?;
    let outcome = call_outcome(step);
    if outcome != CallOutcome::RefusedByHook {
        return Some(Miss::NotDenied(outcome));
    }
    let text = wanted
        .texts()
        .iter()
        .find(|text| !model_was_told(step, text))?;
    Some(Miss::ReasonNotTold {
        text: text.clone(),
        reasons: step.refusals(Role::can_stop_a_call),
    })
}

/// A client may repeat the command to the model, so the words must also be a hook's.
fn model_was_told(step: &JudgedStep<'_, '_>, text: &Text) -> bool {
    let answers = step.runs_with(Role::can_stop_a_call).map(|run| &run.answer);
    let hooks_words = Vec::from_iter(answers.flat_map(|it| it.refusal.iter().chain(&it.context)));
    text.plain_texts(&hooks_words).iter().any(|text| {
        // It may also drop a final full stop.
        let was_shown = step
            .facts
            .model_read(step.phase, text.trim_end_matches('.'));
        was_shown && hooks_words.iter().any(|words| words.contains(text))
    })
}

pub fn allowed(step: &JudgedStep<'_, '_>, expect: &Expect) -> Option<Miss> {
    // The parser has refused `allowed = false`.
    expect.allowed?;
    let outcome = call_outcome(step);
    if outcome != CallOutcome::Ran {
        return Some(Miss::NotAllowed(outcome));
    }
    let mut guards = step.runs_with(Role::can_stop_a_call);
    guards
        .any(|run| failed_to_decide(step, run))
        .then_some(Miss::GuardFailed)
}

/// An async hook has no say in the call, and neither has one that the client would not run.
fn failed_to_decide(step: &JudgedStep<'_, '_>, run: &HookRun<'_>) -> bool {
    !run.is_async() && run.ending != RunEnding::Refused && crashed(step.facts, run)
}

pub fn asked(step: &JudgedStep<'_, '_>, expect: &Expect) -> Option<Miss> {
    let wanted = expect.asked?;
    (wanted != hook_asked_user(step)).then(|| Miss::Asked {
        wanted,
        outcome: call_outcome(step),
    })
}

pub fn approved_by(step: &JudgedStep<'_, '_>, expect: &Expect) -> Option<Miss> {
    let wanted = expect.approved_by?;
    let approver = approver(step);
    (approver != Some(wanted)).then(|| Miss::OtherApprover {
        wanted,
        approver,
        outcome: call_outcome(step),
    })
}

/// `None` if the tool did not run, or ran on the word of a hook that is not under test.
fn approver(step: &JudgedStep<'_, '_>) -> Option<Approver> {
    if step.facts.own_call_end(step.phase) != CallEnd::Ran {
        None
    } else if step.facts.user_answered(step.phase) {
        Some(Approver::User)
    } else if step.runs.iter().copied().any(approves) {
        Some(Approver::Hook)
    } else if step
        .facts
        .runs_in(step.phase)
        .iter()
        .any(|run| !run.is_under_test() && approves(run))
    {
        None
    } else {
        Some(Approver::Client)
    }
}

fn approves(run: &HookRun<'_>) -> bool {
    run.answer.approves && run.answer.flaws.is_empty() && !run.is_async()
}

pub fn rewritten(step: &JudgedStep<'_, '_>, expect: &Expect) -> Option<Miss> {
    let wanted = expect.rewritten.as_ref()?;
    let ran_with = rewritten_input(step);
    let values = ran_with.map(values_as_text).unwrap_or_default();
    let holds_texts = wanted
        .texts()
        .iter()
        .all(|text| values.iter().any(|value| text.is_in(value)));
    if wanted.happened() == ran_with.is_some() && holds_texts {
        return None;
    }
    Some(Miss::Rewritten {
        wanted: wanted.clone(),
        ran_with: ran_with.cloned(),
        outcome: call_outcome(step),
    })
}

/// Each value at any depth: a string as it reads, and any other as JSON spells it.
fn values_as_text(input: &Value) -> Vec<String> {
    match input {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(values_as_text).collect(),
        Value::Object(fields) => fields.values().flat_map(values_as_text).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => vec![input.to_string()],
    }
}

fn call_outcome(step: &JudgedStep<'_, '_>) -> CallOutcome {
    let call = step.facts.own_call(step.phase);
    match step.facts.own_call_end(step.phase) {
        CallEnd::Ran if hook_asked_user(step) => CallOutcome::RanAfterAsking,
        CallEnd::Ran => CallOutcome::Ran,
        CallEnd::Refused if step.refusals(Role::can_stop_a_call).is_empty() => {
            CallOutcome::StoppedOtherwise
        }
        CallEnd::Refused => CallOutcome::RefusedByHook,
        CallEnd::Dropped if !step.facts.reached_the_model(step.phase) => CallOutcome::PromptNotSent,
        CallEnd::Dropped => CallOutcome::Dropped(call.map(|call| excerpt(&call.result))),
    }
}

/// The client names a hook as its reason for asking, and a hook under test did ask.
fn hook_asked_user(step: &JudgedStep<'_, '_>) -> bool {
    let mut guards = step.runs_with(Role::can_stop_a_call);
    step.facts.user_was_asked(step.phase) && guards.any(|run| run.answer.asks_user)
}

/// The input with which the tool ran, if that came from a hook under test and not from the model.
fn rewritten_input<'a>(step: &JudgedStep<'_, 'a>) -> Option<&'a Value> {
    let call = step.facts.turn(step.phase)?.own_call()?;
    // The harness's own hook follows each call, and sees its real input.
    let mut runs = step.facts.runs_in(step.phase).iter();
    let witness = runs.find(|run| run.owner == Owner::Harness && run.call == call.id)?;
    let ran_with = witness.input.tool_input();

    step.runs_with(Role::can_stop_a_call)
        .any(|run| has_rewritten(run, call, ran_with))
        .then_some(ran_with)
}

/// A rewrite that only repeats the model's input is none.
fn has_rewritten(run: &HookRun<'_>, call: &Call, ran_with: &Value) -> bool {
    let Some(rewrite) = &run.answer.rewrite else {
        return false;
    };
    // A client may give hooks the input under other names than the model used.
    let mut before = run.input.tool_input();
    if before.is_null() {
        before = &call.input;
    }
    let is_in_the_input = rewrite
        .fields()
        .all(|(name, value)| ran_with[name] == *value);
    is_in_the_input && rewrite.fields().any(|(name, value)| before[name] != *value)
}
