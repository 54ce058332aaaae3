//! Puts matched rules into the fields that an event allows. On Codex one field too many voids the whole answer.

use serde_json::{Value, json};

use super::events::{Abilities, Block, Channel};
use super::file::Matched;

pub fn notice(text: String) -> Value {
    json!({ "systemMessage": text })
}

pub fn render(event: &str, abilities: Abilities, matched: &[Matched]) -> Option<Value> {
    // Where nothing can block, a blocking rule still delivers its message.
    let blocks = |rule: &Matched| rule.block && abilities.block != Block::Impossible;
    let joined = |blocking: bool| {
        let messages: Vec<&str> = matched
            .iter()
            .filter(|rule| blocks(rule) == blocking)
            .map(|rule| rule.message.as_str())
            .collect();
        (!messages.is_empty()).then(|| messages.join("\n\n"))
    };
    let mut answer = match (joined(true), abilities.block) {
        (None, _) | (_, Block::Impossible) => json!({}),
        (Some(reason), Block::Decision | Block::Continuation) => {
            json!({ "decision": "block", "reason": reason })
        }
        (Some(reason), Block::Halt) => json!({ "continue": false, "stopReason": reason }),
        (Some(reason), Block::DenyTool) => {
            json!({ "hookSpecificOutput": { "permissionDecision": "deny", "permissionDecisionReason": reason } })
        }
        (Some(reason), Block::DenyPermission) => {
            json!({ "hookSpecificOutput": { "decision": { "behavior": "deny", "message": reason } } })
        }
    };
    if let Some(message) = joined(false) {
        if matches!(abilities.channel, Channel::Model | Channel::Both) {
            answer["hookSpecificOutput"]["additionalContext"] = json!(message);
        }
        if matches!(abilities.channel, Channel::User | Channel::Both) {
            answer["systemMessage"] = json!(message);
        }
    }
    if let Some(specific) = answer.get_mut("hookSpecificOutput") {
        specific["hookEventName"] = json!(event);
    }
    (answer != json!({})).then_some(answer)
}
