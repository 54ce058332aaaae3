//! Finds the plugins, or the project with hooks, that a folder stands for.

use std::fs;
use std::path::{Path, PathBuf};

use super::Kind;
use crate::error::{Error, Result};
use crate::json::{self, Lenient};

/// Where clients look for things, relative to a plugin's or a project's folder.
#[derive(Clone, Debug, Default)]
pub struct Conventions {
    pub manifests: Vec<&'static str>,
    pub marketplaces: Vec<&'static str>,
    pub project_files: Vec<&'static str>,
    /// A user's own files in a project, which are never read.
    pub private_files: Vec<&'static str>,
}

pub const DEFAULT_HOOKS_FILE: &str = "hooks/hooks.json";

#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub kind: Kind,
    pub folder: PathBuf,
}

#[derive(Debug, Default)]
pub struct Search {
    pub found: Vec<Found>,
    /// Plugins that a marketplace lists and does not hold.
    pub elsewhere: Vec<String>,
}

pub fn all(folder: &Path, conventions: &Conventions) -> Result<Search> {
    let real = match fs::canonicalize(folder) {
        Ok(real) if real.is_dir() => real,
        Ok(_) => {
            return Err(Error::input(
                format!("{} is not a folder", folder.display()),
                "name the plugin's folder",
            ));
        }
        Err(error) => return Err(Error::unreadable(folder, &error)),
    };
    if std::env::home_dir()
        .and_then(|home| fs::canonicalize(home).ok())
        .is_some_and(|home| home == real)
    {
        let cause = "this is your home folder, which holds your real profile";
        return Err(Error::input(
            cause,
            "name the folder of a plugin or a project",
        ));
    }
    let has = |names: &[&str]| names.iter().any(|name| folder.join(name).is_file());
    let mut search = Search::default();
    if has(&conventions.manifests) || has(&[DEFAULT_HOOKS_FILE]) {
        search.found.push(Found {
            kind: Kind::Plugin,
            folder: folder.into(),
        });
    }
    let mut seen = vec![real.clone()];
    for marketplace in conventions
        .marketplaces
        .iter()
        .filter_map(|name| fs::read_to_string(folder.join(name)).ok())
    {
        let marketplace = json::parse(&marketplace);
        let base = marketplace["metadata"]["pluginRoot"].text();
        for entry in marketplace["plugins"].items() {
            let source = &entry["source"];
            let path = source.as_str().or(source["path"]
                .as_str()
                .filter(|_| source["source"] == "local"));
            let places = path
                .into_iter()
                .flat_map(|path| [folder.join(path), folder.join(base).join(path)]);
            let held = places
                .filter_map(|place| fs::canonicalize(place).ok())
                .find(|place| place.starts_with(&real));
            match held {
                Some(place) if seen.contains(&place) => {}
                Some(place) => {
                    let folder = folder.join(place.strip_prefix(&real).unwrap_or(&place));
                    search.found.push(Found {
                        kind: Kind::Plugin,
                        folder,
                    });
                    seen.push(place);
                }
                None => search.elsewhere.push(entry["name"].text().into()),
            }
        }
    }
    if search.found.is_empty() && has(&conventions.project_files) {
        search.found.push(Found {
            kind: Kind::Project,
            folder: folder.into(),
        });
    }
    Ok(search)
}

/// The one subject that a folder stands for.
pub fn one(folder: &Path, conventions: &Conventions) -> Result<Found> {
    let mut found = all(folder, conventions)?.found;
    if found.len() == 1 || found.first().is_some_and(|first| first.folder == folder) {
        return Ok(found.swap_remove(0));
    }
    if found.is_empty() {
        return Err(nothing_in(folder, conventions));
    }
    let names: Vec<String> = found
        .iter()
        .map(|found| found.folder.display().to_string())
        .collect();
    let cause = format!(
        "{} is a marketplace of {} plugins",
        folder.display(),
        names.len()
    );
    Err(Error::input(
        cause,
        format!("name one of them: {}", names.join(", ")),
    ))
}

/// The nearest subject at or above a folder, within its repository.
pub fn around(folder: &Path, conventions: &Conventions) -> Result<Found> {
    let real = fs::canonicalize(folder).map_err(|error| Error::unreadable(folder, &error))?;
    let mut place = folder.to_path_buf();
    for ancestor in real.ancestors() {
        if all(&place, conventions).is_ok_and(|search| !search.found.is_empty()) {
            return one(&place, conventions);
        }
        if ancestor.join(".git").exists() {
            break;
        }
        place.push("..");
    }
    Err(nothing_in(folder, conventions))
}

pub fn nothing_in(folder: &Path, conventions: &Conventions) -> Error {
    let signs = [
        &conventions.manifests[..],
        &[DEFAULT_HOOKS_FILE],
        &conventions.project_files,
    ]
    .concat();
    Error::input(
        format!("{} holds no plugin and no project hooks", folder.display()),
        format!("name a folder that has one of {}", signs.join(", ")),
    )
}
