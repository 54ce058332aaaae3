//! The command `run`: many cells, vetted first and then run side by side.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tenterhook_core::format::inputs::CellName;

use super::cell::Cell;
use super::execute::run_cell;
use super::judged::Judged;
use super::matrix::{lay_out, passed_over};
use super::parallel::in_parallel;
use super::runner::Runner;
use super::shard::Shard;
use super::subject::Subject;
use super::tools::check_omitted_tool;
use super::vet::{Vetted, vet};
use crate::error::Result;
use crate::subject::load::LeftOut;

/// Cells that are ready to run.
pub struct CellQueue<'a> {
    runner: &'a Runner,
    /// This shard's cells.
    cells: Vec<Cell>,
    /// How many cells all the shards have between them.
    total_cells: usize,
    /// Those of all the shards' cells that their client cannot run.
    unsupported: BTreeSet<CellName>,
    /// Scenarios in the given folders that no shard runs, and folders that cannot be read.
    pub passed_over: BTreeSet<PathBuf>,
    out: PathBuf,
}

impl<'a> CellQueue<'a> {
    /// Loads the scenarios, and refuses bad input in any of them before the first one runs.
    pub fn prepare(
        runner: &'a Runner,
        scenarios: &[PathBuf],
        only: Option<&str>,
        shard: Option<Shard>,
    ) -> Result<Self> {
        let mut cells = lay_out(scenarios, &runner.clients, only)?;
        let total_cells = cells.len();
        let passed_over = match only {
            Some(_) => BTreeSet::new(),
            None => passed_over(scenarios, &cells),
        };
        let out = runner.claim_output_folder()?;

        // Every shard vets every cell, so that any receipt can tell `report` which ones leave none.
        let mut unsupported = BTreeSet::new();
        for cell in &cells {
            check_omitted_tool(cell)?;
            if let Vetted::Unsupported(_) = vet(cell)? {
                unsupported.insert(cell.name());
            }
        }
        if let Some(shard) = shard {
            cells = shard.select(cells, |cell| (cell.client.label(), cell.title()));
        }
        for cell in &mut cells {
            cell.keep = runner.folder_to_keep(cell, total_cells);
            if let Some(matrix) = &mut cell.matrix {
                matrix.unsupported.clone_from(&unsupported);
            }
        }
        Ok(Self {
            runner,
            cells,
            total_cells,
            unsupported,
            passed_over,
            out,
        })
    }

    /// How many cells will run. It is 0 only where there are more shards than cells.
    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// The bulky folders that stay out of the sandbox. One may be named more than once.
    pub fn left_out(&self) -> impl Iterator<Item = &LeftOut> {
        let subjects = self.cells.iter().map(|cell| &cell.source.subject);
        subjects.flat_map(Subject::left_out)
    }

    /// Runs up to `jobs` cells at once, and gives the folder of their receipts.
    ///
    /// `on_result` is called in the cells' order. One cell's error does not stop the others.
    pub fn run(
        self,
        jobs: usize,
        on_start: impl Fn(&CellName) + Sync,
        mut on_result: impl FnMut(CellName, Result<Judged>),
    ) -> PathBuf {
        let mut clients = Vec::new();
        for cell in &self.cells {
            if !self.unsupported.contains(&cell.name()) {
                clients.push(&cell.client);
            }
        }
        self.runner.while_fetching(&clients, || {
            in_parallel(
                &self.cells,
                jobs,
                |cell| self.run_one(cell, &on_start),
                |cell, result| on_result(cell.name(), result),
            );
        });
        self.out
    }

    fn run_one(&self, cell: &Cell, on_start: impl Fn(&CellName)) -> Result<Judged> {
        self.runner.check_not_interrupted()?;
        on_start(&cell.name());
        let folder = cell.receipt_folder(&self.out, self.total_cells);
        run_cell(self.runner, cell, &folder, None)
    }
}
