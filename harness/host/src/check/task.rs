//! The runs that `check` makes of one subject on one client.
//!
//! The first fires every hook. The second fires them again from paths with spaces, if any worked,
//! and a third on an older node, if they had node. Beside those, one run makes the trials, and one
//! more confirms each trial that a hook fails. With `--from`, a last one updates an open session.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use tenterhook_core::format::frozen::Effect;
use tenterhook_core::format::inputs::{CellName, CheckPart, Matrix, Purpose};
use tenterhook_core::format::receipt::Receipt;
use tenterhook_core::format::trial::{Trial, TrialSet};
use tenterhook_core::replay;
use tenterhook_core::report::{HookLine, Report};
use tenterhook_core::scenario::{Runtime, Variation};

use super::subjects::Target;
use super::{allowances, scenarios};
use crate::builtin;
use crate::error::{Error, ErrorKind, Result};
use crate::folder::stored_path;
use crate::run::{
    Cell, Judged, Observer, Runner, Shard, Source, Subject, Vetted, WantedClient, allowed_nodes,
    confirming_variation, run_cell, trials_to_confirm, vet, working_hooks, works,
};

/// What the user asked `check` to do.
pub struct Request<'a> {
    /// A plugin, a marketplace or a project.
    pub target: Target<'a>,
    /// An older build to update from: a folder or `git:REF`.
    pub from: Option<&'a str>,
    /// Whether warnings fail.
    pub strict: bool,
    /// The findings to drop, each as `RULE` or `RULE:EVENT`.
    pub allow: BTreeSet<String>,
    pub jobs: usize,
    pub shard: Option<Shard>,
}

/// What `check` has to say before its results.
pub enum Progress<'a> {
    /// These plugins of a marketplace are passed over, for this reason.
    NotChecked {
        names: &'a [String],
        reason: &'static str,
    },
    Started(&'a CellName),
    /// A run that is not needed for the verdict could not be made.
    Skipped(&'a CellName, &'a Error),
    /// A hook has worked. Its line is final only with the whole run.
    HookRan(&'a HookLine),
}

/// It may be called from several threads at once.
pub type OnProgress<'a> = &'a (dyn Fn(Progress<'_>) + Sync);

/// What the tasks of one `check` share.
pub struct Context<'a> {
    pub runner: &'a Runner,
    pub request: &'a Request<'a>,
    pub out: &'a Path,
    pub on_progress: OnProgress<'a>,
    /// The runs of every shard that are known before any is made.
    pub matrix: Matrix,
}

/// One subject on one client.
pub struct Task {
    pub subject: Subject,
    /// With `--from`: the subject with its old build before its new one.
    pub update: Option<Subject>,
    pub client: WantedClient,
    /// The plugin's folder within a marketplace. Its receipts go to the same place within the
    /// output folder, since two plugins may have one name.
    pub inner_folder: PathBuf,
}

impl Task {
    /// The cell under which an error of any of its runs is filed.
    pub fn name(&self) -> CellName {
        CellName {
            title: scenarios::name("check", &self.subject, self.client.client),
            client: self.client.label(),
        }
    }

    /// Lists its first run and its update in the context's matrix, and says whether its client can
    /// make the first. Bad input is an error.
    pub fn vet_and_list(&self, context: &mut Context<'_>) -> Result<bool> {
        let client = self.client.client;
        if let Some(subject) = &self.update {
            self.list(
                context,
                scenarios::update(subject, client)?,
                CheckPart::Update,
            )?;
        }
        self.list(
            context,
            scenarios::hooks(&self.subject, client)?,
            CheckPart::Hooks,
        )
    }

    fn list(&self, context: &mut Context<'_>, source: Source, part: CheckPart) -> Result<bool> {
        let cell = self.cell(context, source, part);
        let is_fit = matches!(vet(&cell)?, Vetted::FitToRun);
        if !is_fit {
            context.matrix.unsupported.insert(self.listed_name(&cell));
        }
        context.matrix.listed.insert(self.listed_name(&cell));
        Ok(is_fit)
    }

    fn listed_name(&self, cell: &Cell) -> CellName {
        CellName {
            title: Matrix::listed_title(&stored_path(&self.inner_folder), &cell.title()),
            client: self.client.label(),
        }
    }

    /// The verdict of each run, and last the error that cut them short, if one did.
    pub fn perform(&self, context: &Context<'_>) -> Vec<Result<Judged>> {
        let mut done = Vec::new();
        let error = self.run_parts(context, &mut done).err();
        done.into_iter().map(Ok).chain(error.map(Err)).collect()
    }

    fn run_parts(&self, context: &Context<'_>, done: &mut Vec<Judged>) -> Result<()> {
        let client = self.client.client;

        let source = scenarios::hooks(&self.subject, client)?;
        let cell = self.cell(context, source, CheckPart::Hooks);
        let announced = Mutex::default();
        let first = self.run(
            context,
            &cell,
            Some(&|receipt| announce_hooks(receipt, &announced, context.on_progress)),
        )?;
        let working = working_hooks(&first.report);
        let older_node = self.older_node(context, &first.report);
        let trials = first.trials_due.clone();
        done.push(first);

        if !working.is_empty() {
            let source = scenarios::trials(&self.subject, client)?;
            let has_trials = trials != TrialSet::default();
            let trials = has_trials.then(|| self.cell(context, source, CheckPart::Trials(trials)));
            let (repeated, tried) = thread::scope(|scope| {
                let tried = scope.spawn(|| match &trials {
                    Some(cell) => self.run_trials(context, cell),
                    None => Vec::new(),
                });
                let repeated = self.repeat(context, working, older_node, trials.as_ref());
                (repeated, tried.join())
            });
            let tried = tried.map_err(|_| Error::internal("the trials panicked"))?;
            done.extend(repeated?);
            for result in tried {
                done.push(result?);
            }
        }
        if let Some(subject) = &self.update {
            let source = scenarios::update(subject, client)?;
            let cell = self.cell(context, source, CheckPart::Update);
            done.push(self.run(context, &cell, None)?);
        }
        Ok(())
    }

    /// The runs from paths with spaces and on an older node. The first always leaves a receipt, so
    /// that one lists the others, and `trials` too.
    fn repeat(
        &self,
        context: &Context<'_>,
        working: BTreeMap<String, String>,
        older_node: Option<String>,
        trials: Option<&Cell>,
    ) -> Result<Vec<Judged>> {
        let source = Arc::new(scenarios::repeated(&self.subject, self.client.client)?);
        let mut listed = Vec::from_iter(trials.map(|cell| self.listed_name(cell)));
        let mut runs = Vec::new();
        // Whether this run leaves a receipt is known only afterwards, so it comes first.
        if let Some(major) = older_node {
            let part = CheckPart::OlderNode(working.clone());
            let mut cell = self.cell(context, source.clone(), part);
            cell.variation = Some(Variation::Node(major));
            if let Some(judged) = self.run_if_available(context, &cell) {
                runs.push(judged?);
                listed.push(self.listed_name(&cell));
            }
        }
        let mut spaces = self.cell(context, source, CheckPart::Spaces(working));
        spaces.variation = Some(Variation::Spaces);
        if let Some(matrix) = &mut spaces.matrix {
            matrix.listed.extend(listed);
        }
        runs.insert(0, self.run(context, &spaces, None)?);
        Ok(runs)
    }

    /// The run that fires the trials directly, and then each that confirms one.
    fn run_trials(&self, context: &Context<'_>, cell: &Cell) -> Vec<Result<Judged>> {
        let tried = self.run(context, cell, None);
        let failed = tried.as_ref().map(trials_to_confirm).unwrap_or_default();
        let confirmed = failed.into_iter().map(|trial| self.confirm(context, trial));
        [tried].into_iter().chain(confirmed).collect()
    }

    fn confirm(&self, context: &Context<'_>, trial: Trial) -> Result<Judged> {
        let source = scenarios::confirming(&trial, &self.subject, self.client.client)?;
        let cell = Cell {
            variation: confirming_variation(&trial),
            ..self.cell(context, source, CheckPart::Confirm(trial))
        };
        self.run(context, &cell, None)
    }

    /// For a run that can only warn, so that the verdict stands where it cannot be made.
    fn run_if_available(&self, context: &Context<'_>, cell: &Cell) -> Option<Result<Judged>> {
        match self.run(context, cell, None) {
            Err(error) if error.kind() == ErrorKind::Unavailable => {
                (context.on_progress)(Progress::Skipped(&cell.name(), &error));
                None
            }
            result => Some(result),
        }
    }

    /// The oldest node that the subject allows, if its first run had a newer one by default.
    fn older_node(&self, context: &Context<'_>, first: &Report) -> Option<String> {
        let project = self.subject.project.as_ref();
        let is_chosen =
            project.is_some_and(|file| file.table.runtimes.contains_key(&Runtime::Node));
        if is_chosen || context.runner.options.image.is_some() {
            return None;
        }
        let allowed = allowed_nodes(&self.subject);
        let (oldest, newer) = allowed.split_last()?;
        let layers = &first.toolbox.as_ref()?.layers;
        let had_newer = newer.iter().any(|layer| layers.contains_key(layer.name));
        let (major, _) = oldest.version().split_once('.')?;
        had_newer.then(|| major.into())
    }

    fn cell(&self, context: &Context<'_>, source: impl Into<Arc<Source>>, part: CheckPart) -> Cell {
        let purpose = Purpose::Check {
            part,
            strict: context.request.strict,
            allow: allowances::for_subject(&context.request.allow, &self.subject),
        };
        let matrix = Matrix {
            asked: self.client.label(),
            folder: stored_path(&self.inner_folder),
            ..context.matrix.clone()
        };
        Cell {
            matrix: Some(matrix),
            ..Cell::new(source, &self.client, purpose)
        }
    }

    fn run(
        &self,
        context: &Context<'_>,
        cell: &Cell,
        observer: Option<Observer<'_>>,
    ) -> Result<Judged> {
        context.runner.check_not_interrupted()?;
        (context.on_progress)(Progress::Started(&cell.name()));
        let folder = cell.subfolder(&context.out.join(&self.inner_folder));
        run_cell(context.runner, cell, &folder, observer)
    }
}

/// Tells of each hook that has worked, once. `announced` holds the keys of those told of so far.
fn announce_hooks(
    receipt: &Receipt,
    announced: &Mutex<BTreeSet<String>>,
    on_progress: OnProgress<'_>,
) {
    let mut announced = announced.lock().unwrap_or_else(PoisonError::into_inner);
    for hook in &replay::report_so_far(receipt, builtin::released()).hooks {
        // A hook that fails may only lack something, which the next attempt will have.
        let is_settled = works(hook) && !hook.effect.is(Effect::ContextPending);
        if is_settled && announced.insert(hook.key()) {
            on_progress(Progress::HookRan(hook));
        }
    }
}
