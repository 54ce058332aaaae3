//! Finds programs and libraries on this machine, and asks a program about itself.

use std::env;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tenterhook_core::format::layout;

use super::unix_files;
use crate::folder::children;
use crate::platform::Platform;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
const ANSWER_POLL_INTERVAL: Duration = Duration::from_millis(2);
const MAX_ANSWER_BYTES: u64 = 1 << 20;
/// As much of a script's first line as Linux reads.
const MAX_SHEBANG_BYTES: u64 = 256;
pub const ANY_EXECUTE_BIT: u32 = 0o111;

/// Variables that would make a program name folders other than those it was installed with.
const MISLEADING_VARIABLES: [&str; 5] = [
    "PERL5LIB",
    "PERLLIB",
    "PERL5OPT",
    "NODE_OPTIONS",
    "GIT_EXEC_PATH",
];

/// This machine, as a source of programs for a sandbox.
pub struct Machine {
    /// Whether its programs can run in the sandbox at all.
    pub can_lend: bool,
    /// The folders that are searched for programs.
    folders: Vec<PathBuf>,
}

impl Machine {
    pub fn lending_to(platform: Platform) -> Self {
        if platform.is_this_machines() {
            return Self::current();
        }
        Self {
            can_lend: false,
            folders: Vec::new(),
        }
    }

    /// The absolute folders of `PATH`, then the standard ones.
    fn current() -> Self {
        let path = env::var_os("PATH").unwrap_or_default();
        Self::searching(env::split_paths(&path).chain(env::split_paths(layout::PATH)))
    }

    pub fn searching(candidates: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut folders = Vec::new();
        for folder in candidates {
            let is_usable = folder.is_absolute() && folder.to_str().is_some() && folder.is_dir();
            if is_usable && !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        Self {
            can_lend: true,
            folders,
        }
    }

    /// The program that a shell would run for this name.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        self.find_all(name).next()
    }

    /// Every program of this name, in the order that a shell would try them.
    pub fn find_all(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let folders = if is_program_name(name) {
            &self.folders[..]
        } else {
            &[]
        };
        folders
            .iter()
            .map(move |folder| folder.join(name))
            .filter(|path| is_executable(path))
    }
}

/// Whether a shell on this machine would find the program.
pub fn on_this_machine(program: &str) -> bool {
    Machine::current().find(program).is_some()
}

pub fn is_program_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains('/') && !name.contains(char::is_control)
}

pub fn is_executable(path: &Path) -> bool {
    let Ok(file) = fs::metadata(path) else {
        return false;
    };
    file.is_file() && unix_files::mode(&file).is_some_and(|mode| mode & ANY_EXECUTE_BIT != 0)
}

/// The lines that one of the machine's own programs prints, if it succeeds in time.
///
/// It runs in `/`, so no project's files steer it.
pub fn ask(program: &Path, arguments: &[&str]) -> Option<Vec<String>> {
    let mut output = tempfile::tempfile().ok()?;
    let mut command = Command::new(program);
    for variable in MISLEADING_VARIABLES {
        command.env_remove(variable);
    }
    command
        .args(arguments)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(output.try_clone().ok()?)
        .stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let started = Instant::now();
    while matches!(child.try_wait(), Ok(None)) {
        if started.elapsed() > ANSWER_TIMEOUT {
            let _ = child.kill();
        }
        std::thread::sleep(ANSWER_POLL_INTERVAL);
    }
    if !child.wait().ok()?.success() {
        return None;
    }
    let mut text = String::new();
    output.rewind().ok()?;
    output
        .take(MAX_ANSWER_BYTES)
        .read_to_string(&mut text)
        .ok()?;
    Some(text.lines().map(str::to_owned).collect())
}

/// The folders that the machine's loader searches.
pub fn library_folders() -> Vec<PathBuf> {
    let mut configuration_files = children(Path::new("/etc/ld.so.conf.d"));
    configuration_files.push("/etc/ld.so.conf".into());
    configuration_files.sort();

    let mut folders = Vec::new();
    for file in configuration_files {
        let text = fs::read_to_string(file).unwrap_or_default();
        let listed = text
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with('/'));
        folders.extend(listed.map(PathBuf::from));
    }
    folders.push(format!("/usr/lib/{}-linux-gnu", env::consts::ARCH).into());
    folders.extend(["/lib64", "/usr/lib64", "/lib", "/usr/lib"].map(PathBuf::from));
    folders
}

/// The program that a script's first line asks for: a path, or the name that it gives to `env`.
pub fn interpreter(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    let file = File::open(script).ok()?;
    file.take(MAX_SHEBANG_BYTES).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start);
    let command = start.strip_prefix("#!")?.lines().next()?;
    let program = command
        .split_whitespace()
        .find(|word| !belongs_to_env(word))?;
    Some(program.to_owned())
}

/// Whether a word is `env` itself, one of its options, or a variable that it sets.
fn belongs_to_env(word: &str) -> bool {
    word.ends_with("/env") || word.starts_with('-') || word.contains('=')
}
