//! Prints `run`, `check`, `audit`, `try` and `init`.

use std::collections::BTreeSet;
use std::path::Path;

use tenterhook_core::util::text::printable;

use super::setup::{new_runner, show_start};
use super::tried_step;
use crate::audit;
use crate::check::{self, InitOutcome, InitStage, Progress, Target};
use crate::cli::arguments::{Audit, Check, Config, Init, Run, Try};
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::options::Receipts;
use crate::cli::results;
use crate::error::Result;
use crate::fetch::Address;
use crate::report::{shell_word, style, terminal};
use crate::run::{CellQueue, Settings, nearest_scenario};
use crate::subject::load::LeftOut;

pub fn run(arguments: &Run, console: &Console) -> Result<Exit> {
    let runs = &arguments.runs;
    let out = runs.receipts.out.as_deref();
    results::of_new_runs(&runs.output, out, console, |results| {
        let mut runner = new_runner(&runs.machine, &runs.receipts, console)?;
        runner.options.keep.clone_from(&arguments.keep.folder);
        let mut scenarios = arguments.scenarios.clone();
        if scenarios.is_empty() {
            scenarios.push(nearest_scenario()?);
        }
        let only = arguments.only.as_deref();
        let queue = CellQueue::prepare(&runner, &scenarios, only, runs.many.shard)?;
        if queue.cell_count() == 0 {
            console.note("This shard has no cell: there are more shards than runs.\n");
        }
        let notes: BTreeSet<String> = queue.left_out().map(note_on_left_out).collect();
        console.note(&String::from_iter(notes));
        for path in &queue.passed_over {
            let path = printable(&shell_word(path));
            console.note(&format!(
                "Not run unless named (hidden, ignored, linked or unreadable): {path}\n"
            ));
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
    let on_left_out = |left_out: &LeftOut| console.note(&note_on_left_out(left_out));
    results::of_new_runs(&runs.output, out, console, |results| {
        let address = Address::parse(&arguments.source)?;
        let older = arguments.from.as_deref().map(|it| address.older(it));
        // The user's own folder or revision is loaded as a scenario's build is.
        let older = older.transpose()?.filter(Address::is_foreign);
        let mut runner = new_runner(&runs.machine, &runs.receipts, console)?;
        runner.options.is_foreign = address.is_foreign() || older.is_some();
        let fetch = |address: &Address| address.fetch(&runner.cache, &runner.monitor);
        let fetched = fetch(&address)?;
        let old = older.as_ref().map(fetch).transpose()?;
        let old_folder = old.as_ref().map(|it| it.folder.to_string_lossy());

        let mut target = target(&fetched.folder, &arguments.config, &on_left_out);
        if address.is_foreign() {
            target.settings = Settings::Ignored;
            target.source = fetched.source.as_ref();
        }
        let request = check::Request {
            target,
            from: old_folder.as_deref().or(arguments.from.as_deref()),
            from_source: old.as_ref().and_then(|it| it.source.as_ref()),
            strict: arguments.strict,
            allow: arguments.allow.iter().cloned().collect(),
            jobs: runs.many.jobs(),
            shard: runs.many.shard,
        };
        check::check(
            &runner,
            &request,
            &|progress| show_check_progress(progress, console),
            |cell, of_subject| results.add_check(&cell, of_subject),
        )
        .map_err(|error| fetched.explain(error))
    })
}

pub fn audit(arguments: &Audit, console: &Console) -> Result<Exit> {
    let runs = &arguments.runs;
    let out = runs.receipts.out.as_deref();
    results::of_new_runs(&runs.output, out, console, |results| {
        let address = Address::parse(&arguments.source)?;
        let older = arguments.from.as_deref().map(|it| address.older(it));
        let request = audit::Request {
            from: older.transpose()?,
            address,
            jobs: runs.many.jobs(),
            shard: runs.many.shard,
            on_start: &|cell| show_start(cell, console),
            on_left_out: &|left_out| console.note(&note_on_left_out(left_out)),
        };
        let mut runner = new_runner(&runs.machine, &runs.receipts, console)?;
        runner.options.is_foreign = true;
        audit::audit(&runner, &request, |cell, result| results.add(cell, result))
    })
}

fn target<'a>(
    folder: &'a Path,
    config: &Config,
    on_left_out: &'a (dyn Fn(&LeftOut) + Sync),
) -> Target<'a> {
    let settings = if config.no_config {
        Settings::Ignored
    } else {
        Settings::Read
    };
    Target {
        folder,
        settings,
        source: None,
        on_left_out,
    }
}

fn note_on_left_out(left_out: &LeftOut) -> String {
    let reason = if left_out.may_be_used {
        "ignored by git, and too large to copy"
    } else {
        "large, ignored by git, and no hook names its packages"
    };
    let folder = printable(&shell_word(&left_out.folder));
    format!("Left out of the sandbox ({reason}): {folder}\n")
}

fn show_check_progress(progress: Progress<'_>, console: &Console) {
    match progress {
        Progress::NotChecked { names, reason } => {
            let names = printable(&names.join(", "));
            console.note(&format!("Not checked ({reason}): {names}\n"));
        }
        Progress::Skipped(cell, error) => {
            console.note(&format!(
                "{}\n",
                printable(&format!("Not run: {cell}: {error}"))
            ));
        }
        Progress::Started(cell) => show_start(cell, console),
        Progress::HookRan(hook) => {
            console.early_result(&style::table(&[terminal::hook_row(hook)]));
        }
    }
}

pub fn try_step(arguments: &Try, console: &Console) -> Result<Exit> {
    let out = arguments.receipts.out.as_deref();
    let on_left_out = |left_out: &LeftOut| console.note(&note_on_left_out(left_out));
    results::of_new_runs(&arguments.output, out, console, |results| {
        let step = tried_step::prepare(&arguments.step)?;
        let mut runner = new_runner(&arguments.machine, &arguments.receipts, console)?;
        runner.options.keep.clone_from(&arguments.keep.folder);
        check::try_step(
            &runner,
            target(&arguments.subject.dir, &arguments.config, &on_left_out),
            &step,
            |cell| show_start(cell, console),
            |cell, result| results.add(cell, result),
        )
    })
}

pub fn init(arguments: &Init, console: &Console) -> Result<Exit> {
    let runner = new_runner(&arguments.machine, &Receipts::default(), console)?;
    let on_left_out = |left_out: &LeftOut| console.note(&note_on_left_out(left_out));
    let target = target(&arguments.subject.dir, &arguments.config, &on_left_out);
    let outcome = check::init(&runner, target, |stage| match stage {
        InitStage::FirstLook => console.status("trying the hooks"),
        InitStage::NewScenario => console.status("running the new scenario"),
        InitStage::Trials => console.status("trying it in other surroundings"),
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
