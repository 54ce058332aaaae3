//! The plugin of a sketch: its handlers, its files and its folder.
//!
//! A handler is JSON as an author writes it, with its `event` and any `matcher` among its keys.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::format::build::{Build, FileMode, FileState, Tree, tree_digest};
use crate::util::digest::sha256;

/// The subject's folder.
pub const ROOT: &str = "/sandbox/plugins/demo";
/// The same, under the `spaces` variation.
pub const SPACED_ROOT: &str = "/sandbox/my plugins/demo";
/// The same, where Codex installs it.
pub const CODEX_ROOT: &str = "/sandbox/home/.codex/plugins/cache/shop/demo/local";
/// The folder of the plugin that `Sketch::beside` adds.
pub const BESIDE_ROOT: &str = "/sandbox/plugins/beside";
pub const HOOK_URL: &str = "http://localhost/hook";

pub fn shell(event: &str, command: &str) -> Value {
    json!({ "event": event, "type": "command", "command": command })
}

pub fn exec(event: &str, program: &str) -> Value {
    with(shell(event, program), "args", json!([]))
}

pub fn http(event: &str) -> Value {
    json!({ "event": event, "type": "http", "url": HOOK_URL })
}

pub fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

/// A build of the subject, with these handlers and these executable files (path and text).
pub fn build(name: &str, handlers: &[Value], scripts: &[(&str, &str)]) -> Build {
    build_of_plugin("demo", name, handlers, scripts)
}

pub fn build_of_plugin(
    plugin: &str,
    name: &str,
    handlers: &[Value],
    scripts: &[(&str, &str)],
) -> Build {
    let manifest = json!({ "name": plugin });
    let texts = BTreeMap::from([
        (
            "hooks/hooks.json".to_owned(),
            format!("{:#}", hooks_file(handlers)),
        ),
        (
            ".claude-plugin/plugin.json".to_owned(),
            format!("{manifest:#}"),
        ),
    ]);

    let mut files = Tree::new();
    for (path, text) in &texts {
        files.insert(path.clone(), file(FileMode::File, text));
    }
    for (path, text) in scripts {
        files.insert((*path).into(), file(FileMode::Executable, text));
    }
    Build {
        name: name.into(),
        digest: tree_digest(&files),
        files,
        texts,
        crlf: Vec::new(),
        listing: None,
        commit: None,
        source: None,
    }
}

fn file(mode: FileMode, text: &str) -> FileState {
    FileState {
        mode,
        sha256: sha256(text),
    }
}

/// Each handler gets a group of its own.
fn hooks_file(handlers: &[Value]) -> Value {
    let mut groups: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    for handler in handlers {
        let event = handler["event"].as_str().unwrap();
        let mut fields = handler.as_object().unwrap().clone();
        fields.remove("event");
        let matcher = fields.remove("matcher").unwrap_or("".into());
        let group = json!({ "matcher": matcher, "hooks": [fields] });
        groups.entry(event).or_default().push(group);
    }
    json!({ "hooks": groups })
}
