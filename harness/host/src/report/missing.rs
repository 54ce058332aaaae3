//! The cells of a matrix that a set of receipts does not cover. Each receipt names every cell of its command.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::gate::outcome::{ClientId, Report};
use crate::inputs::Matrix;
use crate::rules::{self, Findings, Verdict};
use crate::run::Judged;

const MAX_CELLS: usize = 100_000;

/// A verdict for each cell with no receipt: `unsupported` where none was due, else `rejected`.
pub fn cells(all: &[Judged]) -> Result<Vec<Judged>> {
    let (mut present, mut unsupported, mut matrices) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for judged in all {
        present.insert((judged.report.title(), judged.report.client.label()));
        if let Some(Matrix {
            rows,
            clients,
            asked,
            unsupported: none_due,
        }) = judged
            .inputs
            .as_ref()
            .and_then(|inputs| inputs.matrix.as_ref())
        {
            present.insert((judged.report.title(), asked.clone()));
            unsupported.extend(none_due);
            matrices.insert((rows, clients));
        }
    }
    let mut absent = BTreeSet::new();
    for (rows, clients) in matrices {
        if rows.len().saturating_mul(clients.len()) + absent.len() > MAX_CELLS {
            let cause = format!("the receipts name more than {MAX_CELLS} cells");
            return Err(Error::input(
                cause,
                "report on fewer scenarios or clients at a time",
            ));
        }
        let cells = rows.iter().flat_map(|row| {
            clients
                .iter()
                .map(move |client| (row.clone(), client.clone()))
        });
        absent.extend(cells.filter(|cell| !present.contains(cell)));
    }
    Ok(absent
        .iter()
        .map(|cell| stand_in(&cell.0, &cell.1, unsupported.contains(cell)))
        .collect())
}

fn stand_in(row: &str, client: &str, is_unsupported: bool) -> Judged {
    let mut findings = Findings::default();
    if is_unsupported {
        let message = format!("{client} cannot run {row}, so there is no receipt");
        findings
            .add(&rules::CLIENT_CAN, Verdict::Unsupported, message)
            .fix(rules::CLIENT_CAN.detail);
    } else {
        (findings.reject(
            &rules::RECEIPT_SEALED,
            format!("the receipt of {row} on {client} is missing"),
        ))
        .fix("name the receipts of every shard, or run the shard that has this cell again");
    }
    let (name, version) = client.split_once('@').unwrap_or((client, ""));
    let varied = row.strip_suffix(']').and_then(|row| row.rsplit_once(" ["));
    let report = Report {
        verdict: findings.verdict(),
        scenario: varied.map_or(row, |(scenario, _)| scenario).into(),
        variation: varied.map(|(_, variation)| variation.into()),
        client: ClientId {
            name: name.into(),
            version: version.into(),
        },
        findings: findings.0,
        gate_revision: crate::gate::REVISION,
        ..Report::default()
    };
    Judged {
        report,
        ..Judged::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::receipt::{Evidence, Opened};

    /// A real receipt, as the cell of this client in a matrix of its own version and `latest`.
    fn asked_as(asked: &str) -> Judged {
        let path =
            std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("receipts/lifecycle-embedded");
        let evidence = Evidence::read(&Opened::folder(&path).files().unwrap(), None).unwrap();
        let mut judged = Judged::of(&evidence, path);
        let name = |version| format!("claude-code@{version}");
        judged.inputs.as_mut().unwrap().matrix = Some(Matrix {
            rows: vec!["lifecycle".into()],
            clients: vec![name("2.1.296"), name("latest")],
            asked: name(asked),
            ..Matrix::default()
        });
        judged
    }

    #[test]
    fn only_a_run_that_asked_for_latest_fills_its_cell() {
        let absent = cells(&[asked_as("2.1.296"), asked_as("2.1.296")]).unwrap();
        assert_eq!(
            Vec::from_iter(absent.iter().map(|cell| &cell.report.client.version)),
            ["latest"]
        );
        assert!(
            cells(&[asked_as("2.1.296"), asked_as("latest")])
                .unwrap()
                .is_empty()
        );
    }

    #[test]
    fn a_matrix_past_the_limit_is_refused() {
        let mut judged = asked_as("latest");
        judged
            .inputs
            .as_mut()
            .unwrap()
            .matrix
            .as_mut()
            .unwrap()
            .rows = vec![String::new(); MAX_CELLS];
        assert!(
            cells(&[judged])
                .unwrap_err()
                .to_string()
                .contains("more than")
        );
    }
}
