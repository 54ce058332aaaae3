//! What the floor does. It is taken from a journal beforehand, so that reading the journal costs
//! the floor nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Result;

/// The floor has no tenterhook, so shell built-ins stand in for the blocker and the marker.
const BLOCKER: &str = "/opt/tenterhook/mark blocker";
const SHELL_BLOCKER: &str =
    "read -r x; case $x in *'tenterhook probe'*) echo stop >&2; exit 2;; esac";
const MARKER: &str = "/opt/tenterhook/mark";
const SHELL_MARKER: &str = "echo";

#[derive(Default, Serialize, Deserialize)]
pub struct Script {
    pub env: BTreeMap<String, String>,
    pub workspace: String,
    pub actions: Vec<Action>,
    /// The content block of each model reply, in order.
    pub replies: Vec<Value>,
    /// How many hooks answered in the recorded run.
    pub hooks_answered: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Action {
    Write {
        path: String,
        text: String,
    },
    /// Runs a command to its end.
    Exec(Vec<String>),
    /// Starts the client.
    Start(Vec<String>),
    /// Sends the client a frame.
    Send(Value),
    Hangup,
}

/// The parts of a journal's rows that the floor needs.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Row {
    Write {
        path: String,
        text: String,
    },
    Stage {
        build: String,
        root: String,
        written: Vec<StagedFile>,
    },
    Exec {
        argv: Vec<String>,
    },
    Start {
        argv: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: String,
    },
    Frame {
        dir: String,
        raw: String,
    },
    Hangup,
    /// Evidence, which the floor does not collect.
    #[serde(other)]
    Observation,
}

#[derive(Deserialize)]
struct StagedFile {
    path: String,
}

impl Script {
    pub fn from_journal(journal: &str, plugin: &Path) -> Result<Self> {
        let mut script = Self::default();
        for line in journal.lines() {
            script.add_row(serde_json::from_str(line)?, plugin)?;
        }
        Ok(script)
    }

    fn add_row(&mut self, row: Row, plugin: &Path) -> Result<()> {
        match row {
            Row::Write { path, text } => self.add_write(path, &text),
            Row::Stage {
                build,
                root,
                written,
            } => {
                // A journal keeps only the digest of most files, so they are read from the plugin.
                let build = plugin.join(build);
                let source = if build.is_dir() { &build } else { plugin };
                for StagedFile { path } in written {
                    let text = fs::read_to_string(source.join(&path))?;
                    self.add_write(format!("{root}/{path}"), &text);
                }
            }
            Row::Exec { argv } => self.actions.push(Action::Exec(argv)),
            Row::Start { argv, env, cwd } => {
                self.env = env;
                self.workspace = cwd;
                self.actions.push(Action::Start(argv));
            }
            Row::Frame { dir, raw } => {
                let frame = serde_json::from_str(&raw)?;
                if dir == "to-client" {
                    self.add_sent_frame(frame);
                } else {
                    self.add_received_frame(&frame);
                }
            }
            Row::Hangup => self.actions.push(Action::Hangup),
            Row::Observation => {}
        }
        Ok(())
    }

    fn add_write(&mut self, path: String, text: &str) {
        let text = text
            .replace(BLOCKER, SHELL_BLOCKER)
            .replace(MARKER, SHELL_MARKER);
        self.actions.push(Action::Write { path, text });
    }

    fn add_sent_frame(&mut self, frame: Value) {
        // An approval names a request of the recorded run, so the driver gives its own.
        if frame["type"] != "control_response" {
            self.actions.push(Action::Send(frame));
        }
    }

    fn add_received_frame(&mut self, frame: &Value) {
        if frame["type"] == "assistant" {
            self.replies.push(frame["message"]["content"][0].clone());
        } else if frame["subtype"] == "hook_response" {
            self.hooks_answered += 1;
        }
    }
}
