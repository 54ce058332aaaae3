//! From a receipt to its report: the one call that the host makes, for a live run and a replay
//! alike. It finds the receipt's client, and runs the gate, the run's own control and the report.

use crate::clients;
use crate::controls::{self, ClientControls, ControlResult, SoundReceipt};
use crate::evidence::{Breach, Facts};
use crate::format::built_ins::BuiltIns;
use crate::format::receipt::{Receipt, ReceiptFiles};
use crate::gate::{Gate, Judgement};
use crate::report::{self, OwnControl, Report, StepAccount};
use crate::rules::Verdict;
use crate::trials::{self, FollowUp, ReadFile};

/// The gate for the client that the receipt's pin names.
pub fn gate_for<'a>(receipt: &Receipt, built_ins: &'a BuiltIns) -> Gate<'a> {
    let inputs = receipt.inputs.as_ref();
    Gate {
        client: inputs.and_then(|inputs| clients::named(&inputs.pin.client)),
        built_ins,
    }
}

/// The report on a run that has ended. It is rejected if the gate misses its own control.
pub fn report(receipt: &Receipt, built_ins: &BuiltIns) -> Report {
    let gate = gate_for(receipt, built_ins);
    gate.examine(receipt, |mut judgement, facts| {
        // A run's own control changes only the parsed receipt, so it needs no files.
        let no_files = ReceiptFiles::default();
        let control = if_sound(&no_files, receipt, gate, &judgement, facts)
            .and_then(|sound| controls::try_own(&sound));
        if was_missed(control.as_ref()) {
            judgement.rejections.add(Breach::OwnControlMissed, []);
        }
        let mut report = report::describe(receipt, &judgement, facts);
        report.control = control;
        report
    })
}

/// The report on a run in progress. It has no control.
pub fn report_so_far(receipt: &Receipt, built_ins: &BuiltIns) -> Report {
    gate_for(receipt, built_ins).examine(receipt, |judgement, facts| {
        report::describe(receipt, &judgement, facts)
    })
}

/// The run told at length, as far as the gate can follow it.
pub fn story(receipt: &Receipt, built_ins: &BuiltIns) -> Vec<StepAccount> {
    gate_for(receipt, built_ins).examine(receipt, |_, facts| {
        facts.map(report::accounts).unwrap_or_default()
    })
}

/// What `check`'s first run calls for. `read` gives the text of a file of its build.
pub fn follow_up(receipt: &Receipt, built_ins: &BuiltIns, read: ReadFile<'_>) -> FollowUp {
    gate_for(receipt, built_ins).examine(receipt, |judgement, facts| match facts {
        Some(facts) => trials::follow_up(facts, &judgement.hooks, read),
        None => FollowUp::default(),
    })
}

/// Tries the whole catalogue on the receipt that was read from these files. A receipt that
/// [`report`] rejects gets no results.
pub fn controls(
    files: &ReceiptFiles,
    receipt: &Receipt,
    built_ins: &BuiltIns,
) -> Vec<ControlResult> {
    with_sound(files, receipt, built_ins, try_catalogue).unwrap_or_default()
}

fn try_catalogue(sound: &SoundReceipt<'_>) -> Vec<ControlResult> {
    if was_missed(controls::try_own(sound).as_ref()) {
        return Vec::new();
    }
    let of_client = clients::controls_of(sound.spec().client.name);
    let catalogue = of_client.into_iter().flat_map(ClientControls::catalogue);
    catalogue.map(|control| control.try_on(sound)).collect()
}

fn was_missed(control: Option<&OwnControl>) -> bool {
    control.is_some_and(|control| !control.caught)
}

/// Judges the receipt, and hands it to `then` unless it is rejected.
pub(crate) fn with_sound<T>(
    files: &ReceiptFiles,
    receipt: &Receipt,
    built_ins: &BuiltIns,
    then: impl FnOnce(&SoundReceipt<'_>) -> T,
) -> Option<T> {
    let gate = gate_for(receipt, built_ins);
    gate.examine(receipt, |judgement, facts| {
        let sound = if_sound(files, receipt, gate, &judgement, facts)?;
        Some(then(&sound))
    })
}

/// A rejected receipt is no start for a control, since any corruption of it is rejected too.
fn if_sound<'a>(
    files: &'a ReceiptFiles,
    receipt: &'a Receipt,
    gate: Gate<'a>,
    judgement: &'a Judgement,
    facts: Option<&'a Facts<'a>>,
) -> Option<SoundReceipt<'a>> {
    if judgement.verdict() == Verdict::Rejected {
        return None;
    }
    let facts = facts?;
    Some(SoundReceipt {
        files,
        receipt,
        facts,
        judgement,
        gate,
        forger: clients::controls_of(facts.spec.client.name)?.forger,
    })
}
