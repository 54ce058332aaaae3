//! What the client says of itself: its identity, its settings, and what it has loaded.

use serde_json::{Value, json};

use super::{plugin_id, settings_path, versions};
use crate::brief::Brief;
use crate::client::facts::{Course, Life, Listing, Loaded, Reading, identify};
use crate::emitter;
use crate::journal::Entry;
use crate::json::{self, Lenient};
use crate::rules::{self, Findings};
use crate::subject::Kind;
use crate::text::excerpt;

pub struct State<'a> {
    brief: &'a Brief<'a>,
    course: &'a Course<'a>,
    id: String,
    /// Worked out once, since it takes a walk over the whole scenario.
    uses_the_model: bool,
    pid: u32,
    /// Each row that shows the settings file, with its text.
    settings: Vec<(usize, &'a str)>,
    flags: Value,
}

impl<'a> State<'a> {
    pub fn new(brief: &'a Brief<'a>, course: &'a Course<'a>) -> Self {
        let file = settings_path(brief);
        let shown = |(row, entry): (usize, &'a Entry)| match entry {
            Entry::Write { path, text } if *path == file => Some((row, text.as_str())),
            Entry::Look { found } => Some((row, found.get(&file)?.get(&file)?.as_str())),
            _ => None,
        };
        let settings = course
            .rows
            .iter()
            .map(|row| &row.entry)
            .enumerate()
            .filter_map(shown)
            .collect();
        let (id, uses_the_model) = (plugin_id(brief, &brief.plugins[0]), brief.uses_the_model());
        Self {
            brief,
            course,
            id,
            uses_the_model,
            pid: 0,
            settings,
            flags: Value::Null,
        }
    }

    pub fn begin(&mut self, life: &Life) {
        (self.pid, self.flags) = (life.pid, Value::Null);
    }

    pub fn reply(
        &mut self,
        request: usize,
        row: usize,
        reading: &mut Reading,
        findings: &mut Findings,
    ) {
        let (request, reply) = (
            &self.course.rows[request].json()["request"],
            &self.course.rows[row].json()["response"],
        );
        let (name, body, version) = (
            request["subtype"].text(),
            &reply["response"],
            &self.brief.version,
        );
        if reply["subtype"] != "success" {
            let rule = if name == "reload_plugins" {
                &rules::RELOAD_SUCCEEDED
            } else {
                &rules::CONTROLS_ANSWERED
            };
            findings
                .fail(rule, format!("the client refused `{name}`"))
                .at([row])
                .showing(reply["error"].text());
            return;
        }
        match name {
            "initialize" => {
                identify("PID", &body["pid"], self.pid, true, row, findings);
                let required = versions::VERSION_AT_START.on(version);
                identify(
                    "version",
                    &body["claude_code_version"],
                    &*self.brief.inputs.pin.version,
                    required,
                    row,
                    findings,
                );
                if versions::MODE_AT_START.on(version) && body["current_permission_mode"].is_null()
                {
                    reading.modes.push((row, String::new()));
                }
            }
            "apply_flag_settings" => self.flags = request["settings"].clone(),
            "get_settings" => self.check_settings(row, body, findings),
            "reload_plugins" => self.check_reload(row, body, reading, findings),
            _ => self.listing(row, body, reading, findings),
        }
    }

    /// A user's hook may edit the settings, so there only the plugin's own switch is compared.
    fn check_settings(&self, row: usize, body: &Value, findings: &mut Findings) {
        let before = self.settings.partition_point(|(shown, _)| *shown < row);
        let Some(&(shown, text)) = self.settings[..before].last() else {
            return;
        };
        let written = json::parse(text);
        let source = |name| {
            body["sources"]
                .items()
                .iter()
                .find(|source| source["source"] == name)
                .map_or(&Value::Null, |s| &s["settings"])
        };
        let switch = |settings: &Value| settings["enabledPlugins"][&self.id].clone();
        let effective = Some(switch(&self.flags))
            .filter(|flag| !flag.is_null())
            .unwrap_or_else(|| switch(&written));
        let switches = switch(source("userSettings")) == switch(&written)
            && switch(&body["effective"]) == effective;
        let whole = *source("userSettings") == written && *source("flagSettings") == self.flags;
        let nothing_else = || {
            let mut merged = written.clone();
            if let Some(switches) = merged
                .get_mut("enabledPlugins")
                .and_then(Value::as_object_mut)
            {
                switches.extend(
                    self.flags["enabledPlugins"]
                        .as_object()
                        .cloned()
                        .unwrap_or_default(),
                );
            }
            body["effective"] == merged
                && body["sources"].items().len() == 1 + usize::from(!self.flags.is_null())
        };
        if !switches || (self.brief.synthetic && !(whole && nothing_else())) {
            findings
                .reject(
                    &rules::SETTINGS_READ_BACK,
                    "the client reports other settings than were written",
                )
                .at([shown, row]);
        }
    }

    fn check_reload(
        &self,
        row: usize,
        body: &Value,
        reading: &mut Reading,
        findings: &mut Findings,
    ) {
        if !matches!(body["held"], Value::Null | Value::Bool(false)) {
            findings
                .fail(&rules::RELOAD_SUCCEEDED, "the client held the reload back")
                .at([row]);
        }
        match body["error_count"].as_u64() {
            Some(0) => {}
            Some(errors) => {
                findings
                    .fail(
                        &rules::RELOAD_SUCCEEDED,
                        format!(
                            "the reload had {}",
                            crate::text::count(errors as usize, "load error")
                        ),
                    )
                    .at([row]);
            }
            None => {
                _ = findings
                    .reject(
                        &rules::RELOAD_SUCCEEDED,
                        "the reload's reply has no error count",
                    )
                    .at([row])
            }
        }
        reading
            .reloads
            .push((row, self.loaded(row, body, findings)));
    }

    fn listing(&self, row: usize, body: &Value, reading: &mut Reading, findings: &mut Findings) {
        let ours = |hook: &&Value| match self.brief.inputs.subject {
            Kind::Plugin => hook["pluginName"] == *self.id,
            Kind::Project => hook["source"] == "projectSettings",
        };
        let is_given = |hook: &Value| match ours(&hook) {
            true => self
                .brief
                .hooks()
                .any(|(_, own)| hook["event"] == *own.event && hook["commandText"] == *own.command),
            false => hook["commandText"] == *emitter::command(emitter::BLOCKER),
        };
        if self.brief.synthetic && !body["hooks"].items().iter().all(is_given) {
            findings
                .reject(
                    &rules::LOADED_STATE_FITS,
                    "the client lists a hook that it was not given",
                )
                .at([row]);
        }
        let hooks = body["hooks"].items().iter().filter(ours);
        let hooks = hooks
            .map(|hook| {
                (
                    hook["event"].text().into(),
                    hook["commandText"].text().into(),
                )
            })
            .collect();
        reading.listings.push(Listing { row, hooks });
        reading.catalogue = body["eventCatalog"]
            .items()
            .iter()
            .map(|event| event["name"].text().into())
            .collect();
    }

    pub fn init(&self, row: usize, reading: &mut Reading, findings: &mut Findings) -> Loaded {
        let (frame, brief) = (self.course.rows[row].json(), self.brief);
        identify(
            "version",
            &frame["claude_code_version"],
            &*brief.inputs.pin.version,
            true,
            row,
            findings,
        );
        if frame["permissionMode"].is_null() {
            reading.modes.push((row, String::new()));
        }
        for tool in frame["tools"].items().iter().map(Value::text) {
            reading.tools.extend(
                [tool]
                    .into_iter()
                    .chain((tool == "Task").then_some("Agent"))
                    .map(String::from),
            );
        }
        let prefix = format!("{}:", brief.plugins[0]);
        let commands = frame["skills"]
            .items()
            .iter()
            .chain(frame["slash_commands"].items())
            .map(Value::text);
        reading.discovered.extend(
            commands
                .filter(|name| name.starts_with(&prefix))
                .map(String::from),
        );
        for error in frame["plugin_errors"].items() {
            let about = error["plugin"].text();
            if !brief.plugins[1..]
                .iter()
                .any(|other| about == plugin_id(brief, other))
                && !error["type"].text().starts_with("mcp")
            {
                reading
                    .load_errors
                    .push((row, error["message"].text().into()));
            }
        }
        let own_server = |server: &Value| {
            server["name"]
                .text()
                .starts_with(&format!("plugin:{prefix}"))
        };
        let fits = match self.uses_the_model {
            true => !brief.synthetic || frame["mcp_servers"].items().iter().all(own_server),
            false => frame["tools"] == json!([]) && frame["mcp_servers"] == json!([]),
        };
        if !fits {
            findings
                .reject(
                    &rules::LOADED_STATE_FITS,
                    "the client lists a tool or server that it was not given",
                )
                .at([row]);
        }
        self.loaded(row, frame, findings)
    }

    fn loaded(&self, row: usize, body: &Value, findings: &mut Findings) -> Loaded {
        let brief = self.brief;
        let is_built_in = |plugin: &&Value| {
            plugin["path"] == "builtin" && plugin["source"].text().ends_with("@builtin")
        };
        let mut loaded = Loaded::Absent;
        for plugin in body["plugins"]
            .items()
            .iter()
            .filter(|plugin| !is_built_in(plugin))
        {
            let version = plugin["version"].as_str().map(String::from);
            let is_subject = plugin["source"] == *self.id
                && plugin["name"] == *brief.plugins[0]
                && loaded == Loaded::Absent;
            let versioned = version.is_some() || !versions::PLUGIN_VERSION.on(&brief.version);
            if is_subject && (versioned || !brief.synthetic) {
                loaded = Loaded::Present { version };
            } else if brief.synthetic || !brief.plugins.iter().any(|name| plugin["name"] == **name)
            {
                let message = format!(
                    "the client lists a plugin that does not fit: {}",
                    excerpt(&plugin.to_string())
                );
                findings
                    .reject(&rules::LOADED_STATE_FITS, message)
                    .at([row]);
            }
        }
        loaded
    }
}
