//! Runs git so that it runs no program of the subject's.
//!
//! A repository's settings can name programs: filters, hooks, a file system monitor, a way to fetch.
//! So a user's repository gets only commands that list or print what it stores. `git status`, `diff`
//! and `add` are not among them, since they put files through filters.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tenterhook_core::format::build::FileMode;

/// Git sets these for its hooks, from which tenterhook may be run. They name that hook's repository.
const LOCATION_VARIABLES: [&str; 5] = [
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
];

/// One path of an index or of a commit.
pub struct Entry {
    pub path: PathBuf,
    /// `None` for a submodule.
    pub mode: Option<FileMode>,
    /// The id of its contents, or of a submodule's commit.
    pub object: String,
}

/// Git, in the repository that holds `folder`.
pub fn command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    // Git does not take the `\\?\` that begins a canonical path on Windows.
    command.arg("-C").arg(dunce::simplified(folder));
    command.args(["-c", "core.fsmonitor=false"]);
    command.args(["--no-replace-objects", "--literal-pathspecs"]);
    // A partial clone would fetch what it lacks, from wherever and however its settings say.
    command.env("GIT_ALLOW_PROTOCOL", "none");
    for variable in LOCATION_VARIABLES {
        command.env_remove(variable);
    }
    command.stdin(Stdio::null());
    command
}

/// What a command printed. `None` if git is missing, fails, or does not trust the repository.
pub fn ask(folder: &Path, arguments: &[impl AsRef<OsStr>]) -> Option<String> {
    let output = command(folder).args(arguments).output().ok()?;
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    output.status.success().then_some(printed)
}

/// A setting that is true or false. `None` if it is not set.
pub fn setting(folder: &Path, name: &str) -> Option<bool> {
    let value = ask(folder, &["config", "--type=bool", name])?;
    value.trim().parse().ok()
}

/// A command's stdin. Unlike a pipe, it never waits for the command's output to be read.
pub fn input(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

/// Told without git, which on a Mac that lacks it opens a window.
pub fn is_in_repository(real_folder: &Path) -> bool {
    real_folder.ancestors().any(|it| it.join(".git").exists())
}

/// What the index holds under a folder.
pub fn staged(folder: &Path) -> Option<Vec<Entry>> {
    let listing = ask(folder, &["ls-files", "-z", "--stage"])?;
    // MODE OBJECT STAGE
    entries(folder, &listing, 1)
}

/// What a commit holds under a folder.
pub fn committed(folder: &Path, commit: &str) -> Option<Vec<Entry>> {
    let listing = ask(folder, &["ls-tree", "-z", "-r", commit])?;
    // MODE TYPE OBJECT
    entries(folder, &listing, 2)
}

fn entries(folder: &Path, listing: &str, object_column: usize) -> Option<Vec<Entry>> {
    let mut entries = Vec::new();
    for record in listing.split_terminator('\0') {
        let (columns, path) = record.split_once('\t')?;
        let columns = Vec::from_iter(columns.split(' '));
        let mode = match columns[0] {
            "100755" => Some(FileMode::Executable),
            "120000" => Some(FileMode::Link),
            "160000" => None,
            _ => Some(FileMode::File),
        };
        entries.push(Entry {
            path: folder.join(path),
            mode,
            object: columns.get(object_column)?.to_string(),
        });
    }
    Some(entries)
}

impl Entry {
    /// Whether it is a submodule that is checked out, and truly below this folder.
    pub fn is_submodule_in(&self, real_folder: &Path) -> bool {
        self.mode.is_none()
            && self.path != real_folder
            && self.path.starts_with(real_folder)
            && self.path.join(".git").exists()
            && fs::canonicalize(&self.path).is_ok_and(|real| real == self.path)
    }
}
