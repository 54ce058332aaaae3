//! Goes through the steps that ended, and makes a finding of each miss.

use super::background::background_runs;
use super::step::JudgedStep;
use super::{blame, call, costs, dropped_call, guard_rows, results, turn};
use crate::evidence::Facts;
use crate::rules::Rule;
use crate::scenario::{Expect, Step};
use crate::verdict::finding::{Findings, Problem, ScenarioPlace, Weight};
use crate::verdict::miss::Miss;

pub fn check(facts: &Facts<'_>, findings: &mut Findings) {
    let background = background_runs(facts);
    for phase in facts.timeline.phases_ended() {
        if let Some(step) = facts.step(phase) {
            let judged = JudgedStep::new(facts, phase, &background);
            let is_missed = check_step(&judged, step, findings);
            dropped_call::check(facts, phase, step, is_missed, findings);
        }
    }
    guard_rows::check(facts, findings);
}

/// Says whether any expectation was missed.
fn check_step(judged: &JudgedStep<'_, '_>, step: &Step, findings: &mut Findings) -> bool {
    let facts = judged.facts;
    let mut is_missed = false;
    for (index, expect) in step.expectations(facts.spec.client.name) {
        for (order, miss) in misses(judged, expect).into_iter().enumerate() {
            is_missed = true;
            let is_unsupported = matches!(
                miss,
                Miss::EventNotExercised { .. } | Miss::FileMayFollow { .. }
            );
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
    is_missed
}

fn misses(judged: &JudgedStep<'_, '_>, expect: &Expect) -> Vec<Miss> {
    let mut misses = Vec::new();
    misses.extend(call::denied(judged, expect));
    misses.extend(call::allowed(judged, expect));
    misses.extend(call::asked(judged, expect));
    misses.extend(call::approved_by(judged, expect));
    misses.extend(call::rewritten(judged, expect));
    misses.extend(turn::blocked(judged, expect));
    misses.extend(turn::continued(judged, expect));
    misses.extend(turn::compacted(judged, expect));
    misses.extend(results::events(judged, expect));
    misses.extend(results::model_texts(judged, expect));
    misses.extend(results::user_texts(judged, expect));
    misses.extend(costs::time(judged, expect));
    misses.extend(costs::context(judged, expect));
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
        (Rule::ExpectApproved, expect.approved_by.is_some()),
        (Rule::ExpectUser, expect.user_sees.is_some()),
        (Rule::ExpectTime, expect.max_time.is_some()),
        (Rule::ExpectContext, expect.max_context.is_some()),
        (Rule::ExpectFile, expect.paths().next().is_some()),
        (Rule::ExpectBuild, expect.build.is_some()),
    ];
    keys.into_iter()
        .filter_map(|(rule, is_given)| is_given.then_some(rule))
        .collect()
}
