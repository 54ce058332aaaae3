//! Pieces of a hooks file.

use serde_json::{Value, json};

/// The command that runs a plugin's `hook.sh`.
pub const HOOK_SCRIPT: &str = "\"${CLAUDE_PLUGIN_ROOT}/hook.sh\"";

/// A hook that runs a command in a shell.
pub fn handler(command: &str) -> Value {
    json!({ "type": "command", "command": command })
}

/// A matcher with one hook.
pub fn group(matcher: &str, command: &str) -> Value {
    json!({ "matcher": matcher, "hooks": [handler(command)] })
}

/// An event's list, with one hook under this matcher.
pub fn on(matcher: &str, command: &str) -> Value {
    json!([group(matcher, command)])
}

/// An event's list, with one hook that matches everything.
pub fn always(command: &str) -> Value {
    on("", command)
}

/// An event's list, with one hook that runs the command only when its input holds `word`.
pub fn when(word: &str, command: &str) -> Value {
    always(&format!("case \"$(cat)\" in *{word}*) {command};; esac"))
}

/// A command that prints these fields as the `hookSpecificOutput` of an event.
pub fn answer(event: &str, mut fields: Value) -> String {
    fields["hookEventName"] = json!(event);
    format!("printf %s '{}'", json!({ "hookSpecificOutput": fields }))
}
