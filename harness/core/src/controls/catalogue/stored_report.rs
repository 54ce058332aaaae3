//! Controls on the stored `report.json`: each gives it one claim that the evidence does not bear
//! out.

use serde_json::Value;

use crate::controls::control::{Control, rejected};
use crate::controls::file_forgery::FileForgery;
use crate::controls::sound::SoundReceipt;
use crate::format::receipt::{REPORT, Receipt};
use crate::gate::REVISION;
use crate::rules::{Rule, Verdict};

pub static ON_THE_HEADING: &[Control] = &[
    rejected("stored-client-changed", Rule::ReportAgrees, |sound| {
        misreport(sound, "client/version", "0.0.1")
    }),
    rejected("stored-scenario-changed", Rule::ReportAgrees, |sound| {
        misreport(sound, "variation", "another")
    }),
];

pub static ON_THE_RESULTS: &[Control] = &[
    rejected(
        "stored-verdict-changed",
        Rule::ReportAgrees,
        misreport_the_verdict,
    ),
    rejected(
        "stored-probe-changed",
        Rule::ReportAgrees,
        misreport_a_probe,
    ),
    rejected("stored-step-changed", Rule::ReportAgrees, |sound| {
        misreport(sound, "steps/+/probe/observed", "absent")
    }),
    rejected("stored-control-missed", Rule::ReportAgrees, |sound| {
        misreport(sound, "control/caught", false)
    }),
    rejected(
        "stored-request-count-changed",
        Rule::ReportAgrees,
        |sound| misreport(sound, "model_requests", sound.receipt.model_requests() + 1),
    ),
];

fn misreport_the_verdict(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let passed = sound.judgement.verdict() == Verdict::Pass;
    let other = if passed { Verdict::Fail } else { Verdict::Pass };
    misreport(sound, "verdict", other.word())
}

fn misreport_a_probe(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let was_absent = sound.judgement.probes.first()?.observed == "absent";
    let other = if was_absent { "mixed" } else { "absent" };
    misreport(sound, "probes/0/observed", other)
}

/// Puts the stored report back with one false claim. It claims this revision of the gate, since a
/// report from an older one may differ.
fn misreport(sound: &SoundReceipt<'_>, path: &str, new: impl Into<Value>) -> Option<Receipt> {
    FileForgery::of(sound)
        .write(REPORT, sound.files.get(REPORT)?)
        .set_json(REPORT, "gate_revision", REVISION)
        .set_json(REPORT, path, new)
        .reseal()
        .finish()
}
