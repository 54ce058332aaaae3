//! Looks a cell over before anything is fetched or started.

use super::cell::Cell;
use super::judged::Judged;
use super::suitability;
use crate::brief::Brief;
use crate::error::{Error, Result};
use crate::gate;
use crate::gate::outcome::{ClientId, Report};
use crate::pin::{self, Origin};
use crate::plan::Unsupported;
use crate::rules::{CLIENT_CAN, Findings, Verdict};
use crate::scenario::Spans;
use crate::text::line_at;

/// Refuses bad input. Gives the verdict `unsupported` if the cell's client cannot run it, and
/// `None` if it is fit to run.
pub fn vet(cell: &Cell) -> Result<Option<Judged>> {
    // The wanted version may have no pin yet. Any pin of the client will do for a look at the plan.
    let client_name = cell.client.client.name();
    let Some(pin) = pin::built_in().iter().find(|pin| pin.client == client_name) else {
        return Err(Error::internal("a client has no pin"));
    };
    let inputs = cell.inputs(pin, Origin::BuiltIn, String::new());
    let brief = Brief::new(&inputs).map_err(Error::internal)?;
    suitability::check(&brief, &cell.source.text).map_err(|error| cell.source.refuse(error))?;
    let Some(unsupported) = suitability::unsupported(&brief) else {
        return Ok(None);
    };
    Ok(Some(Judged {
        report: unsupported_report(cell, unsupported, &inputs.scenario.text),
        inputs: Some(inputs),
        scenario_path: cell.source.path.clone(),
        ..Judged::default()
    }))
}

fn unsupported_report(cell: &Cell, unsupported: Unsupported, scenario_text: &str) -> Report {
    let span = Spans::new(scenario_text).of(&["step", &unsupported.step.to_string()]);
    let mut findings = Findings::default();
    let finding = findings
        .add(&CLIENT_CAN, Verdict::Unsupported, unsupported.reason)
        .fix(CLIENT_CAN.detail);
    finding.scenario_line = Some(line_at(scenario_text, span.start));
    finding.span = Some(span);
    Report {
        verdict: Verdict::Unsupported,
        scenario: cell.source.name.clone(),
        variation: cell.variation_word(),
        client: ClientId {
            name: cell.client.client.name().into(),
            version: cell.client.version.clone(),
        },
        findings: findings.0,
        gate_revision: gate::REVISION,
        ..Report::default()
    }
}
