//! Looks a cell over before anything is fetched or started.

use tenterhook_core::format::pin::Origin;
use tenterhook_core::report;
use tenterhook_core::scenario::{Key, PROJECT};

use super::cell::Cell;
use super::judged::Judged;
use super::suitability;
use crate::builtin;
use crate::error::{Error, Result};

pub enum Vetted {
    FitToRun,
    /// The cell's client cannot run it, and this verdict says why.
    Unsupported(Box<Judged>),
}

/// Bad input is an error.
pub fn vet(cell: &Cell) -> Result<Vetted> {
    // The wanted version may have no pin yet. Any pin of the client will do for a look at the plan.
    let client_name = cell.client.profile().name;
    let Some(pin) = builtin::pins().iter().find(|pin| pin.client == client_name) else {
        return Err(Error::internal("a client has no pin"));
    };
    let inputs = cell.inputs(pin, Origin::BuiltIn, String::new());
    let spec = cell.spec(&inputs)?;
    // The scenario holds a copy of the table, but a fault in that is to be shown in the user's file.
    if let Some(project) = &cell.source.subject.project {
        let table = Key::root(&project.text).child(PROJECT);
        suitability::check_world(&spec, &table).map_err(|error| project.refuse(error))?;
    }
    suitability::check(&spec, &cell.source.text).map_err(|error| cell.source.refuse(error))?;
    let Some(unsupported) = suitability::unsupported(cell.client.client, &spec) else {
        return Ok(Vetted::FitToRun);
    };
    Ok(Vetted::Unsupported(Box::new(Judged {
        report: report::unsupported(&spec, &cell.client.version, unsupported),
        inputs: Some(inputs),
        scenario_path: cell.source.path.clone(),
        ..Judged::default()
    })))
}
