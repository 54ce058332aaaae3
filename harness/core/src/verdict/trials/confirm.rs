//! The run in which the client itself makes a trial's change, for the hooks that failed it.

use super::harm;
use crate::evidence::Facts;
use crate::format::trial::Trial;
use crate::verdict::finding::{FailedTrial, Findings, HookTitle, Problem};
use crate::verdict::reproduction;

/// A suspect that does well here is cleared: the client has the last word.
pub fn confirm(facts: &Facts<'_>, trial: &Trial, findings: &mut Findings) {
    for target in &trial.targets {
        let Some(hook) = facts.spec.hook_of(target) else {
            continue;
        };
        let mut own = facts.runs_of(hook).into_iter();
        let Some((run, harm)) = own.find_map(|run| Some((run, harm::mishap(facts, run)?))) else {
            continue;
        };
        let problem = Problem::FailsTrial(FailedTrial {
            hook: HookTitle::of(hook),
            name: trial.name.clone(),
            aim: trial.aim,
            harm,
            is_confirmed: true,
        });
        findings
            .fail(problem)
            .about(Some(hook))
            .shown_by(run)
            .reproduced_by(reproduction::under_trial(facts, run, trial));
    }
}
