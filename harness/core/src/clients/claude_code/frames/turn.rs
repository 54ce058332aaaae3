//! The frames of one turn: its stages, its tool calls and its result.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::client::{
    CallEnd, Cited, ClientTrouble, FrameBreach, FrameFacts, Loaded, ModelSign, RunSpec, Turn,
    TurnFacts, TurnKind,
};
use crate::clients::claude_code::model_api::{MESSAGE_ID_PREFIX, content_texts};
use crate::clients::claude_code::versions::{BLOCK_NOTICE, COMMAND_LIFECYCLE, RESULT_NAMES_PROMPT};
use crate::format::journal::RowIndex;
use crate::hook::marker::{self, BLOCKER};
use crate::util::json::Lenient;

/// The stages of a probe, in order. `init`, `notice` and `result` are frames of their own, and
/// the others are states in `command_lifecycle` frames.
const STAGES: [&str; 6] = ["queued", "started", "init", "notice", "result", "completed"];

/// Whether this result ends the prompt with that id. An async hook can wake the model for a turn
/// of its own, which has a result too.
pub fn answers_prompt(result: &Value, prompt_id: &str) -> bool {
    let listed = result["user_message_uuids"].items();
    if listed.iter().any(|id| id == prompt_id) {
        return true;
    }
    let named = &result["user_message_uuid"];
    (named.is_null() || named == prompt_id) && result["origin"]["kind"] != "task-notification"
}

/// A turn whose prompt was sent, and whose step has not ended.
pub struct OpenTurn<'a> {
    spec: &'a RunSpec<'a>,
    plan: &'a Turn,
    prompt_id: &'a str,
    known: TurnFacts,
    /// As they came.
    stages: Vec<&'a str>,
    /// The ids of the calls that have no result yet.
    open_calls: BTreeSet<&'a str>,
}

impl<'a> OpenTurn<'a> {
    pub fn new(spec: &'a RunSpec<'a>, plan: &'a Turn, sent: RowIndex, prompt_id: &'a str) -> Self {
        Self {
            spec,
            plan,
            prompt_id,
            known: TurnFacts {
                sent,
                ..TurnFacts::default()
            },
            stages: Vec::new(),
            open_calls: BTreeSet::new(),
        }
    }

    /// The row of its prompt.
    pub fn sent(&self) -> RowIndex {
        self.known.sent
    }

    /// Whether a frame that marks a stage can be this turn's.
    pub fn owns(&self, kind: &str, frame: &Value) -> bool {
        match kind {
            "result" => self.known.ended.is_none() && answers_prompt(frame, self.prompt_id),
            "command_lifecycle" => frame["command_uuid"] == self.prompt_id,
            _ => true,
        }
    }

    pub fn note_state(&mut self, state: &'a str) {
        self.stages.push(state);
    }

    pub fn note_compaction(&mut self) {
        self.known.compacted = true;
    }

    pub fn note_woken_by_task(&mut self) {
        self.known.woken_by_tasks += 1;
    }

    pub fn note_init(&mut self, loaded: Cited<Loaded>) {
        self.stages.push("init");
        self.known.loaded = Some(loaded);
    }

    /// Takes the notice that a hook stopped the prompt.
    pub fn read_notice(&mut self, row: RowIndex, frame: &Value, facts: &mut FrameFacts) {
        self.stages.push("notice");
        self.require_blockers_reason(row, frame, "content", facts);
    }

    /// `previous` is the process's result before this one.
    pub fn read_result(
        &mut self,
        row: RowIndex,
        frame: &Value,
        previous: Option<&Value>,
        facts: &mut FrameFacts,
    ) {
        self.stages.push("result");
        self.known.ended = Some(row);
        for sign in model_signs_in_result(frame, previous) {
            facts.model_signs.push(Cited::new(row, sign));
        }
        self.require_blockers_reason(row, frame, "result", facts);

        let must_name_prompt = self.is_probe() && RESULT_NAMES_PROMPT.is_in(&self.spec.version);
        if must_name_prompt && frame["user_message_uuid"] != self.prompt_id {
            facts
                .rejections
                .add(FrameBreach::ResultOfOtherPrompt, [row]);
        }
        for denial in frame["permission_denials"].items() {
            match self.known.calls.get_mut(denial["tool_use_id"].text()) {
                Some(call) => call.end = CallEnd::Refused,
                None => facts
                    .model_signs
                    .push(Cited::new(row, ModelSign::CallRefused)),
            }
        }
    }

    /// Takes a message of the conversation, or a request to approve one of its calls.
    pub fn read_conversation(&mut self, row: RowIndex, frame: &'a Value) {
        let request = &frame["request"];
        if let Some(call) = self.known.calls.get_mut(request["tool_use_id"].text()) {
            call.rows.push(row);
            call.asked_by_hook |= request["decision_reason_type"] == "hook";
        }

        let is_of_subagent = !frame["parent_tool_use_id"].is_null();
        if is_of_subagent {
            return;
        }
        let message = &frame["message"];
        let is_from_stand_in = message["id"].text().starts_with(MESSAGE_ID_PREFIX);
        for block in message["content"].items() {
            match block["type"].text() {
                "tool_use" => self.read_call(row, block["id"].text()),
                "tool_result" => self.read_call_result(row, block, &frame["tool_result_meta"][0]),
                "text" if is_from_stand_in => self.known.endings_heard += 1,
                _ => {}
            }
        }
    }

    pub fn close(self, facts: &mut FrameFacts) -> TurnFacts {
        let optional = self.optional_stages();
        let mut seen = self.stages;
        seen.retain(|stage| !optional.contains(stage));
        let mut expected = STAGES.to_vec();
        expected.retain(|stage| !optional.contains(stage));

        let sent = self.known.sent;
        if seen != expected {
            let seen = seen.into_iter().map(String::from).collect();
            let breach = FrameBreach::TurnOutOfOrder { seen, expected };
            facts.rejections.add(breach, [sent]);
        }
        if self.known.endings_heard > 0 && !self.open_calls.is_empty() {
            facts.rejections.add(FrameBreach::CallWithoutResult, [sent]);
        }
        self.known
    }

    fn is_probe(&self) -> bool {
        self.plan.kind == TurnKind::Probe
    }

    /// A user's own hook may stop a probe first, so only the synthetic plugin's probes must carry
    /// the blocker's words.
    fn needs_blockers_reason(&self) -> bool {
        self.is_probe() && self.spec.is_synthetic && BLOCK_NOTICE.is_in(&self.spec.version)
    }

    fn require_blockers_reason(
        &self,
        row: RowIndex,
        frame: &Value,
        field: &str,
        facts: &mut FrameFacts,
    ) {
        if !self.needs_blockers_reason() {
            return;
        }
        let reason = marker::words_for(BLOCKER, "UserPromptSubmit", &self.plan.prompt);
        if frame[field].text().contains(&format!("{reason}\n")) {
            return;
        }
        let reached_a_model = frame["num_turns"].as_u64().is_some_and(|turns| turns > 0);
        if reached_a_model {
            facts
                .troubles
                .push(Cited::new(row, ClientTrouble::ProbeNotBlocked));
        } else {
            facts
                .rejections
                .add(FrameBreach::BlockerReasonMissing, [row]);
        }
    }

    fn read_call(&mut self, row: RowIndex, id: &'a str) {
        self.open_calls.insert(id);
        let call = self.known.calls.entry(id.into()).or_default();
        call.rows.push(row);
    }

    fn read_call_result(&mut self, row: RowIndex, block: &Value, meta: &Value) {
        let id = block["tool_use_id"].text();
        let Some(call) = self.known.calls.get_mut(id) else {
            return;
        };
        self.open_calls.remove(id);
        call.rows.push(row);
        call.result = content_texts(&block["content"]).join("\n");
        call.end = if block["is_error"] == true {
            end_of_failed_call(&call.result, meta)
        } else {
            CallEnd::Ran
        };
    }

    /// The stages that this turn may lack, repeat or have anywhere.
    fn optional_stages(&self) -> Vec<&'static str> {
        let mut optional = Vec::new();
        if !COMMAND_LIFECYCLE.is_in(&self.spec.version) && !self.stages.contains(&"queued") {
            optional.extend(["queued", "started", "completed"]);
        }
        if !self.needs_blockers_reason() {
            optional.push("notice");
        }
        if !self.is_probe() {
            optional.extend(["completed", "cancelled"]);
            // A user's hook may wake the model for a turn of its own, which has an `init` too.
            if self.plan.kind != TurnKind::Model || !self.spec.is_synthetic {
                optional.push("init");
            }
        }
        optional
    }
}

/// A result is an error whether the call was refused, was dropped, or ran and failed.
fn end_of_failed_call(result: &str, meta: &Value) -> CallEnd {
    if meta["permission_decision"]["decision"] == "reject" {
        CallEnd::Refused
    } else if result.starts_with("<tool_use_error>") || !meta["non_execution_kind"].is_null() {
        CallEnd::Dropped
    } else {
        CallEnd::Ran
    }
}

fn model_signs_in_result(result: &Value, previous: Option<&Value>) -> Vec<ModelSign> {
    let mut signs = Vec::new();
    for field in ["num_turns", "duration_api_ms"] {
        if result[field].as_f64() != Some(0.0) {
            signs.push(ModelSign::NotZero(field));
        }
    }
    if result["usage"].is_null() || result["usage"].counts_something() {
        signs.push(ModelSign::NotZero("usage"));
    }
    // These two are running totals, so an earlier turn's figure is no sign.
    for field in ["total_cost_usd", "modelUsage"] {
        let total = &result[field];
        let is_unchanged = previous.is_some_and(|previous| previous[field] == *total);
        if total.is_null() || (total.counts_something() && !is_unchanged) {
            signs.push(ModelSign::NotZero(field));
        }
    }
    if result["is_error"] != false || result["subtype"] != "success" {
        signs.push(ModelSign::TurnFailed);
    }
    signs
}
