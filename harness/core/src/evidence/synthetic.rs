//! Checks that hold only for the synthetic plugin, whose every hook is known: something fired each
//! run, the client's lists of plugins fit the runs, and a session opened as its process started.

use std::collections::BTreeMap;

use super::breach::Breach;
use super::facts::Facts;
use super::hook_run::{HookRun, Owner};
use crate::client::{Loaded, PhaseIndex, ProcessIndex, TurnKind};
use crate::format::journal::RowIndex;
use crate::hook::{Role, Trigger};
use crate::rules::Rejections;
use crate::scenario::{Act, Action};

pub(super) fn check_phase(
    facts: &Facts<'_>,
    phase: PhaseIndex,
    rejections: &mut Rejections<Breach>,
) {
    let runs = facts.runs_in(phase);
    if let Some(stray) = runs.iter().find(|run| !is_accounted_for(facts, run)) {
        rejections.add(Breach::NothingFiredIt, stray.rows.clone());
    }
    check_plugin_list(facts, phase, rejections);
}

pub(super) fn check_whole_run(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    for startup in startups(facts) {
        let mut runs = startup.runs.iter();
        if !runs.all(|run| is_first_opening(facts, run, startup.probe)) {
            rejections.add(Breach::NotAStartup, startup.rows(facts));
        }
    }
    check_reload_lists(facts, rejections);
}

/// The synthetic plugin has two hooks: one as a session opens, and one on each prompt.
fn is_accounted_for(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    if matches!(run.owner, Owner::OtherPlugin(_) | Owner::Settings) {
        return false;
    }
    if run.role == Role::GatesPrompt {
        let turn = facts.turn_facts(run.phase);
        return turn.is_some_and(|turn| run.rows.iter().all(|row| *row > turn.sent));
    }
    run.role == Role::OpensSession || run.owner == Owner::Harness
}

/// The first rows of the subject's runs on this step's prompt.
pub fn prompt_hook_rows(facts: &Facts<'_>, phase: PhaseIndex) -> Vec<RowIndex> {
    let runs = facts.own_runs(phase).into_iter();
    runs.filter(|run| run.role == Role::GatesPrompt)
        .map(HookRun::first_row)
        .collect()
}

fn check_plugin_list(facts: &Facts<'_>, phase: PhaseIndex, rejections: &mut Rejections<Breach>) {
    let sends_a_prompt = matches!(
        facts.turn_kind(phase),
        Some(TurnKind::Probe | TurnKind::Model)
    );
    if sends_a_prompt
        && let Some(turn) = facts.turn_facts(phase)
        && let Some(listed) = &turn.loaded
        && !fits_runs(facts, &listed.fact, phase)
    {
        let breach = Breach::PluginListContradicted {
            step: facts.label(phase).into(),
        };
        let mut rows = vec![listed.row];
        rows.extend(prompt_hook_rows(facts, phase));
        rejections.add(breach, rows);
    }
}

fn check_reload_lists(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    for listed in &facts.frames.reloads {
        if let Some(probe) = probe_right_after(facts, facts.timeline.phase_of[listed.row])
            && !fits_runs(facts, &listed.fact, probe)
        {
            rejections.add(Breach::ReloadListContradicted, [listed.row]);
        }
    }
}

/// Whether what the client lists of the synthetic plugin fits the hooks that ran in this phase.
fn fits_runs(facts: &Facts<'_>, listed: &Loaded, phase: PhaseIndex) -> bool {
    let runs = facts.runs_that_show_the_build(phase);
    let has_unknown_run = facts.has_run_of_unknown_owner(phase);
    let any_ran = !runs.is_empty() || has_unknown_run;
    let Loaded::Present { version } = listed else {
        return !any_ran;
    };
    if !any_ran {
        return false;
    }
    // The version can be compared only where every run is known to be of one build.
    let mut builds = facts.spec.inputs.builds.iter();
    let marked = builds.find(|build| runs.iter().all(|run| run.marker == Some(&build.name)));
    if let Some(build) = marked
        && version.is_some()
        && !has_unknown_run
    {
        return facts.spec.declared_version(build) == *version;
    }
    true
}

/// The probe that follows this phase, with no step between that could change anything.
fn probe_right_after(facts: &Facts<'_>, phase: PhaseIndex) -> Option<PhaseIndex> {
    let next = (phase + 1..facts.timeline.plan.len()).find(|next| facts.step(*next).is_some())?;
    (facts.is_probe(next) && facts.turn_facts(next).is_some()).then_some(next)
}

/// The start of a process whose first step is a probe.
pub struct Startup<'f, 'a> {
    pub probe: PhaseIndex,
    /// The hooks that ran as its first session opened.
    pub runs: Vec<&'f HookRun<'a>>,
}

impl Startup<'_, '_> {
    pub fn rows(&self, facts: &Facts<'_>) -> Vec<RowIndex> {
        let runs = self.runs.iter().map(|run| run.first_row());
        runs.chain([facts.first_row(self.probe)]).collect()
    }
}

/// Each process whose first step is a probe.
pub fn startups<'f, 'a>(facts: &'f Facts<'a>) -> Vec<Startup<'f, 'a>> {
    let timeline = &facts.timeline;
    // Where no step opens another session, every such run counts, whatever it claims to be.
    let reopens = facts
        .spec
        .has_action(|action| matches!(action, Action::Do(Act::Compact | Act::Clear)));
    let mut runs_by_process: BTreeMap<ProcessIndex, Vec<&HookRun<'a>>> = BTreeMap::new();
    for run in &facts.runs {
        if run.role == Role::OpensSession
            && let Some(process) = timeline.process_at(run.first_row())
            && (!reopens || claims_a_launch(facts, run))
        {
            runs_by_process.entry(process).or_default().push(run);
        }
    }

    let starts = timeline
        .phases_ended()
        .filter(|phase| timeline.plan[*phase].starts_a_process());
    let mut found = Vec::new();
    for (process, phase) in starts.enumerate() {
        if let Some(probe) = probe_right_after(facts, phase) {
            found.push(Startup {
                probe,
                runs: runs_by_process.remove(&process).unwrap_or_default(),
            });
        }
    }
    found
}

/// Whether the hook's input says that the client was launched, and not cleared or compacted.
fn claims_a_launch(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    let event = facts.spec.event(&run.event);
    event.matched_value_on(Trigger::Launch) == Some(&run.matched_value)
}

/// Whether the run can be of its process's startup, and not of a session that opened later.
fn is_first_opening(facts: &Facts<'_>, run: &HookRun<'_>, first_probe: PhaseIndex) -> bool {
    // A run that the client refused has no input, and so makes no claim.
    run.phase <= first_probe
        && !facts.clears(run.phase)
        && (run.marker.is_none() || claims_a_launch(facts, run))
}
