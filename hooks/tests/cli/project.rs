//! A temporary project in which a test writes files and runs the executable.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const EXECUTABLE: &str = env!("CARGO_BIN_EXE_tenterhook-hooks");

pub const RULES_FILE: &str = ".tenterhook/rules.toml";
pub const AFK_FILE: &str = ".tenterhook/afk.toml";
pub const CODEX_HOOKS_FILE: &str = ".codex/hooks.json";
pub const CLAUDE_HOOKS_FILE: &str = ".claude/settings.json";

/// Each value of `--client` that `init` takes, with that client's hooks file.
pub const HOOKS_FILES: [(&str, &str); 2] = [
    ("codex", CODEX_HOOKS_FILE),
    ("claude-code", CLAUDE_HOOKS_FILE),
];

pub struct Project {
    /// Holds the project, and serves as Codex's home and the user's state folder.
    pub home: TempDir,
    /// Has a space and an accent in its name, as people's folders do.
    pub root: PathBuf,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().join("my café");
        fs::create_dir(&root).unwrap();
        Self { home, root }
    }

    /// Writes a file with its folders, and returns its full path.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn read_json(&self, path: impl AsRef<Path>) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    /// Every file under a folder, sorted, as relative paths with `/`.
    pub fn files_under(&self, folder: &str) -> Vec<String> {
        let mut files = Vec::new();
        for entry in fs::read_dir(self.root.join(folder)).unwrap() {
            let entry = entry.unwrap();
            let name = entry.file_name().into_string().unwrap();
            if entry.path().is_dir() {
                for file in self.files_under(&format!("{folder}/{name}")) {
                    files.push(format!("{name}/{file}"));
                }
            } else {
                files.push(name);
            }
        }
        files.sort();
        files
    }

    /// Replaces the project's path in `text`, so that a snapshot is the same on each run.
    pub fn mask(&self, text: &str) -> String {
        text.replace(self.root.to_str().unwrap(), "[PROJECT]")
    }

    /// The executable with these space-separated arguments. No program is on its `PATH`.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(EXECUTABLE);
        command
            .args(arguments.split(' '))
            .current_dir(&self.root)
            .env_clear()
            .env("PATH", self.home.path())
            .env("CODEX_HOME", self.home.path())
            .env("XDG_STATE_HOME", self.home.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        run_with_input(&mut self.command(arguments), "")
    }

    /// Runs a hook, which must exit 0, and returns its answer, or null if it printed nothing.
    ///
    /// The event's `cwd` is the project unless the event has one.
    pub fn run_hook(&self, arguments: &str, event: Value) -> Value {
        let event = with_fields(json!({ "cwd": self.root }), event);
        let outcome = run_with_input(&mut self.command(arguments), &event.to_string());
        assert_eq!(outcome.code, 0, "{outcome:?}");
        if outcome.stdout.is_empty() {
            return Value::Null;
        }
        serde_json::from_str(&outcome.stdout).unwrap()
    }
}

pub fn run_with_input(command: &mut Command, input: &str) -> Outcome {
    let mut child = command.spawn().unwrap();
    send_input(&mut child, input);
    wait_for(child)
}

/// Writes to the child's standard input, and closes it.
pub fn send_input(child: &mut Child, input: &str) {
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
}

pub fn wait_for(child: Child) -> Outcome {
    let output = child.wait_with_output().unwrap();
    Outcome {
        code: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// `object` with the members of `fields` added or replaced.
pub fn with_fields(mut object: Value, fields: Value) -> Value {
    for (key, value) in fields.as_object().unwrap() {
        object[key] = value.clone();
    }
    object
}

/// A group in a client's hooks file that runs one command.
pub fn hook_group(command: &str) -> Value {
    json!({ "hooks": [{ "type": "command", "command": command }] })
}

/// The text of an answer that holds a `systemMessage` and nothing else.
#[track_caller]
pub fn sole_system_message(answer: &Value) -> &str {
    assert_eq!(answer.as_object().unwrap().len(), 1, "{answer}");
    answer["systemMessage"].as_str().unwrap()
}
