//! Picks the trials for each hook that worked in `check`'s first run.

use std::collections::BTreeMap;

use super::catalogue;
use super::clues::{self, HookCode, ReadFile};
use crate::evidence::{Facts, HookRun};
use crate::format::frozen::Witness;
use crate::format::trial::{Target, Trial, TrialSet};
use crate::verdict::{HookHealth, HookState};

/// A hook that takes longer is not tried, since it would be fired a dozen times.
const MAX_MS: u64 = 3000;
/// A hook is tried on this many tools or occasions.
const MAX_TARGETS_OF_A_HOOK: usize = 3;

/// What `check`'s first run calls for.
#[derive(Clone, Debug, Default)]
pub struct FollowUp {
    pub trials: TrialSet,
    /// The build's files that a hook started or read, each with the key of one such hook.
    pub files_used: BTreeMap<String, String>,
}

/// `read` gives the text of a file of the build.
pub fn follow_up(facts: &Facts<'_>, hooks: &[HookHealth], read: ReadFile<'_>) -> FollowUp {
    let mut code = Vec::new();
    for health in hooks {
        code.push(HookCode::of(facts, health, runs_of(facts, health)));
    }
    let mut files_used = BTreeMap::new();
    for own in &code {
        files_used.extend(own.files.iter().map(|it| (it.to_string(), own.hook.key())));
    }
    FollowUp {
        files_used,
        trials: TrialSet {
            trials: choose(facts, hooks),
            clues: clues::find(facts.spec, &code, read),
        },
    }
}

fn runs_of<'f, 'a>(facts: &'f Facts<'a>, health: &HookHealth) -> Vec<&'f HookRun<'a>> {
    let under_test = facts.runs.iter().filter(|run| run.is_under_test());
    under_test
        .filter(|run| run.declaration() == Some(&health.hook))
        .collect()
}

pub fn choose(facts: &Facts<'_>, hooks: &[HookHealth]) -> Vec<Trial> {
    let mut candidates = Vec::new();
    for health in hooks.iter().filter(|it| it.state() <= HookState::Warning) {
        candidates.extend(targets_of(facts, health));
    }
    let mut trials = Vec::new();
    for entry in catalogue::ALL {
        let mut targets = Vec::new();
        for (target, run) in &candidates {
            if entry.needs.iter().all(|it| it.is_shown_by(facts, run)) {
                targets.push(target.clone());
            }
        }
        if !targets.is_empty() {
            trials.push(Trial {
                name: entry.name.into(),
                aim: entry.aim,
                is_ordinary: entry.is_ordinary,
                change: (entry.change)(),
                targets,
            });
        }
    }
    trials
}

/// Each with its first run. Only a launch that the recorder saw can be copied.
fn targets_of<'f, 'a>(facts: &'f Facts<'a>, health: &HookHealth) -> Vec<(Target, &'f HookRun<'a>)> {
    let mut runs = runs_of(facts, health);
    runs.retain(|run| run.witnesses.contains(&Witness::Recorder));
    let fastest_ms = runs.iter().filter_map(|run| run.duration_ms).min();
    if fastest_ms.is_none_or(|ms| ms > MAX_MS) {
        return Vec::new();
    }
    let mut first_runs = BTreeMap::new();
    for run in runs {
        if first_runs.len() < MAX_TARGETS_OF_A_HOOK {
            let target = Target {
                hook: health.hook.key(),
                matched_value: run.input.matched_value().into(),
            };
            first_runs.entry(target).or_insert(run);
        }
    }
    first_runs.into_iter().collect()
}
