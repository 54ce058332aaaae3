//! `check`'s second run: from paths with spaces, each hook that was sound must do the same again.

use std::collections::BTreeMap;

use super::runs::{self, RunsOfHook};
use crate::evidence::Facts;
use crate::verdict::effect::RunOutcome;
use crate::verdict::finding::{Finding, Findings, HookTitle, Problem, SpacesChange};

/// `effects_before` has the effect of each sound hook in the first run, by its key.
pub fn compare_with_spaces(
    facts: &Facts<'_>,
    effects_before: &BTreeMap<String, String>,
    findings: &mut Findings,
) {
    for fired in runs::of_each_hook(facts) {
        let Some(before) = effects_before.get(&fired.hook.key()) else {
            continue;
        };
        if let Some(shown) = fired.worst_fault().filter(|shown| shown.fault.is_certain()) {
            report(&fired, SpacesChange::Fault(shown.fault), findings).shown_by(shown.run);
            continue;
        }
        let now = fired.outcome();
        if matches!(&now, Some(RunOutcome::Effect(effect)) if effect.as_str() == before) {
            continue;
        }
        let change = SpacesChange::OtherOutcome {
            now,
            before: before.clone(),
        };
        let finding = report(&fired, change, findings);
        if let Some(run) = fired.runs.first() {
            finding.shown_by(run);
        }
    }
}

fn report<'f>(
    fired: &RunsOfHook<'_, '_>,
    change: SpacesChange,
    findings: &'f mut Findings,
) -> &'f mut Finding {
    let problem = Problem::BreaksOnSpaces {
        hook: HookTitle::of(fired.hook),
        change,
    };
    findings.fail(problem).about(Some(fired.hook))
}
