//! Reads one of the user's scenario files, with the folders that it names.

use std::fs;
use std::path::Path;

use tenterhook_core::scenario::{self, MAX_BYTES, Scenario, Spans};
use tenterhook_core::util::text::without_bom;

use super::source::{Source, refusal};
use super::subject::{GIT_PREFIX, Subject, load_build, name_of};
use super::{guard_rows, needed_plugins};
use crate::error::{Error, Place, Result};
use crate::subject::find::{self, Conventions, Found};
use crate::subject::load::Loaded;
use crate::subject::surroundings::Surroundings;

/// A file with such a stem is named after its folder.
const GENERIC_STEMS: [&str; 2] = ["scenario", "tenterhook"];

/// Reads a scenario, and loads its subject.
pub fn read(path: &Path) -> Result<Source> {
    let text = read_text(path)?;
    let scenario = scenario::parse(&text).map_err(|error| refusal(error, Some(path), &text))?;
    let folder = match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    };
    let file = ScenarioFile {
        path,
        folder,
        text: &text,
        scenario: &scenario,
    };
    let subject = file.load_subject()?;
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = if GENERIC_STEMS.contains(&&*stem) {
        name_of(folder)
    } else {
        stem.into_owned()
    };
    Ok(Source {
        name,
        built_in: false,
        path: Some(path.into()),
        guard_rows: guard_rows::gather(&scenario.file.guard, Some(path), &text)?,
        text,
        scenario,
        subject,
    })
}

/// The text without a byte order mark, and with plain line feeds.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let metadata = fs::metadata(path).map_err(|error| Error::unreadable(path, &error))?;
    if metadata.len() > MAX_BYTES as u64 {
        let cause = format!("{} is over {} MiB", path.display(), MAX_BYTES >> 20);
        return Err(Error::input(cause, "split it"));
    }
    let bytes = fs::read(path).map_err(|error| Error::unreadable(path, &error))?;
    let Ok(text) = String::from_utf8(bytes) else {
        let cause = format!("{} is not UTF-8", path.display());
        return Err(Error::input(cause, "save it as UTF-8"));
    };
    Ok(without_bom(&text).replace("\r\n", "\n"))
}

/// Loads the folders that a scenario names. An error points at the key that names the folder.
struct ScenarioFile<'a> {
    path: &'a Path,
    /// The file's folder, to which the paths in it are relative.
    folder: &'a Path,
    text: &'a str,
    scenario: &'a Scenario,
}

impl ScenarioFile<'_> {
    fn load_subject(&self) -> Result<Subject> {
        let found = self.find_subject()?;
        let mut builds = Vec::new();
        for build in &self.scenario.builds {
            let loaded = match &build.from {
                Some(from) => load_build(&build.name, from, self.folder, &found.folder)
                    .map_err(|error| self.at_build(&build.name, error))?,
                None => {
                    Loaded::from_folder(&build.name, &found.folder, &Conventions::of_all_clients())?
                }
            };
            builds.push(loaded);
        }
        let mut subject = Subject::new(found.kind, name_of(&found.folder), builds);
        for from in &self.scenario.file.alongside {
            let name = name_of(&self.folder.join(from));
            let loaded = load_build(&name, from, self.folder, self.folder)
                .map_err(|error| self.at_key(&["alongside"], error))?;
            subject.alongside.push(loaded);
        }
        needed_plugins::add(&mut subject, &found.folder)?;
        for (name, from) in &self.scenario.file.dependencies {
            let loaded = self
                .load_dependency(name, from)
                .map_err(|error| self.at_key(&["dependencies", name], error))?;
            subject.dependencies.push(loaded);
        }
        Ok(subject)
    }

    fn load_dependency(&self, name: &str, from: &String) -> Result<Loaded> {
        let path = self.folder.join(from);
        let project = self.scenario.file.project.as_ref();
        if project.is_some_and(|project| project.dependencies.get(name) == Some(from)) {
            Surroundings::of(self.folder)?.require_within(&path)?;
        }
        Loaded::from_folder(name, &path, &Conventions::default())
    }

    /// The first build that is a folder, or else the nearest subject around the file.
    fn find_subject(&self) -> Result<Found> {
        let conventions = Conventions::of_all_clients();
        for build in &self.scenario.builds {
            if let Some(from) = &build.from
                && !from.starts_with(GIT_PREFIX)
            {
                return find::one(&self.folder.join(from), &conventions)
                    .map_err(|error| self.at_build(&build.name, error));
            }
        }
        find::around(self.folder, &conventions).map_err(|error| self.at_key(&["plugin"], error))
    }

    fn at_build(&self, name: &str, error: Error) -> Error {
        if self.scenario.file.builds.0.is_empty() {
            self.at_key(&["plugin"], error)
        } else {
            self.at_key(&["builds", name], error)
        }
    }

    fn at_key(&self, key: &[&str], error: Error) -> Error {
        error.at(Place {
            path: self.path.display().to_string(),
            text: self.text.into(),
            span: Spans::new(self.text).of(key),
        })
    }
}
