//! The hook that leaves a marker: its command, and what it prints.
//!
//! The synthetic plugin's hooks and the harness's own blocker all run it. It puts a `marker` row
//! in the journal, and prints words that the client repeats in its frames, so each run has two
//! witnesses. The guest prints these words and the gate looks for them, so they are frozen.

use serde_json::json;

use super::input::HookInput;
use crate::format::layout::EMITTER;

/// The label of the harness's own hook, which stops each probe before it reaches the model. A
/// hook of the synthetic plugin has its build's name as its label.
pub const BLOCKER: &str = "blocker";
const PROBE_PREFIX: &str = "tenterhook probe ";
/// The blocker also stops each call whose id begins so, which is a row of a guard table.
pub const ROW_CALL_PREFIX: &str = "toolu_tenterhook_row_";

pub fn probe_prompt(nonce: &str, step: usize) -> String {
    format!("{PROBE_PREFIX}{nonce}-{step}")
}

pub fn command(label: &str) -> String {
    format!("{EMITTER} {label}")
}

/// The words that tie a frame to a marker: its label, its event, and its probe or session.
pub fn words_for(label: &str, event: &str, probe_or_session: &str) -> String {
    format!("{label} ran on {event} for {probe_or_session}")
}

/// Whether some marker's words are in this text.
pub fn has_words(text: &str) -> bool {
    text.contains(" ran on ")
}

/// The words for this input. The blocker has none unless it is stopping a probe or a row.
pub fn words(label: &str, input: HookInput<'_>) -> Option<String> {
    if input.prompt().starts_with(PROBE_PREFIX) {
        return Some(words_for(label, input.named_event(), input.prompt()));
    }
    if label == BLOCKER && !input.call().starts_with(ROW_CALL_PREFIX) {
        return None;
    }
    Some(words_for(
        label,
        input.named_event(),
        input.session().unwrap_or_default(),
    ))
}

/// All that the hook prints. The blocker wraps its words in a refusal, and another hook in the
/// `field` of a JSON object, if it is given one.
pub fn stdout(label: &str, input: HookInput<'_>, field: Option<&str>) -> String {
    match (words(label, input), field) {
        (Some(reason), _) if label == BLOCKER => {
            format!("{}\n", json!({ "decision": "block", "reason": reason }))
        }
        (Some(words), Some(field)) => format!("{}\n", json!({ field: words })),
        (Some(words), None) => format!("{words}\n"),
        (None, _) => String::new(),
    }
}
