//! From a receipt to its report: the one call that the host makes, for a live run and a replay
//! alike. It finds the receipt's client, and runs the gate, the run's own control and the report.

use crate::clients;
use crate::format::built_ins::BuiltIns;
use crate::format::receipt::Receipt;
use crate::gate::Gate;
use crate::report::{self, Report};

pub fn gate_for<'a>(receipt: &Receipt, built_ins: &'a BuiltIns) -> Gate<'a> {
    let inputs = receipt.inputs.as_ref();
    Gate {
        client: inputs.and_then(|inputs| clients::named(&inputs.pin.client)),
        built_ins,
    }
}

pub fn report(receipt: &Receipt, built_ins: &BuiltIns) -> Report {
    gate_for(receipt, built_ins).examine(receipt, |judgement, facts| {
        report::describe(receipt, &judgement, facts)
    })
}
