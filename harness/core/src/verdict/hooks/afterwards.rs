//! Warnings on what becomes of a working hook's doings later in a session, after it, and once
//! the plugin is published.

use super::runs::{RunsOfHook, ShownFault};
use crate::evidence::HookRun;
use crate::hook::{Role, Trigger, matcher};
use crate::scenario::{Act, Action};
use crate::verdict::fault::Fault;

pub fn doubts<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Vec<ShownFault<'f, 'a>> {
    let all = [
        context_not_renewed(fired),
        process_left(fired),
        only_in_project(fired),
    ];
    all.into_iter().flatten().collect()
}

/// A subject with any hook for the occasion has thought of it, whatever that hook says.
fn context_not_renewed<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Option<ShownFault<'f, 'a>> {
    let spec = fired.facts.spec;
    let event = spec.event(&fired.hook.event);
    let launch = event.matched_value_on(Trigger::Launch)?;
    let run = fired.runs.iter().find(|run| {
        run.role == Role::OpensSession
            && run.input.matched_value() == launch
            && run.answer.context.is_some()
    })?;
    let mut missed = Vec::new();
    for trigger in [Trigger::Compaction, Trigger::Clear] {
        let mut hooks = spec.subject_hooks().filter(|hook| hook.event == event.name);
        if let Some(value) = event.matched_value_on(trigger)
            && !hooks.any(|hook| matcher::selects(&hook.matcher, value))
        {
            missed.push(value);
        }
    }
    (!missed.is_empty()).then_some(ShownFault {
        fault: Fault::ContextNotRenewed(missed),
        run,
    })
}

fn process_left<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Option<ShownFault<'f, 'a>> {
    let mut runs = fired
        .runs
        .iter()
        .filter(|run| had_its_whole_session(fired, run));
    runs.find_map(|run| {
        let argv = run.tree?.aftermath?.still_running.first()?;
        let root = format!(
            "{}/",
            run.root.unwrap_or(&fired.facts.spec.places.workspace)
        );
        Some(ShownFault {
            fault: Fault::LeavesProcess(argv.join(" ").replace(&root, "")),
            run,
        })
    })
}

/// The session after `check` has disabled the plugin may end without the hook that tidies up.
fn had_its_whole_session(fired: &RunsOfHook<'_, '_>, run: &HookRun<'_>) -> bool {
    let mut earlier_steps = (0..=run.phase).filter_map(|phase| fired.facts.step(phase));
    !earlier_steps.any(|step| step.action == Action::Do(Act::Disable))
}

/// A script in the folder of a plugin's manifest is there for the plugin's users.
fn only_in_project<'f, 'a>(fired: &RunsOfHook<'f, 'a>) -> Option<ShownFault<'f, 'a>> {
    let spec = fired.facts.spec;
    let (own_folder, _) = spec
        .client
        .conventions
        .manifests
        .first()?
        .rsplit_once('/')?;
    let folder = format!("{}/{own_folder}/", spec.places.workspace);
    let run = fired.runs.first().filter(|_| spec.is_project())?;
    let mut started = run.activities().flat_map(|activity| &activity.programs);
    started
        .any(|program| program.path.starts_with(&folder))
        .then_some(ShownFault {
            fault: Fault::OnlyInProject,
            run,
        })
}
