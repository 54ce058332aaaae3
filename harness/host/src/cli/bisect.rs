//! `bisect`: runs a scenario on the published versions that the search asks for, and tells what it found.

use std::collections::BTreeMap;
use std::path::PathBuf;

use semver::Version;
use serde_json::json;

use super::Exit;
use super::arguments::{Bisect, Machine};
use super::console::Console;
use super::run::{output_folder, runner};
use crate::bisect::{Conclusion, search};
use crate::error::{Error, ErrorKind, Result};
use crate::report::terminal::{self, BOLD, paint};
use crate::report::{behaviour, json_line, json_text, overview, shell_word};
use crate::rules::Verdict;
use crate::run::{Cell, Judged, Runner, Wanted, lay_out};
use crate::text::printable;

/// The runs so far.
struct Trials<'a> {
    arguments: &'a Bisect,
    console: &'a Console,
    /// Its clients are the versions, oldest first.
    runner: Runner,
    /// The scenario in each variation.
    cells: Vec<Cell>,
    out: PathBuf,
    /// The latest attempt on each version.
    tried: BTreeMap<usize, Vec<Judged>>,
}

pub fn bisect(arguments: &Bisect, console: &Console) -> Result<Exit> {
    let (old, new) = (
        Wanted::parse(&arguments.old)?,
        Wanted::parse(&arguments.new)?,
    );
    if old.client.name() != new.client.name() {
        return Err(Error::input(
            "--old and --new name different clients",
            "give two versions of one client",
        ));
    }
    let runner_for = |clients| {
        runner(
            &Machine {
                clients,
                ..arguments.machine.clone()
            },
            &arguments.receipts,
            console,
        )
    };
    let cells = lay_out(&[&arguments.scenario], std::slice::from_ref(&old))?;
    let ends = runner_for(vec![old.label(), new.label()])?;
    let out = output_folder(&arguments.receipts, &ends)?;
    cells.iter().try_for_each(|cell| ends.vet(cell).map(drop))?;
    let versions = versions(&ends)?;
    let runner = runner_for(
        versions
            .iter()
            .map(|version| format!("{}@{version}", old.client.name()))
            .collect(),
    )?;
    let mut trials = Trials {
        arguments,
        console,
        runner,
        cells,
        out,
        tried: BTreeMap::new(),
    };

    match search(versions.len() - 1, |version, attempt| {
        trials.run(version, attempt)
    })? {
        Conclusion::Changed {
            last_old,
            first_new,
            ..
        } => Ok(trials.tell_change(last_old, first_new)),
        Conclusion::Same(verdicts) => {
            let word = verdicts.iter().max().map_or("", |verdict| verdict.word());
            let both = format!("{} and on {}", versions[0], versions[versions.len() - 1]);
            console.note(&format!(
                "\nThe verdict is `{word}` on {both}, so there is no change to look for.\n"
            ));
            Ok(Exit::Fail)
        }
        Conclusion::Unsure(end) => {
            let runs = trials.tried.remove(&end).unwrap_or_default();
            runs.iter()
                .for_each(|judged| console.note(&terminal::findings(judged, console.width())));
            let version = &versions[end];
            console.note(&format!(
                "\n{version} has no steady verdict, so it cannot be an end. Choose another.\n"
            ));
            Ok(runs
                .iter()
                .map(|judged| Exit::from(judged.report.verdict))
                .fold(Exit::Rejected, Exit::max))
        }
    }
}

/// The two ends, with every stable release between them.
fn versions(ends: &Runner) -> Result<Vec<Version>> {
    let clients = &ends.options.clients;
    let version = |end: usize| {
        let named = &clients[end].version;
        let version = if named == "latest" {
            &ends.client(end)?.0.pin().version
        } else {
            named
        };
        Version::parse(version).map_err(Error::internal)
    };
    let (old, new) = (version(0)?, version(clients.len() - 1)?);
    if old >= new {
        let remedy =
            "give --old the earlier version; the change may be for the better or for the worse";
        return Err(Error::input(
            format!("--old is {old}, which is not before --new, {new}"),
            remedy,
        ));
    }
    let is_next = (old.major, old.minor, old.patch + 1) == (new.major, new.minor, new.patch)
        && old.pre.is_empty();
    let published = if is_next {
        Vec::new()
    } else {
        crate::pin::published_versions(clients[0].client.source())?
    };
    let between = published
        .iter()
        .filter_map(|version| Version::parse(version).ok())
        .filter(|it| old < *it && *it < new);
    Ok([vec![old.clone()], between.collect(), vec![new]].concat())
}

impl Trials<'_> {
    /// The verdict of each variation, unless one of them shows nothing about the plugin.
    fn run(&mut self, version: usize, attempt: usize) -> Result<Option<Vec<Verdict>>> {
        let (console, clients) = (self.console, &self.runner.options.clients);
        let out = if attempt == 0 {
            self.out.clone()
        } else {
            self.out.join("repeats")
        };
        let mut runs = Vec::new();
        for cell in &self.cells {
            if self.runner.watch.interrupted() {
                return Err(Error::interrupted());
            }
            let cell = Cell {
                client: version,
                matrix: None,
                ..cell.clone()
            };
            console.status(&format!(
                "running {} on {}",
                cell.title(),
                clients[version].label()
            ));
            // A release with no archive for this platform, or with no pin under --locked, is passed over.
            // A dead network or sandbox is not, since it would pass over every release.
            self.runner.sandbox()?;
            if let Err(error) = self.runner.client(version)
                && error.kind() == ErrorKind::Input
                && (1..clients.len() - 1).contains(&version)
            {
                console.note(&printable(&format!(
                    "Skipped {}: {error}\n",
                    clients[version].version
                )));
                return Ok(None);
            }
            let judged = self.runner.run(&cell, &cell.folder(&out, clients), None)?;
            console.print(&match self.arguments.json {
                true => json_line(&judged, ()) + "\n",
                false => terminal::heading(&judged) + "\n",
            });
            runs.push(judged);
        }
        let verdicts: Vec<_> = runs.iter().map(|judged| judged.report.verdict).collect();
        self.tried.insert(version, runs);
        Ok(verdicts
            .iter()
            .all(|verdict| matches!(verdict, Verdict::Pass | Verdict::Fail))
            .then_some(verdicts))
    }

    fn tell_change(&self, last_old: usize, first_new: usize) -> Exit {
        let clients = &self.runner.options.clients;
        let (old, new) = (&clients[last_old].version, &clients[first_new].version);
        let skipped: Vec<&str> = clients[last_old + 1..first_new]
            .iter()
            .map(|wanted| &*wanted.version)
            .collect();
        let mut pairs = self.tried[&last_old]
            .iter()
            .zip(&self.tried[&first_new])
            .zip(&self.cells);
        if self.arguments.json {
            let more =
                (!skipped.is_empty()).then(|| format!(",\"skipped\":{}", json_text(&skipped)));
            let (old, new, more) = (json!(old), json!(new), more.unwrap_or_default());
            self.console.print(&format!(
                "{{\"last_old\":{old},\"first_new\":{new}{more}}}\n"
            ));
        } else if let Some(((before, after), cell)) =
            pairs.find(|((a, b), _)| a.report.verdict != b.report.verdict)
        {
            let (from, to) = (before.report.verdict.word(), after.report.verdict.word());
            let found = format!(
                "{} changes from {from} on {old} to {to} on {new}.",
                cell.title()
            );
            let kept = |client| {
                shell_word(
                    &Cell {
                        client,
                        ..cell.clone()
                    }
                    .folder(&self.out, clients),
                )
            };
            self.console.print(&format!(
                "\n{}\n{}\nBoth receipts: {}\n",
                overview::differences(&behaviour::differences(&before.report, &after.report)),
                paint(BOLD, &found),
                paint(
                    BOLD,
                    &format!("tenterhook diff {} {}", kept(last_old), kept(first_new))
                ),
            ));
        }
        if skipped.is_empty() {
            return Exit::Pass;
        }
        let skipped = skipped.join(", ");
        self.console.note(&format!(
            "The change may lie at a version between them that could not be judged: {skipped}.\n"
        ));
        Exit::Rejected
    }
}
