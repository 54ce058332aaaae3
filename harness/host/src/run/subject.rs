//! [`Subject`]: the plugin or project under test, loaded with every other folder that goes into the
//! sandbox.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tenterhook_core::format::build::{Build, SubjectKind};
use tenterhook_core::scenario::DEFAULT_BUILD;

use super::needed_plugins;
use super::project_file::ProjectFile;
use crate::error::Result;
use crate::subject::find::{self, Conventions, Found};
use crate::subject::load::{LeftOut, Loaded};

/// The name of the build that `check --from` updates from.
pub const OLD_BUILD: &str = "old";
/// The name of the build that `check --from` updates to.
pub const NEW_BUILD: &str = "new";
/// Starts a build's source that is a git revision and not a folder.
pub const GIT_PREFIX: &str = "git:";

/// Whether `check`, `try` and `init` read the subject's `[project]` table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Settings {
    Read,
    Ignored,
}

#[derive(Clone)]
pub struct Subject {
    pub kind: SubjectKind,
    /// The name of a plugin whose manifest gives none.
    pub folder_name: String,
    /// In the scenario's order. There is at least one.
    pub builds: Vec<Loaded>,
    /// Other plugins to install.
    pub alongside: Vec<Loaded>,
    pub dependencies: Vec<Loaded>,
    /// The settings for the scenarios that tenterhook writes for it.
    pub project: Option<Arc<ProjectFile>>,
}

impl Subject {
    pub fn new(kind: SubjectKind, folder_name: String, builds: Vec<Loaded>) -> Self {
        Self {
            kind,
            folder_name,
            builds,
            alongside: Vec::new(),
            dependencies: Vec::new(),
            project: None,
        }
    }

    /// The subject whose only build is this folder, with all that it needs.
    pub fn load(found: &Found, settings: Settings) -> Result<Self> {
        let folder = &found.folder;
        let build = Loaded::from_folder(DEFAULT_BUILD, folder, &Conventions::of_all_clients())?;
        let mut subject = Self::new(found.kind, name_of(folder), vec![build]);
        needed_plugins::add(&mut subject, folder)?;
        if settings == Settings::Read
            && let Some(project) = ProjectFile::find(folder)?
        {
            subject.dependencies = project.load_dependencies(folder)?;
            subject.project = Some(Arc::new(project));
        }
        Ok(subject)
    }

    /// This subject, which was loaded from `folder`, as the new build after an old one. `old` is a
    /// folder or `git:REF`.
    pub fn updated_from(&self, old: &str, folder: &Path) -> Result<Self> {
        let old = load_build(OLD_BUILD, old, Path::new("."), folder)?;
        let mut new = self.builds[0].clone();
        new.build.name = NEW_BUILD.into();
        let mut updated = Self {
            builds: vec![old, new],
            ..self.clone()
        };
        needed_plugins::add(&mut updated, folder)?;
        Ok(updated)
    }

    /// The bulky folders that stay out of the sandbox, of which the user is to be told.
    pub fn left_out(&self) -> impl Iterator<Item = &LeftOut> {
        self.folders().flat_map(|loaded| &loaded.left_out)
    }

    pub fn newest_build(&self) -> &Build {
        &self.builds[self.builds.len() - 1].build
    }

    /// For each build, the user's folder that holds it, if one does.
    pub fn build_paths(&self) -> Vec<Option<PathBuf>> {
        let folders = self.builds.iter().map(Loaded::own_folder);
        folders.map(|folder| folder.map(PathBuf::from)).collect()
    }

    /// Every folder that the guest receives, in the order of the archive.
    pub fn folders(&self) -> impl Iterator<Item = &Loaded> {
        self.builds
            .iter()
            .chain(&self.alongside)
            .chain(&self.dependencies)
    }
}

/// Loads the build that `from` names. A folder in it is relative to `base`.
///
/// `git:REF` is `subject_folder` at that revision, and `git:REF:FOLDER` is that folder.
pub fn load_build(name: &str, from: &str, base: &Path, subject_folder: &Path) -> Result<Loaded> {
    let conventions = Conventions::of_all_clients();
    if let Some(revision) = from.strip_prefix(GIT_PREFIX) {
        return match revision.split_once(':') {
            Some((revision, folder)) => {
                Loaded::from_git(name, &base.join(folder), revision, &conventions)
            }
            None => Loaded::from_git(name, subject_folder, revision, &conventions),
        };
    }
    // Messages show this path, and read better without a leading `./`.
    let folder = if base == Path::new(".") {
        from.into()
    } else {
        base.join(from)
    };
    let found = find::one(&folder, &conventions)?;
    Loaded::from_folder(name, &found.folder, &conventions)
}

/// A folder's own name, even where the path is `.` or a link.
pub fn name_of(folder: &Path) -> String {
    let real = fs::canonicalize(folder).unwrap_or_else(|_| folder.into());
    match real.file_name() {
        Some(name) => name.to_string_lossy().into_owned(),
        None => "plugin".into(),
    }
}
