//! The command `try`: one step on each client, with nothing expected of it.

use std::path::PathBuf;

use tenterhook_core::format::inputs::{CellName, Purpose};
use tenterhook_core::scenario::PreparedStep;

use super::scenarios;
use super::subjects::{Target, only_subject};
use crate::error::Result;
use crate::run::{Cell, Judged, Runner, run_cell};

/// Takes the step with the subject, and gives the folder of the receipts.
pub fn try_step(
    runner: &Runner,
    target: Target<'_>,
    step: &PreparedStep,
    on_start: impl Fn(&CellName),
    mut on_result: impl FnMut(CellName, Result<Judged>),
) -> Result<PathBuf> {
    let (_, subject) = only_subject(target, &runner.clients)?;
    let out = runner.claim_output_folder()?;
    for wanted in &runner.clients {
        if runner.monitor.interrupted() {
            break;
        }
        let source = scenarios::single_step(step, &subject, wanted.client)?;
        let mut cell = Cell::new(source, wanted, Purpose::Try {});
        cell.keep = runner.folder_to_keep(&cell, runner.clients.len());
        let receipt = cell.receipt_folder(&out, runner.clients.len());
        on_start(&cell.name());
        on_result(cell.name(), run_cell(runner, &cell, &receipt, None));
    }
    Ok(out)
}
