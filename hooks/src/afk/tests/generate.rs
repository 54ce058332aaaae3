//! Writes a list of steps as a transcript, in the format of any client.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::client::Client;

/// When every transcript begins, in epoch seconds.
pub const START: i64 = 1_800_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Prompt {
        seconds_after_previous: i64,
    },
    Work,
    /// A tool call that reads the hand-off skill.
    HandOff,
    /// A row that looks like a prompt, work or a hand-off, but is none. The number picks which.
    Noise(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Claude,
    CodexPaginated,
    CodexLegacy,
    CursorTimed,
    CursorUntimed,
}

impl Format {
    pub fn client(self) -> Client {
        match self {
            Self::Claude => Client::ClaudeCode,
            Self::CodexPaginated | Self::CodexLegacy => Client::Codex,
            Self::CursorTimed | Self::CursorUntimed => Client::Cursor,
        }
    }
}

pub fn at(epoch_second: i64) -> Timestamp {
    Timestamp::from_second(epoch_second).unwrap()
}

pub fn transcript(format: Format, steps: &[Step]) -> String {
    let mut text = String::new();
    if format.client() == Client::Codex {
        text += "{\"type\":\"session_meta\"}\n";
    }
    let mut second = START;
    for &step in steps {
        let mut row = match step {
            Step::Prompt {
                seconds_after_previous,
            } => {
                second += seconds_after_previous;
                prompt_row(format)
            }
            Step::Work => tool_call_row(format, "make café"),
            Step::HandOff => tool_call_row(format, "cat skills/hand-off/SKILL.md"),
            Step::Noise(choice) => {
                let rows = noise_rows(format);
                rows[choice % rows.len()].clone()
            }
        };
        if format != Format::CursorUntimed {
            row["timestamp"] = json!(at(second).to_string());
        }
        text += &format!("{row}\n");
    }
    text
}

fn prompt_row(format: Format) -> Value {
    match format {
        Format::Claude => json!({ "type": "user", "message": { "content": "go" } }),
        Format::CodexLegacy => codex_event(json!({ "type": "user_message", "message": "go" })),
        Format::CodexPaginated => {
            codex_event(json!({ "type": "item_completed", "item": { "type": "UserMessage" } }))
        }
        Format::CursorTimed => json!({ "event": "user_message", "text": "go" }),
        Format::CursorUntimed => {
            json!({ "role": "user", "message": { "content": talk_of_skill() } })
        }
    }
}

fn tool_call_row(format: Format, command: &str) -> Value {
    let message = json!({ "content": tool_use(command) });
    match format {
        Format::Claude => json!({ "type": "assistant", "message": message }),
        Format::CodexPaginated | Format::CodexLegacy => codex_item(json!({
            "type": "function_call",
            "name": "exec_command",
            "arguments": command,
        })),
        Format::CursorTimed => {
            json!({ "event": "tool_call", "name": "shell", "args": { "command": command } })
        }
        Format::CursorUntimed => json!({ "role": "assistant", "message": message }),
    }
}

fn noise_rows(format: Format) -> Vec<Value> {
    match format {
        Format::Claude => claude_noise_rows(),
        Format::CodexPaginated | Format::CodexLegacy => vec![
            codex_item(json!({ "type": "message", "role": "user", "content": talk_of_skill() })),
            codex_item(
                json!({ "type": "message", "role": "assistant", "content": talk_of_skill() }),
            ),
            codex_item(json!({ "type": "function_call_output", "output": "hand-off/SKILL.md" })),
            codex_event(json!({ "type": "item_completed", "item": { "type": "HookPrompt" } })),
        ],
        Format::CursorTimed => vec![json!({ "event": "assistant_message", "text": "on it" })],
        Format::CursorUntimed => vec![json!({ "type": "turn_ended", "status": "success" })],
    }
}

fn claude_noise_rows() -> Vec<Value> {
    let words = json!({ "content": talk_of_skill() });
    let call = json!({ "content": tool_use("make") });
    let command_echo = json!({ "content": "<command-name>/compact</command-name>" });
    let output_echo = json!({ "content": "<local-command-stdout>ok</local-command-stdout>" });
    vec![
        json!({ "type": "user", "toolUseResult": null, "message": { "content": "typed?" } }),
        json!({ "type": "user", "sourceToolAssistantUUID": "u", "message": call }),
        json!({ "type": "user", "isMeta": true, "message": words }),
        json!({ "type": "user", "isCompactSummary": true, "message": words }),
        json!({ "type": "user", "isSidechain": true, "message": words }),
        json!({ "type": "user", "origin": { "kind": "task-notification" }, "message": words }),
        json!({ "type": "user", "message": command_echo }),
        json!({ "type": "user", "message": output_echo }),
        json!({ "type": "assistant", "message": words }),
        json!({ "type": "queue-operation", "content": "go" }),
    ]
}

fn tool_use(command: &str) -> Value {
    json!([{ "type": "tool_use", "name": "Shell", "input": { "command": command } }])
}

fn talk_of_skill() -> Value {
    json!([{ "type": "text", "text": "see hand-off/SKILL.md" }])
}

fn codex_event(payload: Value) -> Value {
    json!({ "type": "event_msg", "payload": payload })
}

fn codex_item(payload: Value) -> Value {
    json!({ "type": "response_item", "payload": payload })
}
