//! A batch as a grid of scenarios by clients, which every format draws in its own way.

use std::collections::{BTreeMap, BTreeSet};

use semver::Version;
use tenterhook_core::format::inputs::CellName;

use super::batch::{Batch, Mark, cell_of};
use crate::pin;

pub struct Grid {
    /// The client's name, where all columns are releases of one client. Otherwise it is empty.
    pub corner: String,
    /// For each column, its client; or only its version, where `corner` has the name.
    pub headings: Vec<String>,
    pub rows: Vec<GridRow>,
}

pub struct GridRow {
    pub title: String,
    /// By column. Several receipts can show one cell.
    pub cells: Vec<Vec<GridEntry>>,
}

#[derive(Clone, Copy)]
pub struct GridEntry {
    pub mark: Mark,
    /// Its place in the batch's `judged`, if it has a verdict.
    pub run: Option<usize>,
}

impl Grid {
    pub fn of(batch: &Batch) -> Self {
        let resolved = resolved_tags(batch);
        let mut by_title: BTreeMap<String, BTreeMap<String, Vec<GridEntry>>> = BTreeMap::new();
        let mut clients = BTreeSet::new();
        for (CellName { title, client }, entry) in entries(batch) {
            let client = resolved.get(client.as_str()).cloned().unwrap_or(client);
            clients.insert(client.clone());
            by_title
                .entry(title)
                .or_default()
                .entry(client)
                .or_default()
                .push(entry);
        }
        let mut clients = Vec::from_iter(clients);
        clients.sort_by_cached_key(|client| release_order(client));

        let mut rows = Vec::new();
        for (title, mut by_client) in by_title {
            let cells = clients
                .iter()
                .map(|client| by_client.remove(client).unwrap_or_default());
            rows.push(GridRow {
                title,
                cells: cells.collect(),
            });
        }
        let mut grid = Self {
            corner: String::new(),
            headings: clients,
            rows,
        };
        grid.move_common_name_to_corner();
        grid
    }

    fn move_common_name_to_corner(&mut self) {
        let [first, _, ..] = self.headings.as_slice() else {
            return;
        };
        let Some((name, _)) = first.split_once('@') else {
            return;
        };
        let prefix = format!("{name}@");
        let versions = self
            .headings
            .iter()
            .map(|client| client.strip_prefix(&prefix).map(String::from));
        if let Some(versions) = versions.collect() {
            self.corner = name.into();
            self.headings = versions;
        }
    }
}

fn entries(batch: &Batch) -> Vec<(CellName, GridEntry)> {
    let mut entries = Vec::new();
    for (run, judged) in batch.judged.iter().enumerate() {
        entries.push((
            cell_of(judged),
            GridEntry {
                mark: Mark::of(judged),
                run: Some(run),
            },
        ));
    }
    for cell in batch.broken.iter().filter_map(|broken| broken.cell.clone()) {
        entries.push((
            cell,
            GridEntry {
                mark: Mark::Error,
                run: None,
            },
        ));
    }
    entries
}

/// A cell with no receipt knows only `NAME@TAG`. Its neighbours know which version that was.
fn resolved_tags(batch: &Batch) -> BTreeMap<&str, String> {
    let mut resolved = BTreeMap::new();
    for judged in batch
        .judged
        .iter()
        .filter(|judged| judged.receipt.is_some())
    {
        if let Some(matrix) = judged
            .inputs
            .as_ref()
            .and_then(|inputs| inputs.matrix.as_ref())
            && let Some((_, asked)) = matrix.asked.split_once('@')
            && pin::is_dist_tag(asked)
        {
            resolved.insert(matrix.asked.as_str(), judged.report.client.label());
        }
    }
    resolved
}

/// By name, then by version. What is no version, such as `latest`, comes last.
fn release_order(client: &str) -> (String, Result<Version, String>) {
    let (name, version) = client.split_once('@').unwrap_or((client, ""));
    (name.into(), version.parse().map_err(|_| version.into()))
}
