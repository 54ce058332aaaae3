//! Finds the subjects that a folder stands for: a plugin, the plugins of a marketplace, or a
//! project with hooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use tenterhook_core::clients;
use tenterhook_core::format::build::SubjectKind;
use tenterhook_core::hook::declarations::DEFAULT_HOOKS_FILE;
use tenterhook_core::util::json::{self, Lenient};

use crate::error::{Error, Result};

/// Where clients look for things, relative to a plugin's or a project's folder. The default is
/// nowhere, for a folder that is no subject.
#[derive(Clone, Debug, Default)]
pub struct Conventions {
    pub manifests: Vec<&'static str>,
    pub marketplaces: Vec<&'static str>,
    pub project_files: Vec<&'static str>,
    /// A user's own files in a project, which are never read.
    pub private_files: Vec<&'static str>,
}

impl Conventions {
    /// One plugin may serve several clients, so its files are loaded for all of them.
    pub fn of_all_clients() -> Self {
        let mut all = Self::default();
        for client in clients::ALL {
            let own = &client.profile().conventions;
            all.manifests.extend(own.manifests);
            all.marketplaces.extend(own.marketplaces);
            all.project_files.extend(own.project_files);
            all.private_files.extend(own.private_files);
        }
        all
    }
}

/// A subject on this machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub kind: SubjectKind,
    /// It starts with the path that was searched, so that messages show what the user typed.
    pub folder: PathBuf,
}

/// All that a folder stands for.
#[derive(Debug, Default)]
pub struct Search {
    pub found: Vec<Found>,
    /// The names of the plugins that a marketplace lists and does not hold.
    pub elsewhere: Vec<String>,
}

/// Every subject in a folder. It counts as a project only if it holds no plugin.
pub fn all(folder: &Path, conventions: &Conventions) -> Result<Search> {
    let real_folder = searchable(folder)?;
    let mut search = Search::default();
    if has_any(folder, &conventions.manifests) || has_any(folder, &[DEFAULT_HOOKS_FILE]) {
        search.found.push(Found {
            kind: SubjectKind::Plugin,
            folder: folder.into(),
        });
    }
    // A marketplace may list its own folder, and two marketplaces may list the same plugin.
    let mut seen = BTreeSet::from([PathBuf::new()]);
    for listed in listed_plugins(&real_folder, conventions) {
        let Some(inner) = listed.inner_folder else {
            search.elsewhere.push(listed.name);
            continue;
        };
        if seen.insert(inner.clone()) {
            search.found.push(Found {
                kind: SubjectKind::Plugin,
                folder: folder.join(inner),
            });
        }
    }
    if search.found.is_empty() && has_any(folder, &conventions.project_files) {
        search.found.push(Found {
            kind: SubjectKind::Project,
            folder: folder.into(),
        });
    }
    Ok(search)
}

/// One entry of a marketplace.
pub struct ListedPlugin {
    pub name: String,
    pub marketplace: String,
    /// Relative to the marketplace's folder. `None` if its files are elsewhere.
    pub inner_folder: Option<PathBuf>,
}

/// The entries of the marketplaces in a folder whose links are resolved.
pub fn listed_plugins(real_folder: &Path, conventions: &Conventions) -> Vec<ListedPlugin> {
    let mut listed = Vec::new();
    for name in &conventions.marketplaces {
        let Ok(text) = fs::read_to_string(real_folder.join(name)) else {
            continue;
        };
        let marketplace = json::parse(&text);
        for entry in marketplace["plugins"].items() {
            listed.push(ListedPlugin {
                name: entry["name"].text().into(),
                marketplace: marketplace["name"].text().into(),
                inner_folder: held_plugin(real_folder, &marketplace, entry),
            });
        }
    }
    listed
}

/// The folder with its links resolved, unless it is no folder or is the user's home.
fn searchable(folder: &Path) -> Result<PathBuf> {
    let real = fs::canonicalize(folder).map_err(|error| Error::unreadable(folder, &error))?;
    if !real.is_dir() {
        let cause = format!("{} is not a folder", folder.display());
        return Err(Error::input(cause, "name the plugin's folder"));
    }
    let home = env::home_dir().and_then(|home| fs::canonicalize(home).ok());
    if home.as_ref() == Some(&real) {
        return Err(Error::input(
            "this is your home folder, which holds your real profile",
            "name the folder of a plugin or a project",
        ));
    }
    Ok(real)
}

fn has_any(folder: &Path, files: &[&str]) -> bool {
    files.iter().any(|file| folder.join(file).is_file())
}

/// Where the plugin of a marketplace's entry is, relative to the marketplace's folder. `None` if
/// it is not within that folder.
fn held_plugin(real_folder: &Path, marketplace: &Value, entry: &Value) -> Option<PathBuf> {
    let source = &entry["source"];
    let path = if source["source"] == "local" {
        source["path"].as_str()?
    } else {
        source.as_str()?
    };
    let plugin_root = real_folder.join(marketplace["metadata"]["pluginRoot"].text());
    for candidate in [real_folder.join(path), plugin_root.join(path)] {
        if let Ok(real) = fs::canonicalize(candidate)
            && let Ok(inner) = real.strip_prefix(real_folder)
        {
            return Some(inner.into());
        }
    }
    None
}

/// The one subject that a folder stands for. A plugin that is also a marketplace stands for itself.
pub fn one(folder: &Path, conventions: &Conventions) -> Result<Found> {
    let found = all(folder, conventions)?.found;
    let Some(first) = found.first() else {
        return Err(nothing_in(folder, conventions));
    };
    if found.len() == 1 || first.folder == folder {
        return Ok(first.clone());
    }
    let names: Vec<String> = found
        .iter()
        .map(|plugin| plugin.folder.display().to_string())
        .collect();
    let cause = format!(
        "{} is a marketplace of {} plugins",
        folder.display(),
        names.len()
    );
    let remedy = format!("name one of them: {}", names.join(", "));
    Err(Error::input(cause, remedy))
}

/// The nearest subject at or above a folder, within its repository.
pub fn around(folder: &Path, conventions: &Conventions) -> Result<Found> {
    let real = fs::canonicalize(folder).map_err(|error| Error::unreadable(folder, &error))?;
    // The same folder as `ancestor`, spelt from the path that the user gave.
    let mut spelt = folder.to_path_buf();
    for ancestor in real.ancestors() {
        if all(&spelt, conventions).is_ok_and(|search| !search.found.is_empty()) {
            return one(&spelt, conventions);
        }
        if ancestor.join(".git").exists() {
            break;
        }
        spelt.push("..");
    }
    Err(nothing_in(folder, conventions))
}

/// The error for a folder that stands for no subject.
pub fn nothing_in(folder: &Path, conventions: &Conventions) -> Error {
    let mut signs = conventions.manifests.clone();
    signs.push(DEFAULT_HOOKS_FILE);
    signs.extend(&conventions.project_files);
    Error::input(
        format!("{} holds no plugin and no project hooks", folder.display()),
        format!("name a folder that has one of {}", signs.join(", ")),
    )
}
