//! Warnings on a hook that works, and may not do what its author meant.

use super::runs::{RunsOfHook, ShownFault};
use crate::evidence::{Facts, HookRun};
use crate::hook::{Role, matcher};
use crate::scenario::McpTool;
use crate::verdict::diagnosis::{has_used_package_manager, is_the_client, lack, refusal};
use crate::verdict::fault::Fault;

/// A hook that runs for each prompt or call is slow from this many milliseconds on.
const SLOW_MS: u64 = 1000;
/// And one that runs a few times in a session, from this many.
const SLOW_OCCASIONAL_MS: u64 = 5000;

pub fn doubts<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Vec<ShownFault<'f, 'a>> {
    let all = [
        refused_harmless_action(fired),
        idle_without_a_program(fired),
        missed_own_server(fired),
        no_worktree(fired),
        unmet_prerequisite(fired),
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
        .filter(|run| !may_rightly_be_refused(facts, run))
        .find(|run| refusal(facts, run).is_some() || run.answer.halt.is_some())?;
    let fault = Fault::RefusedHarmlessAction {
        step: facts.label(run.phase).into(),
    };
    Some(ShownFault { fault, run })
}

/// A call to a stand-in server, a plan and what a `fire` step stages are made up to fit a hook,
/// which may well be there to refuse just that.
fn may_rightly_be_refused(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    let mut mode_changes = facts.frames.mode_changes.iter();
    let changes_mode = mode_changes.any(|change| facts.timeline.phase_of[change.row] == run.phase);
    let is_made_up = facts
        .step(run.phase)
        .is_some_and(|step| step.stand_in_tool().is_some() || step.written.fire.is_some());
    is_made_up || changes_mode
}

/// A client puts the plugin's name before that of a server which the plugin brings.
fn missed_own_server<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Option<ShownFault<'f, 'a>> {
    let run = fired.runs.first()?;
    let stand_in = fired.facts.step(run.phase)?.stand_in_tool()?;
    let own_server = format!("_{}_{}", fired.facts.spec.subject.name, stand_in.server);
    let mut own_tools =
        fired.facts.frames.tools.iter().filter(|name| {
            McpTool::parse(name).is_some_and(|tool| tool.server.ends_with(&own_server))
        });
    if matcher::selects_any(&fired.hook.matcher, own_tools.clone()) {
        return None;
    }
    let same_tool = own_tools.clone().find(|name| name.ends_with(stand_in.tool));
    let tool = same_tool.or(own_tools.next())?.clone();
    Some(ShownFault {
        fault: Fault::MissesOwnServer { tool },
        run,
    })
}

/// Every run ends, with no answer, straight after its search for a program.
fn idle_without_a_program<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Option<ShownFault<'f, 'a>> {
    let run = fired.runs.first()?;
    let program = program_given_up_on(run).filter(|name| !is_the_client(fired.facts.spec, name))?;
    let mut runs = fired.runs.iter();
    let is_always_idle = runs.all(|run| program_given_up_on(run).is_some());
    // One that calls the program without a test has that finding already.
    let is_only_sign = fired.worst_fault().is_none();
    (is_always_idle && is_only_sign).then(|| ShownFault {
        fault: Fault::IdleWithout(program.into()),
        run,
    })
}

fn program_given_up_on<'a>(run: &HookRun<'a>) -> Option<&'a str> {
    let activity = run.tree?.activity();
    // A package manager looks for compilers and the like for its own ends.
    if !run.succeeded() || !run.stdout.trim().is_empty() || has_used_package_manager(activity) {
        return None;
    }
    activity.gave_up_on.as_deref()
}

/// A hook that only listens on this event breaks worktrees, unless another one makes them.
fn no_worktree<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Option<ShownFault<'f, 'a>> {
    let run = fired.runs.first()?;
    let in_step = fired.facts.runs_in(run.phase).iter();
    let mut makers = in_step.filter(|other| other.role == Role::MakesWorktree);
    // Only the recorder sees what a hook on this event prints.
    let are_silent =
        makers.all(|maker| maker.input.is_observed() && maker.stdout.trim().is_empty());
    (run.role == Role::MakesWorktree && are_silent).then_some(ShownFault {
        fault: Fault::NoWorktree,
        run,
    })
}

fn unmet_prerequisite<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Option<ShownFault<'f, 'a>> {
    let spec = fired.facts.spec;
    let mut all = spec.client.events.prerequisites.iter();
    let needed = all.find(|needed| needed.event == fired.hook.event)?;
    let is_met = fired.facts.runs.iter().any(|run| {
        run.is_under_test()
            && run.event == needed.other_event
            && needed.field.is_none_or(|field| run.stdout.contains(field))
    });
    if is_met || (needed.is_only_for_plugins && spec.is_project()) {
        return None;
    }
    Some(ShownFault {
        fault: Fault::FiresOnlyWith(*needed),
        run: fired.runs.first()?,
    })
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
    // One that keeps retrying a download is slow only here.
    let is_own_time = !lack::might_be_excused(fired.facts, run);
    (ms >= limit && !run.is_async() && is_own_time).then_some(ShownFault {
        fault: Fault::Slow { ms },
        run,
    })
}
