//! Fetches one commit of a stranger's repository, and writes its files.
//!
//! Git gets none of the user's settings but those that say where and how to connect. So it has no
//! login, and no filter for the files' attributes to choose. Links stay plain files, and modes stay
//! in the index, where a build is read from on any system.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::limits::{MAX_FETCHED_BYTES, MAX_FETCHED_FILES, too_large};
use super::logout::without_login;
use super::tool::{self, Outcome, one_line};
use crate::error::{Error, Result};
use crate::progress::{Monitor, Progress};

const KEPT_SETTINGS: &str = r"^(url\..*\.insteadof|http\.(.*\.)?(proxy|ssl(verify|cainfo|capath|backend))|safe\.directory)$";
const KEPT_VARIABLES: [&str; 3] = ["GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"];
/// Not ssh, which always logs in.
const PROTOCOLS: [&str; 4] = ["https", "http", "git", "file"];
/// Under these, git writes the same files on every system, and keeps modes and links in its index.
pub const PORTABLE_GIT_SETTINGS: [[&str; 2]; 3] = [
    ["core.fileMode", "false"],
    ["core.symlinks", "false"],
    ["core.eol", "lf"],
];
/// A few trees that name each other can list billions of files.
const MAX_LISTING_BYTES: u64 = 64 << 20;

/// `folder` is private and empty, and the caller has validated `revision`. Gives the commit's id.
pub fn clone_at(url: &str, revision: &str, folder: &Path, monitor: &Monitor) -> Result<String> {
    if !url.starts_with("file://") {
        monitor.check_may_fetch(url)?;
    }
    monitor.tell(Progress::Phase(format!("fetching {url}")));
    let git = Git {
        program: tool::find("git").ok_or_else(|| {
            Error::unavailable(format!("git is needed to fetch {url}"), "install git")
        })?,
        home: tool::neutral_folder()?,
        url,
        folder,
        monitor: &monitor.timed(),
    };
    git.copy_users_settings()?;
    git.run(&["init", "--quiet", "--template="])?;
    for [name, value] in PORTABLE_GIT_SETTINGS {
        git.run(&["config", name, value])?;
    }
    let options = [
        "--depth=1",
        "--no-tags",
        "--no-recurse-submodules",
        "--no-auto-gc",
    ];
    git.run(&[&["fetch", "--quiet"], &options[..], &["--", url, revision]].concat())?;
    let commit = git.run(&["rev-parse", "--verify", "FETCH_HEAD^{commit}"])?;
    let commit = commit.trim();

    if !is_within_limits(&git.run(&["ls-tree", "-r", "-l", commit])?) {
        return Err(too_large(url));
    }
    git.run(&["update-ref", "HEAD", commit])?;
    git.run(&["read-tree", commit])?;
    git.run(&["checkout-index", "--all", "--index"])?;
    Ok(commit.into())
}

/// Each line has MODE TYPE OBJECT SIZE PATH.
fn is_within_limits(listing: &str) -> bool {
    let sizes = listing
        .lines()
        .filter_map(|it| it.split_whitespace().nth(3));
    let sizes = sizes.map(|size| size.parse().unwrap_or(0));
    listing.lines().count() <= MAX_FETCHED_FILES
        && sizes.fold(0, u64::saturating_add) <= MAX_FETCHED_BYTES
}

/// A rule that rewrites addresses may be the user's way to log in.
fn is_without_login(setting: &str) -> bool {
    let Some(base) = setting.strip_prefix("url.") else {
        return true;
    };
    let is_by_ssh = match base.split_once("://") {
        Some((protocol, _)) => !PROTOCOLS.contains(&protocol),
        None => !Path::new(base).is_absolute(),
    };
    !is_by_ssh && without_login(base) == base
}

struct Git<'a> {
    program: PathBuf,
    /// Stands for the user's, which may have a `.netrc`.
    home: TempDir,
    url: &'a str,
    folder: &'a Path,
    monitor: &'a Monitor,
}

impl Git<'_> {
    fn copy_users_settings(&self) -> Result<()> {
        let mut list = Command::new(&self.program);
        list.args(["config", "-z", "--get-regexp", KEPT_SETTINGS]);
        // It fails where there are none.
        let Some(stdout) = tool::output_of(list, self.monitor)? else {
            return Ok(());
        };
        for (name, value) in stdout.split('\0').filter_map(|it| it.split_once('\n')) {
            if is_without_login(name) {
                self.run(&["config", "--global", "--add", name, value])?;
            }
        }
        Ok(())
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("GIT_") && !KEPT_VARIABLES.contains(&&*text) {
                command.env_remove(name);
            }
        }
        let home = self.home.path();
        command
            .env_remove("NETRC")
            .env_remove("SSH_ASKPASS")
            .env("HOME", home)
            .env("XDG_CONFIG_HOME", home)
            .env("GIT_CONFIG_GLOBAL", home.join("settings"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_ALLOW_PROTOCOL", PROTOCOLS.join(":"));
        command.arg("-C").arg(dunce::simplified(self.folder));
        command
    }

    /// Gives what git printed.
    fn run(&self, arguments: &[&str]) -> Result<String> {
        let mut command = self.command();
        command.args(arguments);
        let objects = self.folder.join(".git");
        let mut has_room_to_fetch = tool::while_within(&objects, MAX_FETCHED_BYTES);
        let mut has_room_to_print = tool::while_within(self.home.path(), MAX_LISTING_BYTES);
        let watcher = &mut || has_room_to_fetch() && has_room_to_print();
        let reason = match tool::run_in(&self.home, command, self.monitor, watcher)? {
            Outcome::Succeeded { stdout, .. } => return Ok(stdout),
            Outcome::Stopped => return Err(too_large(self.url)),
            Outcome::NotStarted(error) => error.to_string(),
            Outcome::Failed { stderr, .. } => one_line(&stderr),
        };
        Err(Error::input(
            format!("git cannot fetch {}: {reason}", self.url),
            "check the address, and name a branch, a tag or a commit's whole id; no login is used, \
             so clone a private repository yourself and name its folder",
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewrite_to_ssh_or_to_a_token_is_dropped() {
        assert!(is_without_login("url.https://mirror.test/.insteadof"));
        assert!(is_without_login("http.proxy"));
        for base in [
            "git@code.test:",
            "ssh://code.test/",
            "https://token@code.test/",
        ] {
            assert!(
                !is_without_login(&format!("url.{base}.insteadof")),
                "{base}"
            );
        }
    }

    #[test]
    fn a_commit_is_weighed_before_its_files_are_written() {
        let listing = |size: u64| format!("100644 blob 1f {size}\ta\n160000 commit 2e -\tb\n");
        assert!(is_within_limits(&listing(MAX_FETCHED_BYTES)));
        assert!(!is_within_limits(&listing(MAX_FETCHED_BYTES + 1)));
    }
}
