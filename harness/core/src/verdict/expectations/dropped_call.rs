//! A step whose call the client would not run, as when its tool does not exist.
//!
//! Such a call fires no hook, so `not_ran`, `no_file` and their like hold whatever the plugin does.

use crate::client::{Call, CallEnd, PhaseIndex};
use crate::evidence::Facts;
use crate::scenario::{Act, Action, Step};
use crate::util::text::excerpt;
use crate::verdict::finding::{Findings, Problem, ScenarioPlace, Weight};

/// `is_missed` says whether the step fails already, for one of its expectations.
pub fn check(
    facts: &Facts<'_>,
    phase: PhaseIndex,
    step: &Step,
    is_missed: bool,
    findings: &mut Findings,
) {
    let Some(planned) = facts.turn(phase).and_then(|turn| turn.own_call()) else {
        return;
    };
    // `allowed` and `denied` are missed in that case, and say so themselves.
    let mut expectations = facts.spec.expectations(step);
    let may_hold = expectations.any(|expect| expect.allowed.is_none() && expect.denied.is_none());
    let was_dropped = match facts.own_call(phase) {
        Some(call) => call.end == CallEnd::Dropped,
        // A client may run a tool of its own with no frame, but tells of each call to a server.
        None => calls_a_server(step) && facts.reached_the_model(phase),
    };
    if !was_dropped || !may_hold {
        return;
    }

    let problem = Problem::CallDropped {
        step: facts.label(phase).into(),
    };
    let explained = facts.own_call(phase).filter(|call| !call.result.is_empty());
    let proves_nothing =
        !is_missed && !fired_a_hook(facts, phase, planned) && !may_test_removal(facts, step);
    let finding = if proves_nothing {
        let finding = findings.add(Weight::Failure, problem);
        finding.scenario_place = Some(ScenarioPlace::Step(step.index));
        finding.at([facts.first_row(phase)])
    } else if explained.is_some() {
        findings.warn(problem)
    } else {
        return;
    };
    if let Some(call) = explained {
        finding.at(call.rows.clone()).quoting(excerpt(&call.result));
    }
}

/// The harness's own hook follows each call that runs, even one of which the frames say nothing.
fn fired_a_hook(facts: &Facts<'_>, phase: PhaseIndex, call: &Call) -> bool {
    facts.runs_in(phase).iter().any(|run| run.call == call.id)
}

/// A scenario may call a skill, subagent or tool of the plugin to show that it is gone, or that an
/// older build lacks it.
pub fn may_test_removal(facts: &Facts<'_>, step: &Step) -> bool {
    let may_be_the_plugins =
        calls_a_server(step) || matches!(step.action, Action::Skill(_) | Action::Subagent(_));
    let earlier = &facts.spec.scenario.steps[..step.index];
    may_be_the_plugins && (facts.spec.inputs.builds.len() > 1 || earlier.iter().any(removes_plugin))
}

fn calls_a_server(step: &Step) -> bool {
    matches!(&step.action, Action::Tool(tool) if tool.name.starts_with("mcp__"))
}

fn removes_plugin(step: &Step) -> bool {
    matches!(step.action, Action::Do(Act::Disable | Act::Uninstall))
}
