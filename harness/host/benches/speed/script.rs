//! What the floor does, taken from a journal beforehand so that reading it costs the floor nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Result;

/// The harness's emitter, and the shell built-ins that stand in for it.
const TRIVIAL_HOOKS: [(&str, &str); 2] = [
    (
        "/opt/tenterhook/mark blocker",
        "read -r x; case $x in *'tenterhook probe'*) echo stop >&2; exit 2;; esac",
    ),
    ("/opt/tenterhook/mark", "echo"),
];

#[derive(Default, Serialize, Deserialize)]
pub struct Script {
    pub env: BTreeMap<String, String>,
    pub workspace: String,
    pub actions: Vec<Action>,
    /// The content block of each model reply, in order.
    pub replies: Vec<Value>,
    /// How many hooks answered in the recorded run.
    pub hooks: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Action {
    Write { path: String, text: String },
    Exec(Vec<String>),
    Start(Vec<String>),
    Send(Value),
    Hangup,
}

pub fn from_journal(journal: &str, plugin: &Path) -> Result<Script> {
    let mut script = Script::default();
    for line in journal.lines() {
        let row: Value = serde_json::from_str(line)?;
        let argv = || Vec::deserialize(&row["argv"]);
        match text(&row["kind"]) {
            "write" => script.write(text(&row["path"]).into(), text(&row["text"])),
            "stage" => script.stage(&row, plugin)?,
            "exec" => script.actions.push(Action::Exec(argv()?)),
            "start" => {
                (script.env, script.workspace) = (
                    BTreeMap::deserialize(&row["env"])?,
                    text(&row["cwd"]).into(),
                );
                script.actions.push(Action::Start(argv()?));
            }
            "frame" => script.frame(
                serde_json::from_str(text(&row["raw"]))?,
                row["dir"] == "to-client",
            ),
            "hangup" => script.actions.push(Action::Hangup),
            _ => {}
        }
    }
    Ok(script)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Script {
    fn write(&mut self, path: String, text: &str) {
        let text = TRIVIAL_HOOKS
            .iter()
            .fold(text.to_owned(), |text, (real, trivial)| {
                text.replace(real, trivial)
            });
        self.actions.push(Action::Write { path, text });
    }

    /// A journal keeps only the digest of most files.
    fn stage(&mut self, row: &Value, plugin: &Path) -> Result<()> {
        let build = plugin.join(text(&row["build"]));
        let source = if build.is_dir() { &build } else { plugin };
        for path in row["written"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|file| text(&file["path"]))
        {
            self.write(
                format!("{}/{path}", text(&row["root"])),
                &fs::read_to_string(source.join(path))?,
            );
        }
        Ok(())
    }

    fn frame(&mut self, frame: Value, outgoing: bool) {
        match text(&frame["type"]) {
            // An approval names a request of the recorded run, so the driver gives its own.
            "control_response" => {}
            _ if outgoing => self.actions.push(Action::Send(frame)),
            "assistant" => self.replies.push(frame["message"]["content"][0].clone()),
            "system" if frame["subtype"] == "hook_response" => self.hooks += 1,
            _ => {}
        }
    }
}
