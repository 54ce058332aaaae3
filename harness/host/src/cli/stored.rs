//! Prints the commands that read stored receipts: `show`, `replay`, `gate`, `report` and `diff`.

use serde_json::json;
use tenterhook_core::report::StepOrRow;
use tenterhook_core::rules::Verdict;
use tenterhook_core::util::text::count;

use super::arguments::{Diff, Replay, Report, Show};
use super::console::Console;
use super::exit::Exit;
use super::results::{self, replayed_field};
use crate::error::Result;
use crate::replay::{self, Comparison, ReportProgress, ReportRequest, StoredReceipts};
use crate::report::behaviour::Difference;
use crate::report::style::{DIM, paint};
use crate::report::{RunKind, json_line, json_text, overview, shell_word, terminal};
use crate::run::Judged;

fn find_receipts(arguments: &Replay) -> Result<StoredReceipts> {
    StoredReceipts::find(&arguments.receipts, arguments.signers.file.as_deref())
}

/// A failed run is what it is for, so only bad evidence changes its exit code.
pub fn show(arguments: &Show, console: &Console) -> Result<Exit> {
    let step = arguments.step.map(|number| StepOrRow::Step(number.get()));
    let row = arguments.row.map(|number| StepOrRow::Row(number.get()));
    let judged = replay::show(&arguments.receipt, step.or(row))?;
    console.print(&format!(
        "{}\n{}",
        terminal::heading(&judged),
        terminal::story(&judged.story)
    ));
    if step.or(row).is_none() {
        console.print(&terminal::guard_rows(&judged.report));
    }
    if judged.report.verdict == Verdict::Rejected {
        console.note(
            "\nThis evidence is rejected, so none of it can be relied on. `replay` says why.\n",
        );
        return Ok(Exit::Rejected);
    }
    Ok(Exit::Pass)
}

pub fn replay(arguments: &Replay, console: &Console) -> Result<Exit> {
    results::of_replays(&arguments.output, console, |results| {
        for replayed in find_receipts(arguments)?.replay() {
            match replayed {
                Ok(run) => results.add_replayed(run.judged),
                Err(unreadable) => results.add_error(None, unreadable.error),
            }
        }
        Ok(())
    })
}

pub fn gate(arguments: &Replay, console: &Console) -> Result<Exit> {
    results::of_replays(&arguments.output, console, |results| {
        for replayed in find_receipts(arguments)?.replay() {
            match replayed {
                Ok(run) => {
                    let trials = run.run_controls();
                    results.add_with_controls(run.judged, &trials);
                }
                Err(unreadable) => results.add_error(None, unreadable.error),
            }
        }
        Ok(())
    })
}

pub fn report(arguments: &Report, console: &Console) -> Result<Exit> {
    let output = &arguments.replay.output;
    let request = ReportRequest {
        receipts: &arguments.replay.receipts,
        signers: arguments.replay.signers.file.as_deref(),
        html: arguments.html.as_deref(),
        markdown: arguments.markdown.as_deref(),
        other_files: output.report_files().map(|(_, path)| path).collect(),
    };
    results::of_replays(output, console, |results| {
        replay::report(&request, |progress| match progress {
            ReportProgress::Found(receipts) => results.expect(receipts),
            ReportProgress::Judged(judged) => results.add_replayed(judged.clone()),
            ReportProgress::Unreadable(broken) => {
                results.add_error(broken.cell.clone(), broken.error.clone());
            }
            ReportProgress::OneOf(cells) => console.note(&format!(
                "This receipt is one of {cells}; the others are not looked for.\n"
            )),
            ReportProgress::PageNotWritten(error) => results.raise(console.error(&error)),
        })
    })
}

pub fn diff(arguments: &Diff, console: &Console) -> Result<Exit> {
    let signers = arguments.signers.file.as_deref();
    match replay::diff(&arguments.old, &arguments.new, signers)? {
        Comparison::Rejected(runs) => {
            for judged in &runs {
                print_rejected(judged, arguments, console);
            }
            Ok(Exit::Rejected)
        }
        Comparison::Compared { runs, differences } => {
            let is_same = differences.is_empty();
            if arguments.json {
                let object = json!({ "same": is_same, "differences": differences });
                console.print(&(json_text(&object) + "\n"));
            } else {
                console.print(&comparison_text(&runs, &differences, console.columns()));
            }
            Ok(if is_same { Exit::Pass } else { Exit::Fail })
        }
    }
}

fn print_rejected(judged: &Judged, arguments: &Diff, console: &Console) {
    if arguments.json {
        console.print(&(json_line(judged, replayed_field()) + "\n"));
    } else {
        let findings = terminal::findings(judged, console.width());
        console.print(&format!("{}\n{findings}\n", terminal::heading(judged)));
    }
    let path = judged
        .receipt
        .as_deref()
        .map(shell_word)
        .unwrap_or_default();
    let note = format!("{path} is rejected, so it shows no behaviour to compare.\n");
    console.note(&paint(DIM, &note));
}

fn comparison_text(
    runs: &[Judged; 2],
    differences: &[Difference],
    columns: Option<usize>,
) -> String {
    let [old, new] = runs;
    let legend = format!("- {}\n+ {}\n", run_name(old), run_name(new));
    let tally = if differences.is_empty() {
        "No difference".into()
    } else {
        count(differences.len(), "difference")
    };
    format!(
        "{}\n{}{tally} in behaviour.\n{}",
        paint(DIM, &legend),
        overview::differences(differences),
        terminal::closing(runs, None, RunKind::Replayed, columns)
    )
}

fn run_name(judged: &Judged) -> String {
    let report = &judged.report;
    format!("{} on {}", report.title(), report.client.label())
}
