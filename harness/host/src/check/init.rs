//! The command `init`: tries a subject's hooks, and saves a scenario that was seen to pass.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tenterhook_core::format::inputs::Purpose;
use tenterhook_core::rules::Verdict;

use super::first_scenario::{Quoting, Trial};
use super::subjects::only_subject;
use crate::error::{Error, Result};
use crate::run::{Cell, Judged, Runner, run_cell};

const SCENARIO_FILE: &str = "tenterhook.toml";

/// The run that `init` is about to make.
#[derive(Clone, Copy)]
pub enum InitStage {
    Trial,
    NewScenario,
}

pub enum InitOutcome {
    Written {
        path: PathBuf,
        text: String,
    },
    /// No hook ran soundly. The last run shows why.
    NotWritten {
        last_run: Box<Judged>,
    },
}

/// Writes a first scenario beside the subject in `folder`, for the runner's first client. It never
/// overwrites a file.
pub fn init(runner: &Runner, folder: &Path, on_start: impl Fn(InitStage)) -> Result<InitOutcome> {
    let (found, subject) = only_subject(folder, &runner.clients)?;
    let path = found.folder.join(SCENARIO_FILE);
    if path.symlink_metadata().is_ok() {
        return Err(already_there(&path));
    }
    let out = runner.claim_output_folder()?;
    let wanted = &runner.clients[0];

    on_start(InitStage::Trial);
    let trial = Trial::new(&subject, wanted.client);
    let cell = Cell::new(trial.source()?, wanted, Purpose::Try {});
    let mut last_run = Box::new(run_cell(runner, &cell, &out.join("trial"), None)?);
    if last_run.report.verdict != Verdict::Pass {
        return Ok(InitOutcome::NotWritten { last_run });
    }

    let trial_report = last_run.report.clone();
    for (quoting, receipt) in [
        (Quoting::Context, "scenario"),
        (Quoting::Nothing, "plainer"),
    ] {
        let Some(source) = trial.first_scenario(&trial_report, quoting)? else {
            break;
        };
        on_start(InitStage::NewScenario);
        let cell = Cell::new(source, wanted, Purpose::Run {});
        *last_run = run_cell(runner, &cell, &out.join(receipt), None)?;
        if last_run.report.verdict == Verdict::Pass {
            let text = cell.source.text.clone();
            write_new(&path, &text)?;
            return Ok(InitOutcome::Written { path, text });
        }
    }
    Ok(InitOutcome::NotWritten { last_run })
}

/// The runs take a while, so the file may have appeared since the first look.
fn write_new(path: &Path, text: &str) -> Result<()> {
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Ok(()) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(already_there(path)),
        Err(error) => Err(Error::unwritable(path, &error)),
    }
}

fn already_there(path: &Path) -> Error {
    Error::input(
        format!("{} is there already", path.display()),
        "run it, or move it away and run `init` again",
    )
}
