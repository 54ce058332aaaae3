//! Prints `conformance`: a table for each client, and then where the files are.

use tenterhook_core::util::text::printable;

use super::setup::{new_runner, show_start};
use crate::cli::arguments::Conformance;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::conformance::{self, Measured, Request};
use crate::error::Result;
use crate::report::{self, json_text, shell_word};

pub fn conformance(arguments: &Conformance, console: &Console) -> Result<Exit> {
    let runner = new_runner(&arguments.machine, &arguments.receipts, console)?;
    let request = Request {
        events: &arguments.events,
        answers: &arguments.answers,
        jobs: arguments.jobs.count(),
        on_start: &|cell| show_start(cell, console),
    };
    let mut exit = Exit::Pass;
    let out = conformance::conformance(&runner, &request, |result| {
        exit = exit.max(match result {
            Ok(measured) => show(measured, arguments.json, console),
            Err(error) => console.error(&error),
        });
    })?;
    if out.exists() {
        console.note(&printable(&format!("Written to {}\n", shell_word(&out))));
    }
    Ok(exit)
}

fn show(measured: &Measured, as_json: bool, console: &Console) -> Exit {
    if as_json {
        console.print(&(json_text(&measured.result) + "\n"));
    } else {
        console.print(&report::conformance::terminal(&measured.result));
    }
    for receipt in &measured.rejected {
        console.note(&printable(&format!(
            "A run's evidence was rejected. See why with: tenterhook replay {}\n",
            shell_word(receipt)
        )));
    }
    if measured.rejected.is_empty() {
        Exit::Pass
    } else {
        Exit::Rejected
    }
}
