//! Asks the user's npm for metadata and archives.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::limits::{MAX_FETCHED_BYTES, too_large};
use super::logout::Logout;
use super::own_npm::OwnNpm;
use super::tool::{self, Outcome, one_line};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::folder::children;
use crate::progress::{Monitor, Progress};

/// Where a download grows, under npm's own cache. The archive itself only appears at the end.
const PARTIAL_DOWNLOADS: &str = "npm-cache/_cacache/tmp";

const WITHOUT_NPM: &str =
    "install Node.js with npm; or install pip or uv, and tenterhook fetches an npm";

const COMMON_OPTIONS: &[&str] = &[
    "--json",
    "--ignore-scripts",
    "--dry-run=false",
    "--no-update-notifier",
    "--loglevel=error",
    // npm's defaults wait over a minute before they admit that the registry is out of reach.
    "--fetch-retry-mintimeout=500",
    "--fetch-retry-maxtimeout=2000",
    "--workspaces=false",
];

pub(super) struct Npm {
    program: Program,
    logout: Logout,
}

/// The user's npm, or else tenterhook's own.
enum Program {
    OnPath(PathBuf),
    Own(OwnNpm),
}

impl Npm {
    /// `None` if the machine has neither npm nor the means to fetch it.
    pub fn find(monitor: &Monitor) -> Result<Option<Self>> {
        let program = match tool::find("npm") {
            Some(path) => Program::OnPath(path),
            None => {
                let cache = Cache::locate()?.watched_by(monitor);
                match OwnNpm::obtain(&cache, &monitor.timed())? {
                    Some(own) => Program::Own(own),
                    None => return Ok(None),
                }
            }
        };
        let mut npm = Self {
            program,
            logout: Logout::default(),
        };
        npm.logout = Logout::of_npm(npm.command(), monitor)?;
        Ok(Some(npm))
    }

    fn needed_for(package: &str, monitor: &Monitor) -> Result<Self> {
        Self::find(monitor)?.ok_or_else(|| {
            let cause = format!("npm is not on PATH, and it is needed to fetch {package}");
            Error::unavailable(cause, WITHOUT_NPM)
        })
    }

    /// `self` must outlive the command's run.
    pub fn command(&self) -> Command {
        let mut command = match &self.program {
            Program::OnPath(path) => Command::new(path),
            Program::Own(own) => own.command(),
        };
        self.logout.apply_to(&mut command);
        command.args(COMMON_OPTIONS);
        command
    }
}

/// Says which npm a run would use, and fetches nothing.
pub fn describe_npm(cache: &Cache, monitor: &Monitor) -> Result<String> {
    if tool::find("npm").is_some() {
        return Ok("found".into());
    }
    if OwnNpm::is_within_reach(cache, monitor)? {
        return Ok("not on PATH, so a pinned one is fetched through pip, once".into());
    }
    let cause = "not found: a client that is not cached must come from --archive";
    Err(Error::unavailable(cause, WITHOUT_NPM))
}

/// The texts in one field of a package's metadata.
pub fn npm_field(package: &str, field: &str, monitor: &Monitor) -> Result<Vec<String>> {
    monitor.check_may_fetch(&format!("the registry's listing of {package}"))?;
    let npm = Npm::needed_for(package, monitor)?;
    let mut command = npm.command();
    command.args(["view", "--cache=npm-cache", package, field]);
    let output = run(command, package, monitor, &mut || true)?;
    // Older releases of npm print nothing for a version that does not exist.
    let texts = texts_in(serde_json::from_str(&output).unwrap_or_default());
    if texts.is_empty() {
        return Err(unpublished(package));
    }
    Ok(texts)
}

/// npm 12 wraps every answer in a list. Earlier releases unwrap a list of one.
fn texts_in(answer: Value) -> Vec<String> {
    match answer {
        Value::String(text) => vec![text],
        Value::Array(items) => items.into_iter().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

/// Downloads a package's archive into `folder`, which is private and empty, and gives its path.
pub fn npm_archive(
    package: &str,
    expected_size: Option<u64>,
    folder: &Path,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<PathBuf> {
    monitor.check_may_fetch(package)?;
    let npm = Npm::needed_for(package, monitor)?;
    tell_download(monitor, package, 0, expected_size);
    let mut command = npm.command();
    command.args(["pack", package]);
    command.arg("--pack-destination").arg(folder);
    command.arg("--cache").arg(folder.join("npm-cache"));
    let mut done = 0;
    run(command, package, monitor, &mut || {
        let size = partial_download_size(folder);
        // Only the last update, below, may say that the download is complete.
        if size > done && expected_size.is_none_or(|total| size < total) {
            done = size;
            tell_download(monitor, package, done, expected_size);
        }
        size <= MAX_FETCHED_BYTES
    })?;

    let listing = std::fs::read_dir(folder).map_err(|error| cache.unwritable(&error))?;
    let mut files = listing.flatten().map(|file| file.path());
    let Some(archive) = files.find(|path| path.extension() == Some("tgz".as_ref())) else {
        return Err(fetch_failed(package, "it wrote no archive"));
    };
    let size = archive.metadata().map_or(done, |metadata| metadata.len());
    tell_download(monitor, package, size, Some(size));
    Ok(archive)
}

fn tell_download(monitor: &Monitor, package: &str, done: u64, total: Option<u64>) {
    monitor.tell(Progress::Download {
        what: package.into(),
        done,
        total,
    });
}

fn partial_download_size(folder: &Path) -> u64 {
    children(&folder.join(PARTIAL_DOWNLOADS))
        .iter()
        .filter_map(|file| file.metadata().ok())
        .map(|metadata| metadata.len())
        .max()
        .unwrap_or(0)
}

/// Runs npm for the sake of one package, and gives what it printed.
fn run(
    command: Command,
    package: &str,
    monitor: &Monitor,
    on_poll: &mut dyn FnMut() -> bool,
) -> Result<String> {
    match tool::run(command, monitor, on_poll)? {
        Outcome::Succeeded { stdout, .. } => Ok(stdout),
        Outcome::Failed { stdout, stderr } => Err(explain_failure(package, &stdout, &stderr)),
        Outcome::Stopped => Err(too_large(package)),
        Outcome::NotStarted(error) => Err(not_started(package, &error)),
    }
}

fn explain_failure(package: &str, stdout: &str, stderr: &str) -> Error {
    let output: Value = serde_json::from_str(stdout).unwrap_or_default();
    let error = &output["error"];
    if matches!(error["code"].as_str(), Some("E404" | "ETARGET")) {
        return unpublished(package);
    }
    fetch_failed(
        package,
        &one_line(error["summary"].as_str().unwrap_or(stderr)),
    )
}

fn not_started(package: &str, error: &io::Error) -> Error {
    Error::unavailable(
        format!("cannot start npm to fetch {package}: {error}"),
        "install Node.js with npm, or give a pinned version's archive with --archive",
    )
}

fn unpublished(package: &str) -> Error {
    Error::input(
        format!("the npm registry has no {package}"),
        "check the version, or ask for @latest",
    )
}

fn fetch_failed(package: &str, reason: &str) -> Error {
    let remedy = if reason.contains("ENOSPC") {
        "free some space, or set TENTERHOOK_CACHE to a folder on another disk"
    } else {
        "check the network and `npm config get registry`, or give a pinned version's archive \
         with --archive"
    };
    Error::unavailable(format!("npm could not fetch {package}: {reason}"), remedy)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    #[test]
    fn a_field_reads_the_same_with_or_without_a_list_around_it() {
        let texts = |answer| texts_in(serde_json::from_str(answer).unwrap());
        assert_eq!(texts(r#""1""#), ["1"]);
        assert_eq!(texts(r#"["1"]"#), ["1"]);
        assert_eq!(texts(r#"[["1", "2"]]"#), ["1", "2"]);
    }

    #[test]
    fn a_missing_version_is_bad_input() {
        let error = explain_failure("a@1.0.0", r#"{"error":{"code":"ETARGET"}}"#, "");
        assert_eq!(error.kind(), ErrorKind::Input);
    }

    #[test]
    fn a_dead_registry_is_unavailable_and_explained_in_one_clean_line() {
        let error = explain_failure("a@1.0.0", "", "\nnpm error \x1bECONNREFUSED\nmore");
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        insta::assert_snapshot!(error, @"npm could not fetch a@1.0.0: npm error ECONNREFUSED");
    }
}
