//! Controls that corrupt a receipt's bytes: its seal, its signature, its inputs, its sandbox and its report.

use serde_json::Value;

use super::{Control, Forgery, put, rejected};
use crate::gate::REVISION;
use crate::pin::Origin;
use crate::receipt::sign::Key;
use crate::receipt::{CONTAINER, EXECUTION, INPUTS, JOURNAL, READBACK, REPORT, SIGNATURE, SUMS};
use crate::rules::{
    INPUTS_GENUINE, ISOLATION_HELD, JOURNAL_WHOLE, READBACK_MATCHES, RECEIPT_SEALED,
    RECEIPT_SIGNED, REPORT_AGREES, RUN_FINISHED, Verdict,
};

pub(super) const OTHER_DIGEST: &str =
    "0000000000000000000000000000000000000000000000000000000000000000";

pub static CONTROLS: &[Control] = &[
    rejected("file-changed-under-its-seal", &RECEIPT_SEALED, |f| {
        f.bytes().get_mut(EXECUTION).map(|b| b.push(b'\n'))
    }),
    rejected("seal-deleted", &RECEIPT_SEALED, |f| {
        f.bytes().remove(SUMS).map(drop)
    }),
    rejected("file-unlisted", &RECEIPT_SEALED, |f| {
        rewrite(f, SUMS, |sums| drop_line(sums, 0))
    }),
    rejected("inputs-deleted", &RECEIPT_SEALED, |f| {
        f.bytes().remove(INPUTS).and_then(|_| f.reseal())
    }),
    rejected("sandbox-record-deleted", &RECEIPT_SEALED, |f| {
        f.bytes().remove(CONTAINER).and_then(|_| f.reseal())
    }),
    rejected("journal-cut-short", &JOURNAL_WHOLE, |f| {
        edit_journal(f, |journal| journal.pop().map(drop))
    }),
    rejected("journal-not-utf-8", &JOURNAL_WHOLE, |f| {
        edit_journal(f, |j| j.get_mut(2).map(|byte| *byte = 0xff))
    }),
    rejected("row-deleted-numbers-kept", &JOURNAL_WHOLE, |f| {
        edit_journal(f, |journal| drop_line(journal, 2))
    }),
    rejected("inputs-of-another-run", &JOURNAL_WHOLE, |f| {
        set(f, INPUTS, "nonce", "another")
    }),
    rejected("signature-deleted", &RECEIPT_SIGNED, |f| {
        sign(f, TRUSTED).and(f.bytes().remove(SIGNATURE).map(drop))
    }),
    rejected("signed-by-a-stranger", &RECEIPT_SIGNED, |f| {
        sign(f, STRANGER)
    }),
    rejected("resealed-after-signing", &RECEIPT_SIGNED, |f| {
        sign(f, TRUSTED).and(set(f, EXECUTION, "stderr", "…"))
    }),
    rejected("format-unknown", &INPUTS_GENUINE, |f| {
        set(f, INPUTS, "format", 0)
    }),
    rejected("built-in-scenario-edited", &INPUTS_GENUINE, |f| {
        let scenario = Some(&f.brief.inputs.scenario).filter(|scenario| scenario.built_in)?;
        set(
            f,
            INPUTS,
            "scenario/text",
            format!("{}\n# edited\n", scenario.text),
        )
    }),
    rejected("own-scenario-claims-to-be-built-in", &INPUTS_GENUINE, |f| {
        set(f, INPUTS, "scenario/name", "my own").and(set(f, INPUTS, "scenario/built_in", true))
    }),
    rejected("build-digest-changed", &INPUTS_GENUINE, |f| {
        set(f, INPUTS, "builds/0/digest", OTHER_DIGEST)
    }),
    rejected("built-in-fixture-replaced", &INPUTS_GENUINE, |f| {
        let mut build = f
            .brief
            .inputs
            .builds
            .first()
            .filter(|_| f.brief.inputs.scenario.built_in)?
            .clone();
        build.files.values_mut().next_back()?.mode = crate::subject::Mode::Executable;
        build.digest = crate::subject::tree_digest(&build.files);
        set(f, INPUTS, "builds/0", serde_json::to_value(build).ok()?)
    }),
    rejected("built-in-pin-edited", &INPUTS_GENUINE, |f| {
        (f.brief.inputs.pinned == Origin::BuiltIn)
            .then(|| set(f, INPUTS, "pin/archive/sha256", OTHER_DIGEST))?
    }),
    rejected("edited-pin-passed-off-as-new", &INPUTS_GENUINE, |f| {
        (f.brief.inputs.pinned == Origin::BuiltIn)
            .then(|| set(f, INPUTS, "pin/archive/sha256", OTHER_DIGEST))??;
        set(
            f,
            INPUTS,
            "pinned",
            serde_json::to_value(Origin::FirstUse).ok()?,
        )
    }),
    rejected("declaration-text-changed", &INPUTS_GENUINE, |f| {
        let mut build = f.brief.inputs.builds.first()?.clone();
        let is_plain = |path: &String| {
            build
                .files
                .get(path)
                .is_some_and(|file| file.mode != crate::subject::Mode::Link)
        };
        build
            .texts
            .iter_mut()
            .find(|(path, text)| is_plain(path) && !text.contains('\u{fffd}'))?
            .1
            .push(' ');
        set(f, INPUTS, "builds/0", serde_json::to_value(build).ok()?)
    }),
    rejected("stored-client-changed", &REPORT_AGREES, |f| {
        misreport(f, "client/version", "0.0.1")
    }),
    rejected("stored-scenario-changed", &REPORT_AGREES, |f| {
        misreport(f, "variation", "another")
    }),
    rejected("other-client-read-back", &READBACK_MATCHES, |f| {
        set(f, READBACK, "client/sha256", OTHER_DIGEST)
    }),
    rejected("other-guest-read-back", &READBACK_MATCHES, |f| {
        set(f, READBACK, "guest/sha256", OTHER_DIGEST)
    }),
    rejected("sandbox-with-a-network", &ISOLATION_HELD, |f| {
        set(f, CONTAINER, "network", "bridge")
    }),
    rejected("sandbox-privileged", &ISOLATION_HELD, |f| {
        set(f, CONTAINER, "privileged", true)
    }),
    rejected("guest-exited-1", &RUN_FINISHED, |f| {
        set(f, EXECUTION, "exit_code", 1)
    }),
    rejected("stopped-at-the-deadline", &RUN_FINISHED, |f| {
        set(f, EXECUTION, "ending", "deadline")
    }),
    rejected("stored-verdict-changed", &REPORT_AGREES, |f| {
        misreport(
            f,
            "verdict",
            if f.report.verdict == Verdict::Pass {
                "fail"
            } else {
                "pass"
            },
        )
    }),
    rejected("stored-probe-changed", &REPORT_AGREES, |f| {
        let other = if f.report.probes.first()?.observed == "absent" {
            "mixed"
        } else {
            "absent"
        };
        misreport(f, "probes/0/observed", other)
    }),
    rejected("stored-step-changed", &REPORT_AGREES, |f| {
        misreport(f, "steps/+/probe/observed", "absent")
    }),
    rejected("stored-control-missed", &REPORT_AGREES, |f| {
        misreport(f, "control/caught", false)
    }),
    rejected("stored-request-count-changed", &REPORT_AGREES, |f| {
        misreport(f, "model_requests", f.report.model_requests + 1)
    }),
];

/// Seeds of two keys.
const TRUSTED: u8 = 1;
const STRANGER: u8 = 2;

fn rewrite(
    f: &mut Forgery<'_>,
    name: &str,
    edit: impl FnOnce(&mut Vec<u8>) -> Option<()>,
) -> Option<()> {
    edit(f.bytes().get_mut(name)?)
}

fn edit_journal(f: &mut Forgery<'_>, edit: impl FnOnce(&mut Vec<u8>) -> Option<()>) -> Option<()> {
    rewrite(f, JOURNAL, edit).and_then(|()| f.reseal())
}

fn drop_line(bytes: &mut Vec<u8>, index: usize) -> Option<()> {
    let mut lengths = bytes
        .split_inclusive(|byte| *byte == b'\n')
        .map(<[u8]>::len);
    let start: usize = lengths.by_ref().take(index).sum();
    let end = start + lengths.next()?;
    bytes.drain(start..end);
    Some(())
}

/// Sets one value of a JSON file, and seals the receipt again.
fn set(f: &mut Forgery<'_>, name: &str, path: &str, new: impl Into<Value>) -> Option<()> {
    let bytes = f.bytes().get_mut(name)?;
    let mut json = serde_json::from_slice(bytes).ok()?;
    put(&mut json, path, new);
    *bytes = json.to_string().into();
    f.reseal()
}

/// Signs with this key, for a replayer who trusts only [`TRUSTED`].
fn sign(f: &mut Forgery<'_>, seed: u8) -> Option<()> {
    f.signers = Some(Key::from_seed(TRUSTED).as_only_signer());
    let signature = Key::from_seed(seed).sign(f.bytes().get(SUMS)?).ok()?;
    f.bytes().insert(SIGNATURE.into(), signature.into());
    Some(())
}

/// Puts the stored report back with one false claim, as if this gate had written it.
fn misreport(f: &mut Forgery<'_>, path: &str, new: impl Into<Value>) -> Option<()> {
    let stored = f.sound_files.bytes.get(REPORT)?.clone();
    f.bytes().insert(REPORT.into(), stored);
    set(f, REPORT, "gate_revision", REVISION).and(set(f, REPORT, path, new))
}
