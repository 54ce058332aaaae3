//! Warnings on a hook that works, and may not do what its author meant.

use super::runs::{RunsOfHook, ShownFault};
use crate::verdict::diagnosis::refusal;
use crate::verdict::fault::Fault;

/// A hook that runs for each prompt or call is slow from this many milliseconds on.
const SLOW_MS: u64 = 1000;
/// And one that runs a few times in a session, from this many.
const SLOW_OCCASIONAL_MS: u64 = 5000;

pub fn doubts<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Vec<ShownFault<'f, 'a>> {
    let all = [
        refused_harmless_action(fired),
        async_guard(fired),
        unseen_output(fired),
        slowness(fired),
    ];
    all.into_iter().flatten().collect()
}

fn refused_harmless_action<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Option<ShownFault<'f, 'a>> {
    let facts = fired.facts;
    // An `if` names what the guard is for, so a call that fits it is not harmless in its eyes.
    if fired.hook.condition().is_some() || facts.spec.role_of(&fired.hook.event).can_continue() {
        return None;
    }
    let run = fired
        .runs
        .iter()
        .find(|run| refusal(facts, run).is_some() || run.answer.halt.is_some())?;
    let fault = Fault::RefusedHarmlessAction {
        step: facts.label(run.phase).into(),
    };
    Some(ShownFault { fault, run })
}

fn async_guard<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Option<ShownFault<'f, 'a>> {
    let run = fired.runs.first()?;
    (run.role.can_stop_a_call() && run.is_async()).then_some(ShownFault {
        fault: Fault::AsyncGuard,
        run,
    })
}

fn unseen_output<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Option<ShownFault<'f, 'a>> {
    fired.runs.iter().find_map(|run| {
        let fault = Fault::OutputUnseen(run.answer.unseen.clone()?);
        Some(ShownFault { fault, run })
    })
}

/// Judged by the fastest run, so that a busy machine does not make a hook slow.
fn slowness<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Option<ShownFault<'f, 'a>> {
    let timed = fired.runs.iter().filter(|run| run.duration_ms.is_some());
    let run = timed.min_by_key(|run| run.duration_ms)?;
    let ms = run.duration_ms?;
    let is_occasional = fired.facts.spec.event(&run.event).is_occasional();
    let limit = if is_occasional {
        SLOW_OCCASIONAL_MS
    } else {
        SLOW_MS
    };
    (ms >= limit && !run.is_async()).then_some(ShownFault {
        fault: Fault::Slow { ms },
        run,
    })
}
