//! The results of one command as a grid of scenarios by clients, which every format draws in its own way.

use std::collections::BTreeMap;

use crate::error::Error;
use crate::rules::Verdict;
use crate::run::Judged;
use crate::text::count;

/// Every result of one command.
#[derive(Default)]
pub struct Batch {
    pub judged: Vec<Judged>,
    pub broken: Vec<Broken>,
}

/// A run that ended in an error, and so has no verdict.
pub struct Broken {
    /// Its row and client, unless the error came before any run.
    pub cell: Option<(String, String)>,
    pub error: Error,
}

/// What a cell says of one run, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Pass,
    Unsupported,
    Fail,
    Rejected,
    Missing,
    Error,
}

pub struct Entry {
    pub mark: Mark,
    /// Its place in the batch's `judged`.
    pub run: Option<usize>,
}

#[derive(Default)]
pub struct Grid {
    pub rows: Vec<String>,
    pub clients: Vec<String>,
    /// By row and column. Several receipts can show one cell.
    cells: BTreeMap<(usize, usize), Vec<Entry>>,
}

impl Mark {
    pub fn of(judged: &Judged) -> Self {
        match judged.report.verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail => Self::Fail,
            Verdict::Rejected if judged.receipt.is_none() => Self::Missing,
            Verdict::Rejected => Self::Rejected,
            Verdict::Unsupported => Self::Unsupported,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Unsupported => "unsupported",
            Self::Fail => "fail",
            Self::Rejected => "rejected",
            Self::Missing => "missing",
            Self::Error => "error",
        }
    }
}

/// A run's row and client. A receipt too damaged to say goes by its path.
pub fn cell_of(judged: &Judged) -> (String, String) {
    match &judged.receipt {
        Some(path) if judged.report.scenario.is_empty() => {
            (path.display().to_string(), "unknown client".into())
        }
        _ => (judged.report.title(), judged.report.client.label()),
    }
}

impl Batch {
    fn marks(&self) -> impl Iterator<Item = Mark> {
        self.judged
            .iter()
            .map(Mark::of)
            .chain(self.broken.iter().map(|_| Mark::Error))
    }

    pub fn size(&self) -> usize {
        self.judged.len() + self.broken.len()
    }

    /// Nothing at all is no pass.
    pub fn worst(&self) -> Mark {
        self.marks().max().unwrap_or(Mark::Missing)
    }

    /// "5 runs: 4 pass, 1 fail".
    pub fn tally(&self) -> String {
        let mut counts = BTreeMap::new();
        self.marks()
            .for_each(|mark| *counts.entry(mark).or_insert(0) += 1);
        let counts: Vec<_> = counts
            .iter()
            .map(|(mark, number)| format!("{number} {}", mark.word()))
            .collect();
        format!(
            "{}{}{}",
            count(self.size(), "run"),
            if counts.is_empty() { "" } else { ": " },
            counts.join(", ")
        )
    }

    pub fn grid(&self) -> Grid {
        // A cell with no receipt knows only `@latest`; its neighbours know which version that was.
        let resolved: BTreeMap<&str, String> =
            (self.judged.iter().filter(|judged| judged.receipt.is_some()))
                .filter_map(|judged| {
                    Some((
                        &*judged.inputs.as_ref()?.matrix.as_ref()?.asked,
                        judged.report.client.label(),
                    ))
                })
                .filter(|(asked, _)| asked.ends_with("@latest"))
                .collect();
        let judged = (self.judged.iter().enumerate()).map(|(run, judged)| {
            (
                cell_of(judged),
                Entry {
                    mark: Mark::of(judged),
                    run: Some(run),
                },
            )
        });
        let broken = (self.broken.iter()).filter_map(|broken| {
            Some((
                broken.cell.clone()?,
                Entry {
                    mark: Mark::Error,
                    run: None,
                },
            ))
        });
        let entries: Vec<_> = (judged.chain(broken))
            .map(|((row, client), entry)| {
                (
                    row,
                    resolved.get(&*client).cloned().unwrap_or(client),
                    entry,
                )
            })
            .collect();

        let mut grid = Grid::default();
        (grid.rows, grid.clients) = entries
            .iter()
            .map(|(row, client, _)| (row.clone(), client.clone()))
            .unzip();
        grid.rows.sort();
        grid.rows.dedup();
        grid.clients
            .sort_by_cached_key(|client| release_order(client));
        grid.clients.dedup();
        let columns: BTreeMap<&String, usize> = grid.clients.iter().zip(0..).collect();
        for (row, client, entry) in entries {
            let place = (
                grid.rows.partition_point(|other| *other < row),
                columns[&client],
            );
            grid.cells.entry(place).or_default().push(entry);
        }
        grid
    }
}

fn release_order(client: &str) -> (String, Result<semver::Version, String>) {
    let (name, version) = client.split_once('@').unwrap_or((client, ""));
    (name.into(), version.parse().map_err(|_| version.into()))
}

impl Grid {
    pub fn cell(&self, row: usize, column: usize) -> &[Entry] {
        self.cells.get(&(row, column)).map_or(&[], Vec::as_slice)
    }

    /// Each row's title, with a cell for each client.
    pub fn lines(&self) -> impl Iterator<Item = (&str, Vec<&[Entry]>)> {
        let cells = |row| {
            (0..self.clients.len())
                .map(|column| self.cell(row, column))
                .collect()
        };
        self.rows
            .iter()
            .enumerate()
            .map(move |(row, title)| (title.as_str(), cells(row)))
    }

    /// The clients as column headings: only their versions, where they are releases of one client.
    pub fn headings(&self) -> (&str, Vec<&str>) {
        let split: Option<Vec<_>> = self
            .clients
            .iter()
            .map(|client| client.split_once('@'))
            .collect();
        match split
            .filter(|split| split.len() > 1 && split.iter().all(|(name, _)| *name == split[0].0))
        {
            Some(split) => (
                split[0].0,
                split.iter().map(|(_, version)| *version).collect(),
            ),
            None => ("", self.clients.iter().map(String::as_str).collect()),
        }
    }
}
