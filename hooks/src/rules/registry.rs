//! The project file in which a client finds its hooks, and the rules hook's entries in it.
//!
//! It is the user's file: its other members, their order and their exact values survive an edit.

use std::env;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::client::{ClaudeOrCodex, WINDOWS_LAUNCHER};
use crate::error::{Error, Result};
use crate::files;
use crate::json::Json;

pub struct Registry {
    pub path: PathBuf,
    pub content: Value,
    client: ClaudeOrCodex,
    text: String,
}

/// One handler that runs the rules hook. Codex keys its trust by the two positions.
pub struct Entry<'a> {
    pub group_index: usize,
    pub handler_index: usize,
    pub group: &'a Value,
    pub handler: &'a Value,
}

impl Registry {
    pub fn open(client: ClaudeOrCodex, project: &Path) -> Result<Self> {
        let path = match client {
            ClaudeOrCodex::Codex => project.join(".codex").join("hooks.json"),
            ClaudeOrCodex::ClaudeCode => project.join(".claude").join("settings.json"),
        };
        let text = files::read_text(&path)?
            .filter(|text| !text.trim().is_empty())
            .unwrap_or_else(|| "{}".into());
        let refuse = |cause: String| {
            Error::in_file(&path, format!("{cause}; fix the file, which is unchanged"))
        };
        let content: Value =
            serde_json::from_str(&text).map_err(|error| refuse(format!("not JSON: {error}")))?;
        if !content.is_object() || content.get("hooks").is_some_and(|hooks| !hooks.is_object()) {
            return Err(refuse(
                r#"expected an object like {"hooks": {"Stop": […]}}"#.into(),
            ));
        }
        let mut events = super::events::of(client);
        if let Some(event) = events.find(|event| {
            content["hooks"]
                .get(event)
                .is_some_and(|list| !list.is_array())
        }) {
            return Err(refuse(format!("hooks.{event} is not a list")));
        }
        Ok(Self {
            path,
            content,
            client,
            text,
        })
    }

    /// Whether the file begins with a byte-order mark, with which Codex loads no hook from it.
    pub fn has_mark(&self) -> bool {
        std::fs::read(&self.path)
            .is_ok_and(|bytes| bytes.first().is_some_and(|byte| !byte.is_ascii()))
    }

    pub fn entry(&self, event: &str) -> Option<Entry<'_>> {
        let arguments = arguments(self.client);
        self.content["hooks"][event]
            .as_array()?
            .iter()
            .enumerate()
            .find_map(|(group_index, group)| {
                group["hooks"].as_array()?.iter().enumerate().find_map(
                    |(handler_index, handler)| {
                        let ours = handler["command"]
                            .as_str()?
                            .trim_end()
                            .ends_with(&arguments);
                        ours.then_some(Entry {
                            group_index,
                            handler_index,
                            group,
                            handler,
                        })
                    },
                )
            })
    }

    /// Makes each of these events run `command`. A new entry goes last, so no other hook changes position.
    pub fn register(&self, events: &[&str], command: &str) -> Result<()> {
        let mut root = Node::parse(&self.text);
        for event in events {
            let groups = root.member("hooks").member(event).items();
            match self.entry(event) {
                Some(old) => {
                    let handler =
                        &mut groups[old.group_index].member("hooks").items()[old.handler_index];
                    *handler.member("command") = Node::parse(&json!(command).to_string());
                }
                None => groups.push(Node::parse(&format!(
                    r#"{{"hooks":[{{"type":"command","command":{}}}]}}"#,
                    json!(command)
                ))),
            }
        }
        let text = serde_json::to_string_pretty(&root)
            .map_err(|error| Error::in_file(&self.path, error))?
            + "\n";
        let text = if self.text.contains("\r\n") {
            text.replace('\n', "\r\n")
        } else {
            text
        };
        files::create_parent(&self.path)?;
        // Settings kept in a dotfiles folder are links, and stay links.
        files::replace(
            &self
                .path
                .canonicalize()
                .unwrap_or_else(|_| self.path.clone()),
            text.as_bytes(),
        )
    }
}

fn arguments(client: ClaudeOrCodex) -> String {
    format!(" rules --client {}", client.name())
}

/// The shell command that runs the rules hook from this executable.
pub fn command(client: ClaudeOrCodex, executable: &Path) -> Result<String> {
    let unusable = || {
        Error::in_file(
            executable,
            "this path cannot go in a command; move the executable",
        )
    };
    let path = executable.to_str().ok_or_else(unusable)?;
    let program = match (cfg!(windows), client) {
        (true, ClaudeOrCodex::Codex) => format!("{WINDOWS_LAUNCHER}\"{path}\""),
        // Claude Code runs commands in Git Bash there.
        (true, ClaudeOrCodex::ClaudeCode) => format!("\"{}\"", path.replace('\\', "/")),
        (false, _) => shlex::try_quote(path).map_err(|_| unusable())?.into_owned(),
    };
    Ok(program + &arguments(client))
}

impl Entry<'_> {
    /// The program that the command names, if it is known not to exist. A command of the user's own making, with
    /// variables or more words, is left to them.
    pub fn missing_program(&self) -> Option<String> {
        let command = self.handler["command"].as_str()?;
        let words = shlex::split(command.strip_prefix(WINDOWS_LAUNCHER).unwrap_or(command))?;
        let [program, _, _, _] = words.as_slice() else {
            return None;
        };
        let found = if program.contains(['/', '\\']) {
            !Path::new(program).is_absolute() || Path::new(program).is_file()
        } else {
            let names = [
                program.clone(),
                format!("{program}{}", env::consts::EXE_SUFFIX),
            ];
            env::split_paths(&env::var_os("PATH")?)
                .any(|folder| names.iter().any(|name| folder.join(name).is_file()))
        };
        (!found && !program.contains(['$', '%'])).then(|| program.clone())
    }
}

/// JSON that keeps the order of members and the spelling of values.
enum Node {
    Object(Vec<(String, Node)>),
    Array(Vec<Node>),
    Leaf(Box<RawValue>),
}

impl Node {
    /// The text has been parsed before, so it is well formed and of bounded depth.
    fn parse(text: &str) -> Self {
        Self::of(Json::parse(text).unwrap_or(Json::NULL))
    }

    fn of(json: Json) -> Self {
        if let Some(object) = json.object() {
            Self::Object(
                object
                    .members()
                    .map(|(key, value)| (key.to_owned(), Self::of(value)))
                    .collect(),
            )
        } else if let Some(items) = json.array() {
            Self::Array(items.into_iter().map(Self::of).collect())
        } else {
            Self::Leaf(RawValue::from_string(json.raw().to_owned()).unwrap_or_default())
        }
    }

    /// The member, added as a placeholder if it is missing. A placeholder becomes what it is first used as.
    fn member(&mut self, key: &str) -> &mut Self {
        let Self::Object(members) = self else {
            *self = Self::Object(Vec::new());
            return self.member(key);
        };
        let index = members
            .iter()
            .rposition(|(name, _)| name == key)
            .unwrap_or_else(|| {
                members.push((key.to_owned(), Self::Leaf(Box::default())));
                members.len() - 1
            });
        &mut members[index].1
    }

    fn items(&mut self) -> &mut Vec<Self> {
        let Self::Array(items) = self else {
            *self = Self::Array(Vec::new());
            return self.items();
        };
        items
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self {
            Self::Object(members) => {
                serializer.collect_map(members.iter().map(|(key, value)| (key, value)))
            }
            Self::Array(items) => serializer.collect_seq(items),
            Self::Leaf(raw) => raw.serialize(serializer),
        }
    }
}
