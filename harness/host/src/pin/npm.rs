//! Asks the user's npm for metadata and archives.
//!
//! npm knows the user's mirror and proxy, which is why tenterhook does not call the registry
//! itself. It never runs a package's scripts here.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::folder::children;
use crate::progress::{Monitor, Progress};

const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// Where a download grows, under npm's own cache. The archive itself only appears at the end.
const PARTIAL_DOWNLOADS: &str = "npm-cache/_cacache/tmp";
/// How much of npm's own words an error repeats.
const MAX_REASON_CHARS: usize = 200;

const COMMON_OPTIONS: &[&str] = &[
    "--json",
    "--ignore-scripts",
    "--dry-run=false",
    "--no-update-notifier",
    "--loglevel=error",
    // npm's defaults wait over a minute before they admit that the registry is out of reach.
    "--fetch-retry-mintimeout=500",
    "--fetch-retry-maxtimeout=2000",
    "--cache=npm-cache",
    "--workspaces=false",
];

/// One field of a package's metadata.
pub(super) fn view(package: &str, field: &str, monitor: &Monitor) -> Result<Value> {
    let folder =
        tempfile::tempdir().map_err(|error| Error::unwritable(&std::env::temp_dir(), &error))?;
    let arguments = ["view", package, field];
    let output = run(&arguments, package, folder.path(), monitor, || {})?;
    // Older releases of npm print nothing for a version that does not exist.
    serde_json::from_slice(&output).map_err(|_| unpublished(package))
}

/// Downloads a package's archive into `folder`, which is private and empty, and gives its path.
pub(super) fn pack(
    package: &str,
    expected_size: Option<u64>,
    folder: &Path,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<PathBuf> {
    tell_download(monitor, package, 0, expected_size);
    let mut done = 0;
    let arguments = ["pack", package, "--pack-destination=."];
    run(&arguments, package, folder, monitor, || {
        let size = partial_download_size(folder);
        // Only the last update, below, may say that the download is complete.
        if size > done && expected_size.is_none_or(|total| size < total) {
            done = size;
            tell_download(monitor, package, done, expected_size);
        }
    })?;

    let listing = fs::read_dir(folder).map_err(|error| cache.unwritable(&error))?;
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

/// Runs npm in `folder`, and gives what it printed. `on_poll` is called often while it runs.
fn run(
    arguments: &[&str],
    package: &str,
    folder: &Path,
    monitor: &Monitor,
    on_poll: impl FnMut(),
) -> Result<Vec<u8>> {
    let stdout_path = folder.join("npm.out");
    let stderr_path = folder.join("npm.err");
    let child = Command::new("npm")
        .args(arguments)
        .args(COMMON_OPTIONS)
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(create_file(&stdout_path)?)
        .stderr(create_file(&stderr_path)?)
        .spawn()
        .map_err(|error| not_started(package, &error))?;
    let status = wait(child, monitor, on_poll)?;

    let stdout = fs::read(&stdout_path).unwrap_or_default();
    if status.success() {
        return Ok(stdout);
    }
    // Ctrl-C reaches npm too, and may end it first.
    if monitor.interrupted() {
        return Err(Error::interrupted());
    }
    let stderr = fs::read_to_string(&stderr_path).unwrap_or_default();
    Err(explain_failure(package, &stdout, &stderr))
}

fn create_file(path: &Path) -> Result<File> {
    File::create(path).map_err(|error| Error::unwritable(path, &error))
}

fn wait(mut child: Child, monitor: &Monitor, mut on_poll: impl FnMut()) -> Result<ExitStatus> {
    while !monitor.interrupted() {
        if let Some(status) = child.try_wait().map_err(Error::internal)? {
            return Ok(status);
        }
        std::thread::sleep(POLL_INTERVAL);
        on_poll();
    }
    let _ = child.kill();
    let _ = child.wait();
    Err(Error::interrupted())
}

fn explain_failure(package: &str, stdout: &[u8], stderr: &str) -> Error {
    let output: Value = serde_json::from_slice(stdout).unwrap_or_default();
    let error = &output["error"];
    if matches!(error["code"].as_str(), Some("E404" | "ETARGET")) {
        return unpublished(package);
    }
    let message = error["summary"].as_str().unwrap_or(stderr);
    let first_line = message.lines().find(|line| !line.trim().is_empty());
    let reason: String = first_line
        .unwrap_or("it gave no reason")
        .chars()
        .filter(|character| !character.is_control())
        .take(MAX_REASON_CHARS)
        .collect();
    fetch_failed(package, &reason)
}

fn not_started(package: &str, error: &io::Error) -> Error {
    let cause = if error.kind() == io::ErrorKind::NotFound {
        format!("npm is not on PATH, and it is needed to fetch {package}")
    } else {
        format!("cannot start npm to fetch {package}: {error}")
    };
    Error::unavailable(
        cause,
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
    fn a_missing_version_is_bad_input() {
        let error = explain_failure("a@1.0.0", br#"{"error":{"code":"ETARGET"}}"#, "");
        assert_eq!(error.kind(), ErrorKind::Input);
    }

    #[test]
    fn a_dead_registry_is_unavailable_and_explained_in_one_clean_line() {
        let error = explain_failure("a@1.0.0", b"", "\nnpm error \x1bECONNREFUSED\nmore");
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        insta::assert_snapshot!(error, @"npm could not fetch a@1.0.0: npm error ECONNREFUSED");
    }
}
