//! Walks the rows of each process, and sorts its frames by kind.

use serde_json::Value;

use super::hooks::HookFrames;
use super::listing::Listing;
use super::turn::OpenTurn;
use crate::client::{
    Cited, ClientTrouble, FrameBreach, FrameFacts, Identity, ModelSign, Op, OpenRequest,
    RequestPurpose, RunSpec, Timeline, check_identity, note_unknown_frame,
};
use crate::clients::codex::dialect::{PATCH_NAMES, SHELL_NAMES, SUBAGENT_NAMES};
use crate::clients::codex::planner::approval_policy;
use crate::format::journal::RowIndex;
use crate::hook::HookInput;
use crate::util::json::Lenient;
use crate::util::text::starts_with_any;

/// How the methods begin of the notifications that carry no claim.
const INERT: &[&str] = &[
    "warning",
    "configWarning",
    "deprecationNotice",
    "remoteControl/status/",
    "thread/started",
    "thread/status/",
    "thread/settings/",
    "thread/readState/",
    "thread/name/",
    "thread/goal/",
    "thread/closed",
    "serverRequest/resolved",
    "mcpServer/",
    "skills/changed",
];
/// The same, for those that come only when a model is at work.
const MODEL_SIGNS: &[&str] = &[
    "item/",
    "error",
    "account/rateLimits/",
    "thread/tokenUsage/",
    "turn/diff/",
    "thread/compacted",
];
const BLIND_SPOT: &str = "a hook's exit code and raw output, which rest on the recorder";

pub fn read(spec: &RunSpec<'_>, timeline: &Timeline<'_>) -> FrameFacts {
    // The client has no request that lists its tools.
    let tools = [SHELL_NAMES, PATCH_NAMES, SUBAGENT_NAMES].concat();
    let mut facts = FrameFacts {
        tools: tools.into_iter().map(String::from).collect(),
        blind_spots: vec![BLIND_SPOT],
        ..FrameFacts::default()
    };
    for process in &timeline.processes {
        let mut reader = ProcessReader::new(spec, timeline, process.pid, &mut facts);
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
    pid: u32,
    facts: &'a mut FrameFacts,
    request: OpenRequest,
    /// The thread that the harness started last.
    main_thread: &'a str,
    /// All that it started, and those of subagents.
    threads: Vec<String>,
    listing: Listing<'a>,
    hooks: HookFrames<'a>,
    turn: Option<OpenTurn<'a>>,
}

impl<'a> ProcessReader<'a> {
    fn new(
        spec: &'a RunSpec<'a>,
        timeline: &'a Timeline<'a>,
        pid: u32,
        facts: &'a mut FrameFacts,
    ) -> Self {
        Self {
            spec,
            timeline,
            pid,
            facts,
            request: OpenRequest::default(),
            main_thread: "",
            threads: Vec::new(),
            listing: Listing::empty(spec),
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
            return;
        }
        if entry
            .raw()
            .is_some_and(|raw| raw.contains("\"bypass_hook_trust\":"))
        {
            self.facts.rejections.add(FrameBreach::TrustBypassed, [row]);
        }
        let Some(op) = self.timeline.ops.get(&row) else {
            return;
        };
        if !frame["id"].is_null() {
            self.request.send(row, &frame["id"], self.facts);
        }
        if let Op::Turn(plan) = op {
            self.turn = Some(OpenTurn::new(plan, row, self.listing.loaded()));
        }
    }

    fn finish(mut self) {
        self.close_turn();
        self.request.require_answered(self.facts);
        self.hooks.require_completions(self.facts);
        self.facts.sessions.push(self.threads);
    }

    fn close_turn(&mut self) {
        if let Some(turn) = self.turn.take() {
            let phase = self.timeline.phase_of[turn.sent()];
            let closed = turn.close(self.facts);
            self.facts.turns.insert(phase, closed);
        }
    }

    fn read_frame(&mut self, row: RowIndex, frame: &'a Value) {
        self.note_mode(row, &frame["result"]["approvalPolicy"]);
        self.note_mode(row, &frame["params"]["threadSettings"]["approvalPolicy"]);

        if let Some(method) = frame["method"].as_str() {
            self.read_notification(row, method, frame);
        } else if let Some(id) = frame.get("id") {
            if let Some(request_row) = self.request.reply(row, id, self.timeline, self.facts) {
                let method = self.timeline.json(request_row)["method"].text();
                self.read_reply(row, method, frame);
            }
        } else {
            note_unknown_frame(row, "a result with no id", frame, self.facts);
        }
    }

    /// Takes a notification, or a request of the client's own.
    fn read_notification(&mut self, row: RowIndex, method: &'a str, frame: &'a Value) {
        let params = &frame["params"];
        self.check_thread(row, method, params["threadId"].text());
        let is_of_main_thread = params["threadId"] == self.main_thread;

        match method {
            "hook/started" => {
                // A session ends outside any turn.
                if is_of_main_thread && params["run"]["eventName"] != "sessionEnd" {
                    self.check_turn_id(row, method, params["turnId"].text());
                }
                self.hooks
                    .read_start(row, params, &self.listing, self.facts);
            }
            "hook/completed" => self.read_hook_completion(row, params),
            "turn/started" | "turn/completed" if is_of_main_thread => {
                self.check_turn_id(row, method, params["turn"]["id"].text());
                if let Some(turn) = &mut self.turn {
                    turn.read_stage(row, method, &params["turn"], self.facts);
                }
            }
            "turn/started" | "turn/completed" => self.note_model_sign(row, ModelSign::SubagentTurn),
            _ if starts_with_any(method, MODEL_SIGNS) => {
                self.note_model_sign(row, ModelSign::Frame(method.into()));
                if method == "item/completed"
                    && is_of_main_thread
                    && let Some(turn) = &mut self.turn
                {
                    turn.read_item(row, &params["item"]);
                }
            }
            _ if starts_with_any(method, INERT) => {}
            _ => note_unknown_frame(row, method, frame, self.facts),
        }
    }

    fn read_reply(&mut self, row: RowIndex, method: &str, frame: &'a Value) {
        if let Some(refusal) = refusal(method, frame) {
            self.facts.troubles.push(Cited::new(row, refusal));
            return;
        }
        let result = &frame["result"];
        match method {
            "initialize" => {
                // It reads `NAME/VERSION (SYSTEM)`.
                let version = result["userAgent"].text().split(['/', ' ']).nth(1);
                self.check_version(row, &version.into());
            }
            "server/diagnostics" => {
                let pid = &result["process"]["id"];
                check_identity(row, Identity::Pid, pid, self.pid, self.facts);
            }
            "thread/start" | "thread/resume" => {
                self.check_version(row, &result["thread"]["cliVersion"]);
                self.main_thread = result["thread"]["id"].text();
                self.threads.push(self.main_thread.into());
                if result["approvalPolicy"].is_null() {
                    self.facts.modes.push(Cited::new(row, String::new()));
                }
            }
            "hooks/list" => {
                self.listing = Listing::read(self.spec, row, &result["data"][0], self.facts);
            }
            "turn/start" => self.check_turn_id(row, method, result["turn"]["id"].text()),
            _ => {}
        }
    }

    /// A call that a hook blocks leaves no item, so its refusal is taken from the hook's frame.
    fn read_hook_completion(&mut self, row: RowIndex, params: &'a Value) {
        let Some(index) = self
            .hooks
            .read_completion(row, params, &self.listing, self.facts)
        else {
            return;
        };
        let run = &params["run"];
        let role = self.spec.role_of(&self.facts.announced[index].event);
        if role.can_stop_a_call()
            && run["status"] == "blocked"
            && let Some(turn) = &mut self.turn
        {
            // The run's id ends in the call's.
            let call = run["id"].text().rsplit(':').next().unwrap_or_default();
            let outer = outer_call(self.timeline, row, call);
            turn.note_refusal(row, outer.unwrap_or(call));
        }
    }

    fn check_version(&mut self, row: RowIndex, said: &Value) {
        let pinned = self.spec.inputs.pin.version.as_str();
        check_identity(row, Identity::Version, said, pinned, self.facts);
    }

    /// A thread that the harness did not start is a subagent's, if the step spawns one.
    fn check_thread(&mut self, row: RowIndex, method: &str, thread: &str) {
        if self.threads.iter().any(|known| known == thread) {
            return;
        }
        let bears_a_claim = starts_with_any(method, &["hook/", "turn/"]);
        if !thread.is_empty() && self.turn.as_ref().is_some_and(OpenTurn::spawns_a_subagent) {
            self.threads.push(thread.into());
        } else if bears_a_claim {
            let breach = FrameBreach::OtherSession(method.into());
            self.facts.rejections.add(breach, [row]);
        }
    }

    fn check_turn_id(&mut self, row: RowIndex, method: &str, id: &'a str) {
        if !self.turn.as_mut().is_some_and(|turn| turn.accepts_id(id)) {
            let breach = FrameBreach::FrameOutsideTurn(method.into());
            self.facts.rejections.add(breach, [row]);
        }
    }

    /// Hooks know the planned policy by the name of the planned mode.
    fn note_mode(&mut self, row: RowIndex, policy: &Value) {
        let planned = self.spec.scenario.file.mode;
        if approval_policy(planned).is_some_and(|name| policy == name) {
            self.facts
                .modes
                .push(Cited::new(row, planned.word().into()));
        } else if !policy.is_null() {
            let mode = format!("approvalPolicy {policy}");
            self.facts.modes.push(Cited::new(row, mode));
        }
    }

    fn note_model_sign(&mut self, row: RowIndex, sign: ModelSign) {
        self.facts.model_signs.push(Cited::new(row, sign));
    }
}

/// The trouble, if this reply refuses its request.
fn refusal(method: &str, reply: &Value) -> Option<ClientTrouble> {
    let purpose = match method {
        "config/batchWrite" => RequestPurpose::Reload,
        "plugin/install" => RequestPurpose::Install,
        _ => RequestPurpose::Other,
    };
    let result = &reply["result"];
    let is_refused =
        result.is_null() || (purpose == RequestPurpose::Reload && result["status"] != "ok");
    is_refused.then(|| ClientTrouble::RequestRefused {
        request: method.into(),
        purpose,
        said: reply["error"]["message"].text().into(),
    })
}

/// A patch in a shell command is a call of its own, and only a hook's input, in the same step as
/// this row, names the call around it.
fn outer_call<'a>(timeline: &Timeline<'a>, row: RowIndex, call: &str) -> Option<&'a str> {
    let rows = timeline.rows_of(timeline.phase_of[row]);
    let mut inputs = rows.map(|row| timeline.json(row));
    let input = inputs.find(|input| HookInput(input).is_for_call(call))?;
    input["parent_tool_use_id"].as_str()
}
