//! Runs a scenario on each release that the search asks for, and gathers what it found.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::slice;

use tenterhook_core::format::inputs::CellName;
use tenterhook_core::report::Report;
use tenterhook_core::rules::Verdict;

use super::releases;
use super::search::{Conclusion, search};
use crate::error::{Error, ErrorKind, Result};
use crate::run::{Cell, Judged, Runner, WantedClient, lay_out, run_cell, vet};

/// What the user asked `bisect` to do.
pub struct Request<'a> {
    /// A file, or a built-in's name.
    pub scenario: &'a Path,
    /// The earlier end, as `CLIENT@VERSION`.
    pub old: &'a str,
    /// The later end.
    pub new: &'a str,
}

/// What `bisect` has to say while it searches.
pub enum Progress<'a> {
    Started(&'a CellName),
    Finished(&'a Judged),
    /// This release cannot be had, and the search goes on without it.
    Skipped {
        version: &'a str,
        error: &'a Error,
    },
}

pub enum Outcome {
    Changed(Box<Change>),
    /// Both ends have this verdict, which is the worst of the scenario's variations.
    Same {
        verdict: Verdict,
        old: String,
        new: String,
    },
    /// This end has no steady verdict. `runs` are its last.
    Unsteady {
        version: String,
        runs: Vec<Judged>,
    },
}

/// The two releases between which the verdict changes.
pub struct Change {
    /// The first of the scenario's variations whose verdict differs.
    pub title: String,
    pub last_old: Side,
    pub first_new: Side,
    /// The releases between the two, none of which could be judged.
    pub skipped: Vec<String>,
}

/// The run on one side of a change.
pub struct Side {
    pub version: String,
    pub report: Report,
    pub receipt: PathBuf,
}

/// The runner's own clients play no part: the search chooses them.
pub fn bisect(
    runner: &Runner,
    request: &Request<'_>,
    on_progress: &dyn Fn(Progress<'_>),
) -> Result<Outcome> {
    let old = WantedClient::parse(request.old)?;
    let new = WantedClient::parse(request.new)?;
    if old.profile().name != new.profile().name {
        return Err(Error::input(
            "--old and --new name different clients",
            "give two versions of one client",
        ));
    }
    let cells = lay_out(&[request.scenario], slice::from_ref(&old), None)?;
    let out = runner.claim_output_folder()?;
    for cell in &cells {
        vet(cell)?;
    }
    let mut bisection = Bisection {
        runner,
        on_progress,
        releases: releases::from_to(runner, &old, &new)?,
        cells,
        out,
        latest_runs: BTreeMap::new(),
    };
    let newest = bisection.releases.len() - 1;
    let conclusion = search(newest, |release, attempt| bisection.run(release, attempt))?;
    bisection.outcome(conclusion)
}

/// The search's runs so far. A release is known by its place in `releases`.
struct Bisection<'a> {
    runner: &'a Runner,
    on_progress: &'a dyn Fn(Progress<'_>),
    releases: Vec<WantedClient>,
    /// The scenario in each variation.
    cells: Vec<Cell>,
    out: PathBuf,
    /// The latest attempt on each release, with a run for each of `cells`.
    latest_runs: BTreeMap<usize, Vec<Judged>>,
}

impl Bisection<'_> {
    /// The verdict of each variation, unless one of them shows nothing about the subject.
    fn run(&mut self, release: usize, attempt: usize) -> Result<Option<Vec<Verdict>>> {
        let out = if attempt == 0 {
            self.out.clone()
        } else {
            self.out.join("repeats")
        };
        let mut runs = Vec::new();
        for variation in 0..self.cells.len() {
            self.runner.check_not_interrupted()?;
            let cell = self.cell(variation, release);
            (self.on_progress)(Progress::Started(&cell.name()));
            if self.must_skip(release)? {
                return Ok(None);
            }
            let judged = run_cell(self.runner, &cell, &cell.subfolder(&out), None)?;
            (self.on_progress)(Progress::Finished(&judged));
            runs.push(judged);
        }
        let verdicts: Vec<Verdict> = runs.iter().map(|judged| judged.report.verdict).collect();
        self.latest_runs.insert(release, runs);
        let is_conclusive = verdicts
            .iter()
            .all(|verdict| matches!(verdict, Verdict::Pass | Verdict::Fail));
        Ok(is_conclusive.then_some(verdicts))
    }

    fn cell(&self, variation: usize, release: usize) -> Cell {
        Cell {
            client: self.releases[release].clone(),
            matrix: None,
            ..self.cells[variation].clone()
        }
    }

    /// A release between the ends is passed over if it has no archive for this platform, or no pin
    /// under `--locked`. A dead network or sandbox is an error, since it would pass over them all.
    fn must_skip(&self, release: usize) -> Result<bool> {
        self.runner.sandbox()?;
        let wanted = &self.releases[release];
        let is_an_end = release == 0 || release == self.releases.len() - 1;
        match self.runner.obtain(wanted) {
            Err(error) if error.kind() == ErrorKind::Input && !is_an_end => {
                (self.on_progress)(Progress::Skipped {
                    version: &wanted.version,
                    error: &error,
                });
                Ok(true)
            }
            Ok(_) | Err(_) => Ok(false),
        }
    }

    fn outcome(mut self, conclusion: Conclusion<Vec<Verdict>>) -> Result<Outcome> {
        match conclusion {
            Conclusion::Changed {
                last_old,
                first_new,
                from,
                to,
            } => {
                let Some(variation) = from.iter().zip(&to).position(|(old, new)| old != new) else {
                    return Err(Error::internal("the search found a change in no variation"));
                };
                let between = last_old + 1..first_new;
                Ok(Outcome::Changed(Box::new(Change {
                    title: self.cells[variation].title(),
                    last_old: self.side(variation, last_old),
                    first_new: self.side(variation, first_new),
                    skipped: between.map(|release| self.version(release)).collect(),
                })))
            }
            Conclusion::Same(verdicts) => Ok(Outcome::Same {
                verdict: verdicts.into_iter().max().unwrap_or_default(),
                old: self.version(0),
                new: self.version(self.releases.len() - 1),
            }),
            Conclusion::Unsure(end) => Ok(Outcome::Unsteady {
                version: self.version(end),
                runs: self.latest_runs.remove(&end).unwrap_or_default(),
            }),
        }
    }

    fn side(&self, variation: usize, release: usize) -> Side {
        Side {
            version: self.version(release),
            report: self.latest_runs[&release][variation].report.clone(),
            receipt: self.cell(variation, release).subfolder(&self.out),
        }
    }

    fn version(&self, release: usize) -> String {
        self.releases[release].version.clone()
    }
}
