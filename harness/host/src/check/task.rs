//! One subject on one client, and how each of its runs is named, listed and made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use tenterhook_core::format::build::FetchedFrom;
use tenterhook_core::format::frozen::Effect;
use tenterhook_core::format::inputs::{CellName, CheckPart, Matrix, Purpose};
use tenterhook_core::format::receipt::Receipt;
use tenterhook_core::replay;
use tenterhook_core::report::HookLine;

use super::subjects::Target;
use super::{allowances, scenarios};
use crate::builtin;
use crate::error::{Error, Result};
use crate::folder::stored_path;
use crate::run::{
    Cell, Judged, Observer, Runner, Shard, Source, Subject, Vetted, WantedClient, run_cell, vet,
    works,
};

/// What the user asked `check` to do.
pub struct Request<'a> {
    /// A plugin, a marketplace or a project.
    pub target: Target<'a>,
    /// An older build to update from: a folder or `git:REF`.
    pub from: Option<&'a str>,
    /// Set where that folder is not the user's own.
    pub from_source: Option<&'a FetchedFrom>,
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
    /// Whether `--jobs` leaves room for each task to make two runs at once.
    pub has_spare_jobs: bool,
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

    pub(super) fn listed_name(&self, cell: &Cell) -> CellName {
        CellName {
            title: Matrix::listed_title(&stored_path(&self.inner_folder), &cell.title()),
            client: self.client.label(),
        }
    }

    /// The run that fires every hook.
    pub(super) fn run_first(&self, context: &Context<'_>) -> Result<Judged> {
        let source = scenarios::hooks(&self.subject, self.client.client)?;
        let cell = self.cell(context, source, CheckPart::Hooks);
        let announced = Mutex::default();
        self.run(
            context,
            &cell,
            Some(&|receipt| announce_hooks(receipt, &announced, context.on_progress)),
        )
    }

    pub(super) fn run_update(&self, context: &Context<'_>, subject: &Subject) -> Result<Judged> {
        let source = scenarios::update(subject, self.client.client)?;
        self.run(
            context,
            &self.cell(context, source, CheckPart::Update),
            None,
        )
    }

    pub(super) fn cell(
        &self,
        context: &Context<'_>,
        source: impl Into<Arc<Source>>,
        part: CheckPart,
    ) -> Cell {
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

    pub(super) fn run(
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
