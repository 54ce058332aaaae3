//! Shows each verdict of a command as it comes, and closes with what belongs to all of them: the
//! overview, the report files and what GitHub Actions is told.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tenterhook_core::controls::{ControlResult, Outcome};
use tenterhook_core::format::inputs::{CellName, CheckPart};
use tenterhook_core::rules::Verdict;
use tenterhook_core::util::text::printable;

use super::actions;
use super::console::Console;
use super::exit::Exit;
use super::options::Output;
use crate::error::{Error, Result};
use crate::report::batch::{Batch, Broken, MANY};
use crate::report::{RunKind, controls, json_line, junit, overview, sarif, terminal};
use crate::report_file::{ReportFile, ReportKind, require_distinct};
use crate::run::Judged;

/// Runs a command that makes receipts. `command` gives the folder that holds them, which is `out`
/// if the user chose one.
pub fn of_new_runs(
    output: &Output,
    out: Option<&Path>,
    console: &Console,
    command: impl FnOnce(&mut Results<'_>) -> Result<PathBuf>,
) -> Result<Exit> {
    for (kind, path) in output.report_files() {
        if let Some(out) = out {
            kind.require_outside(path, out)?;
        }
    }
    let mut results = Results::new(output, console)?;
    match command(&mut results) {
        Ok(folder) => Ok(results.close(Some(&folder))),
        Err(error) => Ok(results.close_after(error)),
    }
}

/// Runs a command that judges stored receipts.
pub fn of_replays(
    output: &Output,
    console: &Console,
    command: impl FnOnce(&mut Results<'_>) -> Result<()>,
) -> Result<Exit> {
    let mut results = Results::new(output, console)?;
    match command(&mut results) {
        Ok(()) => Ok(results.close(None)),
        Err(error) => Ok(results.close_after(error)),
    }
}

/// The field that marks a JSON line as made from a stored receipt.
pub fn replayed_field() -> Value {
    json!({ "replayed": true })
}

/// An update is a story of its own, and bad evidence must not hide among good.
fn is_told_with_others(judged: &Judged) -> bool {
    let is_part = judged
        .check_part()
        .is_some_and(|it| *it != CheckPart::Update);
    is_part && judged.report.verdict != Verdict::Rejected
}

pub struct Results<'a> {
    console: &'a Console,
    json: bool,
    junit: Option<ReportFile>,
    sarif: Option<ReportFile>,
    batch: Batch,
    /// The places in the batch of each subject's runs of `check`.
    told_as_one: Vec<Range<usize>>,
    expected_runs: usize,
    /// How many lines the last run took. `None` before the first.
    last_height: Option<usize>,
    exit: Exit,
}

impl<'a> Results<'a> {
    fn new(output: &Output, console: &'a Console) -> Result<Self> {
        require_distinct(output.report_files().map(|(_, path)| path))?;
        Ok(Self {
            console,
            json: output.json,
            junit: ReportFile::claim(ReportKind::Junit, output.junit.as_deref())?,
            sarif: ReportFile::claim(ReportKind::Sarif, output.sarif.as_deref())?,
            batch: Batch::default(),
            told_as_one: Vec::new(),
            expected_runs: 0,
            last_height: None,
            exit: Exit::Pass,
        })
    }

    /// Says how many runs are to come. Of many, each clean pass gets one line.
    pub fn expect(&mut self, runs: usize) {
        self.expected_runs = runs;
    }

    /// The verdict of a new run, or the error that it ended in.
    pub fn add(&mut self, cell: CellName, result: Result<Judged>) {
        match result {
            Ok(judged) => self.add_verdict(judged, json!({}), ""),
            Err(error) => self.add_error(Some(cell), error),
        }
    }

    /// The runs of `check` on one subject. People are told of them as one.
    pub fn add_check(&mut self, cell: &CellName, results: Vec<Result<Judged>>) {
        let mut parts: Vec<Judged> = Vec::new();
        let mut others = Vec::new();
        for result in results {
            match result {
                Ok(judged) if !self.json && is_told_with_others(&judged) => parts.push(judged),
                _ => others.push(result),
            }
        }
        if !parts.is_empty() {
            self.print_spaced(&terminal::check(&parts, self.console.width()));
            let start = self.batch.judged.len();
            self.told_as_one.push(start..start + parts.len());
            self.batch.judged.extend(parts);
        }
        for result in others {
            self.add(cell.clone(), result);
        }
    }

    pub fn add_replayed(&mut self, judged: Judged) {
        self.add_verdict(judged, replayed_field(), "");
    }

    /// A control that the gate missed is a fault in tenterhook itself.
    pub fn add_with_controls(&mut self, judged: Judged, results: &[ControlResult]) {
        if results
            .iter()
            .any(|result| result.outcome == Outcome::Missed)
        {
            self.raise(Exit::Internal);
        }
        let mut fields = replayed_field();
        fields["controls"] = json!(results);
        self.add_verdict(judged, fields, &controls::summary(results));
    }

    /// A verdict with more to say about it: as fields of the JSON line, and as text.
    fn add_verdict(&mut self, judged: Judged, more_fields: Value, more_text: &str) {
        if self.json {
            self.console
                .print(&(json_line(&judged, more_fields) + "\n"));
        } else {
            self.print_spaced(&(self.describe(&judged) + more_text));
        }
        self.batch.judged.push(judged);
    }

    /// `cell` is where the grid files the error. An error that many runs share, such as a missing
    /// sandbox, is printed once.
    pub fn add_error(&mut self, cell: Option<CellName>, error: Error) {
        let cause = error.to_string();
        let mut earlier = self.batch.broken.iter().rev();
        if !earlier.any(|broken| broken.error.to_string() == cause) {
            self.console.error(&error);
        }
        self.raise(Exit::from(&error));
        self.batch.broken.push(Broken { cell, error });
    }

    /// Makes the command's exit code at least this.
    pub fn raise(&mut self, exit: Exit) {
        self.exit = self.exit.max(exit);
    }

    fn exit_of_verdicts(&self) -> Exit {
        if self.batch.is_failed_check() {
            return Exit::Fail;
        }
        let verdicts = self.batch.judged.iter().map(|run| run.report.verdict);
        verdicts.map(Exit::from).max().unwrap_or(Exit::Pass)
    }

    fn describe(&self, judged: &Judged) -> String {
        let report = &judged.report;
        let is_routine =
            report.findings.is_empty() && report.hooks.is_empty() && report.audit.is_none();
        let runs = self.expected_runs.max(self.batch.size() + 1);
        if is_routine && runs > MANY {
            terminal::heading(judged) + "\n"
        } else {
            terminal::run(judged, self.console.width())
        }
    }

    /// A blank line parts two runs, unless each takes one line.
    fn print_spaced(&mut self, text: &str) {
        let height = text.lines().count();
        if self.last_height.is_some_and(|last| last > 1 || height > 1) {
            self.console.print(&format!("\n{text}"));
        } else {
            self.console.print(text);
        }
        self.last_height = Some(height);
    }

    /// An error that ends the command is a result too, so that an earlier JUnit file never stands
    /// for this command.
    fn close_after(mut self, error: Error) -> Exit {
        self.add_error(None, error);
        self.close(None)
    }

    /// `receipts` is where new runs put them. A replay has none to name.
    fn close(mut self, receipts: Option<&Path>) -> Exit {
        let console = self.console;
        self.raise(self.exit_of_verdicts());
        let kind = match receipts {
            Some(_) => RunKind::New,
            None => RunKind::Replayed,
        };
        if let Some(file) = &self.junit
            && let Err(error) = junit::xml(&self.batch).and_then(|xml| file.write(&xml))
        {
            self.raise(console.error(&error));
        }
        if let Some(file) = &self.sarif
            && let Err(error) = file.write(&sarif::log(&self.batch, actions::path_in_workspace))
        {
            self.raise(console.error(&error));
        }
        if actions::is_running() && self.batch.size() > 0 {
            self.tell_actions(kind);
        }
        if self.json {
            return self.exit;
        }
        for runs in self.told_as_one.into_iter().rev() {
            self.batch.fold(runs);
        }
        console.print(&overview::overview(&self.batch));
        let mut judged = self.batch.judged;
        judged.retain(|run| run.receipt.is_some());
        if !judged.is_empty() {
            console.print(&terminal::closing(
                &judged,
                receipts,
                kind,
                console.columns(),
            ));
        }
        self.exit
    }

    fn tell_actions(&self, kind: RunKind) {
        // The runner reads commands on both streams, so stdout can be kept for JSON.
        if self.json {
            actions::annotate(&self.batch, &mut io::stderr());
        } else {
            actions::annotate(&self.batch, &mut io::stdout());
        }
        if let Some(path) = actions::summary_file()
            && let Err(error) = actions::append_summary(&path, &self.batch, kind)
        {
            let path = path.display();
            let note = format!("The job's summary was not written to {path}: {error}\n");
            self.console.note(&printable(&note));
        }
    }
}
