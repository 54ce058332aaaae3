//! Holds a receipt's own `report.json` to the judgement.
//!
//! The stored report is never evidence, but people read it without replaying. So it must agree on
//! the fields that they rely on. Its sentences are never compared.

use serde_json::{Value, json};

use super::judgement::Judgement;
use crate::evidence::{Breach, ReportClaim};
use crate::format::inputs::Inputs;
use crate::format::receipt::Receipt;
use crate::rules::{Rule, Severity, Verdict};
use crate::util::json::Lenient;
use crate::verdict::{Finding, Problem, Weight};

/// Raised when the gate's reading of the same evidence is corrected. A report from an earlier
/// revision may then differ, and only earns a warning.
pub const REVISION: u32 = 2;

pub fn check(receipt: &Receipt, judgement: &mut Judgement) {
    let Some(stored) = &receipt.stored_report else {
        return;
    };
    let Some(inputs) = &receipt.inputs else {
        return;
    };
    let revision = stored["gate_revision"].as_u64();
    let is_older = revision.is_some_and(|revision| (1..u64::from(REVISION)).contains(&revision));
    let is_sound = verdict_when_written(judgement) != Verdict::Rejected;
    for claim in false_claims(stored, inputs, receipt, judgement) {
        if is_older && is_sound && may_be_corrected(claim, stored) {
            judgement.findings.push(Finding::new(
                Weight::Warning,
                Problem::OlderReportDiffers(claim),
            ));
        } else {
            judgement.rejections.add(Breach::ReportDisagrees(claim), []);
        }
    }
}

/// A correction changes how evidence is read, and never whose run it was. And no revision wrote a
/// report that is at odds with itself.
fn may_be_corrected(claim: ReportClaim, stored: &Value) -> bool {
    match claim {
        ReportClaim::Verdict => {
            let mut findings = stored["findings"].items().iter();
            let has_error = findings.any(|finding| finding["severity"] == json!(Severity::Error));
            has_error != (stored["verdict"] == Verdict::Pass.word())
        }
        ReportClaim::Probes | ReportClaim::Steps => {
            listed_probes(stored) == probes_of_steps(stored)
        }
        ReportClaim::Scenario
        | ReportClaim::BuiltIn
        | ReportClaim::OwnControl
        | ReportClaim::Client
        | ReportClaim::ModelRequests => false,
    }
}

fn false_claims(
    stored: &Value,
    inputs: &Inputs,
    receipt: &Receipt,
    judgement: &Judgement,
) -> Vec<ReportClaim> {
    let probes = json!(judgement.probes);
    let client = json!({ "name": inputs.pin.client, "version": inputs.pin.version });
    let names_the_run = stored["scenario"] == inputs.scenario.name
        && stored["variation"] == json!(inputs.variation);

    let mut claims = Vec::new();
    if stored["verdict"] != verdict_when_written(judgement).word() {
        claims.push(ReportClaim::Verdict);
    }
    if !stored["probes"].is_array() || listed_probes(stored) != probes {
        claims.push(ReportClaim::Probes);
    }
    if !names_the_run {
        claims.push(ReportClaim::Scenario);
    }
    // A report may be cut down to its essentials, so these three need agree only if they are there.
    if !stored["steps"].is_null() && probes_of_steps(stored) != probes {
        claims.push(ReportClaim::Steps);
    }
    if !stored["built_in"].is_null() && stored["built_in"] != inputs.scenario.built_in {
        claims.push(ReportClaim::BuiltIn);
    }
    if !stored["control"].is_null() && stored["control"]["caught"] != true {
        claims.push(ReportClaim::OwnControl);
    }
    if stored["client"] != client {
        claims.push(ReportClaim::Client);
    }
    if stored["model_requests"] != receipt.model_requests() {
        claims.push(ReportClaim::ModelRequests);
    }
    claims
}

/// Who signed is the replayer's question, and was not asked when the report was written.
fn verdict_when_written(judgement: &Judgement) -> Verdict {
    let mut rejections = judgement.rejections.iter();
    if rejections.any(|rejection| rejection.breach.rule() != Rule::ReceiptSigned) {
        return Verdict::Rejected;
    }
    judgement.verdict_of_findings()
}

/// Without any fields that a later release has added.
fn listed_probes(stored: &Value) -> Value {
    let probes = stored["probes"].items().iter();
    probes
        .map(|probe| json!({ "name": probe["name"], "observed": probe["observed"] }))
        .collect()
}

fn probes_of_steps(stored: &Value) -> Value {
    let probes = stored["steps"]
        .items()
        .iter()
        .map(|step| step["probe"].clone());
    probes.filter(|probe| !probe.is_null()).collect()
}
