//! What is under test: a plugin or a project's hooks, as named builds. Only `find` and `load` touch the disk.

mod checkout;
pub mod declared;
pub mod find;
pub mod load;
pub mod matcher;
mod select;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::sha256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Installed into the client.
    Plugin,
    /// The workspace itself, whose settings declare the hooks.
    Project,
}

/// One state of a folder's files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Build {
    pub name: String,
    /// Over every file's path, mode and digest.
    pub digest: String,
    pub files: Tree,
    /// The bytes of manifests and hook declarations, by path.
    pub texts: BTreeMap<String, String>,
    /// The scripts, of those that a declaration names, whose first line ends in CRLF.
    pub crlf: Vec<String>,
}

pub type Tree = BTreeMap<String, FileState>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileState {
    pub mode: Mode,
    /// Of the contents, or of a link's target path.
    pub sha256: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    File,
    Executable,
    Link,
}

pub fn tree_digest<'a>(files: impl IntoIterator<Item = (&'a String, &'a FileState)>) -> String {
    let line = |(path, state): (&String, &FileState)| {
        let mode = match state.mode {
            Mode::File => '-',
            Mode::Executable => 'x',
            Mode::Link => 'l',
        };
        format!("{mode} {} {path}\0", state.sha256)
    };
    sha256(files.into_iter().map(line).collect::<String>())
}

/// The paths on which some two builds differ. Their digest tells the builds apart even after a hook, or the
/// client's installer, has changed some other file.
pub fn telling_paths(builds: &[Build]) -> Vec<&String> {
    let mut paths: Vec<&String> = builds.iter().flat_map(|build| build.files.keys()).collect();
    paths.sort();
    paths.dedup();
    paths.retain(|path| {
        builds
            .iter()
            .any(|build| build.files.get(*path) != builds[0].files.get(*path))
    });
    paths
}

impl Build {
    pub fn digest_of(&self, paths: &[&String]) -> String {
        tree_digest(
            paths
                .iter()
                .filter_map(|path| self.files.get_key_value(*path)),
        )
    }

    /// The paths to write, and those to remove, to turn a folder that holds `before` into this build.
    pub fn changes_from<'a>(
        &'a self,
        before: Option<&'a Tree>,
    ) -> (Vec<&'a String>, Vec<&'a String>) {
        let is_new =
            |path: &&String| before.and_then(|before| before.get(*path)) != self.files.get(*path);
        let gone = before
            .into_iter()
            .flat_map(Tree::keys)
            .filter(|path| !self.files.contains_key(*path));
        (self.files.keys().filter(is_new).collect(), gone.collect())
    }

    /// The files whose path a declaration spells out.
    pub fn scripts(&self) -> impl Iterator<Item = &String> {
        let is_named = |path: &&String| {
            !self.texts.contains_key(*path) && self.texts.values().any(|text| text.contains(*path))
        };
        self.files.keys().filter(is_named)
    }

    /// The JSON at this path, or null.
    pub fn json(&self, path: &str) -> serde_json::Value {
        self.texts
            .get(path)
            .map(|text| crate::json::parse(text))
            .unwrap_or_default()
    }
}
