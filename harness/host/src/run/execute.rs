//! Runs one cell, judges its receipt like any other, and seals it.
//!
//! Where a run misses a program or a package that can be supplied, it showed the sandbox and not
//! the subject. It is then thrown away, and made again with what it missed.

use std::collections::BTreeSet;
use std::path::Path;

use tenterhook_core::client::row_of_call;
use tenterhook_core::format::Format;
use tenterhook_core::format::inputs::Inputs;
use tenterhook_core::format::journal::Entry;
use tenterhook_core::format::receipt::Receipt;
use tenterhook_core::hook::HookInput;
use tenterhook_core::replay;

use super::attempt::{Attempt, Supplies, attempt};
use super::cell::Cell;
use super::journal_sink::Observer;
use super::judged::Judged;
use super::needs::{Needs, demand_in};
use super::runner::Runner;
use super::vet::{Vetted, vet};
use super::{kept_workspace, programs, runtimes, tools};
use crate::builtin;
use crate::error::{Error, Result};
use crate::packages::{self, Offer, Target};
use crate::progress::Progress;
use crate::sandbox;

/// More than two, since a hook may need a runtime, then a package, and then one that this launches.
const MAX_ATTEMPTS: usize = 6;
const NONCE_BYTES: usize = 12;
/// With more guard rows than this, a run tells how far it has come.
const MANY_ROWS: usize = 100;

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
    // Without a guest, there is no use in downloading a client.
    let platform = runner.sandbox()?.platform();
    let guest = sandbox::guest_digest(&runner.options.installation.guest(platform)?)?;
    let client = runner.obtain(&cell.client)?;
    let mut inputs = cell.inputs(client.cached.pin(), client.origin, guest.sha256);
    let spec = cell.spec(&inputs)?;
    let target = Target {
        platform,
        python: runtimes::python_version(&spec, &cell.source.subject)?,
    };
    let mut needs = Needs::evident(&spec, &cell.source.subject, target);
    needs.add(Needs::noted(&inputs, &runner.cache));
    let mut offer = runner.offer(&needs.groups, target)?;

    let total_rows = inputs.guard_rows.len();
    let count_rows = |so_far: &Receipt| tell_of_rows(runner, so_far, total_rows);
    let observer = observer.or((total_rows > MANY_ROWS).then_some(&count_rows as Observer<'_>));

    let mut attempts = 0;
    loop {
        inputs.added = tools::to_copy(cell, runner, &needs.programs);
        inputs.packages = offer.packages();
        inputs.nonce = new_nonce()?;
        let supplies = Supplies {
            sought: &needs.programs,
            offer: &offer,
        };
        let done = attempt(runner, cell, &inputs, supplies, folder, observer)?;
        attempts += 1;

        let receipt = Receipt::read(&done.files, None)?;
        if attempts == MAX_ATTEMPTS || runner.monitor.interrupted() {
            return finish(runner, cell, done, &receipt, folder);
        }
        let folders = cell.source.subject.folders();
        let demand = demand_in(&receipt);
        let missed = Needs {
            programs: missed_programs(runner, cell, &done, &receipt, &needs),
            groups: packages::groups_for(&demand, folders, &needs.groups, &inputs.packages, target),
        };
        let next_offer = match supply(runner, &inputs, &missed, &mut needs, target) {
            Ok(next_offer) => next_offer,
            Err(error) => {
                done.draft.discard();
                return Err(error);
            }
        };
        if missed.programs.is_empty() && next_offer.is_same_as(&offer) {
            return finish(runner, cell, done, &receipt, folder);
        }
        offer = next_offer;
        done.draft.discard();
    }
}

fn tell_of_rows(runner: &Runner, so_far: &Receipt, total: usize) {
    let rows = so_far.rows.iter().filter(|row| match &row.entry {
        Entry::RowRun { .. } => true,
        Entry::Marker { .. } => row_of_call(HookInput(row.json()).call()).is_some(),
        _ => false,
    });
    let done = rows.count();
    runner.monitor.tell(Progress::Rows { done, total });
}

fn finish(
    runner: &Runner,
    cell: &Cell,
    done: Attempt,
    receipt: &Receipt,
    folder: &Path,
) -> Result<Judged> {
    let mut judged = Judged {
        scenario_path: cell.source.path.clone(),
        build_paths: cell.source.subject.build_paths(),
        ..Judged::of(receipt, folder.into())
    };
    if !judged.report.hooks.is_empty() {
        let read = |path: &str| cell.source.subject.builds[0].text(path);
        judged.follow_up = replay::follow_up(receipt, builtin::released(), &read);
    }
    done.draft
        .seal(done.files, &judged.report, runner.key.as_ref())?;
    if let (Some(archive), Some(folder)) = (&done.workspace, &cell.keep) {
        kept_workspace::save(archive.path(), folder)?;
    }
    Ok(judged)
}

/// Adds what an attempt missed to the run's needs, and gives the offer for the next.
fn supply(
    runner: &Runner,
    inputs: &Inputs,
    missed: &Needs,
    needs: &mut Needs,
    target: Target,
) -> Result<Offer> {
    if *missed != Needs::default() {
        missed.note(inputs, &runner.cache)?;
        needs.add(missed.clone());
    }
    if !missed.programs.is_empty() {
        let names = Vec::from_iter(missed.programs.iter().cloned()).join(", ");
        let phase = format!("adding {names} to the sandbox");
        runner.monitor.tell(Progress::Phase(phase));
    }
    runner.offer(&needs.groups, target)
}

/// Those that another attempt could have.
fn missed_programs(
    runner: &Runner,
    cell: &Cell,
    done: &Attempt,
    receipt: &Receipt,
    needs: &Needs,
) -> BTreeSet<String> {
    let is_suppliable = |program: &String| {
        !done.record.image.tools.contains(program)
            && !needs.programs.contains(program)
            && tools::can_supply(cell, runner, program)
    };
    programs::missed(receipt, &cell.source, is_suppliable)
}

fn new_nonce() -> Result<String> {
    let mut bytes = [0; NONCE_BYTES];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(Format::CURRENT.new_nonce(&bytes))
}
