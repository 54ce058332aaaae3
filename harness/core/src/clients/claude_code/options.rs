//! A plugin's `userConfig`: how a manifest declares it, and where Claude Code keeps the values.
//!
//! The values are stored just as the client's own dialog stores them, since the dialog needs a
//! terminal and the installer's `--config` serves neither inline plugins nor older versions.

use semver::Version;
use serde_json::{Map, Value, json};

use super::paths::{config_folder, subject_id};
use crate::client::{Op, OptionKind, PluginOption, RunSpec};
use crate::util::json::Lenient;

/// The first version that was seen to have `plugin install --config`.
const INSTALLER_TAKES_OPTIONS: Version = Version::new(2, 1, 202);

pub fn declared(manifest: &Value) -> Vec<PluginOption> {
    let mut options = Vec::new();
    for (name, field) in manifest["userConfig"].fields() {
        options.push(PluginOption {
            name: name.clone(),
            kind: kind_of(field),
            is_required: field["required"] == true,
            is_secret: field["sensitive"] == true,
            default: field["default"].clone(),
        });
    }
    options
}

fn kind_of(field: &Value) -> OptionKind {
    let choices = field["options"].strings();
    match field["type"].text() {
        "number" => OptionKind::Number {
            min: field["min"].as_f64(),
            max: field["max"].as_f64(),
        },
        "boolean" => OptionKind::Boolean,
        "file" => OptionKind::File,
        "directory" => OptionKind::Directory,
        _ if !choices.is_empty() => {
            OptionKind::Choice(choices.into_iter().map(String::from).collect())
        }
        _ if field["multiple"] == true => OptionKind::Texts,
        _ => OptionKind::Text,
    }
}

/// Puts the scenario's values in the user's settings, but for the secret ones. Those go in the
/// file that is the client's secure storage on Linux, and the op that writes it is returned.
pub fn store(spec: &RunSpec<'_>, settings: &mut Value) -> Option<Op> {
    let id = subject_id(spec);
    let mut secrets = Map::new();
    for (name, value) in &spec.scenario.file.options {
        if spec.option(name).is_some_and(|option| option.is_secret) {
            secrets.insert(name.clone(), as_text(value).into());
        } else {
            settings["pluginConfigs"][&id]["options"][name] = value.clone();
        }
    }
    if secrets.is_empty() {
        return None;
    }
    let path = format!("{}/.credentials.json", config_folder(&spec.places));
    Some(Op::write(path, json!({ "pluginSecrets": { id: secrets } })))
}

/// Uninstalling deletes the values, so a user who installs again gives them again.
pub fn installer_arguments(spec: &RunSpec<'_>) -> Vec<String> {
    let mut arguments = Vec::new();
    if spec.version >= INSTALLER_TAKES_OPTIONS {
        for (name, value) in &spec.scenario.file.options {
            arguments.push("--config".into());
            arguments.push(format!("{name}={}", as_text(value)));
        }
    }
    arguments
}

/// As the client spells a value in a hook's environment.
fn as_text(value: &Value) -> String {
    if value.is_string() || value.is_array() {
        value.strings().join(",")
    } else {
        value.to_string()
    }
}
