//! Processes, steps and hooks along the journal. Rows have an order and no time, so the axis is the row number.

use crate::gate::outcome::{Report, StepSummary};
use crate::journal::Entry;
use crate::receipt::Evidence;
use crate::rules::Severity;

pub struct Timeline<'a> {
    pub lanes: [(&'static str, Vec<Bar>); 3],
    pub steps: Vec<Step<'a>>,
}

pub struct Bar {
    pub label: String,
    pub class: &'static str,
    pub row: usize,
    /// In percent of the journal.
    pub left: String,
    pub width: String,
}

pub struct Step<'a> {
    pub summary: &'a StepSummary,
    pub missed: bool,
    /// Set on the first step that ends in this process.
    pub new_process: Option<&'a str>,
}

/// The row after a step's last.
pub fn end_of(report: &Report, step: usize, evidence: &Evidence) -> usize {
    report
        .steps
        .get(step + 1)
        .map_or(evidence.rows.len(), |next| next.row)
}

/// The rows at which a missed expectation's step begins.
pub fn missed_rows(report: &Report) -> std::collections::BTreeSet<usize> {
    let missed = report
        .findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error && finding.span.is_some());
    missed
        .filter_map(|finding| finding.rows.first().copied())
        .collect()
}

impl<'a> Timeline<'a> {
    pub fn of(report: &'a Report, evidence: &Evidence) -> Self {
        let total = evidence.rows.len();
        let percent = |rows: usize| format!("{:.2}", 100.0 * rows as f64 / total.max(1) as f64);
        let bar = |label: String, class, from: usize, to: usize| Bar {
            label,
            class,
            row: from,
            left: percent(from),
            width: percent(to.saturating_sub(from)),
        };
        let (mut processes, mut alive) = (Vec::new(), None);
        for (seq, row) in evidence.rows.iter().enumerate() {
            match &row.entry {
                Entry::Start { process, pid, .. } => {
                    alive = Some((format!("{process}, pid {pid}"), seq))
                }
                Entry::Exit { .. } => processes.extend(
                    alive
                        .take()
                        .map(|(it, from)| bar(it, "life", from, seq + 1)),
                ),
                _ => {}
            }
        }
        processes.extend(
            alive.map(|(label, from)| bar(format!("{label}, no exit"), "bad", from, total)),
        );

        let (missed, mut step_bars, mut hook_bars, mut steps) =
            (missed_rows(report), vec![], vec![], vec![]);
        for (index, summary) in report.steps.iter().enumerate() {
            let missed = missed.contains(&summary.row);
            let (label, class) = match &summary.probe {
                Some(probe) => (probe.observed.clone(), "probe"),
                None => (summary.label.clone(), "act"),
            };
            step_bars.push(bar(
                label,
                if missed { "bad" } else { class },
                summary.row,
                end_of(report, index, evidence),
            ));
            for run in &summary.hook_runs {
                let (Some(&from), Some(&last)) = (run.rows.first(), run.rows.last()) else {
                    continue;
                };
                let class = if run.owner == "tenterhook" {
                    "own"
                } else {
                    "hook"
                };
                hook_bars.push(bar(
                    format!("{} of {}", run.event, run.owner),
                    class,
                    from,
                    last + 1,
                ));
            }
            let earlier = index
                .checked_sub(1)
                .and_then(|earlier| report.steps[earlier].process.as_deref());
            let new_process = summary
                .process
                .as_deref()
                .filter(|process| Some(*process) != earlier);
            steps.push(Step {
                summary,
                missed,
                new_process,
            });
        }
        Self {
            lanes: [
                ("processes", processes),
                ("steps", step_bars),
                ("hooks", hook_bars),
            ],
            steps,
        }
    }
}
