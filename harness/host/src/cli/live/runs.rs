//! Prints `run`, `check`, `try` and `init`.

use tenterhook_core::scenario::file::Step;
use tenterhook_core::util::text::printable;

use super::setup::{new_runner, show_start};
use crate::check::{self, InitOutcome, InitStage, Progress};
use crate::cli::arguments::{Check, Init, Run, Try};
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::options::Receipts;
use crate::cli::results;
use crate::error::Result;
use crate::report::{shell_word, style, terminal};
use crate::run::CellQueue;

pub fn run(arguments: &Run, console: &Console) -> Result<Exit> {
    let runs = &arguments.runs;
    let out = runs.receipts.out.as_deref();
    results::of_new_runs(&runs.output, out, console, |results| {
        let runner = new_runner(&runs.machine, &runs.receipts, console)?;
        let queue = CellQueue::prepare(&runner, &arguments.scenarios, runs.many.shard)?;
        if queue.cell_count() == 0 {
            console.note("This shard has no cell: there are more shards than runs.\n");
        }
        results.expect(queue.cell_count());
        Ok(queue.run(
            runs.many.jobs(),
            |cell| show_start(cell, console),
            |cell, result| results.add(cell, result),
        ))
    })
}

pub fn check(arguments: &Check, console: &Console) -> Result<Exit> {
    let runs = &arguments.runs;
    let out = runs.receipts.out.as_deref();
    let request = check::Request {
        folder: &arguments.dir,
        from: arguments.from.as_deref(),
        strict: arguments.strict,
        allow: arguments.allow.iter().cloned().collect(),
        jobs: runs.many.jobs(),
        shard: runs.many.shard,
    };
    results::of_new_runs(&runs.output, out, console, |results| {
        check::check(
            &new_runner(&runs.machine, &runs.receipts, console)?,
            &request,
            &|progress| show_check_progress(progress, console),
            |cell, result| results.add(cell, result),
        )
    })
}

fn show_check_progress(progress: Progress<'_>, console: &Console) {
    match progress {
        Progress::NotChecked { names, reason } => {
            let names = printable(&names.join(", "));
            console.note(&format!("Not checked ({reason}): {names}\n"));
        }
        Progress::Started(cell) => show_start(cell, console),
        Progress::HookRan(hook) => {
            console.early_result(&style::table(&[terminal::hook_row(hook)]));
        }
    }
}

pub fn try_step(arguments: &Try, console: &Console) -> Result<Exit> {
    let out = arguments.receipts.out.as_deref();
    let step = Step {
        bash: arguments.bash.clone(),
        prompt: arguments.prompt.clone(),
        ..Step::default()
    };
    results::of_new_runs(&arguments.output, out, console, |results| {
        check::try_step(
            &new_runner(&arguments.machine, &arguments.receipts, console)?,
            &arguments.subject.dir,
            &step,
            |cell| show_start(cell, console),
            |cell, result| results.add(cell, result),
        )
    })
}

pub fn init(arguments: &Init, console: &Console) -> Result<Exit> {
    let runner = new_runner(&arguments.machine, &Receipts::default(), console)?;
    let outcome = check::init(&runner, &arguments.subject.dir, |stage| match stage {
        InitStage::Trial => console.status("trying the hooks"),
        InitStage::NewScenario => console.status("running the new scenario"),
    })?;
    match outcome {
        InitOutcome::Written { path, text } => {
            let path = shell_word(path.strip_prefix(".").unwrap_or(&path));
            console.print(&printable(&format!(
                "Wrote {path}, which passes:\n\n{text}\nRun it with: tenterhook run {path}\n"
            )));
            Ok(Exit::Pass)
        }
        InitOutcome::NotWritten { last_run } => {
            console.print(&terminal::findings(&last_run, console.width()));
            console.note(
                "\nNo scenario was written, because no hook ran soundly. \
                 `tenterhook check` says why.\n",
            );
            Ok(Exit::from(last_run.report.verdict).max(Exit::Fail))
        }
    }
}
