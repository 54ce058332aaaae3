//! Puts breaches and findings into the one list that a report has, each with its words and lines.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::scenario_index::ScenarioIndex;
use super::types::{FileLine, ReportedFinding};
use crate::advice::{self, Advice};
use crate::client::{Profile, RunSpec};
use crate::evidence::Breach;
use crate::format::Format;
use crate::rules::{Rejection, Rule, Severity, Verdict};
use crate::scenario::{Comments, to_toml};
use crate::verdict::{Finding, Output, Place};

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
        also_at: Vec::new(),
        scenario_line: None,
        cause: advice.cause,
        evidence: advice.evidence,
        fix: advice.fix,
        reproduction: None,
        verdict,
        span: None,
        folder: 0,
        hooks_at: Vec::new(),
        alike: advice.alike,
        step_or_row: None,
    }
}

pub fn of_rejection(rejection: &Rejection<Breach>, client: &str) -> ReportedFinding {
    let advice = advice::of_breach(&rejection.breach, client);
    ReportedFinding {
        rows: rejection.rows.clone(),
        ..from_advice(rejection.breach.rule(), Verdict::Rejected, advice)
    }
}

/// Groups the findings of `check` that say the same of several hooks. Any other stands alone.
pub fn by_cause<'f>(findings: &'f [Finding], spec: &RunSpec<'_>) -> Vec<Vec<&'f Finding>> {
    let merges = spec.format >= Format::V2 && spec.inputs.check_part().is_some();
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    let mut places = BTreeMap::new();
    for finding in findings {
        let mut place = groups.len();
        if merges && finding.problem.hook().is_some() {
            place = *places
                .entry(cause_of(finding, spec.client))
                .or_insert(place);
        }
        match groups.get_mut(place) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cause {
    verdict: Verdict,
    message: String,
    fix: Option<String>,
    stderr: Option<Arc<str>>,
}

fn cause_of(finding: &Finding, client: &Profile) -> Cause {
    let Advice { message, fix, .. } = advice::of_cause(finding, client);
    // Two hooks that crash alike may do so for reasons that only their own words tell apart.
    let has_vague_message =
        [Rule::HookStarts, Rule::HookSurvives, Rule::OlderNode].contains(&finding.problem.rule());
    let stderr = match &finding.output {
        Some(Output::Hook { stderr, .. }) if has_vague_message => Some(stderr.clone()),
        Some(_) | None => None,
    };
    Cause {
        verdict: finding.weight.verdict(),
        message,
        fix,
        stderr,
    }
}

/// One group of [`by_cause`]. Its first finding stands for the others.
pub fn of_alike(
    alike: &[&Finding],
    client: &Profile,
    scenario: &ScenarioIndex<'_>,
) -> ReportedFinding {
    let finding = alike[0];
    let hooks = Vec::from_iter(alike.iter().filter_map(|it| it.problem.hook()));
    let advice = advice::for_hooks(advice::of_cause(finding, client), &hooks);
    let mut reported = from_advice(finding.problem.rule(), finding.weight.verdict(), advice);
    reported.rows = alike.iter().flat_map(|it| it.rows.clone()).collect();
    let others = alike.iter().filter(|other| other.place != finding.place);
    for Place { file, line, .. } in others.filter_map(|other| other.place.clone()) {
        let other = FileLine { file, line };
        if !reported.also_at.contains(&other) {
            reported.also_at.push(other);
        }
    }
    for Place { file, line, .. } in alike.iter().filter_map(|it| it.hook_place.clone()) {
        reported.hooks_at.push(FileLine { file, line });
    }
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
