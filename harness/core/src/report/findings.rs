//! Puts breaches and findings into the one list that a report has, each with its words and lines.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::scenario_index::ScenarioIndex;
use super::types::ReportedFinding;
use crate::advice::{self, Advice};
use crate::client::Profile;
use crate::evidence::Breach;
use crate::rules::{Rejection, Rule, Severity, Verdict};
use crate::scenario::{Comments, to_toml};
use crate::verdict::Finding;

/// A damaged journal can break a rule on every row.
const MAX_FINDINGS_OF_A_RULE: usize = 100;

pub fn from_advice(rule: Rule, verdict: Verdict, advice: Advice) -> ReportedFinding {
    ReportedFinding {
        rule: rule.id(),
        severity: if verdict == Verdict::Pass {
            Severity::Warning
        } else {
            Severity::Error
        },
        message: advice.message,
        rows: Vec::new(),
        file: None,
        line: None,
        scenario_line: None,
        cause: advice.cause,
        evidence: advice.evidence,
        fix: advice.fix,
        reproduction: None,
        verdict,
        span: None,
        folder: 0,
    }
}

pub fn of_rejection(rejection: &Rejection<Breach>, client: &str) -> ReportedFinding {
    let advice = advice::of_breach(&rejection.breach, client);
    ReportedFinding {
        rows: rejection.rows.clone(),
        ..from_advice(rejection.breach.rule(), Verdict::Rejected, advice)
    }
}

pub fn of_finding(
    finding: &Finding,
    client: &Profile,
    scenario: &ScenarioIndex<'_>,
) -> ReportedFinding {
    let advice = advice::of_finding(finding, client);
    let mut reported = from_advice(finding.problem.rule(), finding.weight.verdict(), advice);
    reported.rows = finding.rows.clone();
    if let Some(file) = &finding.reproduction {
        reported.reproduction = to_toml(file, Comments::default()).ok();
    }
    if let Some(place) = &finding.place {
        reported.folder = place.folder;
        reported.file = Some(place.file.clone());
        reported.line = Some(place.line);
    }
    if let Some(place) = finding.scenario_place {
        reported.span = Some(scenario.span_of(place));
        reported.scenario_line = Some(scenario.line_of(place));
    }
    reported
}

/// The gravest first, and only so many of one rule.
pub fn put_in_order(findings: &mut Vec<ReportedFinding>) {
    // `Verdict` is in the order of exit codes, where a rejection does not come last.
    findings.sort_by_key(|finding| {
        (
            finding.verdict != Verdict::Rejected,
            Reverse(finding.verdict),
        )
    });
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    findings.retain(|finding| {
        let count = counts.entry(finding.rule).or_default();
        *count += 1;
        *count <= MAX_FINDINGS_OF_A_RULE
    });
}
