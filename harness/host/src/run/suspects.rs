//! The trials that a run fired directly and that a hook failed. For each, a further run follows in
//! which the client itself makes the change.

use tenterhook_core::format::trial::{Change, Trial};
use tenterhook_core::rules::Verdict;
use tenterhook_core::scenario::Variation;

use super::judged::Judged;

/// Each has only its suspects as targets.
pub fn trials_to_confirm(tried: &Judged) -> Vec<Trial> {
    let Some(inputs) = &tried.inputs else {
        return Vec::new();
    };
    if tried.report.verdict == Verdict::Rejected {
        return Vec::new();
    }
    let mut trials = Vec::new();
    for (trial, line) in inputs.trials().iter().zip(&tried.report.trials) {
        if !line.suspects.is_empty() {
            trials.push(Trial {
                targets: line.suspects.clone(),
                ..trial.clone()
            });
        }
    }
    trials
}

/// The scenario's name in that further run, given that of the run which fired the trial directly.
pub fn confirming_name(tried: &str, trial: &Trial) -> String {
    format!("{tried} {}", trial.name)
}

pub fn confirming_variation(trial: &Trial) -> Option<Variation> {
    (trial.change == Change::Subfolder).then_some(Variation::Cd)
}
