//! Makes the report on a receipt from the gate's judgement.

use super::audit::AuditSummary;
use super::cost::Costs;
use super::guard_rows::RowLine;
use super::scenario_index::ScenarioIndex;
use super::story::StepOrRow;
use super::types::{
    BuildSummary, ClientId, HookLine, OutcomeSummary, Report, ReportedFinding, TrialLine,
};
use super::{findings, steps};
use crate::advice::{self, limits};
use crate::client::RunSpec;
use crate::evidence::Facts;
use crate::format::Format;
use crate::format::build::Build;
use crate::format::receipt::{Authorship, Receipt};
use crate::gate::{Judgement, REVISION};
use crate::verdict::HookHealth;

/// `facts` are those that the gate gave with the judgement.
pub fn describe(receipt: &Receipt, judgement: &Judgement, facts: Option<&Facts<'_>>) -> Report {
    let mut report = Report {
        verdict: judgement.verdict(),
        probes: judgement.probes.clone(),
        dropped_findings: judgement.dropped,
        gate_revision: REVISION,
        ..heading(receipt)
    };
    for rejection in judgement.rejections.iter() {
        report
            .findings
            .push(findings::of_rejection(rejection, &report.client.name));
    }
    if let Some(facts) = facts {
        add_details(&mut report, judgement, facts);
    }
    findings::put_in_order(&mut report.findings);
    report
}

/// What can be said even of a receipt that the gate could not get far with.
fn heading(receipt: &Receipt) -> Report {
    let Some(inputs) = &receipt.inputs else {
        return Report::default();
    };
    let sandbox = receipt.sandbox.as_ref();
    let mut limits = limits::of_receipt(inputs, sandbox.map(|sandbox| &sandbox.container));
    if let Some(origin) = sandbox.and_then(|sandbox| sandbox.image.toolbox_origin.as_ref()) {
        limits.extend(limits::of_toolbox(origin));
    }
    Report {
        scenario: inputs.scenario.name.clone(),
        variation: inputs.variation.clone(),
        client: ClientId {
            name: inputs.pin.client.clone(),
            version: inputs.pin.version.clone(),
        },
        model_requests: receipt.model_requests(),
        built_in: inputs.scenario.built_in,
        signed_by: match &receipt.authorship {
            Authorship::SignedBy(principal) => Some(principal.clone()),
            Authorship::Unchecked | Authorship::Refused(_) => None,
        },
        toolbox: sandbox.map(|sandbox| sandbox.image.origin()),
        limits,
        ..Report::default()
    }
}

fn add_details(report: &mut Report, judgement: &Judgement, facts: &Facts<'_>) {
    let spec = facts.spec;
    let scenario = ScenarioIndex::new(&spec.inputs.scenario.text);
    for alike in findings::by_cause(&judgement.findings, spec) {
        report.findings.push(ReportedFinding {
            step_or_row: StepOrRow::of_finding(facts, alike[0]),
            ..findings::of_alike(&alike, spec.client, &scenario)
        });
    }
    report.guard_rows = RowLine::all(facts);
    if spec.format >= Format::V2 && !judgement.hooks.is_empty() {
        report.cost = Some(Costs::of(facts));
    }
    // Bad evidence shows no behaviour.
    if let Some(audit) = &judgement.audit
        && judgement.rejections.is_empty()
    {
        report.behaviour = Some(audit.behaviour.clone());
        report.audit = Some(AuditSummary::of(audit, spec.client));
    }
    for build in &spec.inputs.builds {
        report.builds.push(build_summary(spec, build));
    }
    for health in &judgement.hooks {
        let shown = health.without_dropped_warnings(spec, &judgement.findings);
        report.hooks.push(hook_line(&shown, spec));
    }
    for result in judgement.trials.iter().cloned() {
        report.trials.push(TrialLine {
            name: result.name,
            is_passed: !result.did_harm && !result.held.is_empty(),
            is_failed: result.did_harm,
            held: result.held,
            suspects: result.suspects,
        });
    }
    report.steps = steps::summaries(facts, &judgement.findings, &scenario);
    report.discovered = facts.frames.discovered.iter().cloned().collect();
    report.limits.extend(limits::of_facts(facts));
}

fn build_summary(spec: &RunSpec<'_>, build: &Build) -> BuildSummary {
    BuildSummary {
        name: build.name.clone(),
        sha256: build.digest.clone(),
        declared_version: spec.declared_version(build),
        commit: build.commit.clone().filter(|_| spec.format >= Format::V2),
        source: build.source.clone().filter(|_| spec.format >= Format::V2),
    }
}

fn hook_line(health: &HookHealth, spec: &RunSpec<'_>) -> HookLine {
    let client = spec.client;
    let hook = &health.hook;
    HookLine {
        file: hook.file.clone(),
        line: hook.line,
        event: hook.event.clone(),
        matcher: hook.matcher.clone(),
        command: hook.command.clone(),
        loaded: health.loaded,
        ran: health.ran,
        state: health.state(),
        allowed: health.is_excused(spec),
        effect: match &health.outcome {
            Some(outcome) => steps::outcome_summary(outcome, &hook.event, client),
            None => OutcomeSummary::NeverRan,
        },
        problem: health
            .worst_fault
            .as_ref()
            .map(|fault| advice::of_fault(fault, &hook.event, client).what),
    }
}
