//! One run: its heading, what happened, and the findings.

use tenterhook_core::format::inputs::Purpose;
use tenterhook_core::rules::{Rule, Verdict};
use tenterhook_core::util::text::count;

use super::{tables, tried};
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
    let verdict = paint(
        style_of(Mark::of(judged)),
        &report.verdict.word().to_uppercase(),
    );
    // A receipt that is too damaged to name its run goes by its path.
    let name = match &judged.receipt {
        Some(path) if report.scenario.is_empty() => shell_word(path),
        _ => report.title(),
    };
    let mut setting = String::new();
    if !report.client.name.is_empty() {
        setting += &format!("on {} {}", report.client.name, report.client.version);
    }
    if let Some(container) = &judged.container {
        setting += &format!(", {} sandbox, {:.1} s", container.sandbox, judged.seconds());
    }
    format!("{verdict} {} {}", paint(BOLD, &name), paint(DIM, &setting))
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
        Some(Purpose::Try {}) => tried::each_run(report),
        _ if !report.probes.is_empty() => tables::probes(report),
        Some(Purpose::Run {}) => tables::steps(report),
        Some(Purpose::Check { .. }) | None => String::new(),
    }
}

pub fn findings(judged: &Judged, width: usize) -> String {
    let all = judged.report.findings.as_slice();
    // All else that is wrong with a run that was cut short follows from that.
    let cut_short = all
        .iter()
        .find(|finding| finding.rule == Rule::RunFinished.id());
    let telling = cut_short.map_or(all, std::slice::from_ref);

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
    if judged.report.dropped_findings > 0 {
        let dropped = count(judged.report.dropped_findings, "finding");
        text += &format!("\n{dropped} dropped by --allow or allow_rules\n");
    }
    text
}
