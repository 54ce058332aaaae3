//! The cells of a matrix that a set of receipts does not cover.
//!
//! Each receipt names every cell of the command that made it, so a lost shard cannot pass unseen.

use std::collections::BTreeSet;

use tenterhook_core::format::inputs::{CellName, CheckPart, Matrix};
use tenterhook_core::report;
use tenterhook_core::scenario::Variation;

use crate::error::{Error, Result};
use crate::run::{Judged, confirming_name, confirming_variation, trials_to_confirm, working_hooks};

const MAX_CELLS: usize = 100_000;

/// A verdict for each cell with no receipt: `unsupported` where none was due, else `rejected`.
pub fn cells(all: &[Judged]) -> Result<Vec<Judged>> {
    let matrices: Vec<&Matrix> = all.iter().filter_map(matrix_of).collect();
    let unsupported: BTreeSet<&CellName> = matrices
        .iter()
        .flat_map(|matrix| &matrix.unsupported)
        .collect();

    let present = present_cells(all);
    let mut absent = absent_cells(&matrices, &present)?;
    let following = all.iter().flat_map(runs_that_follow);
    absent.extend(following.filter(|cell| !present.contains(cell)));

    let mut verdicts = Vec::new();
    for cell in absent {
        let CellName { title, client } = &cell;
        let report = if unsupported.contains(&cell) {
            report::unsupported_cell(title, client)
        } else {
            report::absent_receipt(title, client)
        };
        verdicts.push(Judged {
            report,
            ..Judged::default()
        });
    }
    Ok(verdicts)
}

fn matrix_of(judged: &Judged) -> Option<&Matrix> {
    judged.inputs.as_ref()?.matrix.as_ref()
}

/// The runs of `check` that this one's result calls for. No matrix lists them, for that reason.
fn runs_that_follow(judged: &Judged) -> Vec<CellName> {
    let Some(matrix) = matrix_of(judged) else {
        return Vec::new();
    };
    let name = &judged.report.scenario;
    let mut titles = Vec::new();
    if judged.check_part() == Some(&CheckPart::Hooks) && !working_hooks(&judged.report).is_empty() {
        titles.push(report::title(name, Some(&Variation::Spaces.to_string())));
    }
    for trial in trials_to_confirm(judged) {
        let variation = confirming_variation(&trial).map(|it| it.to_string());
        titles.push(report::title(
            &confirming_name(name, &trial),
            variation.as_deref(),
        ));
    }
    let cells = titles.iter().map(|title| CellName {
        title: Matrix::listed_title(&matrix.folder, title),
        client: matrix.asked.clone(),
    });
    cells.collect()
}

/// A run fills the cell of its client's version, and the one that it was asked for as.
fn present_cells(all: &[Judged]) -> BTreeSet<CellName> {
    let mut present = BTreeSet::new();
    for judged in all {
        let mut title = judged.report.title();
        if let Some(matrix) = matrix_of(judged) {
            title = Matrix::listed_title(&matrix.folder, &title);
            present.insert(CellName {
                title: title.clone(),
                client: matrix.asked.clone(),
            });
        }
        present.insert(CellName {
            title,
            client: judged.report.client.label(),
        });
    }
    present
}

fn absent_cells(matrices: &[&Matrix], present: &BTreeSet<CellName>) -> Result<BTreeSet<CellName>> {
    // Every receipt of one command repeats its matrix.
    let distinct: BTreeSet<_> = matrices
        .iter()
        .map(|matrix| (&matrix.rows, &matrix.clients))
        .collect();
    let mut absent = BTreeSet::new();
    for (titles, clients) in distinct {
        if titles.len().saturating_mul(clients.len()) + absent.len() > MAX_CELLS {
            return Err(Error::input(
                format!("the receipts name more than {MAX_CELLS} cells"),
                "report on fewer scenarios or clients at a time",
            ));
        }
        for title in titles {
            let row = clients.iter().map(|client| CellName {
                title: title.clone(),
                client: client.clone(),
            });
            absent.extend(row.filter(|cell| !present.contains(cell)));
        }
    }
    let listed = matrices.iter().flat_map(|matrix| &matrix.listed);
    absent.extend(listed.filter(|cell| !present.contains(cell)).cloned());
    Ok(absent)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;
    use crate::testing::stored_lifecycle;

    const OWN_VERSION: &str = "claude-code@2.1.296";
    const LATEST: &str = "claude-code@latest";

    /// A real receipt, as one cell of a matrix of these rows on its own version and on `latest`.
    fn asked_as(asked: &str, rows: Vec<String>) -> Judged {
        let mut judged = stored_lifecycle();
        judged.inputs.as_mut().unwrap().matrix = Some(Matrix {
            rows,
            clients: vec![OWN_VERSION.into(), LATEST.into()],
            asked: asked.into(),
            ..Matrix::default()
        });
        judged
    }

    fn absent_clients(asked: [&str; 2]) -> Vec<String> {
        let absent = cells(&asked.map(|asked| asked_as(asked, vec!["lifecycle".into()]))).unwrap();
        absent
            .iter()
            .map(|cell| cell.report.client.label())
            .collect()
    }

    #[test]
    fn only_a_run_that_asked_for_latest_fills_its_cell() {
        assert_eq!(absent_clients([OWN_VERSION, OWN_VERSION]), [LATEST]);
        assert_eq!(absent_clients([OWN_VERSION, LATEST]), [""; 0]);
    }

    #[test]
    fn a_matrix_past_the_limit_is_refused() {
        let judged = asked_as(LATEST, vec![String::new(); MAX_CELLS]);
        assert_eq!(cells(&[judged]).unwrap_err().kind(), ErrorKind::Input);
    }
}
