//! Shows each verdict as it comes, and closes with what belongs to all of them.

use std::path::Path;

use super::Exit;
use super::arguments::Output;
use super::console::Console;
use crate::error::Result;
use crate::report::{self, terminal};
use crate::run::Judged;

pub struct Results<'a> {
    console: &'a Console,
    output: &'a Output,
    all: Vec<Judged>,
    errors: Vec<String>,
    exit: Exit,
}

impl<'a> Results<'a> {
    pub fn new(console: &'a Console, output: &'a Output) -> Result<Self> {
        Ok(Self { console, output, all: Vec::new(), errors: Vec::new(), exit: Exit::Pass })
    }

    /// An error that many runs share, such as a missing sandbox, is told once.
    pub fn add(&mut self, result: Result<Judged>) {
        match result {
            Ok(judged) => self.show(judged, (), ""),
            Err(error) => {
                if !self.errors.contains(&error.to_string()) {
                    self.console.error(&error);
                    self.errors.push(error.to_string());
                }
                self.raise((&error).into());
            }
        }
    }

    /// With more to say: as fields of the JSON line, and as text.
    pub fn show(&mut self, judged: Judged, fields: impl serde::Serialize, text: &str) {
        self.raise(judged.report.verdict.into());
        if self.output.json {
            self.console.print(&(report::json_line(&judged, fields) + "\n"));
        } else {
            let gap = if self.all.is_empty() { "" } else { "\n" };
            self.console.print(&format!("{gap}{}{text}", terminal::run(&judged, self.console.width())));
        }
        self.all.push(judged);
    }

    pub fn raise(&mut self, exit: Exit) {
        self.exit = self.exit.max(exit);
    }

    /// `receipts` is where a new run put them. A replay has none to name.
    pub fn close(self, receipts: Option<&Path>) -> Result<Exit> {
        let kept = self.all.iter().any(|judged| judged.receipt.is_some());
        if kept && !self.output.json {
            self.console.print(&terminal::closing(&self.all, receipts, receipts.is_none()));
        }
        Ok(self.exit)
    }
}
