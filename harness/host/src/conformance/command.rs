//! Measures each client in turn, and writes the results.

use std::path::PathBuf;

use tenterhook_core::format::inputs::CellName;
use tenterhook_core::hook::Event;
use tenterhook_core::util::text::suggestion;

use super::files;
use super::measure::{Measured, Measurer};
use crate::error::{Error, Result};
use crate::run::{Runner, WantedClient};

pub struct Request<'a> {
    /// The only events to measure. None stands for all.
    pub events: &'a [String],
    pub jobs: usize,
    pub on_start: &'a (dyn Fn(&CellName) + Sync),
}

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
            wanted,
            receipts: &receipts,
            jobs: request.jobs,
            on_start: request.on_start,
        };
        match measurer.measure(&chosen_events(wanted, request.events)) {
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

fn chosen_events(wanted: &WantedClient, names: &[String]) -> Vec<&'static Event> {
    let events = wanted.profile().events.events.iter();
    events
        .filter(|event| names.is_empty() || names.iter().any(|name| name == event.name))
        .collect()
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
