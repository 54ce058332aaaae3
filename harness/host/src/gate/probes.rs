//! Rules on probes: the blocker stopped each, no model was used, and the client's listings fit what ran.

use std::collections::BTreeMap;

use super::Case;
use super::attribute::observed;
use super::hook_runs::{HookRun, Owner};
use crate::client::facts::Loaded;
use crate::emitter::BLOCKER;
use crate::journal::Entry;
use crate::plan::{Op, TurnKind};
use crate::rules::{self, Findings, Verdict};
use crate::scenario::{Act, Action};

pub fn check(case: &Case<'_>, findings: &mut Findings) {
    let mut signs: BTreeMap<usize, Vec<&(usize, String)>> = BTreeMap::new();
    case.reading.model_signs.iter().for_each(|sign| {
        signs
            .entry(case.course.phase_of[sign.0])
            .or_default()
            .push(sign)
    });
    for (phase, _) in case.phases() {
        let is_quiet = case.is_probe(phase) || (case.brief.synthetic && case.turn(phase).is_none());
        if is_quiet {
            let used_the_model = check_model_use(
                case,
                phase,
                signs.get(&phase).map_or(&[], Vec::as_slice),
                findings,
            );
            check_blocker(case, phase, used_the_model, findings);
        }
        if case.brief.synthetic {
            check_synthetic_runs(case, phase, findings);
        }
    }
    if case.brief.synthetic {
        check_startup(case, findings);
        check_reloads(case, findings);
    }
}

/// Returns whether both witnesses, the tripwire and the client, say that a model was used.
fn check_model_use(
    case: &Case<'_>,
    phase: usize,
    signs: &[&(usize, String)],
    findings: &mut Findings,
) -> bool {
    let is_request = |entry: &Entry| {
        matches!(
            entry,
            Entry::Tripwire { model: true, .. } | Entry::ModelRequest(_)
        )
    };
    let requests: Vec<usize> = case
        .entries_of(phase)
        .filter(|(_, entry)| is_request(entry))
        .map(|(row, _)| row)
        .collect();
    let mut parts = case
        .entries_of(phase)
        .filter(|(_, entry)| matches!(entry, Entry::Part { .. }));
    if let Some((row, _)) = parts.next().filter(|_| requests.is_empty()) {
        findings
            .reject(
                &rules::NO_MODEL_USE,
                "a step with no model request holds part of one",
            )
            .at([row]);
    }
    let mut said: Vec<&str> = requests
        .first()
        .map(|_| "a request reached the model's address")
        .into_iter()
        .collect();
    said.extend(signs.iter().take(5).map(|(_, what)| what.as_str()));
    // A `prompt` hook asks a model by its nature, and the client's frames do not tell of it.
    let asks_a_model = case
        .brief
        .all_hooks()
        .any(|(_, hook)| hook.form == crate::subject::declared::Form::Model);
    let agreed = !requests.is_empty() && (!signs.is_empty() || asks_a_model);
    if !said.is_empty() {
        let message = format!(
            "step `{}` shows model use: {}",
            case.course.plan[phase].label,
            said.join("; ")
        );
        let rows = requests
            .into_iter()
            .chain(signs.iter().map(|(row, _)| *row))
            .take(20);
        findings
            .add(
                &rules::NO_MODEL_USE,
                if agreed {
                    Verdict::Fail
                } else {
                    Verdict::Rejected
                },
                message,
            )
            .at(rows);
    }
    agreed
}

fn check_blocker(case: &Case<'_>, phase: usize, used_the_model: bool, findings: &mut Findings) {
    let is_blocker =
        |run: &&HookRun<'_>| run.marker == Some(BLOCKER) && run.event == "UserPromptSubmit";
    let count = case.runs_in(phase).iter().filter(is_blocker).count();
    if count != usize::from(case.is_probe(phase)) {
        let verdict = if used_the_model {
            Verdict::Fail
        } else {
            Verdict::Rejected
        };
        let message = format!(
            "the blocker ran {} in step `{}`",
            crate::text::count(count, "time"),
            case.course.plan[phase].label
        );
        findings
            .add(&rules::BLOCKER_HELD, verdict, message)
            .at([case.course.rows_of(phase).start]);
    }
}

/// The synthetic plugin has one hook an event, and a prompt hook runs only for a prompt.
fn check_synthetic_runs(case: &Case<'_>, phase: usize, findings: &mut Findings) {
    let is_planned = |run: &&HookRun<'_>| match run.event.as_str() {
        "UserPromptSubmit" => case
            .reading
            .turns
            .get(&phase)
            .is_some_and(|turn| run.rows.iter().all(|row| *row > turn.sent)),
        event => event == "SessionStart" || run.owner == Owner::Harness,
    };
    if let Some(run) = case
        .runs_in(phase)
        .iter()
        .find(|run| !is_planned(run) || matches!(run.owner, Owner::Other(_)))
    {
        findings
            .reject(
                &rules::WITNESSES_AGREE,
                "a hook ran that nothing in this step could have fired",
            )
            .at(run.rows.clone());
    }
    if case
        .turn(phase)
        .is_none_or(|turn| !matches!(turn.kind, TurnKind::Probe | TurnKind::Model))
    {
        return;
    }
    let runs: Vec<_> = case
        .own_runs(phase)
        .into_iter()
        .filter(|run| run.event == "UserPromptSubmit")
        .collect();
    // A subagent's task is a prompt too, on some clients.
    if runs.len() > 1 && case.is_probe(phase) {
        findings
            .fail(
                &rules::WITNESSES_AGREE,
                "the plugin's one prompt hook ran more than once",
            )
            .at(runs.iter().map(|run| run.rows[0]));
    }
    let Some((row, loaded)) = case
        .reading
        .turns
        .get(&phase)
        .and_then(|turn| turn.loaded.as_ref())
    else {
        return;
    };
    if !fits(case, loaded, observed(case, phase)) {
        let message = format!(
            "at `{}`, the client's list of plugins contradicts the hooks that ran",
            case.course.plan[phase].label
        );
        findings
            .reject(&rules::LOADED_STATE_FITS, message)
            .at([*row])
            .at(runs.iter().map(|run| run.rows[0]));
    }
}

fn fits(case: &Case<'_>, loaded: &Loaded, observed: &str) -> bool {
    let build = case
        .brief
        .inputs
        .builds
        .iter()
        .find(|build| build.name == observed);
    match (loaded, build) {
        (Loaded::Absent, _) => observed == "absent",
        (
            Loaded::Present {
                version: Some(version),
            },
            Some(build),
        ) => case.brief.declared_version(build).as_ref() == Some(version),
        (Loaded::Present { .. }, _) => observed != "absent",
    }
}

/// The probe that follows this phase with nothing changed in between.
fn probe_right_after(case: &Case<'_>, phase: usize) -> Option<usize> {
    let next = (phase + 1..case.course.plan.len()).find(|next| case.step(*next).is_some())?;
    case.is_probe(next)
        .then_some(next)
        .filter(|next| case.reading.turns.contains_key(next))
}

fn check_reloads(case: &Case<'_>, findings: &mut Findings) {
    for (row, loaded) in &case.reading.reloads {
        if probe_right_after(case, case.course.phase_of[*row])
            .is_some_and(|probe| !fits(case, loaded, observed(case, probe)))
        {
            findings
                .reject(
                    &rules::LOADED_STATE_FITS,
                    "a reload's list of plugins contradicts the hooks that then ran",
                )
                .at([*row]);
        }
    }
}

fn check_startup(case: &Case<'_>, findings: &mut Findings) {
    let starts = |(_, planned): &(usize, &crate::plan::Phase)| {
        planned.ops.iter().any(|op| matches!(op, Op::Start { .. }))
    };
    let mut startups: BTreeMap<Option<usize>, Vec<&HookRun<'_>>> = BTreeMap::new();
    for run in case.runs.iter().filter(|run| run.event == "SessionStart") {
        startups
            .entry(case.course.life_at(run.rows[0]))
            .or_default()
            .push(run);
    }
    let restarts_session =
        |action: &Action| matches!(action, Action::Do(Act::Compact | Act::Clear));
    let only_startups = !case.brief.takes(restarts_session);
    for (life, (phase, _)) in case.phases().filter(starts).enumerate() {
        let Some(probe) = probe_right_after(case, phase) else {
            continue;
        };
        let is_startup = |run: &&&HookRun<'_>| only_startups || run.subject == "startup";
        let runs: Vec<_> = startups
            .get(&Some(life))
            .into_iter()
            .flatten()
            .filter(is_startup)
            .collect();
        let rows = || {
            runs.iter()
                .map(|run| run.rows[0])
                .chain([case.course.rows_of(probe).start])
        };
        let is_late = |run: &&&HookRun<'_>| {
            run.phase > probe
                || case
                    .turn(run.phase)
                    .is_some_and(|turn| turn.kind == TurnKind::Clear)
        };
        if runs
            .iter()
            .any(|run| is_late(run) || (run.marker.is_some() && run.subject != "startup"))
        {
            findings
                .reject(
                    &rules::STARTUP_FITS,
                    "a SessionStart hook ran that is not its process's startup",
                )
                .at(rows());
        }
        let (started, probed) = (
            runs.iter()
                .map(|run| run.marker.unwrap_or("refused"))
                .collect::<Vec<_>>(),
            observed(case, probe),
        );
        if started != [probed] && !(started.is_empty() && probed == "absent") {
            let started = if started.is_empty() {
                "no hook".into()
            } else {
                started.join(" and ")
            };
            findings
                .fail(
                    &rules::STARTUP_FITS,
                    format!("{started} ran at startup, and the first probe found {probed}"),
                )
                .at(rows());
        }
    }
}
