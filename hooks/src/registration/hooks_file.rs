//! The project file in which a client finds its hooks: `.codex/hooks.json` or
//! `.claude/settings.json`.
//!
//! Both give each event a list of groups, and each group a list of handlers:
//!
//! ```json
//! {"hooks": {"Stop": [{"matcher": "…", "hooks": [{"type": "command", "command": "…"}]}]}}
//! ```
//!
//! The file is the user's. Its other members, their order and their exact values survive an edit.

use std::fs;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use serde_json::Value;

use super::command;
use super::ordered_json::OrderedJson;
use crate::client::ClaudeOrCodex;
use crate::error::{Error, Result};
use crate::files;
use crate::rules::events::EventKind;

pub struct HooksFile {
    pub path: PathBuf,
    client: ClaudeOrCodex,
    /// The file as written, from which an edit starts.
    text: String,
    /// The file as parsed, for look-ups.
    content: Value,
}

/// A handler that runs the rules hook.
pub struct RulesHandler<'a> {
    /// Codex keys its trust by this position and the next.
    pub group_index: usize,
    pub handler_index: usize,
    /// The group's `matcher`.
    pub matcher: Option<&'a str>,
    pub command: &'a str,
    /// The whole handler object.
    pub fields: &'a Value,
}

impl HooksFile {
    /// A missing or blank file opens as one with no hooks.
    pub fn open(client: ClaudeOrCodex, project: &Path) -> Result<Self> {
        let path = match client {
            ClaudeOrCodex::Codex => project.join(".codex").join("hooks.json"),
            ClaudeOrCodex::ClaudeCode => project.join(".claude").join("settings.json"),
        };
        let text = match files::read_text(&path)? {
            Some(text) if !text.trim().is_empty() => text,
            _ => "{}".to_owned(),
        };
        let content = parse(&text, client).map_err(|cause| {
            Error::in_file(&path, format!("{cause}; fix the file, which is unchanged"))
        })?;
        Ok(Self {
            path,
            client,
            text,
            content,
        })
    }

    /// Codex loads no hook from a file that begins with a byte-order mark.
    pub fn has_byte_order_mark(&self) -> bool {
        fs::read(&self.path).is_ok_and(|bytes| Encoding::for_bom(&bytes).is_some())
    }

    /// Whether Claude Code's `disableAllHooks` is set.
    pub fn disables_all_hooks(&self) -> bool {
        self.content["disableAllHooks"] == true
    }

    /// The first handler that runs the rules hook at `event`.
    pub fn rules_handler(&self, event: EventKind) -> Option<RulesHandler<'_>> {
        let groups = self.content["hooks"][event.name()].as_array()?;
        for (group_index, group) in groups.iter().enumerate() {
            let Some(handlers) = group["hooks"].as_array() else {
                continue;
            };
            for (handler_index, fields) in handlers.iter().enumerate() {
                if let Some(command) = fields["command"].as_str()
                    && command::runs_rules_hook(command, self.client)
                {
                    return Some(RulesHandler {
                        group_index,
                        handler_index,
                        matcher: group["matcher"].as_str(),
                        command,
                        fields,
                    });
                }
            }
        }
        None
    }

    /// Saves the file with each of `events` running `command`.
    pub fn register(&self, events: &[EventKind], command: &str) -> Result<()> {
        let mut root = OrderedJson::parse(&self.text);
        for &event in events {
            let groups = root.member("hooks").member(event.name()).items();
            if let Some(existing) = self.rules_handler(event) {
                let handlers = groups[existing.group_index].member("hooks").items();
                *handlers[existing.handler_index].member("command") = OrderedJson::string(command);
            } else {
                // It goes last, so that no other hook changes position and loses Codex's trust.
                groups.push(group_running(command));
            }
        }
        self.save(&root)
    }

    fn save(&self, root: &OrderedJson) -> Result<()> {
        let mut text = serde_json::to_string_pretty(root)
            .map_err(|error| Error::in_file(&self.path, error))?;
        text.push('\n');
        if self.text.contains("\r\n") {
            text = text.replace('\n', "\r\n");
        }
        files::create_parent(&self.path)?;
        // Settings kept in a dotfiles folder are links, and must stay links.
        let target = self
            .path
            .canonicalize()
            .unwrap_or_else(|_| self.path.clone());
        files::replace(&target, text.as_bytes())
    }
}

/// Parses the file, and refuses a shape that [`HooksFile::register`] would have to overwrite.
fn parse(text: &str, client: ClaudeOrCodex) -> Result<Value, String> {
    let content: Value =
        serde_json::from_str(text).map_err(|error| format!("not JSON: {error}"))?;
    if !content.is_object() || !content.get("hooks").is_none_or(Value::is_object) {
        return Err(r#"expected an object like {"hooks": {"Stop": […]}}"#.to_owned());
    }
    for event in EventKind::all_on(client) {
        if let Some(groups) = content["hooks"].get(event.name())
            && !groups.is_array()
        {
            return Err(format!("hooks.{} is not a list", event.name()));
        }
    }
    Ok(content)
}

fn group_running(command: &str) -> OrderedJson {
    let handler = OrderedJson::Object(vec![
        ("type".to_owned(), OrderedJson::string("command")),
        ("command".to_owned(), OrderedJson::string(command)),
    ]);
    OrderedJson::Object(vec![(
        "hooks".to_owned(),
        OrderedJson::Array(vec![handler]),
    )])
}
