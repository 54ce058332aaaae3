//! Runs the program, and makes the plugins that tests give it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_tenterhook");

pub const BOTH: [&str; 4] = ["--client", "claude-code", "--client", "codex"];
pub const SCRIPT: &str = "\"${CLAUDE_PLUGIN_ROOT}/hook.sh\"";

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn cache() -> PathBuf {
    std::env::var_os("TENTERHOOK_CACHE").map_or_else(
        || Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
        PathBuf::from,
    )
}

/// Whether a test can go on. Where it cannot, it says so; in CI that is a failure.
pub fn able(can: bool, lacking: &str) -> bool {
    if !can {
        assert!(
            std::env::var_os("CI").is_none(),
            "this test needs {lacking}"
        );
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        // The test runner hides `eprintln!` for a test that passes.
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("NOT RUN: {test} needs {lacking}\n").as_bytes(),
        )
        .unwrap();
    }
    can
}

pub fn has_program(name: &str) -> bool {
    able(
        std::env::split_paths(&std::env::var_os("PATH").unwrap())
            .any(|folder| folder.join(name).is_file()),
        name,
    )
}

fn working_sandboxes() -> &'static [&'static str] {
    static WORKING: std::sync::OnceLock<Vec<&str>> = std::sync::OnceLock::new();
    WORKING.get_or_init(|| {
        ["embedded", "docker"]
            .into_iter()
            .filter(|name| Scratch::new().run(&["doctor", "--sandbox", name]).code == 0)
            .collect()
    })
}

pub fn has_sandbox(name: &str) -> bool {
    able(
        working_sandboxes().contains(&name),
        &format!("the {name} sandbox"),
    )
}

/// The quicker of the sandboxes that work here.
pub fn any_sandbox() -> &'static str {
    working_sandboxes()
        .first()
        .expect("no sandbox works here: see `tenterhook doctor`")
}

/// A temporary folder, which is also where the program runs.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// A text that begins with `#!` is made executable.
    pub fn write(&self, path: &str, text: &str) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
        fs::set_permissions(
            self.path(path),
            fs::Permissions::from_mode(if text.starts_with("#!") { 0o755 } else { 0o644 }),
        )
        .unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Copies a file or folder of the repository here.
    pub fn copy(&self, from: &str, to: &str) -> &Self {
        assert!(
            Command::new("cp")
                .arg("-R")
                .arg(repository(from))
                .arg(self.path(to))
                .status()
                .unwrap()
                .success()
        );
        self
    }

    /// A plugin named `demo`, with this object of events.
    pub fn plugin(&self, folder: &str, version: &str, events: &Value) -> &Self {
        self.write(
            &format!("{folder}/.claude-plugin/plugin.json"),
            &format!("{:#}", json!({ "name": "demo", "version": version })),
        );
        self.write(
            &format!("{folder}/hooks/hooks.json"),
            &format!("{:#}", json!({ "hooks": events })),
        )
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env("TENTERHOOK_CACHE", cache());
        command
            .env_remove("GITHUB_ACTIONS")
            .env_remove("GITHUB_STEP_SUMMARY")
            .env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs a real client, with `--json`, in any sandbox.
    pub fn drive(&self, arguments: &[&str]) -> Ran {
        self.run(&[arguments, &["--json", "--sandbox", any_sandbox()]].concat())
    }
}

/// One group with one shell-form handler, for an event's list.
pub fn on(matcher: &str, command: &str) -> Value {
    json!([{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }])
}

/// The same, for a command that answers only when its input holds `word`.
pub fn when(word: &str, command: &str) -> Value {
    on(
        "",
        &format!("case \"$(cat)\" in *{word}*) {command};; esac"),
    )
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        let shown = if self.stdout.starts_with('{') {
            format!("{:#}", Value::from(self.findings()))
        } else {
            self.stdout.clone()
        };
        assert_eq!(self.code, code, "\n{shown}\n{}", self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn reports(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn verdicts(&self) -> Vec<Value> {
        self.reports()
            .iter()
            .map(|report| report["verdict"].clone())
            .collect()
    }

    pub fn findings(&self) -> Vec<Value> {
        self.reports()
            .iter()
            .flat_map(|report| report["findings"].as_array().cloned().unwrap_or_default())
            .collect()
    }

    pub fn rules(&self) -> Vec<String> {
        self.findings()
            .iter()
            .map(|finding| finding["rule"].as_str().unwrap().to_owned())
            .collect()
    }

    /// What each probe observed, joined by spaces.
    pub fn observed(&self) -> String {
        let probes: Vec<Value> = self
            .reports()
            .iter()
            .flat_map(|report| report["probes"].as_array().cloned().unwrap_or_default())
            .collect();
        probes
            .iter()
            .map(|probe| probe["observed"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    }
}
