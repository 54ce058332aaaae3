//! [`ProjectFile`]: the `tenterhook.toml` whose `[project]` table applies to a subject.

use std::path::{Path, PathBuf};

use tenterhook_core::scenario::file::Project;
use tenterhook_core::scenario::{self, PROJECT, ScenarioError, Spans};

use super::plugin_options;
use super::scenario_file::read_text;
use super::source::refusal;
use crate::error::{Error, Place, Result};
use crate::subject::find::{self, Conventions};
use crate::subject::load::{Loaded, declarations_in};
use crate::subject::surroundings::Surroundings;

pub const PROJECT_FILE: &str = "tenterhook.toml";

pub struct ProjectFile {
    /// It starts with the subject's folder as the user spelt it.
    pub path: PathBuf,
    pub text: String,
    /// As it applies to the subject: its paths are relative to the subject's folder, and it has no
    /// option that is meant for another plugin.
    pub table: Project,
}

impl ProjectFile {
    /// The subject's own, or else the nearest above it in its repository that has a table.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        let surroundings = Surroundings::of(folder)?;
        // It becomes part of a scenario, which has `/` on any system.
        let mut way_up = String::new();
        for above in surroundings.upwards() {
            if above.join(PROJECT_FILE).is_file() {
                let path = folder.join(&way_up).join(PROJECT_FILE);
                surroundings.require_within(&path)?;
                let text = read_text(&path)?;
                let table = scenario::parse_project(&text)
                    .map_err(|error| refusal(error, Some(&path), &text))?;
                if let Some(mut table) = table {
                    for from in table.dependencies.values_mut() {
                        *from = Path::new(&way_up).join(&from).display().to_string();
                    }
                    drop_options_of_others(&mut table, folder, above);
                    return Ok(Some(Self { path, text, table }));
                }
            }
            way_up.push_str("../");
        }
        Ok(None)
    }

    /// The folders that the table names, for the subject in `folder`.
    pub fn load_dependencies(&self, folder: &Path) -> Result<Vec<Loaded>> {
        let surroundings = Surroundings::of(folder)?;
        let mut dependencies = Vec::new();
        for (name, from) in &self.table.dependencies {
            let path = folder.join(from);
            let loaded = surroundings
                .require_within(&path)
                .and_then(|()| Loaded::from_folder(name, &path, &Conventions::default()));
            dependencies.push(loaded.map_err(|error| self.at(&["dependencies", name], error))?);
        }
        Ok(dependencies)
    }

    /// Points the error at this key of the table.
    pub fn at(&self, key: &[&str], error: Error) -> Error {
        error.at(Place {
            path: self.path.display().to_string(),
            text: self.text.clone(),
            span: Spans::new(&self.text).of(&[&[PROJECT], key].concat()),
        })
    }

    pub fn refuse(&self, error: ScenarioError) -> Error {
        refusal(error, Some(&self.path), &self.text)
    }
}

/// The plugins of a marketplace share its table, and each takes the options that it declares. One
/// that none declares stays, and so is refused.
fn drop_options_of_others(table: &mut Project, folder: &Path, marketplace: &Path) {
    if table.options.is_empty() {
        return;
    }
    let own = option_names(folder);
    for listed in find::listed_plugins(marketplace, &Conventions::of_all_clients()) {
        if let Some(inner) = listed.inner_folder {
            let theirs = option_names(&marketplace.join(inner));
            table
                .options
                .retain(|name, _| own.contains(name) || !theirs.contains(name));
        }
    }
}

fn option_names(folder: &Path) -> Vec<String> {
    let build = declarations_in(folder, &Conventions::of_all_clients());
    let options = plugin_options::declared([&build]);
    options.into_keys().collect()
}
