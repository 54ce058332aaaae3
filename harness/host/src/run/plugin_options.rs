//! Holds a scenario's `options` to what the plugin declares, and makes up those that are required.
//!
//! A plugin may serve several clients, so an option counts if any of them asks for it.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tenterhook_core::client::{OptionKind, PluginOption};
use tenterhook_core::clients;
use tenterhook_core::format::build::Build;
use tenterhook_core::format::layout::SAMPLE_PREFIX;
use tenterhook_core::scenario::file::File;
use tenterhook_core::scenario::{Key, ScenarioError};
use tenterhook_core::util::text::{contains_any, file_name, suggestion};

pub type Declared = BTreeMap<String, PluginOption>;

/// Where builds differ on an option, the last one counts.
pub fn declared<'a>(builds: impl IntoIterator<Item = &'a Build>) -> Declared {
    let mut declared = Declared::new();
    for build in builds {
        for client in clients::ALL {
            for option in client.profile().dialect.options(build) {
                declared.insert(option.name.clone(), option);
            }
        }
    }
    declared
}

/// Refuses what the client would not let a user give. `key` is that of `options`.
pub fn check(
    given: &BTreeMap<String, Value>,
    declared: &Declared,
    key: &Key<'_>,
) -> Result<(), ScenarioError> {
    for (name, value) in given {
        let key = key.child(name);
        let Some(option) = declared.get(name) else {
            let names: Vec<&str> = declared.keys().map(String::as_str).collect();
            let remedy = if names.is_empty() {
                "remove it, or declare it in the plugin's manifest".into()
            } else {
                suggestion(name, &names)
            };
            return Err(key.error(format!("the plugin has no option `{name}`"), remedy));
        };
        if !option.kind.accepts(value) {
            let cause = format!("the option `{name}` cannot be {value}");
            return Err(key.error(cause, format!("give {}", wanted(&option.kind))));
        }
    }
    Ok(())
}

fn wanted(kind: &OptionKind) -> String {
    match kind {
        OptionKind::Text => "a text in quotes".into(),
        OptionKind::Texts => "a text or a list of texts".into(),
        OptionKind::Choice(choices) => format!("one of: {}", choices.join(", ")),
        OptionKind::Number { min, max } => {
            let least = min.map(|min| format!(", at least {min}"));
            let most = max.map(|max| format!(", at most {max}"));
            format!(
                "a number{}{}",
                least.unwrap_or_default(),
                most.unwrap_or_default()
            )
        }
        OptionKind::Boolean => "true or false".into(),
        OptionKind::File | OptionKind::Directory => "a path in the sandbox, in quotes".into(),
    }
}

/// Gives the scenario a value for each required option that its `[project]` table leaves out.
pub fn make_up(declared: &Declared, file: &mut File) {
    for (name, option) in declared {
        let project = file.project.as_ref();
        let is_given = project.is_some_and(|project| project.options.contains_key(name));
        if !option.is_required || is_given {
            continue;
        }
        // The client's dialog offers the default, but a hook gets it only once it is stored.
        if option.kind.accepts(&option.default) && option.default != "" {
            file.options.insert(name.clone(), option.default.clone());
            continue;
        }
        let value = plausible_value(option);
        // No value fits a number whose `min` is over its `max`.
        if option.kind.accepts(&value) {
            file.options.insert(name.clone(), value);
            file.setup.0.extend(command_to_create(option));
        }
    }
}

fn plausible_value(option: &PluginOption) -> Value {
    let name = option.name.to_lowercase();
    match &option.kind {
        OptionKind::Text if contains_any(&name, &["url", "endpoint"]) => {
            json!("https://example.invalid")
        }
        OptionKind::Text => json!("example"),
        OptionKind::Texts => json!(["example"]),
        OptionKind::Choice(choices) => json!(choices.first()),
        OptionKind::Number { min, max } => number_within(*min, *max),
        OptionKind::Boolean => json!(true),
        OptionKind::File | OptionKind::Directory => json!(sample_path(option)),
    }
}

/// The nearest to 1.
fn number_within(min: Option<f64>, max: Option<f64>) -> Value {
    let number = min.unwrap_or(1.0).max(1.0).min(max.unwrap_or(f64::MAX));
    let whole = number as i64;
    if whole as f64 == number {
        json!(whole)
    } else {
        json!(number)
    }
}

/// Not in the home or the workspace, whose paths change with the `spaces` variation.
fn sample_path(option: &PluginOption) -> String {
    format!("/tmp/{SAMPLE_PREFIX}{}", file_name(&option.name))
}

fn command_to_create(option: &PluginOption) -> Option<String> {
    let program = match option.kind {
        OptionKind::File => "touch",
        OptionKind::Directory => "mkdir -p",
        _ => return None,
    };
    Some(format!("{program} {}", sample_path(option)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::find::Conventions;
    use crate::subject::load::declarations_in;

    /// The scenario that is made up for a plugin whose one option, `it`, has these fields.
    fn made_up(fields: &Value) -> File {
        let folder = tempfile::tempdir().unwrap();
        let mut build = declarations_in(folder.path(), &Conventions::default());
        let mut option = json!({ "required": true });
        for (key, value) in fields.as_object().unwrap() {
            option[key] = value.clone();
        }
        let manifest = json!({ "userConfig": { "it": option } }).to_string();
        build
            .texts
            .insert(".claude-plugin/plugin.json".into(), manifest);
        let mut file = File::default();
        make_up(&declared([&build]), &mut file);
        file
    }

    #[test]
    fn a_required_option_gets_a_value_that_fits_it() {
        for (fields, value) in [
            (json!({ "type": "string" }), json!("example")),
            (
                json!({ "type": "string", "default": "mine" }),
                json!("mine"),
            ),
            (
                json!({ "type": "string", "multiple": true }),
                json!(["example"]),
            ),
            (
                json!({ "type": "string", "options": ["a", "b"] }),
                json!("a"),
            ),
            (
                json!({ "type": "number", "min": 1024, "default": 0 }),
                json!(1024),
            ),
            (
                json!({ "type": "number", "min": 0, "max": 0.5 }),
                json!(0.5),
            ),
            (json!({ "type": "number", "max": -3 }), json!(-3)),
            (json!({ "type": "number", "min": 2, "max": 1 }), Value::Null),
            (json!({ "type": "boolean" }), json!(true)),
            (json!({ "type": "string", "required": false }), Value::Null),
        ] {
            assert_eq!(json!(made_up(&fields).options.get("it")), value, "{fields}");
        }
    }

    #[test]
    fn a_made_up_path_is_created() {
        for (kind, program) in [("file", "touch"), ("directory", "mkdir -p")] {
            let file = made_up(&json!({ "type": kind }));
            let path = file.options["it"].as_str().unwrap();
            assert_eq!(*file.setup, [format!("{program} {path}")]);
        }
    }
}
