//! The app-server protocol as the guest speaks it: which frames to send, and when the client has
//! finished with them.

use std::collections::VecDeque;

use serde_json::{Map, Value, json};

use crate::client::{Question, Transcript, Turn, TurnKind, Wire};
use crate::util::json::Lenient;

// In a planned request, these stand for what only a running client can tell.
pub const THREAD: &str = "$thread";
pub const TRUSTED_HASHES: &str = "$trusted_hashes";

#[derive(Default)]
pub struct AppServer {
    requests_sent: u64,
    /// The method of the last request, until its reply comes.
    open_method: Option<String>,
    thread: String,
    transcript_path: String,
    /// The settings that would trust each hook of the last listing.
    trusted_hashes: Value,
    /// The current prompt, as a JSON string.
    quoted_prompt: String,
    is_in_turn: bool,
    declines: bool,
    hooks_running: isize,
    questions: VecDeque<Value>,
}

impl Wire for AppServer {
    fn control(&mut self, name: &str, params: &Value) -> Value {
        // With no parameters it is a notification, which gets no reply.
        if params.is_null() {
            return json!({ "method": name });
        }
        self.request(name, self.fill_in(params))
    }

    fn prompt(&mut self, turn: &Turn) -> Value {
        self.is_in_turn = true;
        self.declines = turn.declines;
        self.quoted_prompt = json!(turn.prompt).to_string();
        if turn.kind == TurnKind::Compact {
            return self.request("thread/compact/start", json!({ "threadId": self.thread }));
        }
        let params = json!({
            "threadId": self.thread,
            "input": [{ "type": "text", "text": turn.prompt }],
            // The client's own sandbox cannot start inside the harness's.
            "sandboxPolicy": { "type": "externalSandbox", "networkAccess": "restricted" },
        });
        self.request("turn/start", params)
    }

    fn hear(&mut self, frame: &Value) {
        match frame["method"].as_str() {
            None => self.hear_reply(frame),
            Some(_) if !frame["id"].is_null() => self.questions.push_back(frame.clone()),
            Some("turn/completed") if frame["params"]["threadId"] == self.thread => {
                self.is_in_turn = false;
            }
            Some("hook/started") => self.hooks_running += 1,
            Some("hook/completed") => self.hooks_running -= 1,
            Some(_) => {}
        }
    }

    /// Every start complains that the client's own sandbox is missing. A notification in the
    /// journal says the same.
    fn hear_log(&mut self, line: &str) -> bool {
        !line.contains("bubblewrap")
    }

    fn is_settled(&self) -> bool {
        self.open_method.is_none() && !self.is_in_turn && self.hooks_running <= 0
    }

    /// Codex asks only after its PermissionRequest hooks have answered, so no answer needs a delay.
    fn question(&self) -> Option<Question> {
        let frame = self.questions.front()?;
        let word = if self.declines { "decline" } else { "accept" };
        let result = if frame["method"].text().ends_with("requestApproval") {
            json!({ "decision": word })
        } else {
            json!({ "action": word, "content": {} })
        };
        Some(Question {
            answer: json!({ "id": frame["id"], "result": result }),
            delay: None,
        })
    }

    fn answered(&mut self) {
        self.questions.pop_front();
    }

    fn transcript(&self) -> Transcript {
        Transcript {
            path: self.transcript_path.clone(),
            prompt_sign: self.quoted_prompt.clone(),
            call_field: "_id",
        }
    }
}

impl AppServer {
    fn request(&mut self, method: &str, params: Value) -> Value {
        self.requests_sent += 1;
        self.open_method = Some(method.into());
        json!({ "id": self.requests_sent, "method": method, "params": params })
    }

    fn fill_in(&self, planned: &Value) -> Value {
        match planned {
            Value::String(text) if text == THREAD => json!(self.thread),
            Value::String(text) if text == TRUSTED_HASHES => self.trusted_hashes.clone(),
            Value::Array(items) => items.iter().map(|item| self.fill_in(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, field)| (key.clone(), self.fill_in(field)))
                .collect(),
            Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => planned.clone(),
        }
    }

    fn hear_reply(&mut self, frame: &Value) {
        if frame["id"] != self.requests_sent {
            return;
        }
        let Some(method) = self.open_method.take() else {
            return;
        };
        let result = &frame["result"];
        // A turn that the client refuses never begins.
        if result.is_null() {
            self.is_in_turn = false;
        }
        if method == "thread/start" || method == "thread/resume" {
            self.thread = result["thread"]["id"].text().into();
            self.transcript_path = result["thread"]["path"].text().into();
        } else if method == "thread/list" {
            self.thread = result["data"][0]["id"].text().into();
        } else if method == "hooks/list" {
            self.trusted_hashes = trust_for(result["data"][0]["hooks"].items());
        }
    }
}

fn trust_for(hooks: &[Value]) -> Value {
    let mut by_key = Map::new();
    for hook in hooks {
        let trust = json!({ "trusted_hash": hook["currentHash"] });
        by_key.insert(hook["key"].text().into(), trust);
    }
    Value::Object(by_key)
}
