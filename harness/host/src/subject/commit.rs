//! Names the commit that a folder's build comes from, and tells whether the build differs from it.
//!
//! The digests of the files that are tested are compared with the commit's objects. So it does not
//! matter what git ignores, what the index says, or what has changed elsewhere in the repository.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tenterhook_core::format::build::{Build, Commit, FileMode, FileState};
use tenterhook_core::util::digest::sha256;
use tenterhook_core::util::json::{self, Lenient};

use super::git::{self, Entry};
use super::select::{MAX_BYTES, Selected};
use super::work_tree::{WorkTree, with_line_end};

/// `None` unless the repository's HEAD holds something in `top`, whose links are resolved.
pub fn of(top: &Path, build: &Build, selected: &Selected, work_tree: &WorkTree) -> Option<Commit> {
    if !git::is_in_repository(top) {
        return None;
    }
    let head = git::ask(top, &["rev-parse", "--verify", "HEAD^{commit}"])?;
    let id = head.trim();
    git::ask(top, &["rev-parse", "--verify", &format!("{id}:./")])?;

    let roots = selected.roots(top);
    let holds_all_roots = top
        .ancestors()
        .find(|above| roots.iter().all(|root| root.starts_with(above)))?;
    let mut comparison = Comparison {
        unmatched: tested_files(build, selected, work_tree),
        roots: HashSet::from_iter(roots),
        work_tree,
    };
    let is_clean = comparison.agrees_with(holds_all_roots, id)
        && comparison.unmatched.is_empty()
        && has_listed_entry(top, id, build);
    Some(Commit {
        id: id.into(),
        dirty: !is_clean,
    })
}

/// By their real paths, with the links that the build has a copy for.
fn tested_files(
    build: &Build,
    selected: &Selected,
    work_tree: &WorkTree,
) -> HashMap<PathBuf, FileState> {
    let mut tested = HashMap::new();
    for file in &selected.files {
        if let Some(state) = build.files.get(&file.name) {
            tested.insert(file.source.clone(), state.clone());
        }
    }
    for link in &selected.followed_links {
        let written = work_tree.link_target(&link.path).unwrap_or_default();
        let state = FileState {
            mode: FileMode::Link,
            sha256: sha256(written.as_os_str().as_encoded_bytes()),
        };
        tested.insert(link.path.clone(), state);
    }
    tested
}

/// Of a marketplace's file, only the plugin's own entry is tested.
fn has_listed_entry(top: &Path, commit: &str, build: &Build) -> bool {
    let Some(listing) = &build.listing else {
        return true;
    };
    let file = format!("{commit}:./{}", listing.path);
    let text = git::ask(top, &["cat-file", "blob", &file]).unwrap_or_default();
    json::parse(&text)["plugins"]
        .items()
        .contains(&build.listed_entry())
}

struct Comparison<'a> {
    /// The tested files that have not yet been found in the commit.
    unmatched: HashMap<PathBuf, FileState>,
    /// The files and folders that the build was taken from.
    roots: HashSet<PathBuf>,
    work_tree: &'a WorkTree,
}

/// A file of the commit, with the digest of the tested file in its place.
struct Pair {
    committed: Entry,
    tested_sha256: String,
}

impl Comparison<'_> {
    /// Whether what a commit holds under a folder is as it was tested. False if git cannot say.
    fn agrees_with(&mut self, folder: &Path, commit: &str) -> bool {
        let Some(entries) = git::committed(folder, commit) else {
            return false;
        };
        let mut pairs = Vec::new();
        for entry in entries {
            if let Some(tested) = self.unmatched.remove(&entry.path) {
                if entry.mode != Some(tested.mode) {
                    return false;
                }
                pairs.push(Pair {
                    committed: entry,
                    tested_sha256: tested.sha256,
                });
            } else if entry.mode.is_none() {
                if !self.agrees_with_submodule(folder, &entry) {
                    return false;
                }
            } else if self.is_in_a_root(&entry.path) && is_gone(&entry.path) {
                return false;
            }
        }
        self.have_same_contents(folder, &pairs)
    }

    fn agrees_with_submodule(&mut self, folder: &Path, submodule: &Entry) -> bool {
        let holds_a_root = self.roots.iter().any(|it| it.starts_with(&submodule.path));
        if !holds_a_root && !self.is_in_a_root(&submodule.path) {
            return true;
        }
        submodule.is_submodule_in(folder) && self.agrees_with(&submodule.path, &submodule.object)
    }

    fn is_in_a_root(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.roots.contains(above))
    }

    fn have_same_contents(&self, folder: &Path, pairs: &[Pair]) -> bool {
        let ids = String::from_iter(
            pairs
                .iter()
                .map(|pair| format!("{}\n", pair.committed.object)),
        );
        let started = git::input(ids.as_bytes()).and_then(|ids| {
            let mut command = git::command(folder);
            command.args(["cat-file", "--batch"]).stdin(ids);
            command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
        });
        let Ok(mut git) = started else {
            return false;
        };
        let mut objects = BufReader::new(git.stdout.take().expect("stdout is piped"));
        let are_same = pairs.iter().all(|pair| {
            next_object(&mut objects).is_some_and(|contents| self.is_tested(pair, contents))
        });
        // If there is more to print, git stops once nothing reads it.
        drop(objects);
        git.wait().is_ok() && are_same
    }

    fn is_tested(&self, pair: &Pair, mut contents: Vec<u8>) -> bool {
        if self
            .work_tree
            .is_checked_out_with_crlf(&pair.committed.path)
        {
            contents = with_line_end(&contents, b"\r\n");
        }
        sha256(contents) == pair.tested_sha256
    }
}

/// A file that is there, and not in the build, is one that no build takes, such as a secret.
fn is_gone(path: &Path) -> bool {
    match fs::symlink_metadata(path) {
        Ok(metadata) => metadata.is_dir(),
        Err(_) => true,
    }
}

/// Reads `ID blob SIZE` on a line, then the contents and a line end. `None` for an object that is
/// missing, or too large to be in a build.
fn next_object(objects: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut header = String::new();
    objects.read_line(&mut header).ok()?;
    let size: u64 = header.split_whitespace().nth(2)?.parse().ok()?;
    if size > MAX_BYTES {
        return None;
    }
    let mut contents = Vec::new();
    objects.take(size + 1).read_to_end(&mut contents).ok()?;
    contents.pop();
    Some(contents)
}
