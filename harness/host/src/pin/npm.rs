//! Asks npm for metadata and archives. npm knows the user's mirror and proxy; it never runs a script here.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::progress::{Monitor, Progress};

const POLL: Duration = Duration::from_millis(25);
/// Where a download grows, under npm's own cache. The archive itself only appears at the end.
const PARTIAL: &str = "npm-cache/_cacache/tmp";

/// One field of a package's metadata.
pub(super) fn view(package: &str, field: &str, monitor: &Monitor) -> Result<Value> {
    let folder =
        tempfile::tempdir().map_err(|error| Error::unwritable(&std::env::temp_dir(), &error))?;
    let output = run(
        &["view", package, field],
        package,
        folder.path(),
        monitor,
        || {},
    )?;
    // Older releases of npm print nothing for a version that does not exist.
    serde_json::from_slice(&output).map_err(|_| unpublished(package))
}

/// Downloads an archive into `folder`, which is private and empty.
pub(super) fn pack(
    package: &str,
    total: Option<u64>,
    folder: &Path,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<PathBuf> {
    let tell = |done, total| {
        monitor.tell(Progress::Download {
            what: package.into(),
            done,
            total,
        })
    };
    tell(0, total);
    let mut done = 0;
    run(
        &["pack", package, "--pack-destination=."],
        package,
        folder,
        monitor,
        || {
            let partial = fs::read_dir(folder.join(PARTIAL))
                .into_iter()
                .flatten()
                .flatten();
            let size = partial
                .filter_map(|file| Some(file.metadata().ok()?.len()))
                .max()
                .unwrap_or(0);
            if size > done && total.is_none_or(|total| size < total) {
                done = size;
                tell(done, total);
            }
        },
    )?;
    let files = fs::read_dir(folder)
        .map_err(|error| cache.unwritable(&error))?
        .flatten()
        .map(|file| file.path());
    let archive = files
        .into_iter()
        .find(|path| path.extension().is_some_and(|ending| ending == "tgz"));
    let archive = archive.ok_or_else(|| failed(package, "it wrote no archive"))?;
    let size = archive.metadata().map_or(done, |metadata| metadata.len());
    tell(size, Some(size));
    Ok(archive)
}

fn run(
    arguments: &[&str],
    package: &str,
    folder: &Path,
    monitor: &Monitor,
    mut tick: impl FnMut(),
) -> Result<Vec<u8>> {
    let (stdout, stderr) = (folder.join("npm.out"), folder.join("npm.err"));
    let create = |path: &Path| File::create(path).map_err(|error| Error::unwritable(path, &error));
    let mut child = Command::new("npm")
        .args(arguments)
        .args([
            "--json",
            "--ignore-scripts",
            "--dry-run=false",
            "--no-update-notifier",
            "--loglevel=error",
        ])
        // npm's defaults wait over a minute before they admit that the registry is out of reach.
        .args([
            "--fetch-retry-mintimeout=500",
            "--fetch-retry-maxtimeout=2000",
        ])
        .args(["--cache=npm-cache", "--workspaces=false"])
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(create(&stdout)?)
        .stderr(create(&stderr)?)
        .spawn()
        .map_err(|error| not_started(package, &error))?;
    let status = loop {
        if monitor.interrupted() {
            let _ = child.kill();
            let _ = child.wait();
            return Err(Error::interrupted());
        }
        match child.try_wait().map_err(Error::internal)? {
            Some(status) => break status,
            None => std::thread::sleep(POLL),
        }
        tick();
    };
    let output = fs::read(&stdout).unwrap_or_default();
    match status.success() {
        true => Ok(output),
        // Ctrl-C reaches npm too, and may end it first.
        false if monitor.interrupted() => Err(Error::interrupted()),
        false => Err(explain(
            package,
            &output,
            &fs::read_to_string(&stderr).unwrap_or_default(),
        )),
    }
}

fn explain(package: &str, stdout: &[u8], stderr: &str) -> Error {
    let report: Value = serde_json::from_slice(stdout).unwrap_or_default();
    if matches!(report["error"]["code"].as_str(), Some("E404" | "ETARGET")) {
        return unpublished(package);
    }
    let said = report["error"]["summary"].as_str().unwrap_or(stderr);
    let line = said
        .lines()
        .find(|line| !line.trim().is_empty())
        .unwrap_or("it gave no reason");
    failed(
        package,
        &line
            .chars()
            .filter(|character| !character.is_control())
            .take(200)
            .collect::<String>(),
    )
}

fn not_started(package: &str, error: &io::Error) -> Error {
    let cause = match error.kind() {
        io::ErrorKind::NotFound => {
            format!("npm is not on PATH, and it is needed to fetch {package}")
        }
        _ => format!("cannot start npm to fetch {package}: {error}"),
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

fn failed(package: &str, reason: &str) -> Error {
    let remedy = match reason.contains("ENOSPC") {
        true => "free some space, or set TENTERHOOK_CACHE to a folder on another disk",
        false => {
            "check the network and `npm config get registry`, or give a pinned version's archive with --archive"
        }
    };
    Error::unavailable(format!("npm could not fetch {package}: {reason}"), remedy)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn a_missing_version_is_bad_input_and_a_dead_registry_is_not() {
        assert_eq!(
            explain("a@1.0.0", br#"{"error":{"code":"ETARGET"}}"#, "").kind(),
            ErrorKind::Input
        );
        let dead = explain("a@1.0.0", b"", "\nnpm error \x1bECONNREFUSED\nmore");
        assert_eq!(dead.kind(), ErrorKind::Unavailable);
        assert_eq!(
            dead.to_string(),
            "npm could not fetch a@1.0.0: npm error ECONNREFUSED"
        );
    }
}
