//! One scenario's runs side by side, a column for each client.

use super::batch::Batch;
use super::behaviour::{self, AlignedLine};
use super::grid::{Grid, GridRow};
use super::portability::{self, Remark};

pub struct Comparison<'a> {
    pub title: &'a str,
    pub headings: Vec<&'a str>,
    pub lines: Vec<AlignedLine>,
    /// For `check`, what would mend each difference.
    pub remarks: Vec<Remark>,
}

impl<'a> Comparison<'a> {
    /// Of the row's clients, those on which some step was taken.
    pub fn of_row(batch: &Batch, grid: &'a Grid, row: &'a GridRow) -> Self {
        let mut headings = Vec::new();
        let mut runs = Vec::new();
        for (heading, entries) in grid.headings.iter().zip(&row.cells) {
            let mut judged = entries
                .iter()
                .filter_map(|entry| Some(&batch.judged[entry.run?]));
            if let Some(run) = judged.find(|run| !run.report.steps.is_empty()) {
                headings.push(heading.as_str());
                runs.push(run);
            }
        }
        let outlines = runs
            .iter()
            .map(|run| behaviour::outline(&run.report))
            .collect();
        runs.retain(|run| !run.report.hooks.is_empty());
        Self {
            title: &row.title,
            headings,
            lines: behaviour::align(outlines),
            remarks: portability::remarks(&runs),
        }
    }

    pub fn differs(&self) -> bool {
        self.lines.iter().any(AlignedLine::differs)
    }
}

/// The rows of a grid that ran on two clients or more.
pub fn comparisons<'a>(batch: &Batch, grid: &'a Grid) -> Vec<Comparison<'a>> {
    grid.rows
        .iter()
        .map(|row| Comparison::of_row(batch, grid, row))
        .filter(|comparison| comparison.headings.len() > 1 && !comparison.lines.is_empty())
        .collect()
}
