//! Chooses which files of a folder belong to a build.
//!
//! All that a hook may need is kept, even where git ignores it. Left out are `.git`, the user's
//! secrets, and bulky folders such as caches and cargo's output. A large ignored `node_modules`
//! is kept only if a hook may use it, and it fits.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io, mem};

use ignore::{DirEntry, WalkBuilder};

use super::find::{Conventions, is_in_git_folder};
use super::reach::HookWords;
use super::work_tree::WorkTree;
use crate::error::{Error, Result};
use crate::folder::stored_path;

const MAX_FILES: usize = 100_000;
pub const MAX_BYTES: u64 = 300 << 20;
/// An ignored folder below this size is copied, since it may be a build product that a hook runs.
const LARGE_IGNORED_FOLDER: u64 = 32 << 20;
/// The least that a file counts for in a folder's size, so that many tiny files are large too.
const DISK_BLOCK: u64 = 4096;

const NODE_MODULES: &str = "node_modules";

pub struct Selected {
    pub files: Vec<SelectedFile>,
    pub followed_links: Vec<FollowedLink>,
    pub left_out: Vec<LeftOut>,
}

pub struct SelectedFile {
    /// Its path in the build.
    pub name: String,
    /// With the links among its folders resolved.
    pub source: PathBuf,
}

/// A link in whose place the build has a copy of what it leads to.
pub struct FollowedLink {
    pub path: PathBuf,
    pub target: PathBuf,
}

impl Selected {
    /// The files and folders that it was taken from: its own, and what the links lead to.
    pub fn roots(&self, real_top: &Path) -> Vec<PathBuf> {
        let targets = self.followed_links.iter().map(|link| link.target.clone());
        targets.chain([real_top.into()]).collect()
    }
}

/// A `node_modules` that the user may expect to be in the sandbox, and is not.
#[derive(Clone, Debug, PartialEq)]
pub struct LeftOut {
    pub folder: PathBuf,
    /// If so, it is left out only because it does not fit.
    pub may_be_used: bool,
}

/// The files under `top` that belong to its build. `declarations` are the texts that may name one.
///
/// `marketplace` is the folder of one that lists the plugin, with its links resolved.
pub fn files(
    top: &Path,
    marketplace: Option<&Path>,
    work_tree: &WorkTree,
    conventions: &Conventions,
    declarations: &BTreeMap<String, String>,
) -> Result<Selected> {
    let mut selection = Selection {
        top,
        real_top: fs::canonicalize(top).map_err(|error| Error::unreadable(top, &error))?,
        work_tree,
        followed_links: Vec::new(),
        conventions,
        declarations,
        not_ignored: not_ignored(top),
        pending: Vec::new(),
        large_modules: Vec::new(),
        files: Vec::new(),
        bytes: 0,
    };
    let fits = selection.add_tree(Folder {
        path: top.into(),
        heeds_gitignore: true,
    })?;
    if !fits {
        return Err(too_large(top));
    }
    let left_out = selection.add_large_modules()?;
    let files = selection.follow_links_within(marketplace)?;
    Ok(Selected {
        files,
        followed_links: selection.followed_links,
        left_out,
    })
}

fn too_large(top: &Path) -> Error {
    let cause = format!(
        "{} holds over {MAX_FILES} files or {} MiB",
        top.display(),
        MAX_BYTES >> 20
    );
    Error::input(
        cause,
        "name the plugin's own folder, or list large folders in .gitignore",
    )
}

/// A path under `top`, as a build records it.
pub fn relative(top: &Path, path: &Path) -> String {
    stored_path(path.strip_prefix(top).unwrap_or(path))
}

struct Selection<'a> {
    /// As the user spelt it, for messages.
    top: &'a Path,
    real_top: PathBuf,
    work_tree: &'a WorkTree,
    followed_links: Vec<FollowedLink>,
    conventions: &'a Conventions,
    declarations: &'a BTreeMap<String, String>,
    not_ignored: HashSet<PathBuf>,
    /// The folders that are still to be read.
    pending: Vec<Folder>,
    /// The large ignored `node_modules` folders, which are decided on last.
    large_modules: Vec<PathBuf>,
    files: Vec<PathBuf>,
    bytes: u64,
}

struct Folder {
    path: PathBuf,
    /// False within a folder that is copied although git ignores it.
    heeds_gitignore: bool,
}

impl Selection<'_> {
    /// Says whether it all fits within the limits. If not, it stops at once.
    fn add_tree(&mut self, top: Folder) -> Result<bool> {
        self.pending = vec![top];
        while let Some(folder) = self.pending.pop() {
            let entries = fs::read_dir(&folder.path)
                .map_err(|error| Error::unreadable(&folder.path, &error))?;
            for entry in entries.flatten() {
                self.consider(&entry, &folder)?;
                if self.files.len() > MAX_FILES || self.bytes > MAX_BYTES {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn add_large_modules(&mut self) -> Result<Vec<LeftOut>> {
        let mut left_out = Vec::new();
        if self.large_modules.is_empty() {
            return Ok(left_out);
        }
        let words = HookWords::gather(self.declarations, &self.files);
        self.large_modules.sort();
        for folder in mem::take(&mut self.large_modules) {
            let may_be_used = words.may_use(&folder);
            if !may_be_used || !self.add_if_it_fits(&folder)? {
                left_out.push(LeftOut {
                    folder,
                    may_be_used,
                });
            }
        }
        Ok(left_out)
    }

    /// An installer copies what a link leads to elsewhere in the plugin's marketplace. What git
    /// ignores there was never published, and may be a secret, so a link to that stays a link.
    fn follow_links_within(&mut self, marketplace: Option<&Path>) -> Result<Vec<SelectedFile>> {
        let published =
            LazyCell::new(|| BTreeSet::from_iter(marketplace.into_iter().flat_map(not_ignored)));
        let mut files = Vec::new();
        for path in mem::take(&mut self.files) {
            let name = relative(self.top, &path);
            let path = self
                .real_top
                .join(path.strip_prefix(self.top).unwrap_or(&path));
            let target = marketplace.and_then(|_| self.target_elsewhere(&path));
            let Some(target) = target.filter(|target| published.contains(target)) else {
                files.push(SelectedFile { name, source: path });
                continue;
            };
            let from_target = published.range(target.clone()..);
            for source in from_target.take_while(|source| source.starts_with(&target)) {
                let mut private = self.conventions.private_files.iter();
                let is_file = self
                    .work_tree
                    .resolve(source)
                    .is_some_and(|real| real.is_file());
                if is_file && !private.any(|file| source.ends_with(file)) {
                    let inner = relative(&target, source);
                    self.bytes += fs::symlink_metadata(source).map_or(0, |file| file.len());
                    files.push(SelectedFile {
                        name: format!("{name}/{inner}").trim_end_matches('/').into(),
                        source: source.clone(),
                    });
                }
            }
            self.followed_links.push(FollowedLink { path, target });
            if files.len() > MAX_FILES || self.bytes > MAX_BYTES {
                return Err(too_large(self.top));
            }
        }
        Ok(files)
    }

    /// Where a link leads, unless that is within the build or holds it.
    fn target_elsewhere(&self, path: &Path) -> Option<PathBuf> {
        self.work_tree.link_target(path)?;
        let (top, target) = (&self.real_top, self.work_tree.resolve(path)?);
        (!target.starts_with(top) && !top.starts_with(&target)).then_some(target)
    }

    fn add_if_it_fits(&mut self, folder: &Path) -> Result<bool> {
        let (files_before, bytes_before) = (self.files.len(), self.bytes);
        let fits = self.add_tree(Folder {
            path: folder.into(),
            heeds_gitignore: false,
        })?;
        if !fits {
            self.files.truncate(files_before);
            self.bytes = bytes_before;
        }
        Ok(fits)
    }

    fn consider(&mut self, entry: &fs::DirEntry, parent: &Folder) -> Result<()> {
        let path = entry.path();
        let name = entry.file_name().to_string_lossy().into_owned();
        let metadata = match entry.metadata() {
            Ok(metadata) => metadata,
            // Another program has just removed it.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(Error::unreadable(&path, &error)),
        };
        let inner = relative(self.top, &path);
        let is_ignored = parent.heeds_gitignore && !self.not_ignored.contains(&path);
        let mut private_files = self.conventions.private_files.iter();
        let is_private = (is_ignored && name.starts_with(".env"))
            || private_files.any(|file| path.ends_with(file));
        if name == ".git" || is_private {
            return Ok(());
        }

        if !metadata.is_dir() {
            self.bytes += metadata.len();
            self.files.push(path);
        } else if name == NODE_MODULES
            && is_ignored
            && self.conventions.is_for_a_subject()
            && is_large(&path)
        {
            self.large_modules.push(path);
        } else if name == NODE_MODULES {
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
                if !named.contains("..") && path.is_file() && self.holds(&path) {
                    self.files.push(path);
                }
            }
        }
    }

    /// Whether no link to a folder takes the path out of the build, or into its repository's data.
    fn holds(&self, path: &Path) -> bool {
        let Ok(folder) = fs::canonicalize(path.parent().unwrap_or(path)) else {
            return false;
        };
        folder
            .strip_prefix(&self.real_top)
            .is_ok_and(|inner| !is_in_git_folder(inner))
    }
}

/// The files and folders that no `.gitignore` hides, but for `.git` and what is in `node_modules`.
fn not_ignored(top: &Path) -> HashSet<PathBuf> {
    let walk = WalkBuilder::new(top)
        .hidden(false)
        .require_git(false)
        .git_global(false)
        .ignore(false)
        .filter_entry(|entry| entry.file_name() != ".git" && !is_package(entry.path()))
        .build();
    // The walk gives folders too, hence the margin over the limit on files.
    let entries = walk.flatten().take(2 * MAX_FILES);
    entries.map(DirEntry::into_path).collect()
}

fn is_package(path: &Path) -> bool {
    path.parent()
        .is_some_and(|parent| parent.ends_with(NODE_MODULES))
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

    /// What is left out of a plugin with an ignored `node_modules` of this size, whose hook leads
    /// to this script.
    fn left_out(script: &str, bytes: u64) -> Option<bool> {
        let top = tempfile::tempdir().unwrap();
        for (path, text) in [
            (".gitignore", "node_modules"),
            (
                "package.json",
                r#"{ "devDependencies": { "@big/tool": "1" } }"#,
            ),
            ("README.md", "npm install @big/tool"),
            ("build.js", "import '@big/tool'"),
            ("hooks/hooks.json", "\"sh ${ROOT}/hook.sh\""),
            ("hook.sh", "node main.js # see the README"),
            ("main.js", "import './lib'"),
            ("lib/index.js", script),
            ("node_modules/@big/tool/blob", ""),
        ] {
            let path = top.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let blob = "node_modules/@big/tool/blob";
        let file = fs::File::create(top.path().join(blob)).unwrap();
        file.set_len(bytes).unwrap();
        let loaded = Loaded::from_folder("b", top.path(), &Conventions::of_all_clients()).unwrap();
        assert_eq!(
            loaded.build.files.contains_key(blob),
            loaded.left_out.is_empty()
        );
        loaded.left_out.first().map(|left| left.may_be_used)
    }

    #[test]
    fn a_large_ignored_node_modules_is_copied_only_if_a_hook_may_use_it_and_it_fits() {
        let (unused, used) = ("import 'node:fs'", "import '@big/tool'");
        assert_eq!(left_out(unused, 1), None);
        assert_eq!(left_out(unused, LARGE_IGNORED_FOLDER), Some(false));
        assert_eq!(left_out(used, LARGE_IGNORED_FOLDER), None);
        assert_eq!(left_out(used, MAX_BYTES + 1), Some(true));
    }

    #[test]
    #[cfg(unix)]
    fn a_file_that_a_hook_names_is_not_copied_through_a_link_out_of_the_plugin() {
        let [top, outside] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        fs::write(outside.path().join("key"), "").unwrap();
        for folder in ["hooks", "target"] {
            fs::create_dir(top.path().join(folder)).unwrap();
        }
        fs::write(top.path().join("Cargo.toml"), "").unwrap();
        fs::write(top.path().join("hooks/hooks.json"), "\"target/x/key\"").unwrap();
        std::os::unix::fs::symlink(outside.path(), top.path().join("target/x")).unwrap();

        let loaded = Loaded::from_folder("b", top.path(), &Conventions::default()).unwrap();
        let copied = Vec::from_iter(loaded.build.files.keys());
        assert_eq!(copied, ["Cargo.toml", "hooks/hooks.json"]);
    }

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
