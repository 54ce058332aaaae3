//! The executable as a client or a person runs it, in a project whose path has a space and an accent.

mod afk;
mod init;
mod package;
mod rules;
mod ui_flag;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

struct Project {
    home: tempfile::TempDir,
    root: PathBuf,
}

struct Outcome {
    code: i32,
    out: String,
    err: String,
}

impl Project {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().join("my café");
        fs::create_dir(&root).unwrap();
        Self { home, root }
    }

    fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    fn json(&self, path: impl AsRef<Path>) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    /// Every file under a folder, sorted, with `/`.
    fn files(&self, folder: &str) -> Vec<String> {
        let mut found = Vec::new();
        for entry in fs::read_dir(self.root.join(folder)).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if entry.path().is_dir() {
                found.extend(self.files(&format!("{folder}/{name}")).iter().map(|file| format!("{name}/{file}")));
            } else {
                found.push(name);
            }
        }
        found.sort();
        found
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tenterhook-hooks"));
        command.args(arguments.split(' ')).current_dir(&self.root).env_clear();
        command.env("CODEX_HOME", self.home.path()).env("XDG_STATE_HOME", self.home.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &str) -> Outcome {
        finish(self.command(arguments).spawn().unwrap())
    }

    /// A hook's answer, or null for silence. A hook always exits 0.
    fn hook(&self, arguments: &str, mut event: Value) -> Value {
        event.as_object_mut().unwrap().entry("cwd").or_insert(json!(self.root));
        let outcome = finish(send(self.command(arguments).spawn().unwrap(), &event.to_string()));
        assert_eq!(outcome.code, 0, "{}", outcome.err);
        if outcome.out.is_empty() { Value::Null } else { serde_json::from_str(&outcome.out).unwrap() }
    }
}

fn send(mut child: Child, input: &str) -> Child {
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child
}

fn finish(child: Child) -> Outcome {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[test]
fn input_that_is_no_event_disturbs_nothing() {
    let project = Project::new();
    for (hook, quiet) in [("afk --client codex", "{}\n"), ("ui-flag", ""), ("rules --client claude-code", "")] {
        for input in ["", "[]", "{\"cut", "{}"] {
            let outcome = finish(send(project.command(hook).spawn().unwrap(), input));
            assert_eq!((outcome.code, outcome.out.as_str()), (0, quiet), "{hook} on {input:?}");
        }
    }
    assert!(project.files(".").is_empty());
}
