//! Makes sure that a folder has hooks for a client, and says what to do where it has none.

use std::path::{Path, PathBuf};
use std::slice;

use tenterhook_core::client::Client;
use tenterhook_core::clients;
use tenterhook_core::hook::declarations::DEFAULT_HOOKS_FILE;

use crate::error::{Error, Result};
use crate::run::{Settings, Subject, WantedClient};
use crate::subject::find::{self, Conventions, Found};
use crate::subject::load::LeftOut;

/// The folder that the user named, and how its subjects are loaded.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub folder: &'a Path,
    pub settings: Settings,
    /// Is told of each bulky folder that stays out of the sandbox.
    pub on_left_out: &'a (dyn Fn(&LeftOut) + Sync),
}

impl Target<'_> {
    pub(super) fn load(&self, found: &Found) -> Result<Subject> {
        let subject = Subject::load(found, self.settings)?;
        subject.left_out().for_each(self.on_left_out);
        Ok(subject)
    }
}

/// A declaration that cannot be read counts too, since that is something to report.
pub fn has_hooks(subject: &Subject, client: &dyn Client) -> bool {
    let declared = client
        .profile()
        .dialect
        .declarations(subject.newest_build(), subject.kind);
    !declared.hooks.is_empty() || !declared.defects.is_empty()
}

/// The one subject in a folder, which must have hooks for every one of the clients.
pub fn only_subject(target: Target<'_>, clients: &[WantedClient]) -> Result<(Found, Subject)> {
    let folder = target.folder;
    let found = find::one(folder, &Conventions::of_all_clients())?;
    let subject = target.load(&found)?;
    for wanted in clients {
        require_hooks(folder, slice::from_ref(&subject), wanted.client)?;
    }
    Ok((found, subject))
}

/// An error unless one of the folder's subjects has hooks for this client.
pub fn require_hooks(folder: &Path, subjects: &[Subject], client: &dyn Client) -> Result<()> {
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

fn any_has_hooks(subjects: &[Subject], client: &dyn Client) -> bool {
    subjects.iter().any(|subject| has_hooks(subject, client))
}

fn remedy_for_no_hooks(folder: &Path, subjects: &[Subject]) -> String {
    for path in wrong_places_for_hooks() {
        if folder.join(&path).is_file() {
            let path = path.display();
            return format!("the client does not read {path}: move it to {DEFAULT_HOOKS_FILE}");
        }
    }
    for other in clients::ALL {
        if any_has_hooks(subjects, other) {
            return format!("pass --client {}", other.profile().name);
        }
    }
    format!("name a folder whose {DEFAULT_HOOKS_FILE}, manifest or settings declare one")
}

/// Where authors put the hooks file by mistake: beside the manifest, or at the plugin's top.
fn wrong_places_for_hooks() -> Vec<PathBuf> {
    let mut places = Vec::new();
    for manifest in clients::default().profile().conventions.manifests {
        places.push(Path::new(manifest).with_file_name("hooks.json"));
        places.push(Path::new(manifest).with_file_name(DEFAULT_HOOKS_FILE));
    }
    places.push("hooks.json".into());
    places
}
