//! What lies around a subject's folder: its repository, and the marketplaces that offer it.

use std::fs;
use std::path::{Path, PathBuf};

use tenterhook_core::client::PluginDependency;

use super::find::{self, Conventions};
use crate::error::{Error, Result};

/// A folder, and those above it that belong to the same work.
pub struct Surroundings {
    /// With its links resolved, like all the paths here.
    pub folder: PathBuf,
    /// The top of its repository. Outside one, the marketplace that lists it, or else the folder.
    pub top: PathBuf,
}

impl Surroundings {
    pub fn of(folder: &Path) -> Result<Self> {
        let folder = fs::canonicalize(folder).map_err(|error| Error::unreadable(folder, &error))?;
        let repository = folder.ancestors().find(|above| above.join(".git").exists());
        let top = repository
            .or_else(|| folder.ancestors().find(|above| lists(above, &folder)))
            .unwrap_or(&folder)
            .to_path_buf();
        Ok(Self { folder, top })
    }

    /// The folder, and then each one above it as far as the top.
    pub fn upwards(&self) -> impl Iterator<Item = &Path> {
        let ancestors = self.folder.ancestors();
        ancestors.take_while(|above| above.starts_with(&self.top))
    }

    /// The folder of the nearest marketplace above that lists the plugin here.
    pub fn marketplace(&self) -> Option<&Path> {
        let mut above = self.upwards().skip(1);
        above.find(|above| lists(above, &self.folder))
    }

    /// An error unless the path, once its links are followed, is within the top.
    pub fn require_within(&self, path: &Path) -> Result<()> {
        let real = fs::canonicalize(path).map_err(|error| Error::unreadable(path, &error))?;
        if real.starts_with(&self.top) {
            return Ok(());
        }
        Err(Error::input(
            format!("{} leads outside {}", path.display(), self.top.display()),
            "project settings reach only their own repository: move it there",
        ))
    }

    /// The folder of a plugin that the one here depends on, from the nearest marketplace with it.
    pub fn find_dependency(&self, dependency: &PluginDependency) -> Option<PathBuf> {
        let conventions = Conventions::of_all_clients();
        for above in self.upwards() {
            for listed in find::listed_plugins(above, &conventions) {
                let wanted = dependency.marketplace.as_ref();
                if listed.name == dependency.name
                    && wanted.is_none_or(|wanted| *wanted == listed.marketplace)
                    && let Some(inner) = listed.inner_folder
                {
                    return Some(above.join(inner));
                }
            }
        }
        None
    }
}

/// Whether `marketplace` holds one that lists the plugin in `folder`.
fn lists(marketplace: &Path, folder: &Path) -> bool {
    let listed = find::listed_plugins(marketplace, &Conventions::of_all_clients());
    let mut inner_folders = listed.into_iter().filter_map(|plugin| plugin.inner_folder);
    inner_folders.any(|inner| marketplace.join(inner) == folder)
}
