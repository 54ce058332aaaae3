//! One run: its heading, what happened, and the findings.

use tenterhook_core::format::inputs::Purpose;
use tenterhook_core::report::{Report, ReportedFinding, StepOrRow};
use tenterhook_core::rules::{Rule, Verdict};
use tenterhook_core::util::text::count;

use super::story::story;
use super::tables;
use crate::report::batch::Mark;
use crate::report::diagnostic;
use crate::report::escape::shell_word;
use crate::report::overview::style_of;
use crate::report::style::{BOLD, DIM, paint};
use crate::run::Judged;

const MAX_FINDINGS: usize = 20;

pub fn run(judged: &Judged, width: usize) -> String {
    format!(
        "{}\n{}{}",
        heading(judged),
        what_happened(judged),
        findings(judged, width)
    )
}

pub fn heading(judged: &Judged) -> String {
    let report = &judged.report;
    // A receipt that is too damaged to name its run goes by its path.
    let name = match &judged.receipt {
        Some(path) if report.scenario.is_empty() => shell_word(path),
        _ => report.title(),
    };
    let mut setting = setting(judged);
    if judged.container.is_some() {
        setting += &format!(", {:.1} s", judged.seconds());
    }
    if let Some(text) = judged
        .inputs
        .as_ref()
        .and_then(|inputs| inputs.only.as_ref())
    {
        setting += &format!(", only {text:?}");
    }
    let verdict = verdict_word(judged);
    format!("{verdict} {} {}", paint(BOLD, &name), paint(DIM, &setting))
}

pub(super) fn verdict_word(judged: &Judged) -> String {
    let word = judged.report.verdict.word().to_uppercase();
    paint(style_of(Mark::of(judged)), &word)
}

/// The client and the sandbox, as far as they are known.
pub(super) fn setting(judged: &Judged) -> String {
    let client = &judged.report.client;
    let mut setting = String::new();
    if !client.name.is_empty() {
        setting += &format!("on {} {}", client.name, client.version);
    }
    if let Some(container) = &judged.container {
        setting += &format!(", {} sandbox", container.sandbox);
    }
    setting
}

fn what_happened(judged: &Judged) -> String {
    let report = &judged.report;
    let purpose = judged.inputs.as_ref().map(|inputs| &inputs.purpose);
    if !report.hooks.is_empty() {
        // Bad evidence cannot show that a hook is sound.
        return if report.verdict == Verdict::Rejected {
            String::new()
        } else {
            tables::hooks(report)
        };
    }
    match purpose {
        Some(Purpose::Try {}) => story(&judged.story),
        Some(Purpose::Audit { .. }) => tables::behaviour(report),
        _ if !report.probes.is_empty() => tables::probes(report) + &tables::guard_rows(report),
        Some(Purpose::Run {}) => tables::steps(report) + &tables::guard_rows(report),
        Some(Purpose::Check { .. } | Purpose::Conformance {}) | None => String::new(),
    }
}

pub fn findings(judged: &Judged, width: usize) -> String {
    telling_findings(judged, width) + &dropped_line(judged.report.dropped_findings)
}

pub(super) fn telling_findings(judged: &Judged, width: usize) -> String {
    let all = judged.report.findings.as_slice();
    // All else that is wrong with a run that was cut short follows from that.
    let cut_short = all
        .iter()
        .find(|finding| finding.rule == Rule::RunFinished.id());
    let telling = told_once(cut_short.map_or(all, std::slice::from_ref), &judged.report);

    let mut text = String::new();
    for finding in telling.iter().take(MAX_FINDINGS) {
        text += &format!("\n{}", diagnostic::finding(finding, judged, width));
    }
    if telling.len() > MAX_FINDINGS {
        text += &format!(
            "\n…and {} more, which --json lists\n",
            telling.len() - MAX_FINDINGS
        );
    }
    text
}

/// Of the steps that fail in the very same way, the first stands for the others, and lists them.
fn told_once(findings: &[ReportedFinding], report: &Report) -> Vec<ReportedFinding> {
    let mut groups: Vec<Vec<&ReportedFinding>> = Vec::new();
    for finding in findings {
        match groups
            .iter_mut()
            .find(|group| fail_alike(group[0], finding))
        {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    let mut told = Vec::new();
    for group in groups {
        let mut first = group[0].clone();
        if group.len() > 1 {
            first.alike = group.iter().filter_map(|it| step_of(it, report)).collect();
        }
        told.push(first);
    }
    told
}

fn fail_alike(one: &ReportedFinding, other: &ReportedFinding) -> bool {
    let is_on_a_step = |it: &ReportedFinding| {
        it.span.is_some() && matches!(it.step_or_row, Some(StepOrRow::Step(_)))
    };
    is_on_a_step(one)
        && is_on_a_step(other)
        && (&one.message, &one.cause, &one.file, one.line)
            == (&other.message, &other.cause, &other.file, other.line)
}

fn step_of(finding: &ReportedFinding, report: &Report) -> Option<String> {
    let (_, number) = finding.step_or_row?.kind_and_number();
    let step = report
        .steps
        .iter()
        .find(|step| step.number == Some(number))?;
    Some(format!("step {number}: {}", step.label))
}

pub(super) fn dropped_line(dropped: usize) -> String {
    if dropped == 0 {
        return String::new();
    }
    let findings = count(dropped, "finding");
    format!("\n{findings} dropped by --allow or allow_rules\n")
}
