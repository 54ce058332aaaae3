//! `run`, and the set-up that every command which runs a client shares.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use super::Exit;
use super::arguments::{Machine, Many, Receipts, Run};
use super::console::Console;
use super::results::Results;
use crate::error::{Error, Result};
use crate::receipt::claim_folder;
use crate::receipt::sign::Key;
use crate::run::{Cell, Options, Runner, Wanted, in_parallel, lay_out};

pub fn own_executable() -> Result<PathBuf> {
    std::env::current_exe().map_err(|error| {
        Error::unavailable(
            format!("cannot find tenterhook's own executable: {error}"),
            "mount /proc",
        )
    })
}

pub fn runner(machine: &Machine, receipts: &Receipts, console: &Console) -> Result<Runner> {
    let default = [crate::client::ALL[0].name().to_owned()];
    let mut clients = (if machine.clients.is_empty() {
        &default[..]
    } else {
        &machine.clients
    })
    .iter()
    .map(|name| Wanted::parse(name))
    .collect::<Result<Vec<_>>>()?;
    let mut seen = BTreeSet::new();
    clients.retain(|wanted| seen.insert(wanted.label()));
    let options = Options {
        clients,
        archives: machine.archives.clone(),
        sandbox: machine.sandbox,
        image: machine.image.clone(),
        tools: machine.tools.clone(),
        pins: machine.pins.folder.clone(),
        locked: machine.locked,
        key: receipts.sign.as_deref().map(Key::load).transpose()?,
        deadline: machine
            .deadline
            .map(|seconds| Duration::from_secs(seconds.into())),
        guest: own_executable()?,
    };
    Runner::new(options, console.watch())
}

/// The folder that the user named, or a new one in the cache, which lies outside any plugin.
pub fn output_folder(receipts: &Receipts, runner: &Runner) -> Result<PathBuf> {
    let name = || {
        format!(
            "{}-{}",
            jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f"),
            std::process::id()
        )
    };
    let folder = receipts
        .out
        .clone()
        .unwrap_or_else(|| runner.cache.root().join("receipts").join(name()));
    claim_folder(&folder).map(|()| folder)
}

impl Many {
    pub fn jobs(&self) -> usize {
        self.jobs.map_or_else(
            || {
                std::thread::available_parallelism()
                    .map_or(1, NonZeroUsize::get)
                    .min(4)
            },
            NonZeroUsize::get,
        )
    }
}

/// Later clients are fetched while the first runs go on.
pub fn with_prefetch<T>(runner: &Runner, clients: BTreeSet<usize>, work: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let wanted = move |index: &usize| {
            !runner.watch.interrupted() && runner.sandbox().is_ok() && runner.client(*index).is_ok()
        };
        scope.spawn(move || clients.into_iter().filter(wanted).count());
        work()
    })
}

pub fn run(arguments: &Run, console: &Console) -> Result<Exit> {
    let runner = runner(&arguments.machine, &arguments.receipts, console)?;
    let clients = &runner.options.clients;
    let mut cells = lay_out(&arguments.scenarios, clients)?;
    let (out, single) = (
        output_folder(&arguments.receipts, &runner)?,
        cells.len() == 1,
    );
    let mut results = Results::new(console, &arguments.output)?;
    // Every shard vets every cell, so that any one receipt can tell `report` which cells leave none.
    let place = |cell: &Cell| (cell.title(), clients[cell.client].label());
    let mut unsupported = BTreeSet::new();
    for cell in &cells {
        unsupported.extend(runner.vet(cell)?.map(|_| place(cell)));
    }
    if let Some(shard) = arguments.many.shard {
        cells = shard.select(cells, |cell| (clients[cell.client].label(), cell.title()));
        if cells.is_empty() {
            console.note("This shard has no cell: there are more shards than runs.\n");
        }
    }
    cells
        .iter_mut()
        .flat_map(|cell| &mut cell.matrix)
        .for_each(|matrix| matrix.unsupported.clone_from(&unsupported));
    let needed = cells
        .iter()
        .filter(|cell| !unsupported.contains(&place(cell)))
        .map(|cell| cell.client)
        .collect();
    let work = |cell: &Cell| {
        if runner.watch.interrupted() {
            return Err(Error::interrupted());
        }
        console.status(&format!(
            "running {} on {}",
            cell.title(),
            clients[cell.client].label()
        ));
        runner.run(
            cell,
            &if single {
                out.clone()
            } else {
                cell.folder(&out, clients)
            },
            None,
        )
    };
    results.expect(cells.len());
    let show = |(cell, result)| results.add_cell(Some(cell), result);
    with_prefetch(&runner, needed, || {
        in_parallel(
            &cells,
            arguments.many.jobs(),
            |cell| (place(cell), work(cell)),
            show,
        )
    });
    results.close(Some(&out))
}
