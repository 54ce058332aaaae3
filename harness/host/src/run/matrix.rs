//! Turns the scenarios and clients of a command into its cells.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tenterhook_core::format::inputs::{Matrix, Purpose};
use tenterhook_core::util::text::excerpt;

use super::cell::Cell;
use super::source::Source;
use super::wanted::WantedClient;
use super::{scenario_file, scenario_search};
use crate::builtin;
use crate::error::{Error, Result};

/// Every scenario, in every variation, on every client.
///
/// An argument is a built-in's name, a file or a folder. The order of the arguments does not
/// matter: the cells go by client, with the built-ins first and then the files by path. With `only`,
/// a scenario that does not hold that text has no cell.
pub fn lay_out(
    arguments: &[impl AsRef<Path>],
    clients: &[WantedClient],
    only: Option<&str>,
) -> Result<Vec<Cell>> {
    let mut built_ins = BTreeSet::new();
    let mut paths = BTreeSet::new();
    for argument in arguments {
        let argument = argument.as_ref();
        match built_in_named(argument) {
            Some(name) => {
                built_ins.insert(name);
            }
            None => paths.extend(scenario_search::find_all(argument)?),
        }
    }

    let mut taken_names = built_ins.iter().map(ToString::to_string).collect();
    let mut files = Vec::new();
    for path in paths {
        let mut source = scenario_file::read(&path)?;
        source.name = take_unused_name(&source.name, &mut taken_names);
        files.push(Arc::new(source));
    }

    let mut cells = Vec::new();
    for wanted in clients {
        for name in &built_ins {
            let source = Arc::new(Source::built_in(name, wanted.client)?);
            cells.extend(cells_of(&source, wanted));
        }
        for source in &files {
            cells.extend(cells_of(source, wanted));
        }
    }
    if let Some(text) = only {
        cells = narrowed(cells, text)?;
    }
    if cells.len() > 1 {
        add_matrix(&mut cells, clients);
    }
    Ok(cells)
}

fn narrowed(mut cells: Vec<Cell>, text: &str) -> Result<Vec<Cell>> {
    cells.retain(|cell| {
        let source = &cell.source;
        source.scenario.steps.iter().any(|step| step.holds(text))
            || source.guard_rows.iter().any(|row| row.holds(text))
    });
    if cells.is_empty() {
        return Err(Error::input(
            format!("no step or row holds `{}`", excerpt(text)),
            "give --only a part of a command, path, prompt or name, in the same case",
        ));
    }
    for cell in &mut cells {
        cell.only = Some(text.into());
    }
    Ok(cells)
}

/// What the folders among the arguments hold beside the scenarios of these cells.
pub fn passed_over(arguments: &[PathBuf], cells: &[Cell]) -> BTreeSet<PathBuf> {
    let paths = cells.iter().filter_map(|cell| cell.source.path.as_ref());
    let taken = paths.flat_map(|path| path.canonicalize()).collect();
    let mut left = BTreeSet::new();
    for argument in arguments {
        if built_in_named(argument).is_none() && argument.is_dir() {
            left.extend(scenario_search::passed_over(argument, &taken));
        }
    }
    left
}

/// Compared as text, so that `NAME/` is the user's folder of that name.
fn built_in_named(argument: &Path) -> Option<&'static str> {
    let mut names = builtin::names().into_iter();
    names.find(|name| argument.as_os_str() == *name)
}

/// `name`, or the first of `name-2`, `name-3` and so on that is not taken.
fn take_unused_name(name: &str, taken: &mut BTreeSet<String>) -> String {
    let mut candidate = name.to_owned();
    let mut number = 1;
    while !taken.insert(candidate.clone()) {
        number += 1;
        candidate = format!("{name}-{number}");
    }
    candidate
}

/// The plain run, and then one for each variation.
fn cells_of(source: &Arc<Source>, client: &WantedClient) -> Vec<Cell> {
    let plain = Cell::new(source.clone(), client, Purpose::Run {});
    let mut cells = vec![plain.clone()];
    for variation in &source.scenario.variations {
        cells.push(Cell {
            variation: Some(variation.clone()),
            ..plain.clone()
        });
    }
    cells
}

/// Tells each cell of all the others, so that `report` can name a receipt that is missing.
fn add_matrix(cells: &mut [Cell], clients: &[WantedClient]) {
    let labels: Vec<String> = clients.iter().map(WantedClient::label).collect();
    let rows: Vec<String> = cells
        .iter()
        .filter(|cell| cell.client.label() == labels[0])
        .map(Cell::title)
        .collect();
    for cell in cells {
        cell.matrix = Some(Matrix {
            asked: cell.client.label(),
            rows: rows.clone(),
            clients: labels.clone(),
            ..Matrix::default()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    #[test]
    fn a_built_in_name_with_a_slash_is_a_path() {
        let clients = [WantedClient::parse("codex").unwrap()];
        assert_eq!(lay_out(&["lifecycle"], &clients, None).unwrap().len(), 1);
        let error = lay_out(&["lifecycle/"], &clients, None).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Input);
    }
}
