//! A temporary folder in which a test writes files and runs the program.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::ran::{Exit, Ran};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_tenterhook");

/// The caller's variables that would change what the program prints.
const OUTPUT_VARIABLES: [&str; 5] = [
    "CLICOLOR_FORCE",
    "COLUMNS",
    "GITHUB_ACTIONS",
    "GITHUB_STEP_SUMMARY",
    "NO_COLOR",
];

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs a command that only reads, from the root of the repository.
pub fn run_in_repository(arguments: &str) -> Ran {
    let scratch = Scratch::new();
    Ran::of(scratch.command(arguments).current_dir(repository("")))
}

pub struct Scratch {
    folder: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { folder }
    }

    /// A folder that holds, as `receipt`, a copy of a stored receipt that passes.
    pub fn with_receipt() -> Self {
        let scratch = Self::new();
        scratch.copy("receipts/lifecycle-embedded", "receipt");
        scratch
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    /// Writes a file, and the folders above it. A text that begins with `#!` is made executable.
    pub fn write(&self, path: &str, text: &str) {
        let path = self.path(path);
        let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn junit(&self, path: &str) -> quick_junit::Report {
        quick_junit::Report::deserialize_from_str(&self.read(path)).unwrap()
    }

    /// Copies a file or folder here. A relative `from` is in the repository.
    pub fn copy(&self, from: &str, to: &str) {
        let to = self.path(to);
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        Ran::of(Command::new("cp").arg("-R").arg(repository(from)).arg(to)).exits(Exit::Pass);
    }

    /// Gives a folder of the repository the same name here, without copying it.
    pub fn link(&self, folder: &str) {
        symlink(repository(folder), self.path(folder)).unwrap();
    }

    /// Writes a plugin named `demo`, whose hooks are this object of events.
    pub fn write_plugin(&self, folder: &str, events: &Value) {
        self.write_manifest(folder, &json!({ "name": "demo", "version": "1.0.0" }));
        let hooks = json!({ "hooks": events });
        self.write(&format!("{folder}/hooks/hooks.json"), &format!("{hooks:#}"));
    }

    pub fn write_manifest(&self, folder: &str, manifest: &Value) {
        let path = format!("{folder}/.claude-plugin/plugin.json");
        self.write(&path, &format!("{manifest:#}"));
    }

    /// The program, to be run in this folder. The arguments are split as a shell splits them.
    ///
    /// It gets an empty cache, no Docker engine and no way to download a client, so a test cannot
    /// lean on those by mistake.
    pub fn command(&self, arguments: &str) -> Command {
        let no_engine = format!("unix://{}", self.path("no-engine").display());
        let mut command = Command::new(PROGRAM);
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(self.root())
            .env("TENTERHOOK_CACHE", self.path("cache"))
            .env("DOCKER_HOST", no_engine)
            .env("PATH", "/nowhere");
        for variable in OUTPUT_VARIABLES {
            command.env_remove(variable);
        }
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs a shell script in this folder.
    pub fn try_shell(&self, script: &str) -> Ran {
        let mut shell = Command::new("sh");
        Ran::of(shell.args(["-ec", script]).current_dir(self.root()))
    }

    /// Runs a shell script that must succeed.
    #[track_caller]
    pub fn shell(&self, script: &str) {
        self.try_shell(script).exits(Exit::Pass);
    }

    /// Writes the seal of the folder `receipt` anew, so that an edit is left to the other rules.
    pub fn reseal(&self) {
        self.shell("cd receipt; sha256sum -- *.json *.jsonl >SHA256SUMS");
    }

    /// Replaces this folder's path, which no two runs share, for a snapshot.
    pub fn masked(&self, text: &str) -> String {
        text.replace(self.root().to_str().unwrap(), "[scratch]")
    }
}
