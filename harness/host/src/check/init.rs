//! The command `init`: tries a subject's hooks, and saves a scenario that was seen to pass.

use std::path::PathBuf;

use tenterhook_core::format::inputs::Purpose;
use tenterhook_core::rules::Verdict;

use super::destination::Destination;
use super::first_scenario::{FirstLook, Quoting};
use super::subjects::{Target, only_subject};
use crate::error::{Error, Result};
use crate::run::{Cell, Judged, Runner, Source, run_cell};
use crate::subject::find::{self, Conventions};

/// The run that `init` is about to make.
#[derive(Clone, Copy)]
pub enum InitStage {
    FirstLook,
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

/// Writes a first scenario beside the subject, for the runner's first client. It adds to a file
/// that holds only settings, and never changes any other.
pub fn init(
    runner: &Runner,
    target: Target<'_>,
    on_start: impl Fn(InitStage),
) -> Result<InitOutcome> {
    let (found, subject) = only_subject(target, &runner.clients)?;
    // A scenario names a folder, and one that holds a plugin stands for that.
    let stands_for = find::one(&found.folder, &Conventions::of_all_clients())?;
    if stands_for.kind != found.kind {
        return Err(Error::input(
            format!(
                "a scenario in {} would test its plugin, and only its project has hooks",
                found.folder.display()
            ),
            "use `check` or `try` for the project's hooks",
        ));
    }
    let destination = Destination::in_folder(&found.folder, target.settings)?;
    let out = runner.claim_output_folder()?;
    let wanted = &runner.clients[0];

    on_start(InitStage::FirstLook);
    let look = FirstLook::new(&subject, wanted.client);
    let cell = Cell::new(look.source()?, wanted, Purpose::Try {});
    let mut last_run = Box::new(run_cell(runner, &cell, &out.join("first-look"), None)?);
    if last_run.report.verdict != Verdict::Pass {
        return Ok(InitOutcome::NotWritten { last_run });
    }

    let first_report = last_run.report.clone();
    for (quoting, receipt) in [
        (Quoting::Context, "scenario"),
        (Quoting::Nothing, "plainer"),
    ] {
        let Some(scenario) = look.first_scenario(&first_report, quoting) else {
            break;
        };
        let text = destination.text_with(scenario)?;
        let source = Source::from_text(&subject.folder_name, text.clone(), &subject)?;
        on_start(InitStage::NewScenario);
        let cell = Cell::new(source, wanted, Purpose::Run {});
        *last_run = run_cell(runner, &cell, &out.join(receipt), None)?;
        if last_run.report.verdict == Verdict::Pass {
            destination.write(&text)?;
            let path = destination.path;
            return Ok(InitOutcome::Written { path, text });
        }
    }
    Ok(InitOutcome::NotWritten { last_run })
}
