//! Writes the rules that matched an event as the JSON answer that the client accepts.
//!
//! An answer holds only the fields that its event allows: on Codex, one field too many voids it.

use serde_json::{Value, json};

use super::events::{Audience, BlockMethod, EventKind};
use super::file::MatchedRule;
use crate::client::ClaudeOrCodex;

/// Returns `None` if there is nothing to say, or nobody to say it to.
pub fn answer(client: ClaudeOrCodex, kind: EventKind, rules: &[MatchedRule]) -> Option<Value> {
    let block_method = kind.block_method(client);
    let mut block_reasons = Vec::new();
    let mut messages = Vec::new();
    for rule in rules {
        // Where nothing can block, a blocking rule still delivers its message.
        if rule.block && block_method.is_some() {
            block_reasons.push(rule.message.as_str());
        } else {
            messages.push(rule.message.as_str());
        }
    }

    let mut answer = json!({});
    if let Some(method) = block_method
        && !block_reasons.is_empty()
    {
        answer = blocking_answer(method, &block_reasons.join("\n\n"));
    }
    if !messages.is_empty() {
        add_message(&mut answer, kind.audience(), &messages.join("\n\n"));
    }
    if let Some(output) = answer.get_mut("hookSpecificOutput") {
        output["hookEventName"] = json!(kind.name());
    }

    if answer == json!({}) {
        None
    } else {
        Some(answer)
    }
}

fn blocking_answer(method: BlockMethod, reason: &str) -> Value {
    match method {
        BlockMethod::Decision => json!({ "decision": "block", "reason": reason }),
        BlockMethod::Halt => json!({ "continue": false, "stopReason": reason }),
        BlockMethod::DenyTool => json!({
            "hookSpecificOutput": {
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            },
        }),
        BlockMethod::DenyPermission => json!({
            "hookSpecificOutput": { "decision": { "behavior": "deny", "message": reason } },
        }),
    }
}

fn add_message(answer: &mut Value, audience: Audience, message: &str) {
    if matches!(audience, Audience::Model | Audience::ModelAndUser) {
        answer["hookSpecificOutput"]["additionalContext"] = json!(message);
    }
    if matches!(audience, Audience::User | Audience::ModelAndUser) {
        answer["systemMessage"] = json!(message);
    }
}
