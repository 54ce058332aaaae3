//! Copies a folder, as it was at a git revision, into a temporary folder.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;
use tenterhook_core::util::text::excerpt;

use crate::error::{Error, Result};

/// The copied files. They are removed when this is dropped.
#[derive(Debug)]
pub struct Checkout {
    temporary: TempDir,
}

impl Checkout {
    /// `folder` at a revision of the repository that holds it. The repository is only read.
    pub fn new(folder: &Path, revision: &str) -> Result<Self> {
        let temporary =
            tempfile::tempdir().map_err(|error| Error::unwritable(&env::temp_dir(), &error))?;
        let git = Git {
            folder,
            revision,
            index: temporary.path().join("index"),
        };
        let checkout = Self { temporary };

        let top = PathBuf::from(git.run(folder, &["rev-parse", "--show-toplevel"])?);
        let inner = git.run(folder, &["rev-parse", "--show-prefix"])?;
        let tree = format!("{revision}:{inner}");
        git.run(&top, &["read-tree", "--end-of-options", &tree])?;
        let destination = format!("--prefix={}/", checkout.folder().display());
        git.run(&top, &["checkout-index", "--all", &destination])?;
        Ok(checkout)
    }

    pub fn folder(&self) -> PathBuf {
        self.temporary.path().join("files")
    }
}

/// Runs the git commands of one checkout.
struct Git<'a> {
    folder: &'a Path,
    revision: &'a str,
    /// An index of its own, so that the user's stays as it is.
    index: PathBuf,
}

impl Git<'_> {
    /// Gives what the command printed.
    fn run(&self, working_folder: &Path, arguments: &[&str]) -> Result<String> {
        let output = Command::new("git")
            .arg("-C")
            .arg(working_folder)
            .args(arguments)
            .env("GIT_INDEX_FILE", &self.index)
            .stdin(Stdio::null())
            .output()
            .map_err(|_| Error::unavailable("a `git:` build needs git", "install git"))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim_end().into());
        }
        let cause = format!(
            "git cannot read {} at `{}`: {}",
            self.folder.display(),
            self.revision,
            excerpt(&String::from_utf8_lossy(&output.stderr))
        );
        Err(Error::input(
            cause,
            "name a tag, branch or commit that holds it; a shallow clone needs `git fetch --tags`",
        ))
    }
}
