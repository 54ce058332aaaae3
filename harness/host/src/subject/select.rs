//! Chooses which files of a folder belong to a build.
//!
//! All that a hook may need is kept, even where git ignores it. Left out are `.git`, the user's
//! secrets, and bulky folders such as caches and cargo's output.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::find::Conventions;
use crate::error::{Error, Result};

const MAX_FILES: usize = 100_000;
const MAX_BYTES: u64 = 300 << 20;
/// An ignored folder below this size is copied, since it may be a build product that a hook runs.
const LARGE_IGNORED_FOLDER: u64 = 32 << 20;
/// The least that a file counts for in a folder's size, so that many tiny files are large too.
const DISK_BLOCK: u64 = 4096;

/// The files under `top` that belong to its build. `declarations` are the texts that may name one.
pub fn files(
    top: &Path,
    conventions: &Conventions,
    declarations: &BTreeMap<String, String>,
) -> Result<Vec<PathBuf>> {
    let mut selection = Selection {
        top,
        conventions,
        declarations,
        not_ignored: not_ignored(top),
        pending: vec![Folder {
            path: top.into(),
            heeds_gitignore: true,
        }],
        files: Vec::new(),
        bytes: 0,
    };
    while let Some(folder) = selection.pending.pop() {
        let entries =
            fs::read_dir(&folder.path).map_err(|error| Error::unreadable(&folder.path, &error))?;
        for entry in entries.flatten() {
            selection.consider(&entry, &folder)?;
            selection.check_limits()?;
        }
    }
    Ok(selection.files)
}

/// A path under `top`, as a build records it.
pub fn relative(top: &Path, path: &Path) -> String {
    let inner = path.strip_prefix(top).unwrap_or(path);
    inner.to_string_lossy().into_owned()
}

struct Selection<'a> {
    top: &'a Path,
    conventions: &'a Conventions,
    declarations: &'a BTreeMap<String, String>,
    not_ignored: HashSet<PathBuf>,
    /// The folders that are still to be read.
    pending: Vec<Folder>,
    files: Vec<PathBuf>,
    bytes: u64,
}

struct Folder {
    path: PathBuf,
    /// False within a folder that is copied although git ignores it.
    heeds_gitignore: bool,
}

impl Selection<'_> {
    fn consider(&mut self, entry: &fs::DirEntry, parent: &Folder) -> Result<()> {
        let path = entry.path();
        let name = entry.file_name().to_string_lossy().into_owned();
        let metadata = entry
            .metadata()
            .map_err(|error| Error::unreadable(&path, &error))?;
        let inner = relative(self.top, &path);
        let is_ignored = parent.heeds_gitignore && !self.not_ignored.contains(&path);
        let is_private = (is_ignored && name.starts_with(".env"))
            || self.conventions.private_files.contains(&inner.as_str());
        if name == ".git" || is_private {
            return Ok(());
        }

        if !metadata.is_dir() {
            self.bytes += metadata.len();
            self.files.push(path);
        } else if name == "node_modules" {
            self.pending.push(Folder {
                path,
                heeds_gitignore: false,
            });
        } else if is_bulk(&path, is_ignored) {
            self.add_files_named_within(&inner);
        } else {
            self.pending.push(Folder {
                path,
                heeds_gitignore: parent.heeds_gitignore && !is_ignored,
            });
        }
        Ok(())
    }

    /// Keeps the files of a skipped folder that a declaration names, such as `target/release/hook`.
    fn add_files_named_within(&mut self, folder: &str) {
        let prefix = format!("{folder}/");
        for text in self.declarations.values() {
            for (start, _) in text.match_indices(&prefix) {
                let mut words = text[start..].split(['"', '\'', '\\', ' ', ';']);
                let named = words.next().unwrap_or_default();
                let path = self.top.join(named);
                if !named.contains("..") && path.is_file() {
                    self.files.push(path);
                }
            }
        }
    }

    fn check_limits(&self) -> Result<()> {
        if self.files.len() <= MAX_FILES && self.bytes <= MAX_BYTES {
            return Ok(());
        }
        let cause = format!(
            "{} holds over {MAX_FILES} files or {} MiB",
            self.top.display(),
            MAX_BYTES >> 20
        );
        Err(Error::input(
            cause,
            "name the plugin's own folder, or list large folders in .gitignore",
        ))
    }
}

/// The files and folders that no `.gitignore` hides, `.git` and `node_modules` aside.
fn not_ignored(top: &Path) -> HashSet<PathBuf> {
    let walk = WalkBuilder::new(top)
        .hidden(false)
        .require_git(false)
        .git_global(false)
        .ignore(false)
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules")
        .build();
    // The walk gives folders too, hence the margin over the limit on files.
    let entries = walk.flatten().take(2 * MAX_FILES);
    entries.map(DirEntry::into_path).collect()
}

/// A cache by its own tag, cargo's output, or a large ignored folder.
fn is_bulk(folder: &Path, is_ignored: bool) -> bool {
    // A Python environment may be tagged as a cache, but a hook runs from it.
    let is_cache = folder.join("CACHEDIR.TAG").exists() && !folder.join("pyvenv.cfg").exists();
    let is_cargo_output =
        folder.ends_with("target") && (is_ignored || folder.with_file_name("Cargo.toml").exists());
    is_cache || is_cargo_output || (is_ignored && is_large(folder))
}

fn is_large(folder: &Path) -> bool {
    let walk = WalkBuilder::new(folder).standard_filters(false).build();
    let mut bytes = 0;
    for entry in walk.flatten() {
        if let Ok(metadata) = entry.metadata() {
            bytes += metadata.len().max(DISK_BLOCK);
        }
        if bytes >= LARGE_IGNORED_FOLDER {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::load::Loaded;

    #[test]
    fn what_a_hook_needs_is_copied_and_bulk_and_secrets_are_not() {
        let top = tempfile::tempdir().unwrap();
        for (path, text) in [
            (".gitignore", "target\nnode_modules\ndist\n.env\nbig\n"),
            ("hooks/hooks.json", "\"${ROOT}/target/release/hook\""),
            ("target/release/hook", ""),
            ("target/debug/junk", ""),
            ("node_modules/a/target/index.js", ""),
            ("dist/index.js", ""),
            ("big/blob", ""),
            (".git/HEAD", ""),
            (".env", ""),
        ] {
            let path = top.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let blob = fs::File::create(top.path().join("big/blob")).unwrap();
        blob.set_len(LARGE_IGNORED_FOLDER).unwrap();

        let loaded = Loaded::from_folder("b", top.path(), &Conventions::default()).unwrap();

        let copied = [
            ".gitignore",
            "dist/index.js",
            "hooks/hooks.json",
            "node_modules/a/target/index.js",
            "target/release/hook",
        ];
        assert_eq!(Vec::from_iter(loaded.build.files.keys()), copied);
        assert_eq!(
            Vec::from_iter(loaded.build.texts.keys()),
            ["hooks/hooks.json"]
        );
    }
}
