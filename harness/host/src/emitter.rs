//! What the emitter prints. The guest prints it, and the gate looks for it in the client's own frames.

use serde_json::{Value, json};

use crate::json::Lenient;

/// The label under which the harness's own hook calls the emitter.
pub const BLOCKER: &str = "blocker";
const PROBE: &str = "tenterhook probe ";

pub fn probe_prompt(nonce: &str, step: usize) -> String {
    format!("{PROBE}{nonce}-{step}")
}

pub fn command(label: &str) -> String {
    format!("{} {label}", crate::layout::EMITTER)
}

/// The words that tie a frame to a marker: the build, the event, and the prompt or session.
/// The blocker has none, and stays silent, unless it is stopping a probe.
pub fn words(label: &str, input: &Value) -> Option<String> {
    let (event, prompt) = (input["hook_event_name"].text(), input["prompt"].text());
    let subject = if prompt.starts_with(PROBE) {
        prompt
    } else {
        input["session_id"].text()
    };
    (label != BLOCKER || prompt.starts_with(PROBE))
        .then(|| format!("{label} ran on {event} for {subject}"))
}

pub fn output(label: &str, input: &Value) -> String {
    match words(label, input) {
        Some(reason) if label == BLOCKER => {
            format!("{}\n", json!({ "decision": "block", "reason": reason }))
        }
        Some(words) => format!("{words}\n"),
        None => String::new(),
    }
}
