//! Reads, and never writes, what the user has told Codex to trust. Codex skips an untrusted hook without a word.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::json;
use sha2::{Digest, Sha256};
use toml::{Table, Value};

use super::registry::Entry;
use crate::config::{self, ConfigFile};
use crate::error::{Error, Result};

pub struct Trust {
    pub path: PathBuf,
    config: Table,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Trusted,
    Untrusted,
    Changed,
    Disabled,
}

impl Trust {
    pub fn load() -> Result<Self> {
        let named = env::var_os("CODEX_HOME")
            .filter(|value| !value.is_empty())
            .map(PathBuf::from);
        let home = named.or_else(|| Some(env::home_dir()?.join(".codex")));
        let path = home
            .ok_or_else(|| Error::new("cannot find Codex's folder; set CODEX_HOME"))?
            .join("config.toml");
        let config = ConfigFile::open(path.clone())?
            .map(|file| file.parse())
            .transpose()?
            .unwrap_or_default();
        Ok(Self { path, config })
    }

    fn get(&self, keys: &[&str]) -> Option<&Value> {
        let (first, rest) = keys.split_first()?;
        rest.iter()
            .try_fold(self.config.get(*first)?, |value, key| value.get(key))
    }

    pub fn hooks_are_off(&self) -> bool {
        self.get(&["features", "hooks"]).and_then(Value::as_bool) == Some(false)
    }

    pub fn covers_project(&self, project: &Path) -> bool {
        let Some(projects) = self.get(&["projects"]).and_then(Value::as_table) else {
            return false;
        };
        let level = config::folders_up_to_repository_root(project).find_map(|folder| {
            let (_, settings) = projects
                .iter()
                .find(|(path, _)| same_file(Path::new(path), folder))?;
            settings.get("trust_level")?.as_str()
        });
        level == Some("trusted")
    }

    pub fn standing(&self, file: &Path, event: &str, entry: &Entry) -> Standing {
        let label = snake_case(event);
        let position = format!(":{label}:{}:{}", entry.group_index, entry.handler_index);
        let mut states = self
            .get(&["hooks", "state"])
            .and_then(Value::as_table)
            .into_iter()
            .flatten();
        let is_ours = |key: &str| {
            key.strip_suffix(&position)
                .is_some_and(|path| same_file(Path::new(path), file))
        };
        let Some((_, state)) = states.find(|(key, _)| is_ours(key)) else {
            return Standing::Untrusted;
        };
        match state.get("trusted_hash").and_then(Value::as_str) {
            _ if state.get("enabled").and_then(Value::as_bool) == Some(false) => Standing::Disabled,
            None => Standing::Untrusted,
            Some(hash) if hash == digest(&label, entry) => Standing::Trusted,
            Some(_) => Standing::Changed,
        }
    }
}

fn same_file(a: &Path, b: &Path) -> bool {
    a == b
        || a.canonicalize()
            .is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

fn snake_case(event: &str) -> String {
    let mut label = String::new();
    for letter in event.chars() {
        if letter.is_ascii_uppercase() && !label.is_empty() {
            label.push('_');
        }
        label.push(letter.to_ascii_lowercase());
    }
    label
}

/// Codex's `currentHash`: the handler with its defaults filled in, as compact JSON with sorted keys.
fn digest(label: &str, entry: &Entry) -> String {
    let timeout = if matches!(label, "session_end" | "interrupt") {
        1
    } else {
        600
    };
    let mut handler = json!({ "async": false, "timeout": timeout });
    for (key, value) in entry
        .handler
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| *key != "commandWindows")
    {
        handler[key] = value.clone();
    }
    let mut identity = json!({ "event_name": label, "hooks": [handler] });
    if let Some(matcher) = entry.group["matcher"].as_str() {
        identity["matcher"] = json!(matcher);
    }
    identity.sort_all_objects();
    format!(
        "sha256:{}",
        hex::encode(Sha256::digest(identity.to_string()))
    )
}
