//! The claims on what happened in a run: each finding, each of `check`'s hooks, and each probe.

use std::collections::{BTreeMap, BTreeSet};

use tenterhook_core::format::journal::RowIndex;
use tenterhook_core::format::receipt::Receipt;
use tenterhook_core::report::{Report, StepSummary};
use tenterhook_core::rules::Severity;
use tenterhook_core::verdict::HookState;

use super::claim::{Chip, Claim, Tone};
use super::timeline::rows_of_step;
use crate::report::notes::{Note, hook_name, hook_remark, notes_on, severity_word};
use crate::run::Judged;

const FINDINGS_OPEN_AT_FIRST: usize = 3;

pub fn findings(judged: &Judged) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (index, finding) in judged.report.findings.iter().enumerate() {
        let tone = if finding.severity == Severity::Error {
            Tone::Bad
        } else {
            Tone::Doubtful
        };
        claims.push(Claim {
            chip: tone.chip(severity_word(finding)),
            id: finding.rule.into(),
            text: finding.message.clone(),
            notes: notes_on(finding, judged),
            rows: finding.rows.clone(),
            is_open: index < FINDINGS_OPEN_AT_FIRST,
        });
    }
    claims
}

pub fn hooks(report: &Report) -> Vec<Claim> {
    // Hooks of several events can be declared on one line.
    let mut rows_by_place_and_event: BTreeMap<(&str, &str), Vec<RowIndex>> = BTreeMap::new();
    for run in report.steps.iter().flat_map(|step| &step.hook_runs) {
        if let Some(place) = run.declared_at.as_ref().filter(|_| run.under_test) {
            rows_by_place_and_event
                .entry((place, &run.event))
                .or_default()
                .extend(&run.rows);
        }
    }
    let mut claims = Vec::new();
    for hook in &report.hooks {
        let place = format!("{}:{}", hook.file, hook.line);
        let rows = rows_by_place_and_event.get(&(&place, &hook.event)).cloned();
        claims.push(Claim {
            chip: if hook.allowed {
                Tone::Idle.chip("allowed")
            } else {
                chip_of(hook.state)
            },
            id: hook_name(hook),
            text: hook_remark(hook).into(),
            notes: vec![
                Note::new("declared at", place),
                Note::new("command", &hook.command),
            ],
            rows: rows.unwrap_or_default(),
            is_open: false,
        });
    }
    claims
}

fn chip_of(state: HookState) -> Chip {
    match state {
        HookState::Sound => Tone::Good.chip("ok"),
        HookState::Warning => Tone::Doubtful.chip("warning"),
        HookState::NotExercised => Tone::Doubtful.chip("not run"),
        HookState::Unsupported => Tone::Doubtful.chip("unsupported"),
        HookState::Faulty => Tone::Bad.chip("fault"),
    }
}

pub fn probes(report: &Report, receipt: &Receipt) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (index, step) in report.steps.iter().enumerate() {
        let Some(probe) = &step.probe else {
            continue;
        };
        // The rows of the hooks under test come first, since the observation rests on them.
        let under_test = step.hook_runs.iter().filter(|run| run.under_test);
        let telling: BTreeSet<RowIndex> = under_test.flat_map(|run| run.rows.clone()).collect();
        let others = rows_of_step(report, index, receipt).filter(|row| !telling.contains(row));
        let tone = if step.is_missed {
            Tone::Bad
        } else {
            Tone::Seen
        };
        claims.push(Claim {
            chip: tone.chip(&probe.observed),
            id: probe.name.clone(),
            text: process_and_version(step),
            notes: Vec::new(),
            rows: telling.iter().copied().chain(others).collect(),
            is_open: false,
        });
    }
    claims
}

fn process_and_version(step: &StepSummary) -> String {
    let process = step.process.as_deref().unwrap_or("-");
    match &step.listed_version {
        Some(version) => format!("in process {process}, which listed version {version}"),
        None => format!("in process {process}"),
    }
}
