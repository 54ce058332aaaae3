//! The frames of one turn of the main thread: its start, its items and its end.

use serde_json::Value;

use crate::client::{
    CallEnd, CallFacts, Cited, FrameBreach, FrameFacts, Loaded, ModelSign, Turn, TurnFacts,
    TurnKind,
};
use crate::clients::codex::calls::SPAWN_AGENT;
use crate::format::journal::RowIndex;
use crate::util::json::Lenient;

const STAGES: [&str; 2] = ["turn/started", "turn/completed"];

/// A turn whose prompt was sent, and whose step has not ended.
pub struct OpenTurn<'a> {
    plan: &'a Turn,
    known: TurnFacts,
    /// The client chooses it, so it is taken from the first frame that gives one.
    id: Option<&'a str>,
    /// As they came.
    stages: Vec<&'a str>,
}

impl<'a> OpenTurn<'a> {
    pub fn new(plan: &'a Turn, sent: RowIndex, loaded: Cited<Loaded>) -> Self {
        let known = TurnFacts {
            sent,
            loaded: Some(loaded),
            hides_dropped_calls: true,
            ..TurnFacts::default()
        };
        Self {
            plan,
            known,
            id: None,
            stages: Vec::new(),
        }
    }

    /// The row of its prompt.
    pub fn sent(&self) -> RowIndex {
        self.known.sent
    }

    pub fn spawns_a_subagent(&self) -> bool {
        self.plan.calls.iter().any(|call| call.name == SPAWN_AGENT)
    }

    pub fn accepts_id(&mut self, id: &'a str) -> bool {
        *self.id.get_or_insert(id) == id
    }

    /// Takes one of [`STAGES`], with its account of the turn.
    pub fn read_stage(
        &mut self,
        row: RowIndex,
        method: &'a str,
        turn: &Value,
        facts: &mut FrameFacts,
    ) {
        self.stages.push(method);
        if method != "turn/completed" {
            return;
        }
        self.known.ended = Some(row);
        if turn["status"] != "completed" || !turn["error"].is_null() {
            facts
                .model_signs
                .push(Cited::new(row, ModelSign::TurnFailed));
        }
        if !turn["items"].items().is_empty() {
            facts
                .model_signs
                .push(Cited::new(row, ModelSign::TurnHasOutput));
        }
    }

    /// Takes a completed item: a message, a compaction or a tool call.
    pub fn read_item(&mut self, row: RowIndex, item: &Value) {
        match item["type"].text() {
            "agentMessage" if self.plan.kind != TurnKind::Compact => self.known.endings_heard += 1,
            "contextCompaction" => self.known.compacted = true,
            _ => self.read_call(row, item),
        }
    }

    pub fn note_refusal(&mut self, row: RowIndex, call_id: &str) {
        if let Some(call) = self.planned_call(call_id) {
            call.rows.push(row);
            call.end = CallEnd::Refused;
        }
    }

    pub fn close(self, facts: &mut FrameFacts) -> TurnFacts {
        if self.stages != STAGES {
            let breach = FrameBreach::TurnOutOfOrder {
                seen: self.stages.into_iter().map(String::from).collect(),
                expected: STAGES.to_vec(),
            };
            facts.rejections.add(breach, [self.known.sent]);
        }
        self.known
    }

    fn read_call(&mut self, row: RowIndex, item: &Value) {
        let Some(call) = self.planned_call(item["id"].text()) else {
            return;
        };
        call.rows.push(row);
        call.result = item["aggregatedOutput"].text().into();
        let has_outcome = !item["exitCode"].is_null() || !item["result"].is_null();
        match item["status"].text() {
            "declined" => call.end = CallEnd::Refused,
            // It never began, and this frame does not say why.
            "failed" if !has_outcome => {}
            _ => call.end = CallEnd::Ran,
        }
    }

    /// What is known of this call, if it is one of those that the stand-in makes.
    fn planned_call(&mut self, id: &str) -> Option<&mut CallFacts> {
        let is_planned = self.plan.calls.iter().any(|call| call.id == id);
        is_planned.then(|| self.known.calls.entry(id.into()).or_default())
    }
}
