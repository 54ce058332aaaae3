//! Processes, steps and hooks along the journal. Rows have an order and no time, so the axis is the
//! row number.

use std::ops::Range;

use tenterhook_core::format::frozen::NoPlugin;
use tenterhook_core::format::journal::{Entry, RowIndex};
use tenterhook_core::format::receipt::Receipt;
use tenterhook_core::report::{Report, RunSummary, StepSummary};

use crate::report::behaviour::effects_in_words;

pub struct Timeline<'a> {
    pub lanes: [Lane; 3],
    pub steps: Vec<TimelineStep<'a>>,
    rows: usize,
}

pub struct Lane {
    pub name: &'static str,
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub label: String,
    /// As page.css names it.
    pub class: &'static str,
    pub rows: Range<RowIndex>,
}

pub struct TimelineStep<'a> {
    pub summary: &'a StepSummary,
    pub effects: String,
    pub is_missed: bool,
    /// Set on the first step that ends in this process.
    pub new_process: Option<&'a str>,
}

pub fn rows_of_step(report: &Report, step: usize, receipt: &Receipt) -> Range<RowIndex> {
    let end = report
        .steps
        .get(step + 1)
        .map_or(receipt.rows.len(), |next| next.row);
    report.steps[step].row..end
}

impl<'a> Timeline<'a> {
    pub fn of(report: &'a Report, receipt: &Receipt) -> Self {
        let steps = steps(report);
        let step_bars = steps
            .iter()
            .enumerate()
            .map(|(index, step)| step.bar(rows_of_step(report, index, receipt)));
        let runs = report.steps.iter().flat_map(|step| &step.hook_runs);
        let lanes = [
            Lane {
                name: "processes",
                bars: process_bars(receipt),
            },
            Lane {
                name: "steps",
                bars: step_bars.collect(),
            },
            Lane {
                name: "hooks",
                bars: runs.filter_map(hook_bar).collect(),
            },
        ];
        Self {
            lanes,
            steps,
            rows: receipt.rows.len(),
        }
    }

    /// The CSS that places a bar in its lane.
    pub fn position(&self, bar: &Bar) -> String {
        let percent_a_row = 100.0 / self.rows.max(1) as f64;
        let left = bar.rows.start as f64 * percent_a_row;
        let width = bar.rows.len() as f64 * percent_a_row;
        format!("left:{left:.2}%;width:{width:.2}%")
    }

    pub fn witnesses(&self, run: &RunSummary) -> String {
        let names: Vec<&str> = run
            .witnesses
            .iter()
            .map(|witness| witness.as_str())
            .collect();
        names.join(", ")
    }
}

impl TimelineStep<'_> {
    fn bar(&self, rows: Range<RowIndex>) -> Bar {
        let (label, class) = match &self.summary.probe {
            Some(probe) => (&probe.observed, "probe"),
            None => (&self.summary.label, "act"),
        };
        Bar {
            label: label.clone(),
            class: if self.is_missed { "bad" } else { class },
            rows,
        }
    }
}

fn steps(report: &Report) -> Vec<TimelineStep<'_>> {
    let mut steps = Vec::new();
    let mut process_before = None;
    for summary in &report.steps {
        let process = summary.process.as_deref();
        steps.push(TimelineStep {
            summary,
            effects: effects_in_words(summary),
            is_missed: summary.is_missed,
            new_process: if process == process_before {
                None
            } else {
                process
            },
        });
        process_before = process;
    }
    steps
}

fn process_bars(receipt: &Receipt) -> Vec<Bar> {
    let mut bars = Vec::new();
    let mut running = None;
    for (seq, row) in receipt.rows.iter().enumerate() {
        if let Entry::Start { process, pid, .. } = &row.entry {
            let label = format!("{process}, pid {pid}");
            running = Some(Bar {
                label,
                class: "life",
                rows: seq..receipt.rows.len(),
            });
        } else if let Entry::Exit { .. } = &row.entry
            && let Some(mut bar) = running.take()
        {
            bar.rows.end = seq + 1;
            bars.push(bar);
        }
    }
    if let Some(bar) = running {
        bars.push(Bar {
            label: format!("{}, no exit", bar.label),
            class: "bad",
            ..bar
        });
    }
    bars
}

fn hook_bar(run: &RunSummary) -> Option<Bar> {
    Some(Bar {
        label: format!("{} of {}", run.event, run.owner),
        class: if run.owner == NoPlugin::Harness.as_str() {
            "own"
        } else {
            "hook"
        },
        rows: *run.rows.first()?..run.rows.last()? + 1,
    })
}
