//! A summary of each step that ended, with every hook that ran in it.

use std::collections::BTreeSet;

use super::scenario_index::ScenarioIndex;
use super::types::{OutcomeSummary, RunSummary, StepSummary};
use crate::advice;
use crate::client::{Loaded, PhaseIndex, Profile};
use crate::evidence::{Facts, HookRun, Owner};
use crate::format::frozen::NoPlugin;
use crate::gate::Probe;
use crate::util::digest::sha256;
use crate::util::text::clipped;
use crate::verdict::{self, Finding, RunOutcome, ScenarioPlace, Weight};

/// Of a hook's input and output. The journal has all of it.
pub const MAX_CHARACTERS_SHOWN: usize = 4000;

pub fn summaries(
    facts: &Facts<'_>,
    findings: &[Finding],
    scenario: &ScenarioIndex<'_>,
) -> Vec<StepSummary> {
    let missed: BTreeSet<usize> = findings.iter().filter_map(step_missed).collect();
    let timeline = &facts.timeline;
    let mut steps = Vec::new();
    for phase in timeline.phases_ended() {
        let rows = timeline.rows_of(phase);
        let process = timeline.process_at(rows.end);
        steps.push(StepSummary {
            label: facts.label(phase).into(),
            process: process.map(|process| timeline.processes[process].name.clone()),
            row: rows.start,
            line: facts
                .step(phase)
                .map(|step| scenario.line_of(ScenarioPlace::Step(step.index))),
            probe: Probe::of_phase(facts, phase),
            listed_version: listed_version(facts, phase),
            effects: verdict::step_effects(facts, phase),
            hook_runs: facts
                .runs_in(phase)
                .iter()
                .map(|run| run_summary(facts, run))
                .collect(),
            is_missed: facts
                .step(phase)
                .is_some_and(|step| missed.contains(&step.index)),
            number: facts.step(phase).map(|step| step.index + 1),
        });
    }
    steps
}

fn step_missed(finding: &Finding) -> Option<usize> {
    let step = finding.scenario_place?.step()?;
    (finding.weight != Weight::Warning).then_some(step)
}

fn listed_version(facts: &Facts<'_>, phase: PhaseIndex) -> Option<String> {
    match &facts.turn_facts(phase)?.loaded.as_ref()?.fact {
        Loaded::Present { version } => version.clone(),
        Loaded::Absent => None,
    }
}

pub fn run_summary(facts: &Facts<'_>, run: &HookRun<'_>) -> RunSummary {
    let builds = &facts.spec.inputs.builds;
    let hook = run.declaration();
    // As it was declared, before the client filled in any variable.
    let command = hook.map_or(&run.command, |hook| &hook.command);
    let mut rows = run.rows.clone();
    rows.sort_unstable();
    RunSummary {
        event: run.event.clone(),
        owner: owner_name(facts, &run.owner),
        under_test: run.is_under_test(),
        declared_at: hook.map(|hook| format!("{}:{}", hook.file, hook.line)),
        command: command.clone(),
        command_sha256: sha256(command),
        declared_by: run
            .attribution
            .declared_by
            .iter()
            .map(|build| builds[*build].name.clone())
            .collect(),
        files_of: run
            .attribution
            .files_of
            .map(|build| builds[build].name.clone()),
        files_sha256: run.attribution.files_digest.map(String::from),
        input: recorded_input(facts, run),
        stdout: clipped(&run.stdout, MAX_CHARACTERS_SHOWN),
        stderr: clipped(&run.stderr, MAX_CHARACTERS_SHOWN),
        exit: run.exit,
        duration_ms: run.duration_ms,
        effect: outcome_summary(
            &verdict::outcome_of(facts, run),
            &run.event,
            facts.spec.client,
        ),
        witnesses: run.witnesses.clone(),
        rows,
    }
}

fn owner_name(facts: &Facts<'_>, owner: &Owner) -> String {
    match owner {
        Owner::Subject => facts.spec.subject.name.clone(),
        Owner::OtherPlugin(name) => name.clone(),
        Owner::Harness => NoPlugin::Harness.to_string(),
        Owner::Settings => NoPlugin::Settings.to_string(),
        Owner::Unknown => NoPlugin::Unattributed.to_string(),
    }
}

/// The input of a hook that leaves a marker is of no interest to a plugin's author.
fn recorded_input(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<String> {
    if !run.input.is_observed() || run.marker.is_some() {
        return None;
    }
    let raw = facts.timeline.entry(run.first_row()).raw()?;
    Some(clipped(raw.trim(), MAX_CHARACTERS_SHOWN))
}

pub fn outcome_summary(outcome: &RunOutcome, event: &str, client: &Profile) -> OutcomeSummary {
    match outcome {
        RunOutcome::Effect(effect) => OutcomeSummary::Effect(*effect),
        RunOutcome::Fault(fault) => {
            OutcomeSummary::Fault(advice::of_fault(fault, event, client).what)
        }
    }
}
