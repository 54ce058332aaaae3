//! `check`'s later runs: with one thing changed, each hook that was sound must do the same again.

use std::collections::BTreeMap;

use super::runs::{self, RunsOfHook, ShownFault};
use crate::evidence::Facts;
use crate::format::inputs::CheckPart;
use crate::scenario::Variation;
use crate::verdict::effect::RunOutcome;
use crate::verdict::finding::{Findings, HookTitle, Problem, Regression, Weight};
use crate::verdict::reproduction;

const SCRIPT_ENDINGS: [&str; 7] = ["sh", "bash", "py", "js", "mjs", "cjs", "ts"];

/// `effects_before` has the effect of each sound hook in the first run, by its key.
pub fn compare_with_first_run(
    facts: &Facts<'_>,
    effects_before: &BTreeMap<String, String>,
    findings: &mut Findings,
) {
    for fired in runs::of_each_hook(facts) {
        let Some(before) = effects_before.get(&fired.hook.key()) else {
            continue;
        };
        let (change, run) = match fired.worst_fault() {
            Some(ShownFault { fault, run }) if fault.is_failure() => {
                (Some(Regression::Fault(fault)), Some(run))
            }
            _ => (other_outcome(&fired, before), fired.runs.first().copied()),
        };
        let Some(change) = change.or_else(|| idle_without_its_script(&fired)) else {
            continue;
        };
        let (weight, problem) = weigh(facts, HookTitle::of(fired.hook), change);
        let finding = findings.add(weight, problem).about(Some(fired.hook));
        if let Some(run) = run {
            finding
                .shown_by(run)
                .reproduced_by(reproduction::of_repeat(facts, run));
        }
    }
}

fn other_outcome(fired: &RunsOfHook<'_, '_>, before: &str) -> Option<Regression> {
    let now = fired.outcome();
    if matches!(&now, Some(RunOutcome::Effect(effect)) if effect.as_str() == before) {
        return None;
    }
    let before = before.into();
    Some(Regression::OtherOutcome { now, before })
}

/// A guard lets a harmless call through whether or not it has its rules, so no effect shows the loss.
fn idle_without_its_script(fired: &RunsOfHook<'_, '_>) -> Option<Regression> {
    let CheckPart::Published(publication) = fired.facts.spec.inputs.check_part()? else {
        return None;
    };
    let (_, ending) = publication.lacking.rsplit_once('.')?;
    let is_idle = fired
        .runs
        .iter()
        .all(|run| !run.answer.asks_for_something());
    let has_lost_code = publication.used_by == fired.hook.key() && SCRIPT_ENDINGS.contains(&ending);
    (has_lost_code && is_idle).then(|| Regression::OtherOutcome {
        now: fired.outcome(),
        before: String::new(),
    })
}

fn weigh(facts: &Facts<'_>, hook: HookTitle, change: Regression) -> (Weight, Problem) {
    // Only some users have an older node, and the author may not mean to serve them.
    if let Some(Variation::Node(major)) = &facts.spec.variation {
        let major = major.clone();
        let problem = Problem::BreaksOnOlderNode {
            hook,
            major,
            change,
        };
        return (Weight::Warning, problem);
    }
    if let Regression::Fault(fault) = &change
        && fault.is_lack()
    {
        let fault = fault.clone();
        return (Weight::Unsupported, Problem::HookFault { hook, fault });
    }
    if let Some(CheckPart::Published(publication)) = facts.spec.inputs.check_part() {
        let problem = Problem::BreaksAsPublished {
            hook,
            lacking: publication.lacking.clone(),
            is_ignored: publication.is_ignored,
        };
        // A hook that only answers otherwise may have read the author's own notes or settings.
        let is_broken = matches!(change, Regression::Fault(_));
        return (
            Weight::failure_if(publication.is_ignored && is_broken),
            problem,
        );
    }
    (Weight::Failure, Problem::BreaksOnSpaces { hook, change })
}
