//! Checks on where a receipt comes from: its seal and signature, its sandbox, and its inputs.
//!
//! None needs the plan, so they are made even on a receipt that cannot be judged further.

use super::breach::Breach;
use crate::format::Format;
use crate::format::build::{Build, FileMode, SubjectKind, tree_digest};
use crate::format::built_ins::BuiltIns;
use crate::format::container::Quota;
use crate::format::inputs::{Inputs, Purpose};
use crate::format::journal::Entry;
use crate::format::pin::Origin;
use crate::format::receipt::{Authorship, Receipt};
use crate::format::sandbox::{Ending, Execution, Readback, SandboxRecord};
use crate::rules::Rejections;
use crate::scenario;
use crate::util::digest::sha256;

/// How far back to look for what the client said before an unfinished run ended.
const LAST_ROWS: usize = 10;

pub fn check(receipt: &Receipt, built_ins: &BuiltIns, rejections: &mut Rejections<Breach>) {
    check_files(receipt, rejections);
    if let Some(sandbox) = &receipt.sandbox {
        check_ending(&sandbox.execution, receipt, rejections);
        check_isolation(sandbox, receipt, rejections);
    }
    let Some(inputs) = &receipt.inputs else {
        return;
    };
    check_scenario(inputs, built_ins, rejections);
    check_pin(inputs, built_ins, rejections);
    for build in inputs.folders().filter(|build| !digests_add_up(build)) {
        let build = build.name.clone();
        rejections.add(Breach::DigestsDoNotAddUp { build }, []);
    }
    if let Some(sandbox) = &receipt.sandbox {
        check_readback(&sandbox.readback, inputs, rejections);
    }
}

fn check_files(receipt: &Receipt, rejections: &mut Rejections<Breach>) {
    for damage in &receipt.damage {
        rejections.add(Breach::Damaged(damage.clone()), []);
    }
    for line in &receipt.bad_lines {
        rejections.add(Breach::BadLine(line.clone()), [line.row]);
    }
    if let Authorship::Refused(reason) = &receipt.authorship {
        rejections.add(Breach::BadSignature(reason.clone()), []);
    }
}

fn check_ending(execution: &Execution, receipt: &Receipt, rejections: &mut Rejections<Breach>) {
    let stopped = reason_for_giving_up(receipt);
    if execution.ending == Ending::Exited && execution.exit_code == Some(0) && stopped.is_none() {
        return;
    }
    let mut lines = Vec::new();
    let first = receipt.rows.len().saturating_sub(LAST_ROWS);
    for row in &receipt.rows[first..] {
        if let Entry::Log { raw, .. } = &row.entry {
            lines.push(raw.as_str());
        }
    }
    lines.push(execution.stderr.trim());
    let last_words = lines.join("\n").trim().to_owned();
    let breach = Breach::Unfinished {
        ending: execution.ending,
        stopped,
        last_words,
    };
    rejections.add(breach, receipt.rows.len().checked_sub(1));
}

fn reason_for_giving_up(receipt: &Receipt) -> Option<String> {
    let Entry::Close { stopped } = &receipt.rows.last()?.entry else {
        return None;
    };
    stopped.clone()
}

fn check_isolation(
    sandbox: &SandboxRecord,
    receipt: &Receipt,
    rejections: &mut Rejections<Breach>,
) {
    for weakness in sandbox.container.weaknesses(quota(receipt.inputs.as_ref())) {
        rejections.add(Breach::WeakContainer(weakness), []);
    }
    if let Some(Entry::Open { isolation, .. }) = receipt.rows.first().map(|row| &row.entry) {
        for weakness in isolation.weaknesses(&sandbox.container) {
            rejections.add(Breach::WeakGuest(weakness), [0]);
        }
    }
}

/// Inputs that cannot be read are rejected elsewhere, and get the defaults here.
fn quota(inputs: Option<&Inputs>) -> Quota {
    let Some(inputs) = inputs else {
        return Quota::default();
    };
    let format = Format::from_number(inputs.format).unwrap_or(Format::CURRENT);
    let limits = scenario::parse(&inputs.scenario.text).map(|scenario| scenario.limits);
    limits.unwrap_or_default().quota(format)
}

/// A built-in's name vouches for what was run, so nothing about it may have been changed.
fn check_scenario(inputs: &Inputs, built_ins: &BuiltIns, rejections: &mut Rejections<Breach>) {
    let scenario = &inputs.scenario;
    if !scenario.built_in {
        return;
    }
    if !built_ins.has_scenario(&scenario.name, &scenario.text) {
        rejections.add(Breach::NotTheBuiltInScenario, []);
    }
    let ran_as_shipped = inputs.subject == SubjectKind::Plugin
        && inputs.purpose == Purpose::Run {}
        && inputs.is_synthetic(built_ins)
        && inputs.added.is_empty()
        && inputs.dependencies.is_empty()
        && inputs.variation.is_none();
    if !ran_as_shipped {
        rejections.add(Breach::BuiltInRunOtherwise, []);
    }
}

fn check_pin(inputs: &Inputs, built_ins: &BuiltIns, rejections: &mut Rejections<Breach>) {
    let known = built_ins.pin_of_same_release(&inputs.pin);
    if known == Some(&inputs.pin) {
        return;
    }
    if inputs.pinned == Origin::BuiltIn {
        rejections.add(Breach::NotTheBuiltInPin, []);
    } else if known.is_some() {
        rejections.add(Breach::PinDiffersFromBuiltIn, []);
    }
}

fn check_readback(readback: &Readback, inputs: &Inputs, rejections: &mut Rejections<Breach>) {
    let pinned = &inputs.pin.executable;
    if readback.client.size != pinned.size || readback.client.sha256 != pinned.sha256 {
        rejections.add(Breach::OtherClientReadBack, []);
    }
    if readback.guest.sha256 != inputs.tenterhook.sha256 {
        rejections.add(Breach::OtherGuestReadBack, []);
    }
}

fn digests_add_up(build: &Build) -> bool {
    build.digest == tree_digest(&build.files)
        && build
            .texts
            .iter()
            .all(|(path, text)| is_text_of(build, path, text))
}

fn is_text_of(build: &Build, path: &str, text: &str) -> bool {
    let Some(file) = build.files.get(path) else {
        // Behind a link to a folder, the file is recorded under its real path.
        let digest = sha256(text);
        let is_recorded = build.files.values().any(|file| file.sha256 == digest);
        return build.is_reached_by_link(path)
            && (is_recorded || text.contains(char::REPLACEMENT_CHARACTER));
    };
    // A link's digest is of its target's path, and text that was not UTF-8 has lost some bytes.
    file.sha256 == sha256(text)
        || file.mode == FileMode::Link
        || text.contains(char::REPLACEMENT_CHARACTER)
}
