//! The events of one turn of the main agent: its calls, the model's endings, and its own end.

use serde_json::Value;

use crate::client::{
    CallEnd, CallFacts, Cited, FrameBreach, FrameFacts, Loaded, Turn, TurnFacts, TurnKind,
};
use crate::clients::copilot::calls::SUBAGENT_TOOL;
use crate::format::journal::RowIndex;
use crate::util::json::Lenient;
use crate::util::text::starts_with_any;

/// A turn whose prompt was sent, and whose step has not ended.
pub struct OpenTurn<'a> {
    plan: &'a Turn,
    known: TurnFacts,
    /// The call that has started and not completed.
    open_call: Option<&'a str>,
    /// Whether hooks have followed that call, which shows that it ran.
    was_followed: bool,
    /// Whether the client has told the user that a hook stopped the prompt.
    was_blocked: bool,
}

impl<'a> OpenTurn<'a> {
    pub fn new(plan: &'a Turn, sent: RowIndex, loaded: Option<Cited<Loaded>>) -> Self {
        Self {
            plan,
            known: TurnFacts {
                sent,
                loaded,
                ..TurnFacts::default()
            },
            open_call: None,
            was_followed: false,
            was_blocked: false,
        }
    }

    /// The row of its prompt.
    pub fn sent(&self) -> RowIndex {
        self.known.sent
    }

    pub fn spawns_a_subagent(&self) -> bool {
        self.plan
            .calls
            .iter()
            .any(|call| call.name == SUBAGENT_TOOL)
    }

    pub fn end(&mut self, row: RowIndex, facts: &mut FrameFacts) {
        if self.known.ended.replace(row).is_some() {
            let breach = FrameBreach::RepeatedTurnFrame("session.idle".into());
            facts.rejections.add(breach, [row]);
        }
    }

    pub fn read_event(&mut self, row: RowIndex, kind: &str, data: &'a Value) {
        match kind {
            "assistant.message" if data["toolRequests"].items().is_empty() => {
                self.known.endings_heard += 1;
            }
            "session.compaction_complete" => self.known.compacted = data["success"] == true,
            "session.warning" => self.was_blocked |= data["warningType"] == "policy_blocked",
            "hook.start" => self.was_followed |= data["hookType"] == "postToolUse",
            "tool.execution_start" => {
                self.open_call = data["toolCallId"].as_str();
                self.was_followed = false;
                self.call(row, data["toolCallId"].text());
            }
            "permission.requested" if data["permissionRequest"]["kind"] == "hook" => {
                let id = data["permissionRequest"]["toolCallId"].text();
                self.call(row, id).asked_by_hook = true;
            }
            "tool.execution_complete" => self.read_completion(row, data),
            _ => {}
        }
    }

    pub fn close(self, facts: &mut FrameFacts) -> TurnFacts {
        let sent = self.known.sent;
        if self.known.ended.is_none() {
            let breach = FrameBreach::TurnOutOfOrder {
                seen: Vec::new(),
                expected: vec!["session.idle"],
            };
            facts.rejections.add(breach, [sent]);
        }
        if self.open_call.is_some() {
            facts.rejections.add(FrameBreach::CallWithoutResult, [sent]);
        }
        let reached_the_model = self.known.endings_heard > 0;
        if self.plan.kind == TurnKind::Probe && !self.was_blocked && !reached_the_model {
            facts
                .rejections
                .add(FrameBreach::BlockerReasonMissing, [sent]);
        }
        self.known
    }

    fn read_completion(&mut self, row: RowIndex, data: &'a Value) {
        let id = data["toolCallId"].text();
        self.open_call.take_if(|open| *open == id);
        let complaint = data["error"]["message"].text();
        let end = match data["error"]["code"].text() {
            // A hook that objects after the call also makes it `denied`.
            "denied" | "rejected" if !self.was_followed => CallEnd::Refused,
            "failure" if is_about_the_input(complaint) => CallEnd::Dropped,
            _ => CallEnd::Ran,
        };
        let call = self.call(row, id);
        call.end = end;
        call.result = data["result"]["content"]
            .as_str()
            .unwrap_or(complaint)
            .into();
    }

    /// What is known of this call, of which this row tells.
    fn call(&mut self, row: RowIndex, id: &str) -> &mut CallFacts {
        let call = self.known.calls.entry(id.into()).or_default();
        call.rows.push(row);
        call
    }
}

/// Only the client's words tell a call that it would not make from one that failed.
fn is_about_the_input(complaint: &str) -> bool {
    starts_with_any(
        complaint,
        &[
            "Tool '",
            "\"",
            "Multiple validation errors",
            "Path already exists",
        ],
    )
}
