//! The subjects that `check`, `try` and `init` find in a folder, and what to do where none has hooks.

use std::path::Path;

use tenterhook_core::client::Client;
use tenterhook_core::clients;
use tenterhook_core::format::build::{FetchedFrom, SubjectKind};
use tenterhook_core::hook::declarations::DEFAULT_HOOKS_FILE;
use tenterhook_core::util::json::Lenient;

use crate::error::{Error, Result};
use crate::run::{Settings, Subject, WantedClient};
use crate::subject::find::{self, Conventions, Found};
use crate::subject::load::LeftOut;

/// The folder that the user named, and how its subjects are loaded.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub folder: &'a Path,
    pub settings: Settings,
    /// Set where the folder is not the user's own.
    pub source: Option<&'a FetchedFrom>,
    /// Is told of each bulky folder that stays out of the sandbox.
    pub on_left_out: &'a (dyn Fn(&LeftOut) + Sync),
}

/// What a folder holds.
pub struct Subjects {
    /// The plugins, and then the folder as a project.
    pub loaded: Vec<(Found, Subject)>,
    /// The names of the plugins that a marketplace lists and does not hold.
    pub elsewhere: Vec<String>,
    /// Why the folder could not be loaded as a project, beside its plugins.
    pub project_error: Option<Error>,
}

impl Target<'_> {
    pub(super) fn load_all(&self) -> Result<Subjects> {
        let conventions = Conventions::of_all_clients();
        let search = find::all(self.folder, &conventions)?;
        if search.found.is_empty() {
            return Err(find::nothing_in(self.folder, &conventions));
        }
        let mut subjects = Subjects {
            loaded: Vec::new(),
            elsewhere: search
                .elsewhere
                .iter()
                .map(|entry| entry["name"].text().into())
                .collect(),
            project_error: None,
        };
        for found in search.found {
            let subject = self.load(&found)?;
            subjects.loaded.push((found, subject));
        }
        if let Some(found) = search.project_beside {
            match self.load_quietly(&found) {
                Ok(mut project) if clients::ALL.iter().any(|it| has_hooks(&project, *it)) => {
                    // Its runs and receipts must not be named like those of the folder's plugin.
                    project.folder_name += " project";
                    subjects.loaded.push((found, project));
                }
                Ok(_) => {}
                Err(error) => subjects.project_error = Some(error),
            }
        }
        Ok(subjects)
    }

    pub fn load(&self, found: &Found) -> Result<Subject> {
        let subject = self.load_quietly(found)?;
        subject.left_out().for_each(self.on_left_out);
        Ok(subject)
    }

    fn load_quietly(&self, found: &Found) -> Result<Subject> {
        let mut subject = Subject::load(found, self.settings)?;
        subject.builds[0].build.source = self.source.cloned();
        Ok(subject)
    }
}

pub fn has_hooks(subject: &Subject, client: &dyn Client) -> bool {
    let dialect = client.profile().dialect;
    !dialect
        .declarations(subject.newest_build(), subject.kind)
        .is_empty()
}

/// The subject that `try` and `init` take, of those that `check` would: the folder's own plugin,
/// or else the only one with hooks, or else the project. It must have hooks for all the clients.
pub fn only_subject(target: Target<'_>, clients: &[WantedClient]) -> Result<(Found, Subject)> {
    let folder = target.folder;
    let mut loaded = target.load_all()?.loaded;
    for wanted in clients {
        require_hooks(folder, &loaded, wanted.client)?;
        loaded.retain(|(_, subject)| has_hooks(subject, wanted.client));
    }
    let plugins: Vec<Found> = (loaded.iter())
        .filter(|(found, _)| found.kind == SubjectKind::Plugin)
        .map(|(found, _)| found.clone())
        .collect();
    if plugins.len() > 1 && plugins[0].folder != folder {
        return Err(find::several_in(folder, &plugins));
    }
    Ok(loaded.swap_remove(0))
}

/// An error unless one of the folder's subjects has hooks for this client.
pub fn require_hooks(
    folder: &Path,
    subjects: &[(Found, Subject)],
    client: &dyn Client,
) -> Result<()> {
    if any_has_hooks(subjects, client) {
        return Ok(());
    }
    let cause = format!(
        "{} declares no hook for {}",
        folder.display(),
        client.profile().name
    );
    Err(Error::input(cause, remedy_for_no_hooks(folder, subjects)))
}

pub fn any_has_hooks(subjects: &[(Found, Subject)], client: &dyn Client) -> bool {
    subjects
        .iter()
        .any(|(_, subject)| has_hooks(subject, client))
}

fn remedy_for_no_hooks(folder: &Path, subjects: &[(Found, Subject)]) -> String {
    let other = clients::ALL
        .into_iter()
        .find(|it| any_has_hooks(subjects, *it));
    let other = other.map(|other| format!("pass --client {}", other.profile().name));
    let remedies = Vec::from_iter(
        other
            .into_iter()
            .chain(find::remedy_for_misplaced_hooks(folder)),
    );
    if !remedies.is_empty() {
        return remedies.join("; or, since ");
    }
    let found: Vec<Found> = subjects.iter().map(|(found, _)| found.clone()).collect();
    let nested = find::unlisted(folder, &found, &Conventions::of_all_clients());
    if !nested.is_empty() {
        return format!(
            "it has plugins in subfolders; {}",
            find::name_one_of(&nested)
        );
    }
    format!("name a folder whose {DEFAULT_HOOKS_FILE}, manifest or settings declare one")
}
