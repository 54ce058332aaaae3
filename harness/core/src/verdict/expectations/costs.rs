//! The expectations on what a step's hooks cost: `max_time` and `max_context`.

use super::step::JudgedStep;
use crate::evidence::{Facts, HookRun};
use crate::scenario::Expect;
use crate::verdict::context::context_length;
use crate::verdict::miss::Miss;

pub fn time(step: &JudgedStep<'_, '_>, expect: &Expect) -> Option<Miss> {
    let limit_ms = expect.time_limit()?.as_millis() as u64;
    let runs = step.facts.own_and_startup_runs(step.phase).into_iter();
    let timed = runs.filter_map(|run| Some((own_ms(step.facts, run)?, &run.event)));
    let Some((ms, event)) = timed.max() else {
        return Some(Miss::NothingTimed);
    };
    (ms > limit_ms).then(|| Miss::TooSlow {
        event: event.clone(),
        ms,
        limit_ms,
    })
}

/// `None` for a hook that nobody waits for. Of one that passes no recorder, there is only the
/// client's figure.
pub fn own_ms(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<u64> {
    let measured = facts.recorded_end(run).and_then(|end| end.own_ms);
    measured.or(run.duration_ms).filter(|_| !run.is_async())
}

pub fn context(step: &JudgedStep<'_, '_>, expect: &Expect) -> Option<Miss> {
    let limit = expect.max_context?;
    let runs = step.facts.own_and_startup_runs(step.phase);
    if runs.is_empty() {
        return Some(Miss::NoContextToCount);
    }
    let characters = runs.into_iter().map(context_length).sum();
    (characters > limit).then_some(Miss::TooMuchContext { characters, limit })
}
