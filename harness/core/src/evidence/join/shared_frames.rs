//! Joins traces with frames that stand for all the hooks on an event at once.
//!
//! Such frames name no hook, so which hook ran rests on its trace. They do say whether any hook
//! failed, and which of their words the client took. A frame may be written well after what it
//! tells of, so those are compared over a whole group, and not pair by pair.

use super::pairing;
use super::traces::Trace;
use crate::client::{AnnouncedRun, RunStatus};
use crate::evidence::breach::Breach;
use crate::evidence::facts::Facts;
use crate::evidence::hook_run::HookRun;
use crate::format::frozen::Witness;
use crate::hook::answer::EXIT_REFUSE;
use crate::hook::{MatcherTarget, Role, marker};
use crate::rules::Rejections;

/// Adds its frames to each trace that they agree with. It gives back the frames of a failure that
/// no trace explains, which are those of a hook that never started.
pub fn share<'f>(
    facts: &Facts<'_>,
    traces: &mut [Trace<'_>],
    pairs: &[&'f AnnouncedRun],
    rejections: &mut Rejections<Breach>,
) -> Vec<&'f AnnouncedRun> {
    let mut untaken = Vec::from_iter(pairs.iter().flat_map(|pair| &pair.accepted));
    let client_saw_a_failure = pairs.iter().any(|pair| has_failed(pair));

    for Trace { run, .. } in traces.iter_mut() {
        let fits = if facts.spec.is_synthetic {
            take_markers_words(run, &mut untaken)
        } else {
            client_saw_a_failure || !is_failure(run)
        };
        let first_row = run.first_row();
        let mut later = pairs.iter().filter(|pair| pair.answered > Some(first_row));
        if fits && let Some(pair) = later.next() {
            add_frames(run, pair);
        }
    }

    let runs = Vec::from_iter(traces.iter().map(|trace| &trace.run));
    let has_untraced_words = if facts.spec.is_synthetic {
        !untaken.is_empty()
    } else {
        !untaken.is_empty() && runs.iter().all(|run| said_nothing(run))
    };
    if let Some(first) = pairs.first()
        && facts.spec.records_every_hook_on(&first.event)
        && (has_untraced_words || runs.len() < pairs_that_had_a_hook(facts, pairs))
    {
        let event = first.event.clone();
        rejections.add(Breach::AnnouncedButNotRecorded { event }, [first.started]);
    }

    let mut failed = Vec::from_iter(pairs.iter().copied().filter(|pair| has_failed(pair)));
    if traces.iter().any(may_have_failed) {
        failed.clear();
    }
    failed
}

/// A marker's words are known, and the client repeats them once.
fn take_markers_words(run: &HookRun<'_>, untaken: &mut Vec<&String>) -> bool {
    let Some(words) = run.marker.and_then(|label| marker::words(label, run.input)) else {
        return true;
    };
    let place = untaken.iter().position(|text| **text == words);
    place.map(|place| untaken.remove(place)).is_some()
}

/// Only a hook that the client gave up on has its status: any other may be a neighbour's.
fn add_frames(run: &mut HookRun<'_>, pair: &AnnouncedRun) {
    if pair.status == RunStatus::Cancelled {
        pairing::add_frames(run, pair);
    } else {
        run.rows.push(pair.started);
        run.rows.extend(pair.answered);
        run.witnesses.push(Witness::Frames);
    }
}

/// The client also announces an event on which every matcher then selects nothing.
fn pairs_that_had_a_hook(facts: &Facts<'_>, pairs: &[&AnnouncedRun]) -> usize {
    let sure = pairs.iter().filter(|pair| {
        let mut hooks = facts
            .spec
            .all_hooks()
            .filter(|hook| hook.event == pair.event);
        let may_select_nothing = facts.spec.event(&pair.event).matcher == MatcherTarget::ToolName
            || hooks.any(|hook| !hook.matcher.is_empty());
        !has_failed(pair) && !may_select_nothing
    });
    sure.count()
}

fn has_failed(pair: &AnnouncedRun) -> bool {
    matches!(pair.status, RunStatus::Error | RunStatus::Cancelled)
}

fn is_failure(run: &HookRun<'_>) -> bool {
    run.exit
        .is_some_and(|exit| exit != 0 && exit != EXIT_REFUSE)
}

/// The client may also fail a hook for its answer, or for a process that keeps its output open.
fn may_have_failed(trace: &Trace<'_>) -> bool {
    let run = &trace.run;
    let may_be_for_its_answer = run.role == Role::AnswersApproval && !run.stdout.is_empty();
    is_failure(run) || run.exit.is_none() || trace.is_partial() || may_be_for_its_answer
}

/// The output of a hook that did not end by itself is not known.
fn said_nothing(run: &HookRun<'_>) -> bool {
    run.exit.is_some() && run.stdout.is_empty() && run.stderr.is_empty()
}
