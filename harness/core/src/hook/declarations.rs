//! Reads a build's hooks out of its JSON files, each with its file and line.
//!
//! The reading is tolerant, since only the client can say what it accepts. What cannot be what the
//! author meant is noted as a [`Defect`], to explain a plugin that the client then drops. A
//! client's `Dialect` says which files to read.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::declaration::{Declaration, HookForm};
use crate::format::build::Build;
use crate::format::inputs::FolderIndex;
use crate::util::json::{self, Lenient};
use crate::util::text::{LineIndex, without_bom};

/// Where a plugin's hooks are, unless its manifest says otherwise.
pub const DEFAULT_HOOKS_FILE: &str = "hooks/hooks.json";

/// All that one build declares.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    pub hooks: Vec<Declaration>,
    pub defects: Vec<Defect>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Defect {
    pub file: String,
    pub line: usize,
    pub kind: DefectKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DefectKind {
    ByteOrderMark,
    /// With the parser's message.
    InvalidJson(String),
    /// The events stand at the top level, with no `hooks` key around them.
    NoHooksKey,
    /// A manifest names this hooks file, which the build lacks.
    MissingFile(String),
    EventListedTwice(String),
    EventIsNoList(String),
    /// Under this event, a handler stands where a group of them belongs.
    HandlerWithoutGroup(String),
}

impl Declarations {
    /// Says which of the run's folders these come from.
    pub fn in_folder(mut self, folder: FolderIndex) -> Self {
        for hook in &mut self.hooks {
            hook.folder = folder;
        }
        self
    }
}

impl Defect {
    /// Whether hooks are lost to it, whatever else the client loads.
    pub fn loses_hooks(&self) -> bool {
        matches!(
            self.kind,
            DefectKind::MissingFile(_) | DefectKind::EventListedTwice(_)
        )
    }
}

/// The files that a manifest's `hooks` key names: one, or a list.
pub fn named_files(manifest: &Value) -> Vec<String> {
    let hooks = &manifest["hooks"];
    let paths = std::iter::once(hooks)
        .chain(hooks.items())
        .filter_map(Value::as_str);
    paths
        .map(|path| path.trim_start_matches("./").to_owned())
        .collect()
}

/// Gathers the declarations of one build, a file at a time.
pub struct DeclarationReader<'a> {
    build: &'a Build,
    root_variables: &'static [&'static str],
    found: Declarations,
}

impl<'a> DeclarationReader<'a> {
    pub fn new(build: &'a Build, root_variables: &'static [&'static str]) -> Self {
        Self {
            build,
            root_variables,
            found: Declarations::default(),
        }
    }

    pub fn finish(self) -> Declarations {
        self.found
    }

    /// Reads a file whose whole job is hooks: `{"hooks": {EVENT: […]}}`.
    pub fn read_hooks_file(&mut self, path: &str) {
        let Some(file) = self.open(path) else {
            return;
        };
        if let Some(events) = fields(file.root).get("hooks") {
            self.read_events(&file, events);
            return;
        }
        let known = self.found.hooks.len();
        self.read_events(&file, file.root);
        if self.found.hooks.len() > known {
            self.note(path, 1, DefectKind::NoHooksKey);
        }
    }

    /// Reads what stands under the `hooks` key of a manifest or a settings file, and the files
    /// that it names.
    pub fn read_hooks_key(&mut self, path: &str) {
        let Some(file) = self.open(path) else {
            return;
        };
        let Some(hooks) = fields(file.root).remove("hooks") else {
            return;
        };
        // The key holds one set of events or a list of them, each with or without its own `hooks`.
        for inline in std::iter::once(hooks).chain(elements(hooks)) {
            let events = fields(inline).remove("hooks").unwrap_or(inline);
            self.read_events(&file, events);
        }
        for named in named_files(&self.build.json(path)) {
            let is_read = self.found.hooks.iter().any(|hook| hook.file == named);
            if !self.build.texts.contains_key(&named) {
                self.note(path, file.line_of(hooks), DefectKind::MissingFile(named));
            } else if !is_read {
                self.read_hooks_file(&named);
            }
        }
    }

    fn note(&mut self, path: &str, line: usize, kind: DefectKind) {
        self.found.defects.push(Defect {
            file: path.into(),
            line,
            kind,
        });
    }

    fn open(&mut self, path: &str) -> Option<JsonFile<'a>> {
        let (path, saved) = self.build.texts.get_key_value(path)?;
        let text = without_bom(saved);
        if text.len() != saved.len() {
            self.note(path, 1, DefectKind::ByteOrderMark);
        }
        match serde_json::from_str(text) {
            Ok(root) => Some(JsonFile {
                path,
                text,
                root,
                lines: LineIndex::of(text),
            }),
            Err(error) => {
                self.note(
                    path,
                    error.line().max(1),
                    DefectKind::InvalidJson(error.to_string()),
                );
                None
            }
        }
    }

    fn read_events(&mut self, file: &JsonFile<'_>, events: &RawValue) {
        let known = self.found.hooks.len();
        for (event, value) in fields(events) {
            let line = file.line_of(value);
            let groups = elements(value);
            if !groups.is_empty() && event != "hooks" && times_as_key(events, &event) > 1 {
                self.note(file.path, line, DefectKind::EventListedTwice(event.clone()));
            }
            let keys = fields(value);
            if keys.contains_key("hooks") || keys.contains_key("command") {
                self.note(file.path, line, DefectKind::EventIsNoList(event.clone()));
            }
            for group in groups {
                self.read_group(file, &event, line, group);
            }
        }
        // The events came in the order of their names.
        self.found.hooks[known..].sort_by_key(|hook| hook.line);
    }

    /// A group is a matcher with its handlers.
    fn read_group(
        &mut self,
        file: &JsonFile<'_>,
        event: &str,
        event_line: usize,
        group: &RawValue,
    ) {
        let keys = fields(group);
        let handlers = match keys.get("hooks") {
            Some(handlers) => elements(handlers),
            None if keys.contains_key("command") => {
                let kind = DefectKind::HandlerWithoutGroup(event.into());
                self.note(file.path, file.line_of(group), kind);
                vec![group]
            }
            None => return,
        };
        let matcher = keys.get("matcher").copied();
        let matcher_value = matcher.map_or(Value::Null, |matcher| json::parse(matcher.get()));

        for raw in handlers {
            let handler = json::parse(raw.get());
            let form = form_of(&handler);
            let command = fields(raw).remove(command_key(form));
            self.found.hooks.push(Declaration {
                // `Declarations::in_folder` sets it.
                folder: 0,
                file: file.path.into(),
                line: file.line_of(command.unwrap_or(raw)),
                event_line,
                matcher_line: file.line_of(matcher.unwrap_or(group)),
                event: event.into(),
                matcher: matcher_value.text().into(),
                form,
                command: whole_command(&handler, form),
                handler,
                root_variables: self.root_variables,
            });
        }
    }
}

fn form_of(handler: &Value) -> HookForm {
    match handler["type"].text() {
        "http" => HookForm::Http,
        "prompt" | "agent" => HookForm::Model,
        "mcp_tool" => HookForm::McpTool,
        _ if handler["args"].is_array() => HookForm::Exec,
        _ => HookForm::Shell,
    }
}

/// The handler's key that says what to run.
fn command_key(form: HookForm) -> &'static str {
    match form {
        HookForm::Shell | HookForm::Exec => "command",
        HookForm::Http => "url",
        HookForm::Model => "prompt",
        HookForm::McpTool => "tool",
    }
}

fn whole_command(handler: &Value, form: HookForm) -> String {
    let mut words = vec![handler[command_key(form)].text()];
    words.extend(handler["args"].items().iter().map(Value::text));
    words.join(" ")
}

struct JsonFile<'a> {
    path: &'a str,
    text: &'a str,
    root: &'a RawValue,
    lines: LineIndex,
}

impl JsonFile<'_> {
    /// A raw value borrows from the file's text, so its address gives its place.
    fn line_of(&self, value: &RawValue) -> usize {
        let offset = value.get().as_ptr().addr() - self.text.as_ptr().addr();
        self.lines.line_at(offset)
    }
}

/// A parser keeps only the last of two equal keys, so this counts them in the text.
fn times_as_key(object: &RawValue, key: &str) -> usize {
    let quoted = format!("\"{key}\"");
    let after_each = object.get().split(&quoted).skip(1);
    after_each
        .filter(|rest| rest.trim_start().starts_with(':'))
        .count()
}

/// An object's fields, or none.
fn fields(value: &RawValue) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(value.get()).unwrap_or_default()
}

/// A list's elements, or none.
fn elements(value: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(value.get()).unwrap_or_default()
}
