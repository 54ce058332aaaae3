//! Checks on probes: the blocker stopped each, no model was used, and the client's lists of plugins
//! fit the hooks that ran.
//!
//! Some of these can go wrong in two ways. Where one witness alone tells of it, the run is rejected
//! here. Where they agree, `verdict` fails it, from the same functions.

use std::collections::BTreeMap;

use super::breach::{Breach, ModelUse};
use super::facts::{Facts, part_in_phase};
use super::hook_run::{HookRun, Owner};
use super::processes::MAX_CITED_ROWS;
use crate::client::{Loaded, PhaseIndex, ProcessIndex, TurnKind};
use crate::format::journal::{Entry, RowIndex};
use crate::hook::marker::BLOCKER;
use crate::hook::{HookForm, Role, Trigger};
use crate::rules::Rejections;
use crate::scenario::{Act, Action};

const MAX_SIGNS_NAMED: usize = 5;

pub(super) fn check(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    for phase in facts.timeline.phases_ended() {
        if must_use_no_model(facts, phase) {
            check_no_model_use(facts, phase, rejections);
        }
        if facts.spec.is_synthetic {
            check_each_run_was_fired(facts, phase, rejections);
            check_plugin_list(facts, phase, rejections);
        }
    }
    if facts.spec.is_synthetic {
        for startup in startups(facts) {
            if startup
                .runs
                .iter()
                .any(|run| !is_first_opening(facts, run, startup.probe))
            {
                rejections.add(Breach::NotAStartup, startup.rows(facts));
            }
        }
        check_reload_lists(facts, rejections);
    }
}

pub fn must_use_no_model(facts: &Facts<'_>, phase: PhaseIndex) -> bool {
    // A user's hook may ask a model at any time. The synthetic plugin's never does.
    facts.is_probe(phase) || (facts.spec.is_synthetic && facts.turn(phase).is_none())
}

fn check_no_model_use(facts: &Facts<'_>, phase: PhaseIndex, rejections: &mut Rejections<Breach>) {
    let seen = model_use(facts, phase);
    let mut entries = facts.timeline.entries_of(phase);
    if let Some((row, _)) = entries.find(|(_, entry)| matches!(entry, Entry::Part { .. }))
        && !seen.as_ref().is_some_and(|seen| seen.what.request_arrived)
    {
        rejections.add(Breach::StrayPart, [row]);
    }
    match seen {
        // The run then fails, and a blocker that did not run is part of that.
        Some(seen) if seen.is_agreed => return,
        Some(seen) => rejections.add(Breach::UnconfirmedModelUse(seen.what), seen.rows),
        None => {}
    }
    if let Some(count) = wrong_blocker_count(facts, phase) {
        let breach = Breach::BlockerRuns {
            step: facts.label(phase).into(),
            count,
        };
        rejections.add(breach, [facts.first_row(phase)]);
    }
}

/// The signs of a model in one phase, and the rows that show them.
pub struct SeenModelUse {
    pub what: ModelUse,
    pub rows: Vec<RowIndex>,
    /// Whether both witnesses tell of it: the guest, which got a request, and the client.
    pub is_agreed: bool,
}

pub fn model_use(facts: &Facts<'_>, phase: PhaseIndex) -> Option<SeenModelUse> {
    let timeline = &facts.timeline;
    let requests = timeline
        .entries_of(phase)
        .filter(|(_, entry)| entry.is_model_request());
    let mut rows: Vec<RowIndex> = requests.map(|(row, _)| row).collect();
    let request_arrived = !rows.is_empty();
    let signs = part_in_phase(&facts.frames.model_signs, phase, |sign| {
        timeline.phase_of[sign.row]
    });
    if !request_arrived && signs.is_empty() {
        return None;
    }
    rows.extend(signs.iter().map(|sign| sign.row));
    rows.truncate(MAX_CITED_ROWS);

    // A `prompt` hook asks a model by its nature, and the client's frames do not tell of it.
    let is_explained = !signs.is_empty() || facts.spec.has_hook_of_form(HookForm::Model);
    let what = ModelUse {
        step: facts.label(phase).into(),
        request_arrived,
        signs: signs
            .iter()
            .take(MAX_SIGNS_NAMED)
            .map(|sign| sign.fact.clone())
            .collect(),
    };
    Some(SeenModelUse {
        what,
        rows,
        is_agreed: request_arrived && is_explained,
    })
}

/// How often the blocker ran in this phase, unless that is right: once for a probe, else never.
pub fn wrong_blocker_count(facts: &Facts<'_>, phase: PhaseIndex) -> Option<usize> {
    let runs = facts.runs_in(phase).iter();
    let count = runs
        .filter(|run| run.marker == Some(BLOCKER) && run.role == Role::GatesPrompt)
        .count();
    (count != usize::from(facts.is_probe(phase))).then_some(count)
}

fn check_each_run_was_fired(
    facts: &Facts<'_>,
    phase: PhaseIndex,
    rejections: &mut Rejections<Breach>,
) {
    if let Some(stray) = facts
        .runs_in(phase)
        .iter()
        .find(|run| !is_accounted_for(facts, run))
    {
        rejections.add(Breach::NothingFiredIt, stray.rows.clone());
    }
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
    if matches!(
        facts.turn_kind(phase),
        Some(TurnKind::Probe | TurnKind::Model)
    ) && let Some(listed) = facts
        .turn_facts(phase)
        .and_then(|turn| turn.loaded.as_ref())
        && !fits_runs(facts, &listed.fact, phase)
    {
        let breach = Breach::PluginListContradicted {
            step: facts.label(phase).into(),
        };
        rejections.add(
            breach,
            [vec![listed.row], prompt_hook_rows(facts, phase)].concat(),
        );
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
    let runs = facts.telling_runs(phase);
    let is_doubtful = facts.has_doubtful_run(phase);
    let any_ran = !runs.is_empty() || is_doubtful;
    let Loaded::Present { version } = listed else {
        return !any_ran;
    };
    let builds = &facts.spec.inputs.builds;
    let marked = builds
        .iter()
        .find(|build| runs.iter().all(|run| run.marker == Some(&build.name)));
    match marked {
        Some(build) if version.is_some() && any_ran && !is_doubtful => {
            facts.spec.declared_version(build) == *version
        }
        _ => any_ran,
    }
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
    for run in facts
        .runs
        .iter()
        .filter(|run| run.role == Role::OpensSession)
    {
        if let Some(process) = timeline.process_at(run.first_row())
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
    facts
        .spec
        .event(&run.event)
        .matched_value_on(Trigger::Launch)
        == Some(&run.matched_value)
}

/// Whether the run can be of its process's startup, and not of a session that opened later.
fn is_first_opening(facts: &Facts<'_>, run: &HookRun<'_>, first_probe: PhaseIndex) -> bool {
    // A run that the client refused has no input, and so makes no claim.
    run.phase <= first_probe
        && !facts.clears(run.phase)
        && (run.marker.is_none() || claims_a_launch(facts, run))
}
