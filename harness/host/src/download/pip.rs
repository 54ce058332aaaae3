//! Asks the user's pip for wheels. A source distribution is never fetched, since pip would run its
//! code to read it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::tool::{self, Outcome, one_line};
use crate::error::{Error, Result};
use crate::folder::children;
use crate::progress::{Monitor, Progress};

/// The ways to start pip, in the order in which they are tried.
const LAUNCHERS: [&[&str]; 3] = [&["python3", "-m", "pip"], &["pip3"], &["pip"]];
const THROUGH_UV: &[&str] = &[
    "uv",
    "tool",
    "run",
    "--quiet",
    "--from=pip",
    "python",
    "-m",
    "pip",
];

/// The minor version of the sandbox's glibc. A wheel for a later one would not load.
const GLIBC_MINOR: u32 = 36;
const DEFAULT_PYTHON: &str = "3.11";

const OPTIONS: &[&str] = &[
    "download",
    "--no-deps",
    "--only-binary=:all:",
    "--implementation=cp",
    "--no-input",
    "--disable-pip-version-check",
    "--progress-bar=off",
    "--retries=2",
];

/// Downloads the wheel that best fits `requirement` and `platform`, which is `linux-x64` or
/// `linux-arm64`, into `folder`, which is private and empty, and gives its path.
pub fn wheel(
    requirement: &str,
    platform: &str,
    folder: &Path,
    monitor: &Monitor,
) -> Result<PathBuf> {
    monitor.check_may_fetch(requirement)?;
    monitor.tell(Progress::Phase(format!("downloading {requirement}")));
    let Some(pip) = Pip::find(monitor)? else {
        return Err(Error::unavailable(
            format!("neither pip nor uv is on PATH, and one is needed to fetch {requirement}"),
            "install pip or uv",
        ));
    };
    let mut command = pip.download(platform, DEFAULT_PYTHON, folder);
    command.arg(requirement);
    let reason = match tool::run(command, monitor, &mut || true)? {
        Outcome::Succeeded { .. } => match wheels_in(folder).pop() {
            Some(wheel) => return Ok(wheel),
            None => "it wrote no wheel".into(),
        },
        Outcome::Failed { stderr, .. } => one_line(&stderr),
        Outcome::Stopped => return Err(Error::interrupted()),
        Outcome::NotStarted(error) => error.to_string(),
    };
    Err(Error::unavailable(
        format!("pip could not fetch {requirement}: {reason}"),
        "check the network and `pip config list`",
    ))
}

pub(super) fn wheels_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = children(folder);
    files.retain(|path| path.extension() == Some("whl".as_ref()));
    files
}

/// Whether the user has pip, or uv to run it with.
pub fn has_pip(monitor: &Monitor) -> Result<bool> {
    Ok(Pip::find(monitor)?.is_some())
}

/// The user's pip.
pub(super) struct Pip {
    launcher: &'static [&'static str],
    /// The variables that give it uv's indexes, where it runs through uv.
    indexes: Vec<(&'static str, OsString)>,
}

impl Pip {
    /// It is looked for once in a process.
    pub fn find(monitor: &Monitor) -> Result<Option<&'static Self>> {
        static FOUND: OnceLock<Option<Pip>> = OnceLock::new();
        if let Some(found) = FOUND.get() {
            return Ok(found.as_ref());
        }
        let found = Self::search(monitor)?;
        Ok(FOUND.get_or_init(|| found).as_ref())
    }

    fn search(monitor: &Monitor) -> Result<Option<Self>> {
        for launcher in LAUNCHERS {
            // A shim may be on PATH with no pip behind it.
            if output_of(&[launcher, &["--version"]].concat(), monitor)?.is_some() {
                let indexes = Vec::new();
                return Ok(Some(Self { launcher, indexes }));
            }
        }
        // With nothing to resolve, this prints only the indexes that uv would use.
        let list_indexes = [
            "uv",
            "pip",
            "compile",
            "-",
            "--emit-index-url",
            "--no-header",
        ];
        Ok(output_of(&list_indexes, monitor)?.map(|listing| Self {
            launcher: THROUGH_UV,
            indexes: index_variables(&listing),
        }))
    }

    /// The command, still without its requirements.
    pub fn download(&self, platform: &str, python: &str, folder: &Path) -> Command {
        let mut command = command_of(self.launcher);
        command.args(OPTIONS).arg("--dest").arg(folder);
        command.arg(format!("--python-version={python}"));
        for tag in platform_tags(platform) {
            command.arg(format!("--platform={tag}"));
        }
        command.envs(self.indexes.iter().cloned());
        // These settings are about installing, and would refuse any download here.
        command.env("PIP_REQUIRE_VIRTUALENV", "0");
        command.env("PIP_REQUIRE_HASHES", "0");
        command
    }
}

fn command_of(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]);
    command
}

/// What a command prints, if it succeeds.
fn output_of(words: &[&str], monitor: &Monitor) -> Result<Option<String>> {
    match tool::run(command_of(words), monitor, &mut || true)? {
        Outcome::Succeeded { stdout, .. } => Ok(Some(stdout)),
        Outcome::Failed { .. } | Outcome::NotStarted(_) | Outcome::Stopped => Ok(None),
    }
}

/// Reads index options as a requirements file has them. They go to pip as variables, since an
/// address may hold a password and any user can read a command line.
fn index_variables(listing: &str) -> Vec<(&'static str, OsString)> {
    let mut variables = Vec::new();
    for (option, variable) in [
        ("--index-url ", "PIP_INDEX_URL"),
        ("--extra-index-url ", "PIP_EXTRA_INDEX_URL"),
    ] {
        let lines = listing.lines();
        let addresses: Vec<&str> = lines.filter_map(|line| line.strip_prefix(option)).collect();
        if !addresses.is_empty() {
            variables.push((variable, addresses.join(" ").into()));
        }
    }
    variables
}

/// Every tag that the sandbox can load, best first. pip infers none from a `manylinux_2_N` tag.
fn platform_tags(platform: &str) -> Vec<String> {
    let processor = match platform {
        "linux-arm64" => "aarch64",
        _ => "x86_64",
    };
    let versions = (5..=GLIBC_MINOR).rev();
    let mut tags: Vec<String> = versions
        .map(|minor| format!("manylinux_2_{minor}_{processor}"))
        .collect();
    tags.push(format!("manylinux2014_{processor}"));
    tags
}
