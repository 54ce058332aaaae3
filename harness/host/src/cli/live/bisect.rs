//! Prints `bisect`: a line for each run, and then where the verdict changes.

use serde::Serialize;
use tenterhook_core::util::text::printable;

use super::setup::{new_runner, show_start};
use crate::bisect::{self, Change, Outcome, Progress, Request};
use crate::cli::arguments::Bisect;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::error::Result;
use crate::report::style::{BOLD, paint};
use crate::report::{behaviour, json_line, json_text, overview, shell_word, terminal};

/// The last line of `--json`.
#[derive(Serialize)]
struct ChangeLine<'a> {
    last_old: &'a str,
    first_new: &'a str,
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    skipped: &'a [String],
}

pub fn bisect(arguments: &Bisect, console: &Console) -> Result<Exit> {
    let runner = new_runner(&arguments.machine, &arguments.receipts, console)?;
    let request = Request {
        scenario: &arguments.scenario,
        old: &arguments.old,
        new: &arguments.new,
    };
    let outcome = bisect::bisect(&runner, &request, &|progress| {
        show_progress(progress, arguments, console);
    })?;
    match outcome {
        Outcome::Changed(change) => Ok(show_change(&change, arguments, console)),
        Outcome::Same { verdict, old, new } => {
            console.note(&format!(
                "\nThe verdict is `{}` on {old} and on {new}, so there is no change to look for.\n",
                verdict.word()
            ));
            Ok(Exit::Fail)
        }
        Outcome::Unsteady { version, runs } => {
            let mut exit = Exit::Rejected;
            for judged in &runs {
                console.note(&terminal::findings(judged, console.width()));
                exit = exit.max(judged.report.verdict.into());
            }
            console.note(&format!(
                "\n{version} has no steady verdict, so it cannot be an end. Choose another.\n"
            ));
            Ok(exit)
        }
    }
}

fn show_progress(progress: Progress<'_>, arguments: &Bisect, console: &Console) {
    match progress {
        Progress::Started(cell) => show_start(cell, console),
        Progress::Finished(judged) if arguments.json => {
            console.print(&(json_line(judged, ()) + "\n"));
        }
        Progress::Finished(judged) => console.print(&(terminal::heading(judged) + "\n")),
        Progress::Skipped { version, error } => {
            console.note(&printable(&format!("Skipped {version}: {error}\n")));
        }
    }
}

fn show_change(change: &Change, arguments: &Bisect, console: &Console) -> Exit {
    if arguments.json {
        let line = ChangeLine {
            last_old: &change.last_old.version,
            first_new: &change.first_new.version,
            skipped: &change.skipped,
        };
        console.print(&(json_text(&line) + "\n"));
    } else {
        console.print(&change_text(change));
    }
    if change.skipped.is_empty() {
        return Exit::Pass;
    }
    console.note(&format!(
        "The change may lie at a version between them that could not be judged: {}.\n",
        change.skipped.join(", ")
    ));
    Exit::Rejected
}

fn change_text(change: &Change) -> String {
    let old = &change.last_old;
    let new = &change.first_new;
    let differences = behaviour::differences(&old.report, &new.report);
    let summary = format!(
        "{} changes from {} on {} to {} on {}.",
        change.title,
        old.report.verdict.word(),
        old.version,
        new.report.verdict.word(),
        new.version
    );
    let diff_command = format!(
        "tenterhook diff {} {}",
        shell_word(&old.receipt),
        shell_word(&new.receipt)
    );
    format!(
        "\n{}\n{}\nBoth receipts: {}\n",
        overview::differences(&differences),
        paint(BOLD, &summary),
        paint(BOLD, &diff_command),
    )
}
