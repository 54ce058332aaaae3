//! Compares each hook that was fired directly under a trial with its own baseline.

use std::collections::BTreeMap;

use super::harm::{self, Harm};
use crate::client::PhaseIndex;
use crate::evidence::{DirectFacts, Facts, HookRun, RunEnding};
use crate::format::frozen::PhaseLabel;
use crate::format::journal::Entry;
use crate::format::trial::{Aim, Change, FileEnd, Target, Trial};
use crate::hook::{Trigger, matcher};
use crate::plan::trial_label;
use crate::verdict::finding::{FailedTrial, Findings, HookTitle, Problem};
use crate::verdict::reproduction;

/// A hook has hung only if its baseline took less than this share of the time that it was given.
const HANG_FACTOR: u64 = 10;
/// Words in the names of files that are meant to grow.
const LOG_WORDS: [&str; 6] = ["log", "logs", "jsonl", "ndjson", "history", "debug"];

/// Stands for the session's id, which means nothing to the reader.
const SESSION: &str = "SESSION";

/// What came of one trial.
#[derive(Clone, Debug, PartialEq)]
pub struct TrialResult {
    pub name: String,
    pub did_harm: bool,
    /// The targets that have a sound baseline, and did as well under the change.
    pub held: Vec<Target>,
    /// Those that lost something. The client has yet to confirm that.
    pub suspects: Vec<Target>,
}

pub fn judge_each(facts: &Facts<'_>, findings: &mut Findings) -> Vec<TrialResult> {
    let baselines = sound_baselines(facts);
    // A hook that fails one trial tends to fail the like ones too, for the same cause.
    let mut told: Vec<(&str, Aim)> = Vec::new();
    let mut results = Vec::new();
    for trial in facts.spec.inputs.trials() {
        let mut result = TrialResult {
            name: trial.name.clone(),
            did_harm: false,
            held: Vec::new(),
            suspects: Vec::new(),
        };
        for target in &trial.targets {
            let runs = runs_under(facts, trial, target);
            let (Some(baseline), Some(last)) = (baselines.get(target), runs.last()) else {
                continue;
            };
            let Some(harm) = harm_under(facts, trial, baseline, &runs) else {
                result.held.push(target.clone());
                continue;
            };
            result.did_harm = true;
            if told.contains(&(&target.hook, trial.aim)) {
                continue;
            }
            told.push((&target.hook, trial.aim));
            if trial.is_ordinary && harm::is_a_loss(baseline.before, &last.run) {
                result.suspects.push(target.clone());
            } else {
                warn(facts, trial, last, harm, findings);
            }
        }
        results.push(result);
    }
    results
}

fn warn(
    facts: &Facts<'_>,
    trial: &Trial,
    direct: &DirectFacts<'_>,
    harm: Harm,
    findings: &mut Findings,
) {
    let Some(hook) = facts.spec.hook_of(direct.target) else {
        return;
    };
    let problem = Problem::FailsTrial(FailedTrial {
        hook: HookTitle::of(hook),
        name: trial.name.clone(),
        aim: trial.aim,
        harm,
        is_confirmed: false,
    });
    let original = &facts.runs[direct.original];
    findings
        .warn(problem)
        .about(Some(hook))
        .shown_by(&direct.run)
        .reproduced_by(reproduction::under_trial(facts, original, trial));
}

/// A target's direct runs with no change, on either side of the trials.
struct Baseline<'f, 'a> {
    before: &'f HookRun<'a>,
    after: &'f HookRun<'a>,
}

/// Of each target for which those, and the client's own run, went well.
fn sound_baselines<'f, 'a>(facts: &'f Facts<'a>) -> BTreeMap<&'a Target, Baseline<'f, 'a>> {
    let mut all: BTreeMap<&Target, Vec<&DirectFacts<'_>>> = BTreeMap::new();
    for direct in &facts.direct_runs {
        if facts.label(direct.run.phase) == PhaseLabel::Baseline.as_str() {
            all.entry(direct.target).or_default().push(direct);
        }
    }
    let mut sound = BTreeMap::new();
    for (target, baselines) in all {
        if let [before, after] = baselines[..]
            && [&facts.runs[before.original], &before.run, &after.run]
                .iter()
                .all(|run| harm::mishap(facts, run).is_none())
        {
            let (before, after) = (&before.run, &after.run);
            sound.insert(target, Baseline { before, after });
        }
    }
    sound
}

/// There are none if the trial's change could not be made.
fn runs_under<'f, 'a>(
    facts: &'f Facts<'a>,
    trial: &Trial,
    target: &Target,
) -> Vec<&'f DirectFacts<'a>> {
    let label = trial_label(trial);
    let mut runs = Vec::from_iter(&facts.direct_runs);
    runs.retain(|direct| {
        let phase = direct.run.phase;
        direct.target == target && facts.label(phase) == label && commands_succeeded(facts, phase)
    });
    runs
}

fn commands_succeeded(facts: &Facts<'_>, phase: PhaseIndex) -> bool {
    let mut entries = facts.timeline.entries_of(phase);
    !entries.any(|(_, entry)| matches!(entry, Entry::Exec { exit, .. } if *exit != Some(0)))
}

fn harm_under(
    facts: &Facts<'_>,
    trial: &Trial,
    baseline: &Baseline<'_, '_>,
    runs: &[&DirectFacts<'_>],
) -> Option<Harm> {
    let run = &runs.last()?.run;
    match trial.aim {
        _ if is_merely_slow(baseline.before, run) => None,
        Aim::Input | Aim::Surroundings => harm::mishap(facts, run),
        Aim::Renewal | Aim::OtherSystem => {
            // Context that comes only once in a while is not lost to the change.
            let is_gone = harm::loses_context(baseline.before, run)
                && harm::loses_context(baseline.after, run);
            harm::mishap(facts, run).or(is_gone.then_some(Harm::ContextGone))
        }
        Aim::Rewrite => dropped_fields(&trial.change, run),
        Aim::Approval => {
            let is_heeded = run.answer.approves && run.answer.flaws.is_empty();
            (is_heeded && baseline.before.answer.approves).then_some(Harm::ApprovesAnything)
        }
        Aim::Growth => growth(facts, runs.first()?, runs.last()?),
    }
}

fn is_merely_slow(baseline: &HookRun<'_>, run: &HookRun<'_>) -> bool {
    let usual_ms = baseline.duration_ms.unwrap_or_default();
    run.ending == RunEnding::TimedOut
        && run.duration_ms.unwrap_or_default() < usual_ms.saturating_mul(HANG_FACTOR)
}

fn dropped_fields(change: &Change, run: &HookRun<'_>) -> Option<Harm> {
    let Change::Fields(added) = change else {
        return None;
    };
    let rewrite = run.answer.rewrite.as_ref()?;
    let mut dropped = Vec::from_iter(added.keys().cloned());
    dropped.retain(|field| rewrite.get(field).is_none());
    (!dropped.is_empty()).then_some(Harm::FieldsDropped(dropped))
}

fn growth(facts: &Facts<'_>, first: &DirectFacts<'_>, second: &DirectFacts<'_>) -> Option<Harm> {
    for (path, now) in second.files {
        if let Some(before) = first.files.get(path)
            && let Some(text) = repeated_end(before, now)
            && !is_a_log(path)
            && is_written_again_in_use(facts, &second.run, path)
        {
            let session = second.run.input.session().unwrap_or(SESSION);
            let path = facts.spec.places.abbreviated(path);
            return Some(Harm::FileGrows {
                path: path.replace(session, SESSION),
                text: text.trim().replace(session, SESSION),
            });
        }
    }
    None
}

/// The text that the file has gained, if it ended in just that before.
fn repeated_end<'a>(before: &FileEnd, now: &'a FileEnd) -> Option<&'a str> {
    let gained = usize::try_from(now.size.checked_sub(before.size)?).ok()?;
    let text = now.text.get(now.text.len().checked_sub(gained)?..)?;
    (!text.trim().is_empty() && before.text.ends_with(text)).then_some(text)
}

fn is_a_log(path: &str) -> bool {
    let path = path.to_lowercase();
    let last_two = path.rsplit('/').take(2);
    let mut words = last_two.flat_map(|name| name.split(|c: char| !c.is_alphabetic()));
    words.any(|word| LOG_WORDS.contains(&word))
}

/// A session's own file is written again only if the hook fires again within that session.
fn is_written_again_in_use(facts: &Facts<'_>, run: &HookRun<'_>, path: &str) -> bool {
    if !run.input.session().is_some_and(|id| path.contains(id)) {
        return true;
    }
    let event = facts.spec.event(&run.event);
    let on_compaction = event.matched_value_on(Trigger::Compaction);
    run.declaration()
        .zip(on_compaction)
        .is_some_and(|(hook, value)| matcher::selects(&hook.matcher, value))
}
