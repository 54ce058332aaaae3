//! Lays out an audit's runs, and makes them side by side.

use std::path::{Path, PathBuf};

use tenterhook_core::format::audit::Behaviour;
use tenterhook_core::format::inputs::{CellName, Matrix};

use super::cell;
use super::plugins::{self, Plugin};
use crate::error::Result;
use crate::fetch::Address;
use crate::folder::stored_path;
use crate::run::{Judged, Runner, Shard, WantedClient, in_parallel, run_cell};
use crate::subject::load::LeftOut;

/// What the user asked `audit` to do.
pub struct Request<'a> {
    pub address: Address,
    /// An older state of the same plugin or marketplace.
    pub from: Option<Address>,
    pub jobs: usize,
    pub shard: Option<Shard>,
    pub on_start: &'a (dyn Fn(&CellName) + Sync),
    pub on_left_out: &'a (dyn Fn(&LeftOut) + Sync),
}

/// Gives the folder of the receipts. A plugin that cannot be fetched or loaded stops no other.
pub fn audit(
    runner: &Runner,
    request: &Request<'_>,
    mut on_result: impl FnMut(CellName, Result<Judged>),
) -> Result<PathBuf> {
    let fetch = |address: &Address| address.fetch(&runner.cache, &runner.monitor);
    let fetched = fetch(&request.address)?;
    let plugins = plugins::all_in(&fetched)?;
    let old_fetched = request.from.as_ref().map(fetch).transpose()?;
    let old_plugins = old_fetched.as_ref().map(plugins::all_in).transpose()?;

    let mut tasks = Vec::new();
    for client in &runner.clients {
        tasks.extend(plugins.iter().map(|plugin| Task { plugin, client }));
    }
    let auditor = Auditor {
        runner,
        request,
        out: runner.claim_output_folder()?,
        // Every shard lists every task, so that any receipt can tell `report` which others are due.
        matrix: Matrix {
            listed: tasks.iter().map(Task::listed_name).collect(),
            ..Matrix::default()
        },
        old_plugins,
        is_lone: plugins.len() == 1,
    };
    if let Some(shard) = request.shard {
        tasks = shard.select(tasks, |task| {
            (task.client.label(), &task.plugin.inner_folder)
        });
    }
    in_parallel(
        &tasks,
        request.jobs,
        |task| auditor.perform(task),
        |task, result| on_result(task.name(), result),
    );
    Ok(auditor.out)
}

/// One plugin on one client.
struct Task<'a> {
    plugin: &'a Plugin<'a>,
    client: &'a WantedClient,
}

impl Task<'_> {
    fn name(&self) -> CellName {
        CellName {
            title: format!("audit {}", self.plugin.name),
            client: self.client.label(),
        }
    }

    fn listed_name(&self) -> CellName {
        let CellName { title, client } = self.name();
        let title = Matrix::listed_title(&stored_path(&self.plugin.inner_folder), &title);
        CellName { title, client }
    }
}

struct Auditor<'a> {
    runner: &'a Runner,
    request: &'a Request<'a>,
    out: PathBuf,
    matrix: Matrix,
    old_plugins: Option<Vec<Plugin<'a>>>,
    /// Whether the address holds just one plugin.
    is_lone: bool,
}

impl Auditor<'_> {
    fn perform(&self, task: &Task<'_>) -> Result<Judged> {
        let title = task.name().title;
        let mut before = None;
        if let Some(old_plugins) = &self.old_plugins {
            // All that a new plugin of a marketplace does is an addition.
            before = Some(Behaviour::default());
            if let Some(old) = self.counterpart(task.plugin, old_plugins) {
                let judged = self.run(task, old, &format!("{title} before"), None)?;
                // With nothing sound to compare with, the old build's run is the result.
                let Some(behaviour) = &judged.report.behaviour else {
                    return Ok(judged);
                };
                before = Some(behaviour.clone());
            }
        }
        self.run(task, task.plugin, &title, before)
    }

    /// The old state of a plugin: its namesake, preferably in the same folder. A lone plugin may
    /// have been renamed.
    fn counterpart<'p>(&self, new: &Plugin<'_>, old: &'p [Plugin<'p>]) -> Option<&'p Plugin<'p>> {
        if self.is_lone
            && let [only] = old
        {
            return Some(only);
        }
        let namesakes = old.iter().filter(|plugin| plugin.name == new.name);
        namesakes.min_by_key(|plugin| plugin.inner_folder != new.inner_folder)
    }

    fn run(
        &self,
        task: &Task<'_>,
        plugin: &Plugin<'_>,
        title: &str,
        before: Option<Behaviour>,
    ) -> Result<Judged> {
        self.runner.check_not_interrupted()?;
        let loaded = plugin.load(self.runner, self.request.on_left_out)?;
        let inner_folder: &Path = &task.plugin.inner_folder;
        let mut cell = cell::of(title, &loaded.subject, task.client, before)?;
        cell.matrix = Some(Matrix {
            asked: task.client.label(),
            folder: stored_path(inner_folder),
            ..self.matrix.clone()
        });
        (self.request.on_start)(&cell.name());
        let folder = cell.subfolder(&self.out.join(inner_folder));
        run_cell(self.runner, &cell, &folder, None)
    }
}
