//! [`DeclarationReader`]: goes through a build's files, and gathers their hooks and defects.

use std::collections::BTreeSet;

use serde_json::Value;
use serde_json::value::RawValue;

use super::found::{Declarations, Defect, DefectKind, Unchecked, UncheckedReason};
use super::json_file::{JsonFile, elements, fields, times_as_key};
use super::shape::{is_blank, is_blank_value, is_handler, is_table_of_events, malformed_group};
use crate::format::build::Build;
use crate::hook::translation::{self, Translation};
use crate::hook::{Component, Declaration, HookForm, front_matter};
use crate::util::json::{self, Lenient};
use crate::util::text::{LineIndex, without_bom};

/// Where a plugin's hooks are, unless its manifest says otherwise.
pub const DEFAULT_HOOKS_FILE: &str = "hooks/hooks.json";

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
    /// The keys that may hold a handler's command, in order of preference.
    command_keys: &'static [&'static str],
    /// Whether a handler may stand right under its event, with a matcher of its own.
    takes_bare_handlers: bool,
    found: Declarations,
}

impl<'a> DeclarationReader<'a> {
    pub fn new(build: &'a Build, root_variables: &'static [&'static str]) -> Self {
        Self {
            build,
            root_variables,
            command_keys: &["command"],
            takes_bare_handlers: false,
            found: Declarations::default(),
        }
    }

    /// For a client whose handlers need no group, and have their command under one of these keys.
    pub fn with_bare_handlers(self, command_keys: &'static [&'static str]) -> Self {
        Self {
            command_keys,
            takes_bare_handlers: true,
            ..self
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
        let keys = fields(file.root);
        if let Some(modules) = keys.get("modules").filter(|modules| !is_blank(modules)) {
            self.note_unchecked(path, file.line_of(modules), UncheckedReason::Module);
        }
        if let Some(events) = keys.get("hooks") {
            self.read_events(&file, events);
            return;
        }
        let (hooks_before, defects_before) = (self.found.hooks.len(), self.found.defects.len());
        self.read_events(&file, file.root);
        if self.found.hooks.len() > hooks_before {
            self.note(path, 1, DefectKind::NoHooksKey);
        } else if self.found.defects.len() == defects_before && file.text.contains("\"command\"") {
            self.note(path, 1, DefectKind::NoTableOfEvents);
        }
    }

    /// Reads a project's settings, whose `hooks` is one table of events.
    pub fn read_settings(&mut self, path: &str) {
        let defects_before = self.found.defects.len();
        self.read_hooks_key(path);
        let hooks = &self.build.json(path)["hooks"];
        if self.found.defects.len() == defects_before && !hooks.items().is_empty() {
            self.note(path, 1, DefectKind::NoTableOfEvents);
        }
    }

    /// Reads the `hooks` table of a TOML file.
    pub fn read_toml(&mut self, path: &str) {
        let Some(text) = self.build.text(path).map(without_bom) else {
            return;
        };
        match translation::of_toml(text) {
            Ok(translated) => self.read_translated(path, &translated),
            Err(error) if text.contains("[hooks") => {
                let offset = error.span().unwrap_or_default().start;
                let line = LineIndex::of(text).line_at(offset);
                self.note(path, line, DefectKind::InvalidToml(error.message().into()));
            }
            Err(_) => {}
        }
    }

    /// Reads the `hooks` in a Markdown file's front matter, and gives them for the client to adjust.
    pub fn read_front_matter(&mut self, path: &str, component: &Component) -> &mut [Declaration] {
        let known = self.found.hooks.len();
        if let Some(section) = self.hooks_section(path) {
            match translation::of_yaml(&section) {
                Some(translated) => self.read_translated(path, &translated),
                None => {
                    self.note_unchecked(path, section.line, UncheckedReason::FrontMatterUnreadable);
                }
            }
        }
        let added = &mut self.found.hooks[known..];
        for hook in added.iter_mut() {
            hook.component = Some(component.clone());
        }
        added
    }

    /// Notes any hooks in the front matter of a file from which the client takes none.
    pub fn pass_over_front_matter(&mut self, path: &str) {
        if let Some(section) = self.hooks_section(path) {
            self.note_unchecked(path, section.line, UncheckedReason::FrontMatterIgnored);
        }
    }

    /// `None` where the key is missing or holds nothing.
    fn hooks_section(&self, path: &str) -> Option<front_matter::Section> {
        let section = front_matter::section(self.build.text(path)?, "hooks")?;
        let is_empty = translation::of_yaml(&section)
            .is_some_and(|translated| is_blank_value(&json::parse(&translated.json)["hooks"]));
        (!is_empty).then_some(section)
    }

    /// Reads the hooks of the plugin's entry in its marketplace. On each of their events they take
    /// the place of those read so far.
    pub fn read_listing(&mut self, manifest: &str) {
        let Some((file, events)) = self.listed_hooks() else {
            return;
        };
        if self.build.listed_entry()["strict"] == false && self.build.texts.contains_key(manifest) {
            self.note(
                file.path,
                file.line_of(events),
                DefectKind::ListingBesideManifest,
            );
        }
        let replacing = fields(events);
        let (replaced, kept): (Vec<_>, Vec<_>) = std::mem::take(&mut self.found.hooks)
            .into_iter()
            .partition(|hook| replacing.contains_key(&hook.event));
        self.found.hooks = kept;
        self.read_events(&file, events);

        // Many an author repeats the plugin's hooks in its entry, which loses none.
        let listed: BTreeSet<(String, String)> = (self.found.hooks.iter())
            .map(|hook| (hook.event.clone(), hook.command.clone()))
            .collect();
        for hook in replaced {
            if !listed.contains(&(hook.event.clone(), hook.command)) {
                let reason = UncheckedReason::ReplacedByListing(hook.event);
                self.note_unchecked(&hook.file, hook.line, reason);
            }
        }
    }

    /// Notes any hooks in the marketplace's entry, for a client that is not given it.
    pub fn pass_over_listing(&mut self) {
        if let Some((file, events)) = self.listed_hooks() {
            let line = file.line_of(events);
            self.note_unchecked(file.path, line, UncheckedReason::ListingNotUsed);
        }
    }

    fn listed_hooks(&self) -> Option<(JsonFile<'a>, &'a RawValue)> {
        let listing = self.build.listing.as_ref()?;
        let file = JsonFile::parse(&listing.path, without_bom(&listing.text)).ok()?;
        let entries = elements(fields(file.root).remove("plugins")?);
        let hooks = fields(entries.get(listing.entry)?).remove("hooks")?;
        Some((file, hooks))
    }

    fn read_translated(&mut self, path: &str, translated: &Translation) {
        let Ok(mut file) = JsonFile::parse(path, &translated.json) else {
            return;
        };
        file.original_lines = &translated.original_lines;
        if let Some(events) = fields(file.root).get("hooks") {
            self.read_events(&file, events);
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
        let sets = if hooks.get().starts_with('[') {
            elements(hooks)
        } else {
            vec![hooks]
        };
        for inline in sets.into_iter().filter(|set| !set.get().starts_with('"')) {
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

    fn note_unchecked(&mut self, path: &str, line: usize, reason: UncheckedReason) {
        self.found.unchecked.push(Unchecked {
            file: path.into(),
            line,
            reason,
        });
    }

    fn open(&mut self, path: &str) -> Option<JsonFile<'a>> {
        let Some((path, saved)) = self.build.texts.get_key_value(path) else {
            let is_linked = path == DEFAULT_HOOKS_FILE && self.build.is_reached_by_link(path);
            if is_linked || self.build.files.contains_key(path) {
                self.note_unchecked(path, 1, UncheckedReason::FileUnread);
            }
            return None;
        };
        let text = without_bom(saved);
        if text.len() != saved.len() {
            self.note(path, 1, DefectKind::ByteOrderMark);
        }
        match JsonFile::parse(path, text) {
            Ok(file) => Some(file),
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
        if !is_table_of_events(events) {
            self.note(file.path, file.line_of(events), DefectKind::NoTableOfEvents);
        }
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
            } else if let Some(malformed) = malformed_group(&event, value, self.takes_bare_handlers)
            {
                let kind = DefectKind::MalformedGroup(event.clone());
                self.note(file.path, file.line_of(malformed), kind);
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
            None if self.takes_bare_handlers && is_handler(group) => vec![group],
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
            let key = self.command_key(&handler, form);
            let command = fields(raw).remove(key);
            self.found.hooks.push(Declaration {
                // `Declarations::in_folder` sets it.
                folder: 0,
                file: file.path.into(),
                line: file.line_of(command.unwrap_or(raw)),
                event_line,
                matcher_line: file.line_of(matcher.unwrap_or(group)),
                event: event.into(),
                written_event: event.into(),
                matcher: matcher_value.text().into(),
                has_matcher: matcher.is_some(),
                form,
                command: whole_command(&handler, key),
                handler,
                root_variables: self.root_variables,
                component: None,
            });
        }
    }

    /// The handler's key that says what to run.
    fn command_key(&self, handler: &Value, form: HookForm) -> &'static str {
        match form {
            HookForm::Shell | HookForm::Exec => {
                let mut keys = self.command_keys.iter();
                keys.find(|key| handler.get(key).is_some())
                    .unwrap_or(&"command")
            }
            HookForm::Http => "url",
            HookForm::Model => "prompt",
            HookForm::McpTool => "tool",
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

fn whole_command(handler: &Value, key: &str) -> String {
    let mut words = vec![handler[key].text()];
    words.extend(handler["args"].items().iter().map(Value::text));
    words.join(" ")
}
