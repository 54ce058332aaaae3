//! The hooks that a build declares, each with its file and line. Tolerant: only the client can say what it accepts.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::Build;
use crate::json::{self, Lenient};
use crate::text::{line_at, matches_pieces, without_bom};

/// The events whose matcher selects a tool.
pub const TOOL_EVENTS: [&str; 5] = [
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionDenied",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub file: String,
    pub line: usize,
    pub event_line: usize,
    pub matcher_line: usize,
    pub event: String,
    pub matcher: String,
    pub form: Form,
    /// The command with its arguments, or the URL, prompt or tool.
    pub command: String,
    /// The handler as written.
    pub handler: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Shell,
    Exec,
    Http,
    /// A `prompt` or `agent` hook, which a model answers.
    Model,
    Other,
}

/// A file of declarations that cannot be what its author meant.
#[derive(Clone, Debug, PartialEq)]
pub struct Defect {
    pub file: String,
    pub line: usize,
    pub what: String,
    pub fix: String,
    /// Hooks are lost to it, whatever else the client loads.
    pub loses_hooks: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub hooks: Vec<Declaration>,
    pub defects: Vec<Defect>,
}

impl Declaration {
    pub fn is_async(&self) -> bool {
        self.handler["async"] == true || self.handler["asyncRewake"] == true
    }

    /// Whether a client that ran `command` for the plugin at `root` was running this declaration.
    pub fn is_command(&self, command: &str, root: Option<&str>) -> bool {
        let filled = root
            .is_none_or(|root| !self.command.contains("PLUGIN_ROOT}") || command.contains(root));
        self.is_exactly(command, root) || (filled && fills(&self.command, command))
    }

    pub fn is_exactly(&self, command: &str, root: Option<&str>) -> bool {
        let at_root = |root| {
            self.command
                .replace("${CLAUDE_PLUGIN_ROOT}", root)
                .replace("${PLUGIN_ROOT}", root)
                == command
        };
        let is_shell_argument = self.handler["args"]
            .items()
            .last()
            .is_some_and(|last| last == command);
        self.command == command || root.is_some_and(at_root) || is_shell_argument
    }
}

/// Whether `command` is `template` with its `${…}` filled in, as a client does before it runs or logs a command.
pub fn fills(template: &str, command: &str) -> bool {
    let mut parts = template.split("${");
    let first = parts.next();
    let rest = parts.map(|part| part.split_once('}').map_or(part, |(_, literal)| literal));
    matches_pieces(&first.into_iter().chain(rest).collect::<Vec<_>>(), command)
}

/// The files that a manifest's `hooks` key names.
pub fn named_files(manifest: &Value) -> Vec<String> {
    let named = std::iter::once(&manifest["hooks"])
        .chain(manifest["hooks"].items())
        .filter_map(Value::as_str);
    named
        .map(|path| path.trim_start_matches("./").to_owned())
        .collect()
}

impl Declared {
    /// Adds a file whose whole job is hooks: `{"hooks": {EVENT: […]}}`.
    pub fn add_hooks_file(&mut self, build: &Build, file: &str) {
        let Some(source) = self.open(build, file) else {
            return;
        };
        let top = fields(source.root);
        if let Some(hooks) = top.get("hooks") {
            self.add_events(&source, hooks);
        } else if self.add_events(&source, source.root) > 0 {
            let fix = "wrap the events: {\"hooks\": { … }}";
            self.defect(
                file,
                1,
                "the events stand at the top level, with no \"hooks\" key around them".into(),
                fix,
            );
        }
    }

    /// Adds what stands under the `hooks` key of a manifest or a settings file, and the files that it names.
    pub fn add_hooks_key(&mut self, build: &Build, file: &str) {
        let Some(source) = self.open(build, file) else {
            return;
        };
        let Some(hooks) = fields(source.root).remove("hooks") else {
            return;
        };
        for inline in std::iter::once(hooks).chain(elements(hooks)) {
            self.add_events(&source, fields(inline).remove("hooks").unwrap_or(inline));
        }
        for named in named_files(&build.json(file)) {
            if !build.texts.contains_key(&named) {
                let what = format!("it names the hooks file {named}, which is not in the plugin");
                self.defect(
                    file,
                    source.line(hooks),
                    what,
                    "correct the path, or add the file",
                )
                .loses_hooks = true;
            } else if !self.hooks.iter().any(|hook| hook.file == named) {
                self.add_hooks_file(build, &named);
            }
        }
    }

    fn defect(&mut self, file: &str, line: usize, what: String, fix: &str) -> &mut Defect {
        self.defects.push_mut(Defect {
            file: file.into(),
            line,
            what,
            fix: fix.into(),
            loses_hooks: false,
        })
    }

    fn open<'a>(&mut self, build: &'a Build, file: &'a str) -> Option<Source<'a>> {
        let text = without_bom(build.texts.get(file)?);
        if build.texts[file].len() != text.len() {
            self.defect(
                file,
                1,
                "there is a byte order mark before the JSON".into(),
                "save it as UTF-8 with no BOM",
            );
        }
        match serde_json::from_str(text) {
            Ok(root) => Some(Source { file, text, root }),
            Err(error) => {
                self.defect(
                    file,
                    error.line().max(1),
                    format!("it is not valid JSON: {error}"),
                    "correct the JSON",
                );
                None
            }
        }
    }

    fn add_events(&mut self, source: &Source<'_>, events: &RawValue) -> usize {
        let before = self.hooks.len();
        for (event, groups) in fields(events) {
            let key = format!("\"{event}\"");
            let is_key = |(at, _): &(usize, &str)| {
                events.get()[at + key.len()..].trim_start().starts_with(':')
            };
            let listed = elements(groups);
            if !listed.is_empty()
                && events.get().match_indices(&key).filter(is_key).count() > 1
                && event != "hooks"
            {
                let what = format!("{event} is listed twice, and only the last counts");
                self.defect(
                    source.file,
                    source.line(groups),
                    what,
                    "merge the two lists",
                )
                .loses_hooks = true;
            }
            if listed.is_empty()
                && fields(groups)
                    .keys()
                    .any(|key| key == "hooks" || key == "command")
            {
                let fix =
                    format!("write \"{event}\": [{{\"hooks\": [{{\"type\": \"command\", …}}]}}]");
                self.defect(
                    source.file,
                    source.line(groups),
                    format!("{event} is not a list"),
                    &fix,
                );
            }
            for group in listed {
                self.add_group(source, &event, source.line(groups), group);
            }
        }
        self.hooks[before..].sort_by_key(|hook| hook.line);
        self.hooks.len() - before
    }

    fn add_group(&mut self, source: &Source<'_>, event: &str, event_line: usize, group: &RawValue) {
        let group_fields = fields(group);
        let matcher = group_fields.get("matcher");
        let handlers = match group_fields.get("hooks") {
            Some(handlers) => elements(handlers),
            None if group_fields.contains_key("command") => {
                let what = format!("a {event} handler stands where a group belongs");
                self.defect(
                    source.file,
                    source.line(group),
                    what,
                    "wrap it: {\"hooks\": [ … ]}",
                );
                vec![group]
            }
            None => Vec::new(),
        };
        for raw in handlers {
            let handler = json::parse(raw.get());
            let (form, key) = match handler["type"].text() {
                "http" => (Form::Http, "url"),
                "prompt" | "agent" => (Form::Model, "prompt"),
                "mcp_tool" => (Form::Other, "tool"),
                _ if handler["args"].is_array() => (Form::Exec, "command"),
                _ => (Form::Shell, "command"),
            };
            let words = std::iter::once(&handler[key])
                .chain(handler["args"].items())
                .map(Value::text);
            self.hooks.push(Declaration {
                file: source.file.into(),
                line: source.line(fields(raw).get(key).unwrap_or(&raw)),
                event_line,
                matcher_line: source.line(matcher.unwrap_or(&group)),
                event: event.into(),
                matcher: matcher
                    .map(|matcher| json::parse(matcher.get()).text().to_owned())
                    .unwrap_or_default(),
                form,
                command: words.collect::<Vec<_>>().join(" "),
                handler,
            });
        }
    }
}

struct Source<'a> {
    file: &'a str,
    text: &'a str,
    root: &'a RawValue,
}

impl Source<'_> {
    /// A raw value borrows from the text, so its address gives its place.
    fn line(&self, value: &RawValue) -> usize {
        line_at(
            self.text,
            value.get().as_ptr() as usize - self.text.as_ptr() as usize,
        )
    }
}

fn fields(value: &RawValue) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(value.get()).unwrap_or_default()
}

fn elements(value: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(value.get()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const HOOKS: &str = "\u{feff}{\"hooks\": {\r\n\"Stop\": [{\r\n\"matcher\": \"m\", \"hooks\": [\r\n\
        {\"type\": \"command\", \"command\": \"${CLAUDE_PLUGIN_ROOT}/a\", \"args\": [\"b\"]}]}]}}";

    fn declared(text: &str) -> Declared {
        let texts = [("h.json".to_owned(), text.to_owned())].into();
        let build = Build {
            name: "b".into(),
            digest: String::new(),
            files: BTreeMap::new(),
            texts,
            crlf: Vec::new(),
        };
        let mut declared = Declared::default();
        declared.add_hooks_file(&build, "h.json");
        declared
    }

    #[test]
    fn a_declaration_knows_its_lines_and_its_filled_in_command() {
        let hook = &declared(HOOKS).hooks[0];
        assert_eq!(
            (hook.event_line, hook.matcher_line, hook.line, hook.form),
            (2, 3, 4, Form::Exec)
        );
        assert!(hook.is_command("/p q/a b", Some("/p q")));
        assert!(!hook.is_command("/other/a b", Some("/p q")) && !hook.is_command("/p q/a c", None));
    }

    #[test]
    fn events_with_no_wrapper_are_read_and_called_a_defect() {
        let found = declared(r#"{"Stop": [{"hooks": [{"type": "command", "command": "x"}]}]}"#);
        assert_eq!((found.hooks.len(), found.defects.len()), (1, 1));
    }

    #[test]
    fn an_event_listed_twice_loses_hooks() {
        let group = r#""Stop": [{"hooks": [{"command": "echo '\"Stop\": 1'"}]}]"#;
        assert!(
            declared(&format!("{{\"hooks\": {{{group}}}}}"))
                .defects
                .is_empty()
        );
        assert!(declared(&format!("{{\"hooks\": {{{group}, {group}}}}}")).defects[0].loses_hooks);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn any_edit_leaves_lines_inside_the_file(at in 3..HOOKS.len(), new in "[\\[\\]{}\",:a-z]{0,3}") {
            let found = declared(&format!("{}{new}{}", &HOOKS[..at], &HOOKS[at + 1..]));
            prop_assert!(found.hooks.iter().map(|h| h.line).chain(found.defects.iter().map(|d| d.line)).all(|l| l <= 4));
        }
    }
}
