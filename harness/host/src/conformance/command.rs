//! Measures each client in turn, and writes the results.

use std::path::PathBuf;

use tenterhook_core::util::text::suggestion;

use super::files;
use super::measure::{Measured, Measurer, Request};
use crate::error::{Error, Result};
use crate::run::{Runner, WantedClient};

/// Gives the output folder. One client's error does not stop the others, or lose their results.
pub fn conformance(
    runner: &Runner,
    request: &Request<'_>,
    mut on_result: impl FnMut(Result<&Measured>),
) -> Result<PathBuf> {
    check_names(request.events, &runner.clients)?;
    let out = runner.claim_output_folder()?;
    let receipts = out.join(files::RECEIPTS);
    let mut all = Vec::new();
    for wanted in &runner.clients {
        if runner.monitor.interrupted() {
            break;
        }
        let measurer = Measurer {
            runner,
            request,
            wanted,
            receipts: &receipts,
        };
        match measurer.measure() {
            Ok(measured) => {
                on_result(Ok(&measured));
                all.push(measured);
            }
            Err(error) => on_result(Err(error.about(&wanted.label()))),
        }
    }
    files::write(&out, &all)?;
    Ok(out)
}

/// It is enough that one of the clients has the event.
fn check_names(names: &[String], clients: &[WantedClient]) -> Result<()> {
    let mut known = Vec::from_iter(clients.iter().flat_map(|it| it.profile().events.names()));
    known.sort_unstable();
    known.dedup();
    match names.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(Error::input(
            format!("no chosen client has the event `{name}`"),
            suggestion(name, &known),
        )),
        None => Ok(()),
    }
}
