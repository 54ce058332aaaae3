//! Which of a build's files Copilot takes hooks from, and what it makes of each handler.

use serde_json::{Value, json};

use super::events::EVENTS;
use super::native;
use super::paths::{
    CLAUDE_SETTINGS, MANIFESTS, PROJECT_HOOKS_FOLDER, PROJECT_SETTINGS, ROOT_HOOKS_FILE,
    STANDARD_HOOKS_FILE,
};
use crate::format::build::{Build, SubjectKind};
use crate::hook::declarations::{
    DEFAULT_HOOKS_FILE, DeclarationReader, Declarations, Defect, DefectKind, Unchecked,
    UncheckedReason, named_files,
};
use crate::hook::{Component, Declaration, HookForm, MatcherTarget, Role};
use crate::util::json::Lenient;

const ROOT_VARIABLES: &[&str] = &["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"];
const COMMAND_KEYS: &[&str] = &["bash", "command", "exec", "powershell"];
/// Claude Code's keys that this client passes over: such a hook runs on every call, and is awaited.
const IGNORED_KEYS: [&str; 4] = ["if", "async", "asyncRewake", "onFailure"];

pub fn manifest_path(build: &Build) -> Option<&'static str> {
    MANIFESTS
        .into_iter()
        .find(|path| build.texts.contains_key(*path))
}

pub fn read(build: &Build, kind: SubjectKind) -> Declarations {
    let mut reader = DeclarationReader::new(build, ROOT_VARIABLES).with_bare_handlers(COMMAND_KEYS);
    match kind {
        SubjectKind::Plugin => read_plugins(&mut reader, build),
        SubjectKind::Project => read_projects(&mut reader, build),
    }
    let mut found = reader.finish();
    if kind == SubjectKind::Plugin {
        note_shadowed_file(&mut found, build);
    }
    for written in std::mem::take(&mut found.hooks) {
        let hook = as_the_client_runs_it(written);
        if let Some(kind) = fatal_defect(&hook) {
            let is_of_matcher = kind == DefectKind::EmptyMatcher;
            found.defects.push(Defect {
                file: hook.file.clone(),
                line: if is_of_matcher {
                    hook.matcher_line
                } else {
                    hook.line
                },
                kind,
            });
        }
        if hook.handler["exec"].is_string() {
            found.unchecked.push(Unchecked {
                file: hook.file,
                line: hook.line,
                reason: UncheckedReason::RunsUnwitnessed,
            });
        } else {
            found.hooks.push(hook);
        }
    }
    found
}

/// It takes a plugin's hooks from one place: the first of these that there is.
fn read_plugins(reader: &mut DeclarationReader<'_>, build: &Build) {
    let path = manifest_path(build).unwrap_or_default();
    let manifest = build.json(path);
    let mut named = named_files(&manifest).into_iter();
    if manifest["$schema"].text().contains("agent-plugins.org") {
        reader.read_hooks_file(STANDARD_HOOKS_FILE);
    } else if manifest["hooks"].is_object() || named.any(|file| build.files.contains_key(&file)) {
        reader.read_hooks_key(path);
    } else if build.files.contains_key(ROOT_HOOKS_FILE) {
        reader.read_hooks_file(ROOT_HOOKS_FILE);
    } else {
        reader.read_hooks_file(DEFAULT_HOOKS_FILE);
    }
    reader.pass_over_listing();

    for path in build.texts.keys().filter(|path| path.ends_with(".md")) {
        if let Some(file) = path.strip_prefix("agents/") {
            let name = file.trim_end_matches(".md").trim_end_matches(".agent");
            reader.read_front_matter(path, &Component::Agent(name.into()));
        } else if path.starts_with("skills/") {
            reader.pass_over_front_matter(path);
        }
    }
}

fn read_projects(reader: &mut DeclarationReader<'_>, build: &Build) {
    let prefix = format!("{PROJECT_HOOKS_FOLDER}/");
    for path in build.texts.keys() {
        if path.starts_with(&prefix) && path.ends_with(".json") {
            reader.read_hooks_file(path);
        }
    }
    reader.read_settings(PROJECT_SETTINGS);
    reader.read_settings(CLAUDE_SETTINGS);
}

/// A `hooks.json` at the top that is meant for some other client hides the usual file from this one.
fn note_shadowed_file(found: &mut Declarations, build: &Build) {
    let reads_root_file = found.files().any(|file| file == ROOT_HOOKS_FILE);
    if reads_root_file && build.texts.contains_key(DEFAULT_HOOKS_FILE) {
        found.unchecked.push(Unchecked {
            file: DEFAULT_HOOKS_FILE.into(),
            line: 1,
            reason: UncheckedReason::ShadowedBy(ROOT_HOOKS_FILE.into()),
        });
    }
}

/// Puts the hook in the terms that shared code knows.
fn as_the_client_runs_it(mut hook: Declaration) -> Declaration {
    hook.event = native::table_name(&hook.written_event).into();
    let Value::Object(handler) = &mut hook.handler else {
        return hook;
    };
    handler.retain(|key, _| !IGNORED_KEYS.contains(&key.as_str()));
    if let Some(seconds) = handler.remove("timeoutSec") {
        handler.insert("timeout".into(), seconds);
    }
    if let Some(command) = handler.remove("bash") {
        handler.insert("command".into(), command);
    } else if !handler.contains_key("command")
        && let Some(command) = handler.remove("powershell")
    {
        handler.insert("command".into(), command);
        handler.insert("shell".into(), json!("powershell"));
    }
    hook
}

/// What makes the client drop the hook's whole file. It does not look into an event that it lacks.
fn fatal_defect(hook: &Declaration) -> Option<DefectKind> {
    let event = EVENTS.find(&hook.event)?;
    let is_opening_prompt = hook.handler["type"] == "prompt" && event.role == Role::OpensSession;
    let compares_matchers = match event.matcher {
        MatcherTarget::ToolName => event.name != "PostToolUseFailure",
        MatcherTarget::OneOf(_) => true,
        MatcherTarget::Unknown => ["Notification", "SubagentStart"].contains(&event.name),
    };
    let written_type = hook.handler["type"].as_str().unwrap_or("command");

    if !["command", "http"].contains(&written_type) && !is_opening_prompt {
        Some(DefectKind::UnknownHookType(written_type.into()))
    } else if hook.form == HookForm::Http && event.role.can_stop_a_call() {
        (!hook.command.starts_with("https://")).then_some(DefectKind::PlainHttpGuard)
    } else if hook.command.is_empty() {
        Some(DefectKind::NoCommand)
    } else if let Some(defect) = bad_value(&hook.handler) {
        Some(defect)
    } else {
        let has_empty_matcher = hook.has_matcher && hook.matcher.is_empty();
        (compares_matchers && has_empty_matcher).then_some(DefectKind::EmptyMatcher)
    }
}

/// Any of these keys may be left out, but none may be null.
fn bad_value(handler: &Value) -> Option<DefectKind> {
    handler.fields().find_map(|(key, value)| {
        let (key, wanted, is_sound) = match key.as_str() {
            "type" => ("type", "text", value.is_string()),
            "cwd" => ("cwd", "text", value.is_string()),
            "timeout" => ("timeout", "a number above 0", value.as_f64() > Some(0.0)),
            "env" => {
                let has_only_texts = value.fields().all(|(_, value)| value.is_string());
                (
                    "env",
                    "a table of texts",
                    value.is_object() && has_only_texts,
                )
            }
            _ => return None,
        };
        (!is_sound).then_some(DefectKind::BadValue { key, wanted })
    })
}
