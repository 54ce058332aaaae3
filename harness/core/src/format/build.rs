//! A build: one state of a plugin's or a project's files, known by their digests.
//!
//! A receipt holds the bytes only of the files that declare hooks, so that it can be shared
//! without the plugin's code.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::util::digest::sha256;
use crate::util::json;

/// What kind of thing is under test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SubjectKind {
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

/// Files by their relative path.
pub type Tree = BTreeMap<String, FileState>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileState {
    pub mode: FileMode,
    /// Of the contents, or of a link's target path.
    pub sha256: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileMode {
    File,
    Executable,
    Link,
}

/// What turns a folder that holds one build into another.
pub struct Changes<'a> {
    pub to_write: Vec<&'a String>,
    pub to_remove: Vec<&'a String>,
}

pub fn tree_digest<'a>(files: impl IntoIterator<Item = (&'a String, &'a FileState)>) -> String {
    let mut listing = String::new();
    for (path, state) in files {
        let mode = match state.mode {
            FileMode::File => '-',
            FileMode::Executable => 'x',
            FileMode::Link => 'l',
        };
        listing.push_str(&format!("{mode} {} {path}\0", state.sha256));
    }
    sha256(listing)
}

/// The paths on which some two builds differ, in order.
///
/// A digest over these alone tells the builds apart even after a hook, or the client's installer,
/// has changed some other file.
pub fn telling_paths(builds: &[Build]) -> Vec<&String> {
    // The gate asks for every snapshot, and most runs have one build, however large.
    if builds.len() == 1 {
        return Vec::new();
    }
    let all: BTreeSet<&String> = builds.iter().flat_map(|build| build.files.keys()).collect();
    all.into_iter()
        .filter(|path| differ_at(builds, path))
        .collect()
}

fn differ_at(builds: &[Build], path: &str) -> bool {
    builds
        .windows(2)
        .any(|pair| pair[0].files.get(path) != pair[1].files.get(path))
}

impl Build {
    /// The digest of those of these files that the build has.
    pub fn digest_of(&self, paths: &[&String]) -> String {
        tree_digest(
            paths
                .iter()
                .filter_map(|path| self.files.get_key_value(*path)),
        )
    }

    /// How to turn a folder that holds `before`, or nothing, into this build.
    pub fn changes_from<'a>(&'a self, before: Option<&'a Tree>) -> Changes<'a> {
        static EMPTY: Tree = Tree::new();
        let before = before.unwrap_or(&EMPTY);
        let changed = self
            .files
            .keys()
            .filter(|path| before.get(*path) != self.files.get(*path));
        let gone = before.keys().filter(|path| !self.files.contains_key(*path));
        Changes {
            to_write: changed.collect(),
            to_remove: gone.collect(),
        }
    }

    /// The files whose path a declaration spells out.
    pub fn scripts(&self) -> impl Iterator<Item = &String> {
        self.files.keys().filter(|path| self.is_script(path))
    }

    fn is_script(&self, path: &str) -> bool {
        !self.texts.contains_key(path) && self.texts.values().any(|text| text.contains(path))
    }

    /// The JSON in one of [`Self::texts`], or null.
    pub fn json(&self, path: &str) -> Value {
        self.texts
            .get(path)
            .map_or(Value::Null, |text| json::parse(text))
    }
}
