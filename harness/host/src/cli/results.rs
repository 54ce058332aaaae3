//! Shows each verdict as it comes, and closes with what belongs to all of them.

use std::path::Path;

use super::arguments::Output;
use super::console::Console;
use super::report_file::{JUNIT, ReportFile};
use super::{Exit, actions};
use crate::error::{Error, Result};
use crate::report::grid::{Batch, Broken};
use crate::report::overview::{self, MANY};
use crate::report::{self, junit, terminal};
use crate::run::Judged;

pub struct Results<'a> {
    console: &'a Console,
    output: &'a Output,
    junit: Option<ReportFile>,
    batch: Batch,
    expected: usize,
    /// Whether the last run took more than a line. None before the first.
    spacious: Option<bool>,
    exit: Exit,
}

impl<'a> Results<'a> {
    pub fn new(console: &'a Console, output: &'a Output) -> Result<Self> {
        let junit = ReportFile::claim(JUNIT, output.junit.as_deref())?;
        Ok(Self {
            console,
            output,
            junit,
            batch: Batch::default(),
            expected: 0,
            spacious: None,
            exit: Exit::Pass,
        })
    }

    /// Of many runs, each clean pass gets one line.
    pub fn expect(&mut self, runs: usize) {
        self.expected = runs;
    }

    pub fn add(&mut self, result: Result<Judged>) {
        self.add_cell(None, result);
    }

    /// `cell` is the row and client under which an error is filed. One that many runs share, such as a missing
    /// sandbox, is printed once.
    pub fn add_cell(&mut self, cell: Option<(String, String)>, result: Result<Judged>) {
        match result {
            Ok(judged) => self.show(judged, (), ""),
            Err(error) => {
                let cause = error.to_string();
                if !self
                    .batch
                    .broken
                    .iter()
                    .rev()
                    .any(|earlier| earlier.error.to_string() == cause)
                {
                    self.console.error(&error);
                }
                self.raise((&error).into());
                self.batch.broken.push(Broken { cell, error });
            }
        }
    }

    /// With more to say: as fields of the JSON line, and as text.
    pub fn show(&mut self, judged: Judged, fields: impl serde::Serialize, text: &str) {
        self.raise(judged.report.verdict.into());
        if self.output.json {
            self.console
                .print(&(report::json_line(&judged, fields) + "\n"));
        } else {
            let is_routine = judged.report.findings.is_empty() && judged.report.hooks.is_empty();
            let told = match is_routine && self.expected.max(self.batch.size() + 1) > MANY {
                true => terminal::heading(&judged) + "\n" + text,
                false => terminal::run(&judged, self.console.width()) + text,
            };
            let spacious = told.lines().nth(1).is_some();
            let gap = if self
                .spacious
                .replace(spacious)
                .is_some_and(|was| was || spacious)
            {
                "\n"
            } else {
                ""
            };
            self.console.print(&format!("{gap}{told}"));
        }
        self.batch.judged.push(judged);
    }

    pub fn raise(&mut self, exit: Exit) {
        self.exit = self.exit.max(exit);
    }

    pub fn batch(&self) -> &Batch {
        &self.batch
    }

    /// `receipts` is where a new run put them. A replay has none to name.
    pub fn close(mut self, receipts: Option<&Path>) -> Result<Exit> {
        let (console, replayed) = (self.console, receipts.is_none());
        if let Some(Err(error)) = self
            .junit
            .take()
            .map(|file| file.write(&junit::xml(&self.batch)?))
        {
            self.raise(console.error(&error));
        }
        actions::tell(&self.batch, replayed, self.output.json, console);
        if !self.output.json {
            console.print(&overview::overview(&self.batch));
            self.batch.judged.retain(|judged| judged.receipt.is_some());
            if !self.batch.judged.is_empty() {
                console.print(&terminal::closing(
                    &self.batch.judged,
                    receipts,
                    replayed,
                    console.columns(),
                ));
            }
        }
        Ok(self.exit)
    }
}

/// Runs a command that has results. If it ends in an error before it has them, that error is its one result, so
/// that an earlier JUnit file never stands for this command. `out` is where it will put receipts.
pub fn reported(
    output: &Output,
    out: Option<&Path>,
    console: &Console,
    command: impl FnOnce() -> Result<Exit>,
) -> Result<Exit> {
    if let Some((junit, out)) = output.junit.as_deref().zip(out)
        && super::report_file::resolved(junit).starts_with(super::report_file::resolved(out))
    {
        let cause = format!(
            "{} is inside the output folder, which holds only receipts",
            junit.display()
        );
        return Err(Error::input(
            cause,
            "give --junit a path beside that folder",
        ));
    }
    let mut results = Results::new(console, output)?;
    command().or_else(|error| {
        results.add(Err(error));
        results.close(None)
    })
}
