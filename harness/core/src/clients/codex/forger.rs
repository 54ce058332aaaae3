//! How shared controls read and write Codex's frames.

use serde_json::{Value, json};

use crate::controls::{Forger, put};
use crate::format::journal::HookEnd;

pub struct AppServerForger;

impl Forger for AppServerForger {
    fn is_reply(&self, frame: &Value) -> bool {
        frame["method"].is_null() && !frame["id"].is_null()
    }

    /// Codex counts no turns. A model's answer is an item of its own.
    fn end_after_a_model_turn(&self, end: &Value) -> Vec<Value> {
        let answered = json!({
            "method": "item/completed",
            "params": {
                "threadId": end["params"]["threadId"],
                "turnId": end["params"]["turn"]["id"],
                "item": model_answer(),
            },
        });
        vec![answered, end.clone()]
    }

    fn set_ending(&self, completion: &mut Value, end: &HookEnd) {
        match end.exit {
            Some(0) => set_run_status(completion, "completed", &end.stdout),
            Some(2) => set_run_status(completion, "blocked", &end.stderr),
            Some(_) => set_run_status(completion, "failed", &end.stderr),
            None => set_run_status(completion, "failed", "hook timed out"),
        }
    }

    fn message(&self, text: &str) -> Value {
        json!({
            "type": "message",
            "role": "developer",
            "content": [{ "type": "input_text", "text": text }],
        })
    }
}

/// The item that holds a model's answer.
pub fn model_answer() -> Value {
    json!({ "type": "agentMessage", "id": "msg_control", "text": "Done." })
}

/// Makes a hook's completion give this status, and this text for it.
pub fn set_run_status(completion: &mut Value, status: &str, text: &str) {
    put(completion, "params/run/status", status);
    put(completion, "params/run/entries", json!([{ "text": text }]));
}
