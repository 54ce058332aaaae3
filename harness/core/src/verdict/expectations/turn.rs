//! The expectations on a step's turn: `blocked`, `continued` and `compacted`.

use super::echo::is_only_echoed;
use super::step::JudgedStep;
use crate::evidence::HookRun;
use crate::hook::Role;
use crate::scenario::Expect;
use crate::verdict::diagnosis::{continued_class, refusal};
use crate::verdict::miss::Miss;

pub fn blocked(step: &JudgedStep<'_, '_>, expect: &Expect) -> Option<Miss> {
    let wanted = expect.blocked.as_ref()?;
    let was_sent = step.facts.reached_the_model(step.phase);
    let reasons = step.reasons_to_stop(Role::can_stop_a_prompt);
    let gives_texts = wanted
        .texts()
        .iter()
        .all(|text| reasons.iter().any(|reason| text.is_in(reason)));

    let was_blocked = !was_sent && !reasons.is_empty() && gives_texts;
    let holds = if wanted.happened() {
        was_blocked
    } else {
        was_sent
    };
    if holds {
        return None;
    }
    Some(Miss::Blocked {
        wanted: wanted.clone(),
        stopped_for: (!was_sent).then_some(reasons),
    })
}

pub fn continued(step: &JudgedStep<'_, '_>, expect: &Expect) -> Option<Miss> {
    let wanted = expect.continued.as_ref()?;
    let went_on = step.runs.iter().any(|run| made_it_go_on(step, run));
    let was_told =
        |text: &String| step.facts.model_read(step.phase, text) && !is_only_echoed(step, text);
    let gives_texts = wanted.texts().iter().all(|text| {
        step.facts
            .plain_texts(step.phase, text)
            .iter()
            .any(was_told)
    });
    if wanted.happened() == went_on && gives_texts {
        return None;
    }
    Some(Miss::Continued {
        wanted: wanted.clone(),
        went_on,
    })
}

fn made_it_go_on(step: &JudgedStep<'_, '_>, run: &HookRun<'_>) -> bool {
    let Some(class) = continued_class(run.role) else {
        return false;
    };
    let asked_to = refusal(step.facts, run).is_some() || run.answer.context.is_some();
    asked_to && step.facts.continuations(step.phase, class) > 0
}

pub fn compacted(step: &JudgedStep<'_, '_>, expect: &Expect) -> Option<Miss> {
    let wanted = expect.compacted?;
    let happened = step.facts.was_compacted(step.phase);
    if wanted {
        return (!happened).then_some(Miss::NotCompacted);
    }
    if happened {
        return Some(Miss::CompactionNotStopped);
    }
    let reasons = step.reasons_to_stop(|role| role == Role::GatesCompaction);
    reasons.is_empty().then_some(Miss::NothingToCompact)
}
