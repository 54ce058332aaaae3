//! The gate: a pure function from a receipt's evidence to a verdict. No clock, file, environment or async.

mod attribute;
mod conform;
pub mod controls;
mod dead_hooks;
mod effects;
mod expect;
mod explain;
mod faults;
mod health;
mod hook_runs;
mod installation;
pub mod outcome;
mod probes;
mod processes;
mod provenance;
mod requests;
mod start_faults;
mod summary;
#[cfg(test)]
pub mod tests;

use std::collections::BTreeMap;

pub use self::effects::CONTEXT_PENDING;
use self::hook_runs::{HookRun, Owner};
use self::outcome::Report;
use self::requests::Sight;
pub use self::start_faults::missing_programs;
use crate::brief::Brief;
use crate::client::facts::{Course, Reading};
use crate::inputs::{Inputs, Purpose};
use crate::journal::Entry;
use crate::plan::{self, Phase, Turn, TurnKind};
use crate::receipt::Evidence;
use crate::rules::{self, Findings, Group, Severity, Verdict};
use crate::scenario::Step;

/// Raised when the gate's reading of the same evidence is corrected, so that an older `report.json` may then differ.
pub const REVISION: u32 = 1;

/// Everything known about one run.
struct Case<'a> {
    brief: &'a Brief<'a>,
    course: &'a Course<'a>,
    reading: &'a Reading,
    /// In the order of their phases.
    runs: Vec<HookRun<'a>>,
    sights: Vec<Sight<'a>>,
}

/// The verdict, with the run's own negative control: the same gate must reject this evidence once it is corrupted.
pub fn judge(evidence: &Evidence) -> Report {
    let mut report = evaluate(evidence);
    report.control = controls::own(evidence, &report);
    if report
        .control
        .as_ref()
        .is_some_and(|control| !control.caught)
    {
        let mut findings = Findings(std::mem::take(&mut report.findings));
        findings.reject(
            &rules::REPORT_AGREES,
            "the gate did not catch this run's own negative control",
        );
        (report.verdict, report.findings) = (Verdict::Rejected, findings.0);
    }
    report
}

/// Every rule, once.
pub fn evaluate(evidence: &Evidence) -> Report {
    let mut findings = Findings::default();
    provenance::check_files(evidence, &mut findings);
    let mut report = Report::default();
    if let Some(inputs) = &evidence.inputs {
        report = summary::heading(inputs, evidence);
        provenance::check_inputs(inputs, evidence, &mut findings);
        match Brief::new(inputs) {
            Ok(brief) => weigh(&brief, evidence, &mut report, &mut findings),
            Err(problem) => {
                _ = findings.reject(
                    &rules::INPUTS_GENUINE,
                    format!("inputs.json cannot be used: {problem}"),
                )
            }
        }
        apply_options(inputs, &mut findings);
    }
    provenance::check_stored_report(evidence, &report, &mut findings);
    summary::conclude(report, findings)
}

fn weigh(brief: &Brief<'_>, evidence: &Evidence, report: &mut Report, findings: &mut Findings) {
    let plan = match plan::derive(brief) {
        Ok(plan) => plan,
        Err(unsupported) => {
            findings.reject(
                &rules::CLIENT_CAN,
                format!("the scenario cannot have run: {}", unsupported.reason),
            );
            return;
        }
    };
    let course = conform::lay_out(brief, &plan, &evidence.rows, findings);
    let reading = brief.client.read(brief, &course, findings);
    apply_rules(
        &Case::new(brief, &course, &reading, findings),
        report,
        findings,
    );
}

fn apply_rules(case: &Case<'_>, report: &mut Report, findings: &mut Findings) {
    processes::check(case, findings);
    probes::check(case, findings);
    expect::check(case, findings);
    report.hooks = health::check(case, findings);
    faults::excuse_added_programs(case, findings);
    summary::describe(case, report);
}

/// `check --allow` drops a hook rule's findings, and `--strict` makes the warnings that remain fail.
fn apply_options(inputs: &Inputs, findings: &mut Findings) {
    let Purpose::Check { strict, allow, .. } = &inputs.purpose else {
        return;
    };
    let is_allowed = |id: &str| {
        allow.contains(id)
            && rules::RULES
                .iter()
                .any(|rule| rule.id == id && rule.group == Group::Hook)
    };
    findings
        .0
        .retain(|finding| finding.verdict == Verdict::Rejected || !is_allowed(finding.rule));
    for finding in findings
        .0
        .iter_mut()
        .filter(|finding| *strict && finding.verdict == Verdict::Pass)
    {
        (finding.verdict, finding.severity) = (Verdict::Fail, Severity::Error);
    }
}

impl<'a> Case<'a> {
    fn new(
        brief: &'a Brief<'a>,
        course: &'a Course<'a>,
        reading: &'a Reading,
        findings: &mut Findings,
    ) -> Self {
        let mut case = Self {
            brief,
            course,
            reading,
            runs: Vec::new(),
            sights: Vec::new(),
        };
        case.sights = requests::read(&case, findings);
        case.runs = hook_runs::join(&case, findings);
        case
    }

    fn entry(&self, row: usize) -> &'a Entry {
        &self.course.rows[row].entry
    }

    fn entries(&self) -> impl DoubleEndedIterator<Item = (usize, &'a Entry)> {
        self.course.rows.iter().map(|row| &row.entry).enumerate()
    }

    fn entries_of(&self, phase: usize) -> impl DoubleEndedIterator<Item = (usize, &'a Entry)> {
        self.course.rows_of(phase).map(|row| (row, self.entry(row)))
    }

    /// The phases that ended, by the next one's beginning or by the journal's close.
    fn phases(&self) -> impl Iterator<Item = (usize, &'a Phase)> {
        let closed = matches!(
            self.entries().next_back(),
            Some((_, Entry::Close { stopped: None }))
        );
        self.course
            .plan
            .iter()
            .enumerate()
            .take(self.course.reached().saturating_sub(usize::from(!closed)))
    }

    fn step(&self, phase: usize) -> Option<&'a Step> {
        self.brief
            .scenario
            .steps
            .get(self.course.plan.get(phase)?.step?)
    }

    fn turn(&self, phase: usize) -> Option<&'a Turn> {
        self.course.plan.get(phase)?.turn()
    }

    fn is_probe(&self, phase: usize) -> bool {
        self.turn(phase)
            .is_some_and(|turn| turn.kind == TurnKind::Probe)
    }

    fn runs_in(&self, phase: usize) -> &[HookRun<'a>] {
        &self.runs[self.runs.partition_point(|run| run.phase < phase)
            ..self.runs.partition_point(|run| run.phase <= phase)]
    }

    fn sights_in(&self, phase: usize) -> &[Sight<'a>] {
        &self.sights[self.sights.partition_point(|s| s.phase < phase)
            ..self.sights.partition_point(|s| s.phase <= phase)]
    }

    /// The runs under test that a step caused, leaving out those for a call that only supports the step's own.
    fn own_runs(&self, phase: usize) -> Vec<&HookRun<'a>> {
        let calls = self.turn(phase).map_or(&[][..], |turn| &turn.calls);
        let supports = |run: &HookRun<'_>| {
            calls
                .iter()
                .any(|call| call.supporting && run.input["tool_use_id"] == *call.id)
        };
        self.runs_in(phase)
            .iter()
            .filter(|run| run.owner == Owner::Subject && !supports(run))
            .collect()
    }

    /// A session's start counts to its first prompt: these are the phases before this one that count to it.
    fn lead_in(&self, phase: usize) -> std::ops::Range<usize> {
        let prompts = |phase| {
            self.step(phase).is_some()
                && self
                    .turn(phase)
                    .is_some_and(|turn| turn.kind != TurnKind::Clear)
        };
        let begins = |phase: usize| {
            let clears = self
                .turn(phase)
                .is_some_and(|turn| turn.kind == TurnKind::Clear);
            clears
                || self.course.plan[phase]
                    .ops
                    .iter()
                    .any(|op| matches!(op, plan::Op::Start { .. }))
        };
        let earlier = (0..phase)
            .rev()
            .take_while(|&earlier| prompts(phase) && !prompts(earlier))
            .find(|&earlier| begins(earlier));
        earlier.unwrap_or(phase)..phase
    }

    fn startup_runs(&self, phase: usize) -> Vec<&HookRun<'a>> {
        let runs = self
            .lead_in(phase)
            .flat_map(|earlier| self.runs_in(earlier));
        runs.filter(|run| {
            run.owner == Owner::Subject
                && matches!(run.event.as_str(), "SessionStart" | "InstructionsLoaded")
        })
        .collect()
    }

    fn schemas(&self) -> &'a BTreeMap<String, String> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        let found = self.entries_of(0).find_map(|(_, entry)| {
            if let Entry::Schemas { schemas } = entry {
                Some(schemas)
            } else {
                None
            }
        });
        found.unwrap_or(&NONE)
    }
}
