//! Every result of one command: the runs that reached a verdict, and those that ended in an error.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use tenterhook_core::format::inputs::CellName;
use tenterhook_core::report::{HookLine, Report, ReportedFinding};
use tenterhook_core::rules::Verdict;
use tenterhook_core::util::text::count;
use tenterhook_core::verdict::HookState;

use crate::error::Error;
use crate::run::Judged;

/// Past this many runs, what went as expected is told briefly.
pub const MANY: usize = 6;

#[derive(Default)]
pub struct Batch {
    pub judged: Vec<Judged>,
    pub broken: Vec<Broken>,
}

/// A run that ended in an error, and so has no verdict.
pub struct Broken {
    /// `None` if the error came before any run.
    pub cell: Option<CellName>,
    pub error: Error,
}

/// What is said of one run, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Pass,
    Unsupported,
    Fail,
    Rejected,
    Missing,
    Error,
}

impl Mark {
    pub fn of(judged: &Judged) -> Self {
        match judged.report.verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail => Self::Fail,
            Verdict::Unsupported => Self::Unsupported,
            _ if judged.receipt.is_none() => Self::Missing,
            _ => Self::Rejected,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Unsupported => "unsupported",
            Self::Fail => "fail",
            Self::Rejected => "rejected",
            Self::Missing => "missing",
            Self::Error => "error",
        }
    }
}

/// A receipt that is too damaged to name its run goes by its path.
pub fn cell_of(judged: &Judged) -> CellName {
    let report = &judged.report;
    match &judged.receipt {
        Some(path) if report.scenario.is_empty() => cell_by_path(path),
        _ => CellName {
            title: report.title(),
            client: report.client.label(),
        },
    }
}

pub fn cell_by_path(receipt: &Path) -> CellName {
    CellName {
        title: receipt.display().to_string(),
        client: "unknown client".into(),
    }
}

/// There must be at least one.
pub fn worst_of(runs: &[Judged]) -> &Judged {
    let worst = runs.iter().max_by_key(|run| Mark::of(run));
    worst.unwrap_or(&runs[0])
}

/// The first run's report, in which a hook is marked by what any run has against it.
pub fn with_later_findings(runs: &[Judged]) -> Report {
    let mut report = runs[0].report.clone();
    for finding in runs[1..].iter().flat_map(|run| &run.report.findings) {
        let state = match finding.verdict {
            Verdict::Fail => HookState::Faulty,
            _ => HookState::Warning,
        };
        for hook in report
            .hooks
            .iter_mut()
            .filter(|hook| is_about(finding, hook))
        {
            hook.state = hook.state.max(state);
        }
    }
    report
}

fn is_about(finding: &ReportedFinding, hook: &HookLine) -> bool {
    let mut places = finding.hooks_at.iter();
    places.any(|place| place.file == hook.file && place.line == hook.line)
}

impl Batch {
    pub fn size(&self) -> usize {
        self.judged.len() + self.broken.len()
    }

    /// Nothing at all is no pass.
    pub fn worst(&self) -> Mark {
        self.marks().max().unwrap_or(Mark::Missing)
    }

    /// Whether `check` or `audit` has proven a fault, and every other run has at least reached a verdict on
    /// sound evidence. What could not be shown then does not hide the fault.
    pub fn is_failed_check(&self) -> bool {
        let mut failed = self.judged.iter().filter(|run| Mark::of(run) == Mark::Fail);
        self.worst() == Mark::Fail && failed.any(|run| run.is_part_of_check() || run.is_an_audit())
    }

    /// The first of these runs stands for them all, with all their findings and the worst verdict.
    pub fn fold(&mut self, runs: Range<usize>) {
        let parts = &self.judged[runs.clone()];
        let mut report = with_later_findings(parts);
        report.verdict = worst_of(parts).report.verdict;
        for later in self.judged.drain(runs.start + 1..runs.end) {
            report.findings.extend(later.report.findings);
        }
        self.judged[runs.start].report = report;
    }

    /// "5 runs: 4 pass, 1 fail".
    pub fn tally(&self) -> String {
        let mut counts: BTreeMap<Mark, usize> = BTreeMap::new();
        for mark in self.marks() {
            *counts.entry(mark).or_default() += 1;
        }
        let parts: Vec<String> = counts
            .iter()
            .map(|(mark, runs)| format!("{runs} {}", mark.word()))
            .collect();
        let total = count(self.size(), "run");
        if parts.is_empty() {
            total
        } else {
            format!("{total}: {}", parts.join(", "))
        }
    }

    fn marks(&self) -> impl Iterator<Item = Mark> {
        let errors = self.broken.iter().map(|_| Mark::Error);
        self.judged.iter().map(Mark::of).chain(errors)
    }
}
