//! `replay` and `gate`: verdicts from stored receipts, with no client or sandbox.

use super::Exit;
use super::arguments::Replay;
use super::console::Console;
use super::results::Results;
use crate::error::Result;
use crate::gate::controls::{self, Outcome};
use crate::receipt::sign::Signers;
use crate::receipt::{self, Evidence, Files};
use crate::run::Judged;

/// Opens each receipt in turn, so that only one is in memory.
fn each(
    arguments: &Replay,
    console: &Console,
    mut show: impl FnMut(&mut Results<'_>, Files, Evidence, Judged),
) -> Result<Exit> {
    let signers = arguments
        .signers
        .as_deref()
        .map(Signers::load)
        .transpose()?;
    let found = arguments
        .receipts
        .iter()
        .map(|path| receipt::open_all(path))
        .collect::<Result<Vec<_>>>()?;
    let mut results = Results::new(console, &arguments.output)?;
    for opened in found.into_iter().flatten() {
        let path = opened.path.clone();
        match opened
            .files()
            .and_then(|files| Ok((Evidence::read(&files, signers.as_ref())?, files)))
        {
            Ok((evidence, files)) => {
                let judged = Judged::of(&evidence, path);
                show(&mut results, files, evidence, judged);
            }
            Err(error) => results.add(Err(error)),
        }
    }
    results.close(None)
}

pub fn replay(arguments: &Replay, console: &Console) -> Result<Exit> {
    each(arguments, console, |results, _, _, judged| {
        results.show(judged, serde_json::json!({ "replayed": true }), "")
    })
}

pub fn gate(arguments: &Replay, console: &Console) -> Result<Exit> {
    each(arguments, console, |results, files, evidence, judged| {
        let trials = controls::run(&files, &evidence, &judged.report);
        if trials.iter().any(|trial| trial.outcome == Outcome::Missed) {
            results.raise(Exit::Internal);
        }
        let fields = serde_json::json!({ "replayed": true, "controls": trials });
        results.show(judged, fields, &crate::report::controls::summary(&trials));
    })
}
