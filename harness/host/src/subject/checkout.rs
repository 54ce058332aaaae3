//! Copies a folder, as it was at a git revision, into a temporary folder.
//!
//! A repository's settings can make git run programs: filters, hooks, a file system monitor. So the
//! repository is only asked which tree the revision names, and a new, empty one that borrows its
//! objects writes the files.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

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
        let checkout = Self { temporary };
        let git = Git { folder, revision };
        let tree = git.ask(&["--verify", "--end-of-options", &format!("{revision}:./")])?;
        let objects = git.ask(&["--path-format=absolute", "--git-path", "objects"])?;
        let format = format!("--object-format={}", git.ask(&["--show-object-format"])?);

        let files = checkout.folder();
        fs::create_dir(&files).map_err(|error| Error::unwritable(&files, &error))?;
        let mut init = checkout.own_git();
        git.run(init.args(["init", "--template=", &format]))?;
        let mut read = checkout.own_git();
        read.env("GIT_OBJECT_DIRECTORY", objects);
        git.run(read.args(["read-tree", "--reset", "-u", &tree]))?;
        Ok(checkout)
    }

    /// It has none of the user's settings either: the files' attributes could choose a filter there.
    fn own_git(&self) -> Command {
        let own = self.temporary.path();
        let mut command = Command::new("git");
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("GIT_") && name != "GIT_EXEC_PATH" {
                command.env_remove(name);
            }
        }
        command
            .current_dir(self.folder())
            .env("GIT_DIR", own.join("repository"))
            .env("GIT_WORK_TREE", self.folder())
            .env("GIT_CONFIG_GLOBAL", own.join("no-settings"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn folder(&self) -> PathBuf {
        self.temporary.path().join("files")
    }
}

/// Runs the git commands of one checkout.
struct Git<'a> {
    folder: &'a Path,
    revision: &'a str,
}

impl Git<'_> {
    /// Runs `git rev-parse` in the user's repository.
    fn ask(&self, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new("git");
        command.arg("-C").arg(self.folder);
        command.args(["-c", "core.fsmonitor=false", "rev-parse"]);
        // A partial clone would fetch what it lacks, from wherever and however its settings say.
        self.run(command.args(arguments).env("GIT_ALLOW_PROTOCOL", "none"))
    }

    /// Gives what the command printed.
    fn run(&self, command: &mut Command) -> Result<String> {
        let output = command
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
            "name a tag, branch or commit that holds it; a shallow clone needs `git fetch --tags`, and \
             a partial one `git fetch --refetch --no-filter`",
        ))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn no_program_that_the_repository_names_is_run() {
        let folder = tempfile::tempdir().unwrap();
        let script = r#"
            git init -q 'my repo'; cd 'my repo'; mkdir plugin
            echo old >plugin/file; echo '* filter=own' >plugin/.gitattributes
            git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm old
            echo new >plugin/file
            printf '#!/bin/sh\ntouch "%s/escaped"\n' "$0" >"$0/mark"; chmod +x "$0/mark"
            git config filter.own.smudge "$0/mark"; git config core.fsmonitor "$0/mark"
            mkdir -p .git/hooks; cp "$0/mark" .git/hooks/post-index-change"#;
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).arg(folder.path());
        assert!(shell.current_dir(&folder).status().unwrap().success());

        let checkout = Checkout::new(&folder.path().join("my repo/plugin"), "HEAD").unwrap();
        assert!(!folder.path().join("escaped").exists());
        assert_eq!(fs::read(checkout.folder().join("file")).unwrap(), b"old\n");
    }
}
