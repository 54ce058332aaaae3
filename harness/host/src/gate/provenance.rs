//! Rules on the receipt's files: the seal, the signature, the inputs, the sandbox and the stored report.

use serde_json::{Value, json};

use super::REVISION;
use super::outcome::Report;
use crate::builtin;
use crate::digest::sha256;
use crate::inputs::{FORMAT, Inputs, Purpose};
use crate::journal::Entry;
use crate::json::Lenient;
use crate::pin::{self, Origin};
use crate::receipt::{Authorship, Evidence};
use crate::rules::{self, Findings, Verdict};
use crate::sandbox::{Ending, Record};
use crate::subject::{Build, Kind, Mode, tree_digest};
use crate::text::excerpt;

pub fn check_files(evidence: &Evidence, findings: &mut Findings) {
    for problem in &evidence.damage {
        findings.reject(&rules::RECEIPT_SEALED, problem);
    }
    for (row, problem) in &evidence.bad_lines {
        findings.reject(&rules::JOURNAL_WHOLE, problem).at([*row]);
    }
    if let Authorship::Refused(reason) = &evidence.authorship {
        findings.reject(&rules::RECEIPT_SIGNED, reason);
    }
    let Some(record) = &evidence.record else {
        return;
    };
    check_ending(record, evidence, findings);
    let attested = match evidence.rows.first().map(|row| &row.entry) {
        Some(Entry::Open { isolation, .. }) => isolation.weaknesses(&record.container),
        _ => Vec::new(),
    };
    for weakness in record.container.weaknesses() {
        findings.reject(&rules::ISOLATION_HELD, weakness);
    }
    for weakness in attested {
        findings
            .reject(
                &rules::ISOLATION_HELD,
                format!("by the guest's reading, {weakness}"),
            )
            .at([0]);
    }
}

fn check_ending(record: &Record, evidence: &Evidence, findings: &mut Findings) {
    let (execution, last) = (&record.execution, evidence.rows.len().checked_sub(1));
    let stopped = match evidence.rows.last().map(|row| &row.entry) {
        Some(Entry::Close { stopped }) => stopped.as_deref(),
        _ => None,
    };
    let how = match (execution.ending, stopped) {
        (Ending::Exited, None) if execution.exit_code == Some(0) => return,
        (Ending::Exited, None) => "the guest ended early",
        (Ending::Exited, Some(reason)) => reason,
        (Ending::Deadline, _) => "it was stopped at its deadline",
        (Ending::Interrupted, _) => "it was interrupted",
        (Ending::OutputLimit, _) => "it was stopped at the output limit",
        (Ending::Lost, _) => "the sandbox was lost",
    };
    let logs = evidence
        .rows
        .iter()
        .rev()
        .take(10)
        .filter(|row| matches!(row.entry, Entry::Log { .. }));
    let said: Vec<&str> = logs
        .filter_map(|row| row.entry.raw())
        .chain([execution.stderr.trim()])
        .collect();
    findings
        .reject(
            &rules::RUN_FINISHED,
            format!("the run is incomplete: {how}"),
        )
        .at(last)
        .showing(said.join("\n").trim());
}

pub fn check_inputs(inputs: &Inputs, evidence: &Evidence, findings: &mut Findings) {
    let (scenario, pin) = (&inputs.scenario, &inputs.pin);
    let same_release = |known: &&pin::Pin| {
        (&known.client, &known.version, &known.platform)
            == (&pin.client, &pin.version, &pin.platform)
    };
    let known_pin = pin::built_in().iter().find(same_release);
    let as_shipped = inputs.subject == Kind::Plugin
        && inputs.purpose == Purpose::Run {}
        && inputs.is_synthetic();
    let adds_nothing =
        inputs.added.is_empty() && inputs.dependencies.is_empty() && inputs.variation.is_none();
    for (holds, problem) in [
        (
            (1..=FORMAT).contains(&inputs.format),
            "its format version is not one that this release knows",
        ),
        (
            !scenario.built_in || builtin::is_released_scenario(&scenario.name, &scenario.text),
            "the scenario is not the built-in one that it claims to be",
        ),
        (
            !scenario.built_in || (as_shipped && adds_nothing),
            "a built-in scenario ran on other fixtures, or in another way, than its own",
        ),
        (
            inputs.pinned != Origin::BuiltIn || known_pin == Some(pin),
            "the pin is not the built-in one that it claims to be",
        ),
        (
            inputs.pinned == Origin::BuiltIn || known_pin.is_none_or(|known| known == pin),
            "the pin differs from the built-in pin of that version",
        ),
    ] {
        if !holds {
            findings.reject(&rules::INPUTS_GENUINE, problem);
        }
    }
    for build in inputs.folders().filter(|build| !adds_up(build)) {
        findings.reject(
            &rules::INPUTS_GENUINE,
            format!(
                "the files of `{}` do not have the digests given for them",
                excerpt(&build.name)
            ),
        );
    }
    let Some(Record { readback, .. }) = &evidence.record else {
        return;
    };
    if (readback.client.size, &readback.client.sha256)
        != (pin.executable.size, &pin.executable.sha256)
    {
        findings.reject(
            &rules::READBACK_MATCHES,
            "the client in the image is not the pinned one",
        );
    }
    if readback.guest.sha256 != inputs.tenterhook.sha256 {
        findings.reject(
            &rules::READBACK_MATCHES,
            "the guest in the image is not the one that was sent",
        );
    }
}

/// A link's digest is of its target's path, and text that was not UTF-8 is kept with replacements.
fn adds_up(build: &Build) -> bool {
    let fits = |(path, text): (&String, &String)| {
        build.files.get(path).is_some_and(|file| {
            file.sha256 == sha256(text) || file.mode == Mode::Link || text.contains('\u{fffd}')
        })
    };
    build.digest == tree_digest(&build.files) && build.texts.iter().all(fits)
}

/// It is compared with the verdict on the evidence itself. Who signed is the replayer's question, not the report's.
pub fn check_stored_report(evidence: &Evidence, report: &Report, findings: &mut Findings) {
    // With no inputs there is nothing to compare it with, and the receipt is rejected already.
    let (Some(stored), Some(_)) = (&evidence.stored_report, &evidence.inputs) else {
        return;
    };
    let own = Findings(
        findings
            .0
            .iter()
            .filter(|finding| finding.rule != rules::RECEIPT_SIGNED.id)
            .cloned()
            .collect(),
    );
    let probes: Value = stored["probes"]
        .items()
        .iter()
        .map(|probe| json!({ "name": probe["name"], "observed": probe["observed"] }))
        .collect();
    // A report may be cut down to the fields of the contract. What else it repeats of the probes must agree too.
    let repeated = stored["steps"]
        .items()
        .iter()
        .map(|step| &step["probe"])
        .filter(|probe| !probe.is_null());
    let claims = [
        ("verdict", stored["verdict"] == own.verdict().word()),
        (
            "probes",
            stored["probes"].is_array() && probes == json!(report.probes),
        ),
        (
            "scenario",
            stored["scenario"] == *report.scenario
                && stored["variation"] == json!(report.variation),
        ),
        (
            "steps",
            stored["steps"].is_null() || repeated.eq(json!(report.probes).items()),
        ),
        (
            "scenario's origin",
            stored["built_in"].is_null() || stored["built_in"] == report.built_in,
        ),
        (
            "negative control",
            stored["control"].is_null() || stored["control"]["caught"] == true,
        ),
        ("client", stored["client"] == json!(report.client)),
        (
            "count of model requests",
            stored["model_requests"] == report.model_requests,
        ),
    ];
    let is_earlier = stored["gate_revision"]
        .as_u64()
        .is_some_and(|revision| (1..REVISION.into()).contains(&revision));
    for (what, _) in claims.iter().filter(|(_, agrees)| !agrees) {
        let verdict = if is_earlier {
            Verdict::Pass
        } else {
            Verdict::Rejected
        };
        findings.add(
            &rules::REPORT_AGREES,
            verdict,
            format!("report.json disagrees with the evidence on the {what}"),
        );
    }
}
