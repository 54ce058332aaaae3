//! The command `init`: tries a subject's hooks, and saves a scenario that was seen to pass.

use std::path::{Path, PathBuf};

use tenterhook_core::format::inputs::Purpose;
use tenterhook_core::rules::{Rule, Verdict};
use tenterhook_core::scenario::Variation;

use super::destination::Destination;
use super::first_scenario::{FirstLook, FirstScenario, Quoting};
use super::subjects::{Target, only_subject};
use crate::error::{Error, Result};
use crate::run::{Cell, Judged, Runner, Source, Subject, default_jobs, in_parallel, run_cell};
use crate::subject::find::{self, Conventions};

/// The run that `init` is about to make.
#[derive(Clone, Copy)]
pub enum InitStage {
    FirstLook,
    NewScenario,
    Trials,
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

    let trier = Trier {
        runner,
        subject: &subject,
        destination: &destination,
        out: &out,
    };
    let first_report = last_run.report.clone();
    for (quoting, receipt) in [
        (Quoting::Context, "scenario"),
        (Quoting::Nothing, "plainer"),
    ] {
        let Some(scenario) = look.first_scenario(&first_report, quoting) else {
            break;
        };
        on_start(InitStage::NewScenario);
        *last_run = trier.run(&scenario, None, receipt)?;
        if last_run.report.verdict == Verdict::Pass {
            on_start(InitStage::Trials);
            let text = destination.text_with(trier.with_what_holds(scenario)?)?;
            destination.write(&text)?;
            let path = destination.path;
            return Ok(InitOutcome::Written { path, text });
        }
    }
    Ok(InitOutcome::NotWritten { last_run })
}

/// Runs a scenario as it would be written.
struct Trier<'a> {
    runner: &'a Runner,
    subject: &'a Subject,
    destination: &'a Destination,
    out: &'a Path,
}

impl Trier<'_> {
    /// The scenario with a hard text and in each variation, as far as it still passes.
    fn with_what_holds(&self, mut scenario: FirstScenario) -> Result<FirstScenario> {
        if let Some(harder) = scenario.with_hard_text(self.runner.clients[0].profile())
            && is_clean_pass(&self.run(&harder, None, "hard-text")?)
        {
            scenario = harder;
        }
        let mut results = Vec::new();
        in_parallel(
            &FirstScenario::variations(self.subject),
            default_jobs(),
            |variation| self.run(&scenario, Some(variation), &variation.to_string()),
            |variation, result| results.push((variation.to_string(), result)),
        );
        for (variation, result) in results {
            if is_clean_pass(&result?) {
                scenario.file.vary.0.push(variation);
            }
        }
        Ok(scenario)
    }

    /// `receipt` names its receipt's folder.
    fn run(
        &self,
        scenario: &FirstScenario,
        variation: Option<&Variation>,
        receipt: &str,
    ) -> Result<Judged> {
        self.runner.check_not_interrupted()?;
        let text = self.destination.text_with(scenario.clone())?;
        let source = Source::from_text(&self.subject.folder_name, text, self.subject)?;
        let cell = Cell {
            variation: variation.cloned(),
            ..Cell::new(source, &self.runner.clients[0], Purpose::Run {})
        };
        run_cell(self.runner, &cell, &self.out.join(receipt), None)
    }
}

/// In a scenario, a hook that crashes where nothing is expected of it only earns a warning.
fn is_clean_pass(judged: &Judged) -> bool {
    let mut findings = judged.report.findings.iter();
    judged.report.verdict == Verdict::Pass
        && findings.all(|finding| finding.rule == Rule::NoNetwork.id())
}
