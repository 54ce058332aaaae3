//! The app-server protocol as the guest speaks it.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::client::{Question, Wire};
use crate::json::Lenient;
use crate::plan::{Turn, TurnKind};

/// Stand in a planned request for what only a running client can tell.
pub const THREAD: &str = "$thread";
pub const TRUSTED_HASHES: &str = "$trusted_hashes";

#[derive(Default)]
pub struct AppServer {
    sent: u64,
    /// The id and method of the request in flight.
    open: Option<(u64, String)>,
    thread: String,
    transcript: String,
    hashes: Value,
    prompt: String,
    in_turn: bool,
    hooks_running: isize,
    questions: VecDeque<Value>,
}

impl AppServer {
    fn fill(&self, value: &Value) -> Value {
        match value {
            Value::String(text) if text == THREAD => json!(self.thread),
            Value::String(text) if text == TRUSTED_HASHES => self.hashes.clone(),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, field)| (key.clone(), self.fill(field)))
                .collect(),
            other => other.clone(),
        }
    }

    fn request(&mut self, method: &str, params: &Value) -> Value {
        self.sent += 1;
        self.open = Some((self.sent, method.into()));
        json!({ "id": self.sent, "method": method, "params": params })
    }

    fn hear_reply(&mut self, frame: &Value) {
        let Some((_, method)) = self.open.take_if(|(id, _)| frame["id"] == *id) else {
            return;
        };
        let result = &frame["result"];
        self.in_turn &= !result.is_null();
        if method == "thread/start" {
            (self.thread, self.transcript) = (
                result["thread"]["id"].text().into(),
                result["thread"]["path"].text().into(),
            );
        } else if method == "hooks/list" {
            let trust = |hook: &Value| {
                (
                    hook["key"].text().to_owned(),
                    json!({ "trusted_hash": hook["currentHash"] }),
                )
            };
            self.hashes = result["data"][0]["hooks"]
                .items()
                .iter()
                .map(trust)
                .collect();
        }
    }
}

impl Wire for AppServer {
    fn control(&mut self, name: &str, params: &Value) -> Value {
        if params.is_null() {
            json!({ "method": name })
        } else {
            self.request(name, &self.fill(params))
        }
    }

    fn prompt(&mut self, turn: &Turn) -> Value {
        (self.in_turn, self.prompt) = (true, json!(turn.prompt).to_string());
        if turn.kind == TurnKind::Compact {
            return self.request("thread/compact/start", &json!({ "threadId": self.thread }));
        }
        // The client's own sandbox cannot start inside the harness's.
        let policy = json!({ "type": "externalSandbox", "networkAccess": "restricted" });
        let input = json!([{ "type": "text", "text": turn.prompt }]);
        self.request(
            "turn/start",
            &json!({ "threadId": self.thread, "input": input, "sandboxPolicy": policy }),
        )
    }

    fn hear(&mut self, frame: &Value) {
        match frame["method"].as_str() {
            None => self.hear_reply(frame),
            Some(_) if !frame["id"].is_null() => self.questions.push_back(frame.clone()),
            Some("turn/completed") if frame["params"]["threadId"] == *self.thread => {
                self.in_turn = false
            }
            Some("hook/started") => self.hooks_running += 1,
            Some("hook/completed") => self.hooks_running -= 1,
            Some(_) => {}
        }
    }

    /// Every start complains that the client's own sandbox is missing, and a notification says the same.
    fn hear_log(&mut self, line: &str) -> bool {
        !line.contains("bubblewrap")
    }

    fn settled(&self) -> bool {
        self.open.is_none() && !self.in_turn && self.hooks_running <= 0
    }

    /// Codex asks only after its PermissionRequest hooks have answered, so no answer is premature.
    fn question(&self) -> Option<Question> {
        let frame = self.questions.front()?;
        let is_approval = frame["method"].text().ends_with("requestApproval");
        let result = if is_approval {
            json!({ "decision": "accept" })
        } else {
            json!({ "action": "accept", "content": {} })
        };
        Some(Question {
            answer: json!({ "id": frame["id"], "result": result }),
            premature: None,
        })
    }

    fn answered(&mut self) {
        self.questions.pop_front();
    }

    fn transcript(&self) -> Option<(String, String)> {
        Some((self.transcript.clone(), self.prompt.clone()))
    }
}
