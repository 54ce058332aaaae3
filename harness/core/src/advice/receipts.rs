//! Words for what can be wrong with a receipt's files, its inputs and its stored report.

use crate::client::{BadInputs, Inability};
use crate::evidence::ReportClaim;
use crate::format::receipt::{BadLine, Damage, LineDamage, MAX_LINE_BYTES, SUMS};
use crate::format::sandbox::Ending;
use crate::format::signature::BadSignature;
use crate::util::text::excerpt;

pub fn of_damage(damage: &Damage) -> String {
    match damage {
        Damage::Refused(reason) => reason.clone(),
        Damage::Missing(file) => format!("{file} is missing"),
        Damage::Unreadable { file, error } => format!("{file} cannot be read: {}", excerpt(error)),
        Damage::NoSeal => format!("{SUMS} is missing, so the run never finished"),
        Damage::MalformedSeal => format!("{SUMS} has a line that is malformed or repeated"),
        Damage::SealListsItself(file) => format!("{SUMS} lists {file}, which it cannot cover"),
        Damage::ListedButAbsent(file) => {
            format!("{SUMS} lists {}, which is not there", excerpt(file))
        }
        Damage::Unlisted(file) => format!("{file} is not listed in {SUMS}"),
        Damage::WrongDigest(file) => format!("{file} does not have the digest that {SUMS} lists"),
    }
}

pub fn of_bad_line(BadLine { row, damage }: &BadLine) -> String {
    match damage {
        LineDamage::TooLong => format!("row {row} is over {} MiB", MAX_LINE_BYTES >> 20),
        LineDamage::CutShort => format!("row {row} is cut short"),
        LineDamage::Unreadable(error) => format!("row {row} cannot be read: {}", excerpt(error)),
        LineDamage::Misnumbered(seq) => format!("row {row} is numbered {seq}"),
    }
}

pub fn of_bad_signature(reason: &BadSignature) -> String {
    match reason {
        BadSignature::Absent => "the receipt is not signed".into(),
        BadSignature::Unreadable => "its signature cannot be read".into(),
        BadSignature::UnknownKey => {
            "it is signed by a key that is not among the allowed signers".into()
        }
        BadSignature::UnsupportedAlgorithm(algorithm) => {
            format!("it is signed with {algorithm}, and only Ed25519 is supported")
        }
        BadSignature::Mismatched => {
            format!("its signature is not over this {SUMS}, or not for tenterhook")
        }
    }
}

/// `stopped` is the guest's own reason, if it gave up.
pub fn of_unfinished_run(ending: Ending, stopped: Option<&str>) -> String {
    let how = match ending {
        Ending::Exited => stopped.unwrap_or("the guest ended early"),
        Ending::Deadline => "it was stopped at its deadline",
        Ending::Interrupted => "it was interrupted",
        Ending::OutputLimit => "it was stopped at the output limit",
        Ending::Lost => "the sandbox was lost",
    };
    format!("the run is incomplete: {how}")
}

pub fn of_bad_inputs(problem: &BadInputs) -> String {
    let why = match problem {
        BadInputs::UnknownFormat => "its format version is not one that this release knows",
        BadInputs::NonceOfOtherFormat => "its nonce was made for another format version",
        BadInputs::UnknownClient => "the pin names an unknown client",
        BadInputs::BadVersion => "the pin's version is not a version",
        BadInputs::BadScenario(cause) => &format!("its scenario: {cause}"),
        BadInputs::UnknownVariation => "an unknown variation",
        BadInputs::OtherBuilds => "the builds are not the scenario's",
        BadInputs::OtherRows => "the guard rows are not the scenario's",
    };
    format!("inputs.json cannot be used: {why}")
}

pub fn of_inability(inability: &Inability, client: &str) -> String {
    match inability {
        Inability::NoSuchEvent(event) => format!("{client} has no {event} event"),
        Inability::NoSuchTool(tool) => format!("{client} has no tool `{tool}`"),
        Inability::NoSuchMode(mode) => {
            format!("{client} cannot run offline in the mode `{}`", mode.word())
        }
        Inability::CannotFire(occasion) => format!(
            "`fire` cannot bring about `{occasion}` on this version of {client}; \
             docs/clients.md says what fires each event"
        ),
        Inability::HooksCannotAsk => format!("on {client} a hook cannot send a call to the user"),
        Inability::NoPluginSubagents => {
            format!("{client} takes no subagent definition from a plugin")
        }
        Inability::NoFlagLayer => format!("{client} has no flag that disables a plugin"),
        Inability::CannotHoldRows => {
            format!("on {client} a guard table needs each guard to be a shell command")
        }
        Inability::MissingPlugin(id) => {
            format!("the plugin depends on `{id}`, which no marketplace above its folder holds")
        }
        Inability::NothingExpected => format!("no expectation applies to {client}"),
    }
}

pub fn of_false_claim(claim: ReportClaim) -> String {
    let what = match claim {
        ReportClaim::Verdict => "verdict",
        ReportClaim::Probes => "probes",
        ReportClaim::Scenario => "scenario",
        ReportClaim::Steps => "steps",
        ReportClaim::BuiltIn => "scenario's origin",
        ReportClaim::OwnControl => "negative control",
        ReportClaim::Client => "client",
        ReportClaim::ModelRequests => "count of model requests",
    };
    format!("report.json disagrees with the evidence on the {what}")
}
