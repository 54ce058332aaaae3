//! Goes through the steps that ended, and makes a finding of each miss.

use super::step::JudgedStep;
use super::{blame, call, results, turn};
use crate::client::{CallEnd, PhaseIndex};
use crate::evidence::Facts;
use crate::rules::Rule;
use crate::scenario::{Expect, Step};
use crate::util::text::excerpt;
use crate::verdict::finding::{Findings, Problem, ScenarioPlace, Weight};
use crate::verdict::miss::Miss;

pub fn check(facts: &Facts<'_>, findings: &mut Findings) {
    for phase in facts.timeline.phases_ended() {
        if let Some(step) = facts.step(phase) {
            warn_of_dropped_call(facts, phase, step, findings);
            check_step(&JudgedStep::new(facts, phase), step, findings);
        }
    }
}

/// A call with bad input fires no hook, so `not_ran` and its like would hold for the wrong reason.
fn warn_of_dropped_call(
    facts: &Facts<'_>,
    phase: PhaseIndex,
    step: &Step,
    findings: &mut Findings,
) {
    let Some(call) = facts.own_call(phase) else {
        return;
    };
    // `allowed` and `denied` are missed in that case, and say so themselves.
    let mut expectations = facts.spec.expectations(step);
    let may_hold = expectations.any(|expect| expect.allowed.is_none() && expect.denied.is_none());
    if call.end == CallEnd::Dropped && !call.result.is_empty() && may_hold {
        findings
            .warn(Problem::CallDropped {
                step: facts.label(phase).into(),
            })
            .at(call.rows.clone())
            .quoting(excerpt(&call.result));
    }
}

fn check_step(judged: &JudgedStep<'_, '_>, step: &Step, findings: &mut Findings) {
    let facts = judged.facts;
    for (index, expect) in step.expectations(facts.spec.client.name) {
        for (order, miss) in misses(judged, expect).into_iter().enumerate() {
            let is_unsupported = matches!(miss, Miss::EventNotExercised { .. });
            let weight = if is_unsupported || blame::may_be_for_a_lack(facts, judged.phase, &miss) {
                Weight::Unsupported
            } else {
                Weight::Failure
            };
            let finding = findings.add(weight, Problem::Missed(miss.clone()));
            finding.at([facts.first_row(judged.phase)]);
            finding.scenario_place = Some(ScenarioPlace::Expectation {
                step: step.index,
                index,
                key: miss.key(),
            });

            // A file's fate follows from an earlier miss, which is explained already.
            let follows = order > 0 && miss.rule() == Rule::ExpectFile;
            if !is_unsupported && !follows {
                blame::explain(facts, judged.phase, &miss, finding);
            }
        }
    }
}

fn misses(judged: &JudgedStep<'_, '_>, expect: &Expect) -> Vec<Miss> {
    let mut misses = Vec::new();
    misses.extend(call::denied(judged, expect));
    misses.extend(call::allowed(judged, expect));
    misses.extend(call::asked(judged, expect));
    misses.extend(call::rewritten(judged, expect));
    misses.extend(turn::blocked(judged, expect));
    misses.extend(turn::continued(judged, expect));
    misses.extend(turn::compacted(judged, expect));
    misses.extend(results::events(judged, expect));
    misses.extend(results::model_texts(judged, expect));
    misses.extend(results::files(judged, expect));
    misses.extend(results::build(judged, expect));
    misses
}

/// The rules that these expectations hold a step to.
pub fn rules_called_for(expect: &Expect) -> Vec<Rule> {
    let keys = [
        (Rule::ExpectDenied, expect.denied.is_some()),
        (Rule::ExpectAllowed, expect.allowed.is_some()),
        (Rule::ExpectAsked, expect.asked.is_some()),
        (Rule::ExpectRewritten, expect.rewritten.is_some()),
        (Rule::ExpectBlocked, expect.blocked.is_some()),
        (Rule::ExpectContinued, expect.continued.is_some()),
        (Rule::ExpectCompacted, expect.compacted.is_some()),
        (Rule::ExpectRan, expect.events().next().is_some()),
        (Rule::ExpectModel, expect.model_sees.is_some()),
        (Rule::ExpectModel, expect.model_never_sees.is_some()),
        (Rule::ExpectModel, expect.subagent_sees.is_some()),
        (Rule::ExpectFile, expect.paths().next().is_some()),
        (Rule::ExpectBuild, expect.build.is_some()),
    ];
    keys.into_iter()
        .filter_map(|(rule, is_given)| is_given.then_some(rule))
        .collect()
}
