//! Runs one cell, judges its receipt like any other, and seals it.
//!
//! Where a hook misses a program that this machine has, the run showed the sandbox and not the
//! subject. It is then thrown away, and made again with that program.

use std::collections::BTreeSet;
use std::path::Path;

use tenterhook_core::format::Format;
use tenterhook_core::format::inputs::Inputs;
use tenterhook_core::format::receipt::Receipt;

use super::attempt::attempt;
use super::cell::Cell;
use super::journal_sink::Observer;
use super::judged::Judged;
use super::programs;
use super::runner::Runner;
use super::vet::{Vetted, vet};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::sandbox;

/// More than two, since a hook may need a second program only once it has the first.
const MAX_ATTEMPTS: usize = 4;
const NONCE_BYTES: usize = 12;

/// Leaves the receipt in `folder`. A cell that its client cannot run gets a verdict and no receipt.
pub fn run_cell(
    runner: &Runner,
    cell: &Cell,
    folder: &Path,
    observer: Option<Observer<'_>>,
) -> Result<Judged> {
    if let Vetted::Unsupported(judged) = vet(cell)? {
        return Ok(*judged);
    }
    // Without a sandbox, there is no use in downloading a client.
    runner.sandbox()?;
    let client = runner.obtain(&cell.client)?;
    let guest = sandbox::guest_digest(&runner.options.guest)?;
    let mut inputs = cell.inputs(client.cached.pin(), client.origin, guest.sha256);
    let mut sought = named_programs(cell, &inputs)?;

    // The user's own image gets only the programs that the user asks for.
    let may_add_programs = runner.options.image.is_none();

    let mut attempts = 0;
    loop {
        if may_add_programs {
            inputs.added = programs_to_add(cell, &sought);
        }
        inputs.nonce = new_nonce()?;
        let done = attempt(runner, cell, &inputs, folder, observer)?;
        attempts += 1;

        let receipt = Receipt::read(&done.files, None)?;
        let missed: Vec<String> = programs::missed(&receipt)
            .into_iter()
            .filter(|program| !done.record.image.tools.contains(program))
            .filter(|program| !sought.contains(program) && can_supply(cell, program))
            .collect();
        let may_repeat =
            may_add_programs && attempts < MAX_ATTEMPTS && !runner.monitor.interrupted();
        if missed.is_empty() || !may_repeat {
            let judged = Judged {
                scenario_path: cell.source.path.clone(),
                build_paths: cell.source.subject.build_paths(),
                ..Judged::of(&receipt, folder.into())
            };
            done.draft
                .seal(done.files, &judged.report, runner.key.as_ref())?;
            return Ok(judged);
        }
        let phase = format!("adding {} to the sandbox", missed.join(", "));
        runner.monitor.tell(Progress::Phase(phase));
        sought.extend(missed);
        done.draft.discard();
    }
}

/// The programs that the subject's hooks can be seen to look for before they run.
fn named_programs(cell: &Cell, inputs: &Inputs) -> Result<BTreeSet<String>> {
    let spec = cell.spec(inputs)?;
    if spec.is_synthetic {
        return Ok(BTreeSet::new());
    }
    Ok(programs::named(&spec, &cell.source.subject))
}

fn programs_to_add(cell: &Cell, sought: &BTreeSet<String>) -> BTreeSet<String> {
    sought
        .iter()
        .filter(|program| !sandbox::is_usual_tool(program) && can_supply(cell, program))
        .cloned()
        .collect()
}

/// Whether this machine has the program, and the cell's variation does not leave it out.
fn can_supply(cell: &Cell, program: &str) -> bool {
    cell.omitted_tool() != Some(program) && sandbox::on_this_machine(program)
}

fn new_nonce() -> Result<String> {
    let mut bytes = [0; NONCE_BYTES];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(Format::CURRENT.new_nonce(&bytes))
}
