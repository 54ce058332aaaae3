//! The files of a build that an install from git would lack.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tenterhook_core::util::json::{self, Lenient};

use super::git;
use super::load::Loaded;

/// Files that git does not have, of which a hook uses at least one.
pub struct Unpublished {
    pub paths: BTreeSet<String>,
    /// The first that a hook uses.
    pub used: String,
    /// Whether git ignores them. If not, they are merely not added yet.
    pub is_ignored: bool,
}

/// The ignored files, if any is among the keys of `used`, or else those that are not added yet.
pub fn among(loaded: &Loaded, used: &BTreeMap<String, String>) -> Option<Unpublished> {
    let folder = loaded.own_folder()?;
    // A folder that no commit holds is not published through this repository at all.
    loaded.build.commit.as_ref().filter(|commit| commit.dirty)?;
    let packed = packed_by_npm(loaded);
    for is_ignored in [true, false] {
        let mut paths = not_in_git(folder, is_ignored)?;
        paths.retain(|path| {
            let is_packed = packed.iter().any(|part| Path::new(path).starts_with(part));
            let is_a_declaration = loaded.build.texts.contains_key(path);
            !is_packed && !is_a_declaration && !path.contains("__pycache__/")
        });
        if let Some(used) = used.keys().find(|it| paths.contains(*it)).cloned() {
            return Some(Unpublished {
                paths,
                used,
                is_ignored,
            });
        }
    }
    None
}

fn not_in_git(folder: &Path, is_ignored: bool) -> Option<BTreeSet<String>> {
    let mut arguments = vec!["ls-files", "-z", "--others", "--exclude-standard"];
    if is_ignored {
        arguments.push("--ignored");
    }
    let listing = git::ask(folder, &arguments)?;
    Some(listing.split_terminator('\0').map(String::from).collect())
}

/// A plugin that is published as an npm package ships these files and folders, whatever git has.
fn packed_by_npm(loaded: &Loaded) -> Vec<String> {
    let manifest = json::parse(&loaded.text("package.json").unwrap_or_default());
    if manifest["private"] == true {
        return Vec::new();
    }
    let mut parts = Vec::new();
    for pattern in manifest["files"].items() {
        let start = pattern.text().split('*').next().unwrap_or_default();
        parts.push(start.trim_start_matches("./").to_owned());
    }
    parts.retain(|part| !part.is_empty());
    parts
}
