//! The runs that `check` makes of one subject on one client.
//!
//! The first fires every hook. If any worked, further runs fire them again: from paths with spaces,
//! on an older node, and without the files that git lacks. Beside those, one run makes the trials,
//! and one more confirms each trial that a hook fails. With `--from`, a last one updates an open
//! session.

use std::collections::BTreeMap;
use std::thread;

use tenterhook_core::format::build::SubjectKind;
use tenterhook_core::format::inputs::{CheckPart, Publication};
use tenterhook_core::format::trial::{Trial, TrialSet};
use tenterhook_core::scenario::{Runtime, Variation};

use super::scenarios;
use super::task::{Context, Progress, Task};
use crate::error::{Error, ErrorKind, Result};
use crate::run::{
    Cell, Judged, Subject, allowed_nodes, confirming_variation, trials_to_confirm, working_hooks,
};
use crate::subject::unpublished;

/// The verdict of each run, and last the error that cut them short, if one did.
pub fn perform(task: &Task, context: &Context<'_>) -> Vec<Result<Judged>> {
    let mut done = Vec::new();
    let error = run_all(task, context, &mut done).err();
    done.into_iter().map(Ok).chain(error.map(Err)).collect()
}

fn run_all(task: &Task, context: &Context<'_>, done: &mut Vec<Judged>) -> Result<()> {
    let first = task.run_first(context)?;
    let further = Further {
        task,
        context,
        first: &first,
        effects: working_hooks(&first.report),
    };
    let results = further.perform();
    done.push(first);
    for result in results? {
        done.push(result?);
    }
    if let Some(subject) = &task.update {
        done.push(task.run_update(context, subject)?);
    }
    Ok(())
}

/// The runs that follow from the first.
struct Further<'a> {
    task: &'a Task,
    context: &'a Context<'a>,
    first: &'a Judged,
    /// Of each hook that worked, by its key.
    effects: BTreeMap<String, String>,
}

impl Further<'_> {
    fn perform(&self) -> Result<Vec<Result<Judged>>> {
        if self.effects.is_empty() {
            return Ok(Vec::new());
        }
        let trials = self.trials()?;
        let run_trials = || trials.as_ref().map(|cell| self.run_trials(cell));
        let (repeated, tried) = if self.context.has_spare_jobs {
            thread::scope(|scope| {
                let tried = scope.spawn(run_trials);
                let repeated = self.repeat(trials.as_ref());
                let panicked = |_| Error::internal("the trials panicked");
                Ok::<_, Error>((repeated?, tried.join().map_err(panicked)?))
            })?
        } else {
            (self.repeat(trials.as_ref())?, run_trials())
        };
        let repeated = repeated.into_iter().map(Ok);
        Ok(repeated.chain(tried.unwrap_or_default()).collect())
    }

    /// The run from paths with spaces always leaves a receipt, so it lists the others, and `trials`
    /// too. For that it is made last.
    fn repeat(&self, trials: Option<&Cell>) -> Result<Vec<Judged>> {
        let mut listed = Vec::from_iter(trials.map(|cell| self.task.listed_name(cell)));
        let mut runs = Vec::new();
        if let Some(cell) = self.on_older_node()?
            && let Some(judged) = self.run_if_available(&cell)
        {
            runs.push(judged?);
            listed.push(self.task.listed_name(&cell));
        }
        if let Some(cell) = self.as_published()? {
            runs.push(self.run(&cell)?);
            listed.push(self.task.listed_name(&cell));
        }
        let mut spaces = self.varied(Variation::Spaces, CheckPart::Spaces(self.effects.clone()))?;
        if let Some(matrix) = &mut spaces.matrix {
            matrix.listed.extend(listed);
        }
        runs.insert(0, self.run(&spaces)?);
        Ok(runs)
    }

    /// The run that fires the trials directly, and then each that confirms one.
    fn run_trials(&self, cell: &Cell) -> Vec<Result<Judged>> {
        let tried = self.run(cell);
        let failed = tried.as_ref().map(trials_to_confirm).unwrap_or_default();
        let confirmed = failed
            .into_iter()
            .map(|trial| self.run(&self.confirming(trial)?));
        [tried].into_iter().chain(confirmed).collect()
    }

    /// For a run that can only warn, so that the verdict stands where it cannot be made.
    fn run_if_available(&self, cell: &Cell) -> Option<Result<Judged>> {
        match self.run(cell) {
            Err(error) if error.kind() == ErrorKind::Unavailable => {
                (self.context.on_progress)(Progress::Skipped(&cell.name(), &error));
                None
            }
            result => Some(result),
        }
    }

    fn run(&self, cell: &Cell) -> Result<Judged> {
        self.task.run(self.context, cell, None)
    }
}

/// The cell of each. `None` where the subject calls for no such run.
impl Further<'_> {
    fn trials(&self) -> Result<Option<Cell>> {
        let trials = &self.first.follow_up.trials;
        if *trials == TrialSet::default() {
            return Ok(None);
        }
        let source = scenarios::trials(&self.task.subject, self.task.client.client)?;
        let part = CheckPart::Trials(trials.clone());
        Ok(Some(self.task.cell(self.context, source, part)))
    }

    fn confirming(&self, trial: Trial) -> Result<Cell> {
        let source = scenarios::confirming(&trial, &self.task.subject, self.task.client.client)?;
        Ok(Cell {
            variation: confirming_variation(&trial),
            ..self
                .task
                .cell(self.context, source, CheckPart::Confirm(trial))
        })
    }

    fn as_published(&self) -> Result<Option<Cell>> {
        let subject = &self.task.subject;
        // A project's own user has all its files.
        if subject.kind == SubjectKind::Project {
            return Ok(None);
        }
        let build = &subject.builds[0];
        let Some(files) = unpublished::among(build, &self.first.follow_up.files_used) else {
            return Ok(None);
        };
        let published = Subject {
            builds: vec![build.without(&files.paths)],
            ..subject.clone()
        };
        let source = scenarios::repeated("published", &published, self.task.client.client)?;
        let part = CheckPart::Published(Publication {
            effects: self.effects.clone(),
            used_by: self.first.follow_up.files_used[&files.used].clone(),
            lacking: files.used,
            is_ignored: files.is_ignored,
        });
        Ok(Some(self.task.cell(self.context, source, part)))
    }

    fn on_older_node(&self) -> Result<Option<Cell>> {
        let part = CheckPart::OlderNode(self.effects.clone());
        let cell = self
            .older_node()
            .map(|major| self.varied(Variation::Node(major), part));
        cell.transpose()
    }

    fn varied(&self, variation: Variation, part: CheckPart) -> Result<Cell> {
        let source = scenarios::repeated("check", &self.task.subject, self.task.client.client)?;
        Ok(Cell {
            variation: Some(variation),
            ..self.task.cell(self.context, source, part)
        })
    }

    /// The oldest node that the subject allows, if its first run had a newer one by default.
    fn older_node(&self) -> Option<String> {
        let subject = &self.task.subject;
        let project = subject.project.as_ref();
        let is_chosen =
            project.is_some_and(|file| file.table.runtimes.contains_key(&Runtime::Node));
        if is_chosen || self.context.runner.options.image.is_some() {
            return None;
        }
        let allowed = allowed_nodes(subject);
        let (oldest, newer) = allowed.split_last()?;
        let layers = &self.first.report.toolbox.as_ref()?.layers;
        let had_newer = newer.iter().any(|layer| layers.contains_key(layer.name));
        let (major, _) = oldest.version().split_once('.')?;
        had_newer.then(|| major.into())
    }
}
