//! Many runs: the cells of a matrix, the share of one shard, and running them side by side.

use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use super::{Cell, Source, Wanted, find_scenarios};
use crate::error::{Error, Result};
use crate::inputs::{Matrix, Purpose};

/// Part `K` of `N`, from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    part: usize,
    of: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(part, of)| Some((part.parse().ok()?, of.parse().ok()?)));
        let shard = numbers
            .filter(|(part, of)| (1..=*of).contains(part))
            .map(|(part, of)| Self { part, of });
        shard.ok_or_else(|| "write K/N with K from 1 to N, such as 2/4".into())
    }
}

impl Shard {
    /// A stretch of the cells in an order that does not depend on the machine or on the order of the arguments.
    /// They are sorted by client first, so that a shard downloads few.
    pub fn select<T, K: Ord>(self, cells: Vec<T>, key: impl Fn(&T) -> K) -> Vec<T> {
        let mut order: Vec<usize> = (0..cells.len()).collect();
        order.sort_by_key(|&index| key(&cells[index]));
        let edge =
            |part: usize| (part as u128 * cells.len() as u128).div_ceil(self.of as u128) as usize;
        let chosen: BTreeSet<usize> = order[edge(self.part - 1)..edge(self.part)]
            .iter()
            .copied()
            .collect();
        cells
            .into_iter()
            .enumerate()
            .filter(|(index, _)| chosen.contains(index))
            .map(|(_, cell)| cell)
            .collect()
    }
}

/// Every scenario, in every variation, on every client.
pub fn lay_out(arguments: &[impl AsRef<Path>], clients: &[Wanted]) -> Result<Vec<Cell>> {
    let mut rows: Vec<Vec<Arc<Source>>> = Vec::new();
    let mut names = BTreeSet::new();
    let mut distinct = |mut source: Source| {
        let stem = source.name.clone();
        source.name = (1..)
            .map(|n| {
                if n == 1 {
                    stem.clone()
                } else {
                    format!("{stem}-{n}")
                }
            })
            .find(|name| names.insert(name.clone()))
            .unwrap_or(stem);
        source
    };
    let (built_in, files): (Vec<&Path>, Vec<&Path>) =
        arguments.iter().map(AsRef::as_ref).partition(|name| {
            crate::builtin::names()
                .iter()
                .any(|known| *name == Path::new(known))
        });
    for name in BTreeSet::from_iter(built_in) {
        let of = |wanted: &Wanted| {
            Source::built_in(&name.to_string_lossy(), wanted.client)?
                .ok_or_else(|| Error::internal("a built-in scenario is missing"))
        };
        let sources = clients.iter().map(of).collect::<Result<Vec<_>>>()?;
        rows.push(
            sources
                .into_iter()
                .enumerate()
                .map(|(index, source)| Arc::new(if index == 0 { distinct(source) } else { source }))
                .collect(),
        );
    }
    let paths: BTreeSet<_> = files
        .into_iter()
        .map(find_scenarios)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect();
    for path in paths {
        let shared = Arc::new(distinct(Source::from_file(&path)?));
        rows.push(vec![shared; clients.len()]);
    }
    let mut cells = Vec::new();
    for (client, source) in
        (0..clients.len()).flat_map(|client| rows.iter().map(move |row| (client, &row[client])))
    {
        let variations = [None].into_iter().chain(
            source
                .scenario
                .variations
                .iter()
                .map(|variation| Some(variation.to_string())),
        );
        cells.extend(variations.map(|variation| Cell {
            source: source.clone(),
            variation,
            purpose: Purpose::Run {},
            client,
            matrix: None,
        }));
    }
    if cells.len() > 1 {
        let rows = cells
            .iter()
            .filter(|cell| cell.client == 0)
            .map(Cell::title)
            .collect();
        let matrix = Matrix {
            rows,
            clients: clients.iter().map(Wanted::label).collect(),
            ..Matrix::default()
        };
        for cell in &mut cells {
            cell.matrix = Some(Matrix {
                asked: clients[cell.client].label(),
                ..matrix.clone()
            });
        }
    }
    Ok(cells)
}

/// Works on up to `jobs` items at once, and hands each result to `done` in the items' order.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> R + Sync,
    mut done: impl FnMut(R),
) {
    let (next, (results, finished)) = (AtomicUsize::new(0), mpsc::channel());
    std::thread::scope(|scope| {
        for results in vec![results; jobs.clamp(1, items.len().max(1))] {
            let (next, work) = (&next, &work);
            scope.spawn(move || {
                let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                claimed
                    .take_while(|index| *index < items.len())
                    .for_each(|index| drop(results.send((index, work(&items[index])))));
            });
        }
        let (mut early, mut due) = (std::collections::BTreeMap::new(), 0);
        for (index, result) in finished {
            early.insert(index, result);
            while let Some(result) = early.remove(&due) {
                done(result);
                due += 1;
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn shards_share_out_every_cell_once_whatever_the_order(cells in Just((0..23u8).collect::<Vec<_>>()).prop_shuffle(), of in 1..30usize) {
            let shard = |part, cells: &[u8]| BTreeSet::from_iter(Shard { part, of }.select(cells.to_vec(), |cell| *cell));
            let shards: Vec<_> = (1..=of).map(|part| shard(part, &cells)).collect();
            let sorted: Vec<u8> = (0..23).collect();
            prop_assert_eq!(shards.iter().flatten().copied().collect::<Vec<_>>(), sorted.clone());
            prop_assert!((1..=of).all(|part| shards[part - 1] == shard(part, &sorted) && shards[part - 1].len() <= 23usize.div_ceil(of)));
        }
    }

    #[test]
    fn results_come_in_order() {
        let mut seen = Vec::new();
        in_parallel(
            &Vec::from_iter(0..50),
            4,
            |item| item * 2,
            |result| seen.push(result),
        );
        assert_eq!(seen, Vec::from_iter((0..100).step_by(2)));
    }
}
