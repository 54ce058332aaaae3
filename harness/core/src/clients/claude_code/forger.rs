//! How shared controls read and write Claude Code's frames.

use serde_json::{Value, json};

use crate::controls::{Forger, put};
use crate::format::journal::HookEnd;

pub struct StreamJsonForger;

impl Forger for StreamJsonForger {
    fn is_reply(&self, frame: &Value) -> bool {
        frame["type"] == "control_response"
    }

    fn end_after_a_model_turn(&self, end: &Value) -> Vec<Value> {
        let mut result = end.clone();
        put(&mut result, "num_turns", 1);
        vec![result]
    }

    fn set_ending(&self, completion: &mut Value, end: &HookEnd) {
        let outcome = match end.exit {
            Some(0) => "success",
            Some(_) => "error",
            None => "cancelled",
        };
        put(completion, "outcome", outcome);
        put(completion, "exit_code", end.exit);
        put(completion, "stdout", end.stdout.as_str());
        put(completion, "stderr", end.stderr.as_str());
        put(
            completion,
            "output",
            format!("{}{}", end.stdout, end.stderr),
        );
    }

    fn renew_ids(&self, frame: &mut Value, copy: u32) {
        for key in ["uuid", "hook_id"] {
            if let Some(Value::String(id)) = frame.get_mut(key) {
                id.push_str(&format!("-{copy}"));
            }
        }
    }

    fn message(&self, text: &str) -> Value {
        json!({ "role": "user", "content": [{ "type": "text", "text": text }] })
    }
}
