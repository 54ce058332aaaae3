//! The native layout's names for events, and how to tell the event from a native input.
//!
//! The event table and every report use Claude Code's spelling, so one scenario fits both layouts.

use crate::hook::HookInput;

/// Each native name, which is also the one in frames, and then the event table's.
const NAMES: [(&str, &str); 15] = [
    ("sessionStart", "SessionStart"),
    ("userPromptSubmitted", "UserPromptSubmit"),
    ("userPromptTransformed", "userPromptTransformed"),
    ("preToolUse", "PreToolUse"),
    ("preMcpToolCall", "PreMcpToolCall"),
    ("permissionRequest", "PermissionRequest"),
    ("notification", "Notification"),
    ("postToolUse", "PostToolUse"),
    ("postToolUseFailure", "PostToolUseFailure"),
    ("preCompact", "PreCompact"),
    ("subagentStart", "SubagentStart"),
    ("subagentStop", "SubagentStop"),
    ("agentStop", "Stop"),
    ("errorOccurred", "ErrorOccurred"),
    ("sessionEnd", "SessionEnd"),
];

/// A native input names no event. It is that of the first entry whose fields it has.
const TELLING_FIELDS: [(&[&str], &str); 14] = [
    (&["hookName"], "PermissionRequest"),
    (&["serverName"], "PreMcpToolCall"),
    (&["toolResult"], "PostToolUse"),
    (&["toolArgs", "error"], "PostToolUseFailure"),
    (&["toolArgs"], "PreToolUse"),
    (&["errorContext"], "ErrorOccurred"),
    (&["stopReason", "agentName"], "SubagentStop"),
    (&["stopReason"], "Stop"),
    (&["agentName"], "SubagentStart"),
    (&["transformedPrompt"], "userPromptTransformed"),
    (&["prompt"], "UserPromptSubmit"),
    (&["trigger"], "PreCompact"),
    (&["source"], "SessionStart"),
    (&["reason"], "SessionEnd"),
];

/// The event table's name for an event in either spelling.
pub fn table_name(written: &str) -> &str {
    let entry = NAMES.iter().find(|(native, _)| *native == written);
    entry.map_or(written, |(_, name)| name)
}

pub fn is_native_input(input: HookInput<'_>) -> bool {
    input.is_observed() && input.named_event().is_empty()
}

pub fn event_of(input: HookInput<'_>) -> &str {
    if !is_native_input(input) {
        return input.named_event();
    }
    for (fields, event) in TELLING_FIELDS {
        if fields.iter().all(|field| input.field(field).is_some()) {
            return event;
        }
    }
    ""
}
