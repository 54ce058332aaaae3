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
use crate::util::path::prefixes_of;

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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    /// From format 2 on, for a plugin whose entry in its marketplace declares hooks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listing: Option<Listing>,
    /// From format 2 on, for a plugin or project whose folder a git commit holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    /// From format 2 on, for a build that tenterhook fetched or unpacked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<FetchedFrom>,
}

/// Where a build came from. Like its commit, this is the host's word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FetchedFrom {
    /// Such as `github:OWNER/REPO#v1`, or an archive's name.
    pub address: String,
    /// The commit's id, or `sha256:` and the archive's digest.
    pub id: String,
}

/// The git commit that a build comes from. It is the host's word, which the gate cannot check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Commit {
    /// In full.
    pub id: String,
    /// Whether the build's files differ from the commit's. Other files of the repository do not
    /// count.
    pub dirty: bool,
}

/// A marketplace's file, and the plugin's entry in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    /// From the plugin's folder, which it is often above.
    pub path: String,
    pub text: String,
    /// Its place among the `plugins`, from 0.
    pub entry: usize,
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
        let listed = self.listing.iter().map(|listing| &listing.text);
        let mut declarations = self.texts.values().chain(listed);
        !self.texts.contains_key(path) && declarations.any(|text| text.contains(path))
    }

    /// One of [`Self::texts`], or the text of [`Self::listing`].
    pub fn text(&self, path: &str) -> Option<&str> {
        match &self.listing {
            Some(listing) if listing.path == path => Some(&listing.text),
            _ => self.texts.get(path).map(String::as_str),
        }
    }

    /// The plugin's entry in its marketplace, or null.
    pub fn listed_entry(&self) -> Value {
        match &self.listing {
            Some(listing) => json::parse(&listing.text)["plugins"][listing.entry].clone(),
            None => Value::Null,
        }
    }

    /// Whether the path, or a folder on the way to it, is a link.
    pub fn is_reached_by_link(&self, path: &str) -> bool {
        let mut states = prefixes_of(path).filter_map(|prefix| self.files.get(prefix));
        states.any(|state| state.mode == FileMode::Link)
    }

    /// The JSON in one of [`Self::texts`], or null.
    pub fn json(&self, path: &str) -> Value {
        self.texts
            .get(path)
            .map_or(Value::Null, |text| json::parse(text))
    }
}
