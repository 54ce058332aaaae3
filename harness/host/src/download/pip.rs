//! Asks the user's pip for wheels. A source distribution is never fetched, since pip would run its
//! code to read it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::tool::{self, Outcome, one_line};
use crate::error::{Error, Result};
use crate::folder::children;
use crate::platform::Platform;
use crate::progress::{Monitor, Progress};

/// The ways to start pip from PATH, in the order in which they are tried: a program, and its first
/// arguments. Windows has `py` or `python`, where `python3` is often the Store's stub.
const LAUNCHERS: [(&str, &[&str]); 5] = [
    ("python3", AS_MODULE),
    ("pip3", &[]),
    ("py", AS_MODULE),
    ("python", AS_MODULE),
    ("pip", &[]),
];
const AS_MODULE: &[&str] = &["-m", "pip"];
const THROUGH_UV: &[&str] = &[
    "tool",
    "run",
    "--quiet",
    "--from=pip",
    "python",
    "-m",
    "pip",
];
/// With nothing to resolve, this prints only the indexes that uv would use.
const LIST_UVS_INDEXES: &[&str] = &["pip", "compile", "-", "--emit-index-url", "--no-header"];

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

/// Downloads the wheel that best fits `requirement` and `platform` into `folder`, which is private
/// and empty, and gives its path.
pub fn wheel(
    requirement: &str,
    platform: Platform,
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
    pip.fetch(requirement, &platform_tags(platform), folder, monitor)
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
    program: PathBuf,
    /// Those that come before pip's own.
    arguments: &'static [&'static str],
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
        let mut launchers = Vec::new();
        for (name, arguments) in LAUNCHERS {
            launchers.extend(tool::find_all(name).map(|program| (program, arguments)));
        }
        for (program, arguments) in launchers {
            if asks_to_be_installed(&program, monitor)? {
                continue;
            }
            // A shim or a stub may be on PATH with no pip behind it.
            let ask_for_version = [arguments, &["--version"]].concat();
            if output_of(&program, &ask_for_version, monitor)?.is_some() {
                return Ok(Some(Self {
                    program,
                    arguments,
                    indexes: Vec::new(),
                }));
            }
        }
        // uvx says where uv is, which need not be on PATH.
        let Some(uv) = tool::find("uv").or_else(|| env::var_os("UV").map(PathBuf::from)) else {
            return Ok(None);
        };
        let listing = output_of(&uv, LIST_UVS_INDEXES, monitor)?;
        Ok(listing.map(|listing| Self {
            program: uv,
            arguments: THROUGH_UV,
            indexes: index_variables(&listing),
        }))
    }

    /// Downloads the wheel for the first of the platform `tags` that has one, and gives its path.
    pub fn fetch(
        &self,
        requirement: &str,
        tags: &[String],
        folder: &Path,
        monitor: &Monitor,
    ) -> Result<PathBuf> {
        let mut command = self.download(tags, DEFAULT_PYTHON, folder);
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

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.arguments);
        command.envs(self.indexes.iter().cloned());
        command
    }

    /// The command, still without its requirements. It names all that pip would otherwise take from
    /// the Python that it runs on.
    pub fn download(&self, tags: &[String], python: &str, folder: &Path) -> Command {
        let mut command = self.command();
        command.args(OPTIONS).arg("--dest").arg(folder);
        command.arg(format!("--python-version={python}"));
        command.arg(format!("--abi=cp{}", python.replace('.', "")));
        for tag in tags {
            command.arg(format!("--platform={tag}"));
        }
        // These settings are about installing, and would refuse any download here.
        command.env("PIP_REQUIRE_VIRTUALENV", "0");
        command.env("PIP_REQUIRE_HASHES", "0");
        command
    }
}

/// Without Apple's developer tools, what macOS has as python3 and pip3 opens a dialog.
fn asks_to_be_installed(program: &Path, monitor: &Monitor) -> Result<bool> {
    if !cfg!(target_os = "macos") || !program.starts_with("/usr/bin") {
        return Ok(false);
    }
    let tools = output_of(Path::new("/usr/bin/xcode-select"), &["-p"], monitor)?;
    Ok(tools.is_none())
}

/// What a command prints, if it succeeds.
fn output_of(program: &Path, arguments: &[&str], monitor: &Monitor) -> Result<Option<String>> {
    let mut command = Command::new(program);
    command.args(arguments);
    tool::output_of(command, monitor)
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
pub(super) fn platform_tags(platform: Platform) -> Vec<String> {
    let processor = platform.processor();
    let versions = (5..=GLIBC_MINOR).rev();
    let mut tags: Vec<String> = versions
        .map(|minor| format!("manylinux_2_{minor}_{processor}"))
        .collect();
    tags.push(format!("manylinux2014_{processor}"));
    tags
}
