//! Probes that went wrong by every witness. Where the witnesses differ, `evidence` has rejected.

use super::finding::{Findings, Problem};
use super::observed::observed;
use crate::client::PhaseIndex;
use crate::evidence::{Facts, probes, synthetic};
use crate::format::frozen::NoBuild;

pub fn check(facts: &Facts<'_>, findings: &mut Findings) {
    for phase in facts.timeline.phases_ended() {
        if probes::must_use_no_model(facts, phase) {
            check_no_model_use(facts, phase, findings);
        }
        if facts.spec.is_synthetic && facts.is_probe(phase) {
            let rows = synthetic::prompt_hook_rows(facts, phase);
            if rows.len() > 1 {
                findings.fail(Problem::PromptHookRanTwice).at(rows);
            }
        }
    }
    if facts.spec.is_synthetic {
        check_startups(facts, findings);
    }
}

fn check_no_model_use(facts: &Facts<'_>, phase: PhaseIndex, findings: &mut Findings) {
    let Some(seen) = probes::model_use(facts, phase).filter(|seen| seen.is_agreed) else {
        return;
    };
    findings.fail(Problem::ModelUsed(seen.what)).at(seen.rows);
    if let Some(count) = probes::wrong_blocker_count(facts, phase) {
        let problem = Problem::BlockerRuns {
            step: facts.label(phase).into(),
            count,
        };
        findings.fail(problem).at([facts.first_row(phase)]);
    }
}

/// The build that ran as a process started is the one that its first probe finds.
fn check_startups(facts: &Facts<'_>, findings: &mut Findings) {
    for startup in synthetic::startups(facts) {
        let markers = startup
            .runs
            .iter()
            .map(|run| run.marker.unwrap_or(NoBuild::Refused.as_str()));
        let started: Vec<String> = markers.map(String::from).collect();
        let probed = observed(facts, startup.probe).as_str();
        let agrees = match started.as_slice() {
            [] => probed == NoBuild::Absent.as_str(),
            [only] => only == probed,
            _ => false,
        };
        if !agrees {
            let problem = Problem::OtherBuildAtStartup {
                started,
                probed: probed.into(),
            };
            findings.fail(problem).at(startup.rows(facts));
        }
    }
}
