//! Walks the rows of each process, and sorts its frames by kind.

use std::collections::BTreeSet;

use serde_json::Value;

use super::hooks::HookFrames;
use super::turn::OpenTurn;
use crate::client::{
    Cited, ClientTrouble, FrameBreach, FrameFacts, Identity, Loaded, ModelSign, Op, OpenRequest,
    RequestPurpose, RunSpec, Timeline, check_identity, note_unknown_frame,
};
use crate::clients::copilot::calls::TOOLS;
use crate::clients::copilot::planner::permission_mode;
use crate::clients::copilot::wire::{COMPACT, EVENT};
use crate::format::journal::RowIndex;
use crate::util::json::Lenient;
use crate::util::text::starts_with_any;

/// How the types begin of the events that carry no claim.
const INERT: &[&str] = &[
    "assistant.idle",
    "capabilities.changed",
    "commands.changed",
    "hook.progress",
    "mcp.",
    "pending_messages.",
    "session.context_changed",
    "session.custom_agents_updated",
    "session.extensions_loaded",
    "session.indexed_search",
    "session.info",
    "session.managed_settings_resolved",
    "session.mcp_",
    "session.model_change",
    "session.resume",
    "session.shutdown",
    "session.title_changed",
    "session.tools_updated",
    "session.usage_",
    "session.warning",
    "system.notification",
];
/// The same, for those that come only when a model is at work.
const MODEL_SIGNS: &[&str] = &[
    "abort",
    "assistant.",
    "model.",
    "permission.",
    "prompt_cache_break",
    "sandbox.decision",
    "session.compaction_",
    "session.error",
    "session.truncation",
    "session.workspace_file_changed",
    "skill.",
    "subagent.",
    "tool.",
    "user.message",
];
const BLIND_SPOT: &str = "which hook ran, or its exit code and raw output. It sends one pair of \
                          frames for all the hooks on an event, so those rest on the recorder";

pub fn read(spec: &RunSpec<'_>, timeline: &Timeline<'_>) -> FrameFacts {
    let mut facts = FrameFacts {
        blind_spots: vec![BLIND_SPOT],
        ..FrameFacts::default()
    };
    for tool in TOOLS {
        facts.tools.insert(tool.name.into());
        facts
            .tools
            .extend(tool.claude_names.iter().map(ToString::to_string));
    }
    for process in &timeline.processes {
        let mut reader = ProcessReader::new(spec, timeline, &mut facts);
        for &row in &process.rows {
            reader.read_row(row);
        }
        reader.finish();
    }
    facts
}

struct ProcessReader<'a> {
    spec: &'a RunSpec<'a>,
    timeline: &'a Timeline<'a>,
    facts: &'a mut FrameFacts,
    request: OpenRequest,
    /// The ids of the harness's answers to requests for approval, until each has its reply.
    open_answers: BTreeSet<&'a str>,
    /// Those that the harness opened, and those of subagents.
    sessions: Vec<String>,
    event_ids: BTreeSet<&'a str>,
    /// From the last list of plugins.
    loaded: Option<Cited<Loaded>>,
    hooks: HookFrames<'a>,
    turn: Option<OpenTurn<'a>>,
}

impl<'a> ProcessReader<'a> {
    fn new(spec: &'a RunSpec<'a>, timeline: &'a Timeline<'a>, facts: &'a mut FrameFacts) -> Self {
        Self {
            spec,
            timeline,
            facts,
            request: OpenRequest::default(),
            open_answers: BTreeSet::new(),
            sessions: Vec::new(),
            event_ids: BTreeSet::new(),
            loaded: None,
            hooks: HookFrames::new(timeline),
            turn: None,
        }
    }

    fn read_row(&mut self, row: RowIndex) {
        if let Some(turn) = &self.turn
            && !self.timeline.in_one_phase(turn.sent(), row)
        {
            self.close_turn();
        }

        let entry = self.timeline.entry(row);
        let frame = self.timeline.json(row);
        if entry.is_from_client() {
            self.read_frame(row, frame);
        } else if let Some(op) = self.timeline.ops.get(&row) {
            self.read_request(row, op, frame);
        } else {
            self.open_answers.extend(frame["id"].as_str());
        }
    }

    fn finish(mut self) {
        self.close_turn();
        self.request.require_answered(self.facts);
        self.hooks.require_ends(self.facts);
        self.facts.sessions.push(self.sessions);
    }

    fn close_turn(&mut self) {
        if let Some(turn) = self.turn.take() {
            let phase = self.timeline.phase_of[turn.sent()];
            let closed = turn.close(self.facts);
            self.facts.turns.insert(phase, closed);
        }
    }

    fn read_request(&mut self, row: RowIndex, op: &'a Op, frame: &'a Value) {
        self.request.send(row, &frame["id"], self.facts);
        if let Op::Turn(plan) = op {
            self.turn = Some(OpenTurn::new(plan, row, self.loaded.take()));
        } else if opens_a_session(frame["method"].text()) {
            self.sessions
                .push(frame["params"]["sessionId"].text().into());
        }
    }

    fn read_frame(&mut self, row: RowIndex, frame: &'a Value) {
        if frame["method"] == EVENT {
            self.read_event(row, &frame["params"]);
        } else if let Some(method) = frame["method"].as_str() {
            note_unknown_frame(row, method, frame, self.facts);
        } else if frame["id"].is_null() {
            note_unknown_frame(row, "a result with no id", frame, self.facts);
        } else if !self.open_answers.remove(frame["id"].text())
            && let Some(request) = self
                .request
                .reply(row, &frame["id"], self.timeline, self.facts)
        {
            self.read_reply(row, self.timeline.json(request), frame);
        }
    }

    fn read_reply(&mut self, row: RowIndex, request: &Value, reply: &Value) {
        let method = request["method"].text();
        let result = &reply["result"];
        // It refuses to compact an empty conversation, which is the step's outcome and no trouble.
        if method == COMPACT {
            self.end_turn(row, method);
        } else if !reply["error"].is_null() {
            self.facts
                .troubles
                .push(Cited::new(row, refusal(method, reply)));
        } else if method == "connect" {
            self.check_version(row, &result["version"]);
        } else if opens_a_session(method) && result["sessionId"] != request["params"]["sessionId"] {
            self.reject(FrameBreach::OtherSession(method.into()), row);
        } else if method == "session.permissions.setMode" {
            self.note_mode(row, &result["mode"]);
        } else if method == "session.plugins.list" {
            self.read_plugin_list(row, result["plugins"].items());
        }
    }

    fn read_plugin_list(&mut self, row: RowIndex, plugins: &[Value]) {
        let mut loaded = Loaded::Absent;
        for plugin in plugins {
            if plugin["name"] == self.spec.subject.name && plugin["enabled"] == true {
                let version = plugin["version"].as_str().map(String::from);
                let mut builds = self.spec.inputs.builds.iter();
                if self.spec.is_synthetic
                    && !builds.any(|build| self.spec.declared_version(build) == version)
                {
                    self.reject(FrameBreach::ListsUnknownPlugin(plugin.clone()), row);
                }
                loaded = Loaded::Present { version };
            } else if self.spec.is_synthetic && !self.spec.has_plugin(plugin["name"].text()) {
                self.reject(FrameBreach::ListsUnknownPlugin(plugin.clone()), row);
            }
        }
        self.loaded = (!self.spec.is_project()).then_some(Cited::new(row, loaded));
    }

    fn read_event(&mut self, row: RowIndex, params: &'a Value) {
        let event = &params["event"];
        let kind = event["type"].text();
        let data = &event["data"];
        self.check_session(row, params);
        if kind.starts_with("hook.") && !self.event_ids.insert(event["id"].text()) {
            self.reject(FrameBreach::RepeatedHookFrame(kind.into()), row);
        }
        let is_of_main_agent = event["agentId"].is_null();
        if is_of_main_agent && let Some(turn) = &mut self.turn {
            turn.read_event(row, kind, data);
        }
        if !data["permissionMode"].is_null() {
            self.note_mode(row, &data["permissionMode"]);
        }

        if matches!(kind, "hook.start" | "hook.end" | "user.message") {
            self.facts.copies.insert(row);
        }

        match kind {
            "hook.start" => self.hooks.read_start(row, data, self.facts),
            "hook.end" => self.hooks.read_end(row, data, self.facts),
            "session.idle" if is_of_main_agent => self.end_turn(row, kind),
            "session.idle" => self.note_model_sign(row, ModelSign::SubagentTurn),
            "session.start" => self.check_version(row, &data["copilotVersion"]),
            "session.permissions_changed" => self.note_mode(row, &data["mode"]),
            "session.skills_loaded" => self.note_skills(data["skills"].items()),
            _ if starts_with_any(kind, INERT) => {}
            _ if starts_with_any(kind, MODEL_SIGNS) => {
                self.note_model_sign(row, ModelSign::Frame(kind.into()));
            }
            _ => note_unknown_frame(row, kind, event, self.facts),
        }
    }

    fn end_turn(&mut self, row: RowIndex, kind: &str) {
        match &mut self.turn {
            Some(turn) => turn.end(row, self.facts),
            None => self.reject(FrameBreach::FrameOutsideTurn(kind.into()), row),
        }
    }

    /// A subagent's hooks are told that its id is their session's.
    fn check_session(&mut self, row: RowIndex, params: &Value) {
        let event = &params["event"];
        if let Some(agent) = event["agentId"].as_str()
            && !self.knows_session(agent)
            && self.turn.as_ref().is_some_and(OpenTurn::spawns_a_subagent)
        {
            self.sessions.push(agent.into());
        }
        if !self.knows_session(params["sessionId"].text()) {
            self.reject(FrameBreach::OtherSession(event["type"].text().into()), row);
        }
    }

    fn knows_session(&self, id: &str) -> bool {
        self.sessions.iter().any(|known| known == id)
    }

    fn check_version(&mut self, row: RowIndex, said: &Value) {
        let pinned = self.spec.inputs.pin.version.as_str();
        check_identity(row, Identity::Version, said, pinned, self.facts);
    }

    fn note_mode(&mut self, row: RowIndex, said: &Value) {
        let planned = self.spec.scenario.file.mode;
        let is_planned = permission_mode(planned).is_some_and(|name| said == name);
        let mode = if is_planned {
            planned.word()
        } else {
            said.text()
        };
        self.facts.modes.push(Cited::new(row, mode.into()));
    }

    fn note_skills(&mut self, skills: &[Value]) {
        let prefix = format!("{}:", self.spec.subject.name);
        let names = skills.iter().map(|skill| skill["commandName"].text());
        let own = names.filter(|name| name.starts_with(&prefix));
        self.facts.discovered.extend(own.map(String::from));
    }

    fn note_model_sign(&mut self, row: RowIndex, sign: ModelSign) {
        self.facts.model_signs.push(Cited::new(row, sign));
    }

    fn reject(&mut self, breach: FrameBreach, row: RowIndex) {
        self.facts.rejections.add(breach, [row]);
    }
}

fn opens_a_session(method: &str) -> bool {
    matches!(method, "session.create" | "session.resume")
}

fn refusal(method: &str, reply: &Value) -> ClientTrouble {
    let purpose = match method {
        "session.plugins.reload" => RequestPurpose::Reload,
        "plugins.marketplaces.add" | "plugins.install" => RequestPurpose::Install,
        _ => RequestPurpose::Other,
    };
    ClientTrouble::RequestRefused {
        request: method.into(),
        purpose,
        said: reply["error"]["message"].text().into(),
    }
}
