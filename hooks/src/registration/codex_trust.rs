//! Reads, and never writes, what the user has told Codex to trust.
//!
//! Codex skips an untrusted hook without a word, so `doctor` looks in Codex's `config.toml`:
//!
//! ```toml
//! [projects.'/path/to/project']
//! trust_level = "trusted"
//!
//! [hooks.state.'/path/to/project/.codex/hooks.json:pre_tool_use:0:0']
//! trusted_hash = "sha256:…"
//! ```

use std::env;
use std::path::{Path, PathBuf};

use serde_json::json;
use sha2::{Digest, Sha256};
use toml::{Table, Value};

use super::hooks_file::RulesHandler;
use crate::config::{self, ConfigFile};
use crate::error::{Error, Result};
use crate::files;
use crate::rules::events::EventKind;

pub struct CodexConfig {
    pub path: PathBuf,
    /// Untyped, because the file is Codex's: a value of an unexpected type counts as absent.
    content: Table,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookTrust {
    Trusted,
    NeverApproved,
    ChangedSinceApproval,
    Disabled,
}

impl CodexConfig {
    /// A missing file loads as one that trusts nothing.
    pub fn load() -> Result<Self> {
        let path = codex_home()?.join("config.toml");
        let content = match ConfigFile::open(path.clone())? {
            Some(file) => file.parse()?,
            None => Table::new(),
        };
        Ok(Self { path, content })
    }

    pub fn hooks_are_off(&self) -> bool {
        let Some(features) = self.content.get("features") else {
            return false;
        };
        features.get("hooks") == Some(&Value::Boolean(false))
    }

    /// The nearest folder in the repository that has a trust level decides.
    pub fn trusts_project(&self, project: &Path) -> bool {
        for folder in config::folders_up_to_repository_root(project) {
            if let Some(level) = self.trust_level(folder) {
                return level == "trusted";
            }
        }
        false
    }

    pub fn hook_trust(
        &self,
        hooks_file: &Path,
        event: EventKind,
        handler: &RulesHandler,
    ) -> HookTrust {
        let Some(state) = self.hook_state(hooks_file, event, handler) else {
            return HookTrust::NeverApproved;
        };
        if state.get("enabled") == Some(&Value::Boolean(false)) {
            return HookTrust::Disabled;
        }
        let Some(approved_hash) = state.get("trusted_hash").and_then(Value::as_str) else {
            return HookTrust::NeverApproved;
        };
        if approved_hash == current_hash(event, handler) {
            HookTrust::Trusted
        } else {
            HookTrust::ChangedSinceApproval
        }
    }

    fn trust_level(&self, folder: &Path) -> Option<&str> {
        let projects = self.content.get("projects")?.as_table()?;
        for (path, settings) in projects {
            if is_same_file(Path::new(path), folder) {
                return settings.get("trust_level")?.as_str();
            }
        }
        None
    }

    fn hook_state(
        &self,
        hooks_file: &Path,
        event: EventKind,
        handler: &RulesHandler,
    ) -> Option<&Value> {
        let states = self.content.get("hooks")?.get("state")?.as_table()?;
        let key_suffix = format!(
            ":{}:{}:{}",
            snake_case(event.name()),
            handler.group_index,
            handler.handler_index
        );
        for (key, state) in states {
            if let Some(path) = key.strip_suffix(&key_suffix)
                && is_same_file(Path::new(path), hooks_file)
            {
                return Some(state);
            }
        }
        None
    }
}

fn codex_home() -> Result<PathBuf> {
    if let Some(folder) = files::path_from_env("CODEX_HOME") {
        return Ok(folder);
    }
    match env::home_dir() {
        Some(home) => Ok(home.join(".codex")),
        None => Err(Error::new("cannot find Codex's folder; set CODEX_HOME")),
    }
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    if first == second {
        return true;
    }
    match (first.canonicalize(), second.canonicalize()) {
        (Ok(first), Ok(second)) => first == second,
        _ => false,
    }
}

fn snake_case(camel_case: &str) -> String {
    let mut result = String::new();
    for letter in camel_case.chars() {
        if letter.is_ascii_uppercase() && !result.is_empty() {
            result.push('_');
        }
        result.push(letter.to_ascii_lowercase());
    }
    result
}

/// Codex's `currentHash`: the digest of the handler with its defaults filled in, as compact JSON
/// with sorted keys.
fn current_hash(event: EventKind, handler: &RulesHandler) -> String {
    let default_timeout = match event {
        EventKind::SessionEnd | EventKind::Interrupt => 1,
        _ => 600,
    };
    let mut fields = json!({ "async": false, "timeout": default_timeout });
    if let Some(written_fields) = handler.fields.as_object() {
        for (key, value) in written_fields {
            if key != "commandWindows" {
                fields[key] = value.clone();
            }
        }
    }

    let mut hashed = json!({ "event_name": snake_case(event.name()), "hooks": [fields] });
    if let Some(matcher) = handler.matcher {
        hashed["matcher"] = json!(matcher);
    }
    hashed.sort_all_objects();
    format!("sha256:{}", hex::encode(Sha256::digest(hashed.to_string())))
}
