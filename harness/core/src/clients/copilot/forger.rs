//! How shared controls read and write Copilot's frames.

use serde_json::{Value, json};

use crate::controls::{Forger, put};
use crate::format::journal::HookEnd;
use crate::hook::answer::EXIT_REFUSE;

pub struct HeadlessForger;

impl Forger for HeadlessForger {
    fn is_reply(&self, frame: &Value) -> bool {
        frame["method"].is_null() && frame["id"].is_number()
    }

    /// Copilot counts no turns. A model's answer is an event of its own.
    fn end_after_a_model_turn(&self, end: &Value) -> Vec<Value> {
        let answer = json!({ "content": "Done.", "toolRequests": [] });
        vec![event_beside(end, "assistant.message", answer), end.clone()]
    }

    fn set_ending(&self, completion: &mut Value, end: &HookEnd) {
        let error = match end.exit {
            Some(0 | EXIT_REFUSE) => Value::Null,
            Some(code) => {
                json!({ "message": format!("Error: Hook command failed with code {code}") })
            }
            None => json!({ "message": "HookTimeoutError: Hook command timed out" }),
        };
        put(completion, "params/event/data/success", error.is_null());
        put(completion, "params/event/data/error", error);
        put(completion, "params/event/data/output", Value::Null);
    }

    fn renew_ids(&self, frame: &mut Value, copy: u32) {
        for path in ["/params/event/id", "/params/event/data/hookInvocationId"] {
            if let Some(Value::String(id)) = frame.pointer_mut(path) {
                *id = format!("{id}-{copy}");
            }
        }
    }

    fn message(&self, text: &str) -> Value {
        json!({ "role": "user", "content": text })
    }
}

/// An event in the same session as this frame.
pub fn event_beside(frame: &Value, kind: &str, data: Value) -> Value {
    let mut beside = frame.clone();
    put(
        &mut beside,
        "params/event",
        json!({ "type": kind, "data": data }),
    );
    beside
}
