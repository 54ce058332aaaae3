//! Copies a folder, as it was at a git revision, into a temporary folder.
//!
//! The user's repository is only asked what the revision names. A new, empty one that borrows its
//! objects writes the files, with no filter or hook. It writes them alike on every system: modes
//! and links stay in its index, where a `WorkTree` finds them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;
use tenterhook_core::format::build::FileMode;
use tenterhook_core::util::text::excerpt;

use super::find::Conventions;
use super::git;
use crate::download::PORTABLE_GIT_SETTINGS;
use crate::error::{Error, Result};
use crate::folder::{stored_path, temporary_folder};

const OBJECTS: &str = "GIT_OBJECT_DIRECTORY";

/// The copied files. They are removed when this is dropped.
#[derive(Debug)]
pub struct Checkout {
    temporary: TempDir,
    /// The folder's path from the top of the repository.
    inner: PathBuf,
    /// `None` for a revision that names only a tree.
    pub commit: Option<String>,
}

impl Checkout {
    /// `folder` at a revision of the repository that holds it, with what a plugin there takes from
    /// its marketplace. The repository is only read.
    pub fn new(folder: &Path, revision: &str, conventions: &Conventions) -> Result<Self> {
        let git = Git { folder, revision };
        let object = git.rev_parse(&["--verify", "--end-of-options", revision])?;
        git.rev_parse(&["--verify", &format!("{object}:./")])?;
        let checkout = Self {
            temporary: temporary_folder()?,
            inner: git.rev_parse(&["--show-prefix"])?.into(),
            commit: git
                .rev_parse(&["--verify", &format!("{object}^{{commit}}")])
                .ok(),
        };

        let objects = git.rev_parse(&["--path-format=absolute", "--git-path", "objects"])?;
        let format = git.rev_parse(&["--show-object-format"])?;
        let folder = checkout.folder();
        fs::create_dir_all(&folder).map_err(|error| Error::unwritable(&folder, &error))?;
        let format = format!("--object-format={format}");
        git.run(checkout.own_git().args(["init", "--template=", &format]))?;
        for setting in PORTABLE_GIT_SETTINGS {
            git.run(checkout.own_git().arg("config").args(setting))?;
        }
        let mut read = checkout.own_git();
        git.run(read.env(OBJECTS, &objects).args(["read-tree", &object]))?;

        let mut list = checkout.own_git();
        let files = git.run(
            list.args(["ls-files", "-z", "--"])
                .args(checkout.wanted(conventions)),
        )?;
        if git::setting(&folder, "core.ignoreCase") == Some(true) {
            require_distinct_without_case(&String::from_utf8_lossy(&files), revision)?;
        }
        let files =
            git::input(&files).map_err(|error| Error::unwritable(&env::temp_dir(), &error))?;
        let mut write = checkout.own_git();
        write.env(OBJECTS, &objects).stdin(files);
        git.run(write.args(["checkout-index", "-z", "--stdin"]))?;
        Ok(checkout)
    }

    /// The paths to write: the folder, and the files above it that bear on its build. Only a link
    /// can need the rest of a marketplace.
    fn wanted(&self, conventions: &Conventions) -> Vec<String> {
        let own_files = git::staged(&self.folder()).unwrap_or_default();
        let has_links = own_files.iter().any(|it| it.mode == Some(FileMode::Link));
        let mut wanted = vec![self.inner.clone()];
        for above in self.inner.ancestors().skip(1) {
            wanted.push(above.join(".gitignore"));
            for name in &conventions.marketplaces {
                let marketplace = above.join(name);
                if has_links && self.has_file(&marketplace) {
                    wanted.push(above.into());
                }
                wanted.push(marketplace);
            }
        }
        // Git takes no empty path for the top.
        wanted
            .iter()
            .map(|path| format!("./{}", stored_path(path)))
            .collect()
    }

    fn has_file(&self, path: &Path) -> bool {
        let listed = git::ask(&self.top(), &["ls-files", "--", &stored_path(path)]);
        listed.is_some_and(|listed| !listed.is_empty())
    }

    /// It has none of the user's settings either: the files' attributes could choose a filter there.
    fn own_git(&self) -> Command {
        let mut command = git::command(&self.top());
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("GIT_") && name != "GIT_EXEC_PATH" {
                command.env_remove(name);
            }
        }
        command
            .env(
                "GIT_CONFIG_GLOBAL",
                self.temporary.path().join("no-settings"),
            )
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    fn top(&self) -> PathBuf {
        self.temporary.path().join("files")
    }

    pub fn folder(&self) -> PathBuf {
        self.top().join(&self.inner)
    }
}

/// `files` has a NUL after each path.
fn require_distinct_without_case(files: &str, revision: &str) -> Result<()> {
    let mut seen = HashSet::new();
    let mut paths = files.split_terminator('\0');
    let Some(second) = paths.find(|path| !seen.insert(path.to_lowercase())) else {
        return Ok(());
    };
    Err(Error::input(
        format!(
            "at `{revision}`, another file's name differs only in case from {}",
            excerpt(second)
        ),
        "this disk cannot hold both: name another revision, or run on Linux",
    ))
}

/// Runs the git commands of one checkout.
struct Git<'a> {
    folder: &'a Path,
    revision: &'a str,
}

impl Git<'_> {
    /// Asks the user's repository.
    fn rev_parse(&self, arguments: &[&str]) -> Result<String> {
        let printed = self.run(git::command(self.folder).arg("rev-parse").args(arguments))?;
        Ok(String::from_utf8_lossy(&printed)
            .trim_end_matches('\n')
            .into())
    }

    /// Gives what the command printed.
    fn run(&self, command: &mut Command) -> Result<Vec<u8>> {
        let output = command
            .output()
            .map_err(|_| Error::unavailable("a `git:` build needs git", "install git"))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let cause = format!(
            "git cannot read {} at `{}`: {}",
            self.folder.display(),
            self.revision,
            excerpt(&String::from_utf8_lossy(&output.stderr))
        );
        Err(Error::input(
            cause,
            "name a tag, branch or commit that holds it; a shallow clone needs `git fetch --tags`, and \
             a partial one `git fetch --refetch --no-filter`",
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_only_in_case_are_refused() {
        assert!(require_distinct_without_case("a.sh\0b/A.sh\0", "v1").is_ok());
        assert!(require_distinct_without_case("a.sh\0b\0A.sh\0", "v1").is_err());
    }
}
