//! A stand-in for the Messages API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::client::{Model, Say};
use crate::journal::Class;
use crate::json::Lenient;

pub const MESSAGE_ID: &str = "msg_tenterhook_";

pub struct Messages;

impl Model for Messages {
    fn route(
        &self,
        target: &str,
        headers: &BTreeMap<String, String>,
        body: &str,
    ) -> Option<(Class, String)> {
        if target.split('?').next() != Some("/v1/messages") {
            return None;
        }
        let agent = headers.get("x-claude-code-agent-id");
        let class = match (
            headers
                .get("x-claude-code-request-class")
                .map(String::as_str),
            agent,
        ) {
            (Some("compaction"), _) => Class::Compaction,
            (Some("auxiliary"), _) | (Some("subagent"), None) => Class::Hook,
            (_, Some(_)) => Class::Subagent,
            (Some(_), None) => Class::Main,
            // Older versions label nothing, but only the conversation itself offers the shell.
            (None, None) if body.contains("\"name\":\"Bash\"") && !is_agent_hook(body) => {
                Class::Main
            }
            (None, None) => Class::Hook,
        };
        Some((
            class,
            if class == Class::Hook {
                "hook".into()
            } else {
                agent.cloned().unwrap_or("main".into())
            },
        ))
    }

    fn messages_field(&self) -> &'static str {
        "messages"
    }

    fn respond(&self, say: Say<'_>, serial: usize, body: &str) -> String {
        let text = |text: &str| {
            (
                json!({ "type": "text", "text": "" }),
                json!({ "type": "text_delta", "text": text }),
            )
        };
        let call = |id: &str, name: &str, input: &Value| {
            let block = json!({ "type": "tool_use", "id": id, "name": name, "input": {} });
            (
                block,
                json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            )
        };
        let (block, delta) = match say {
            Say::Call(scripted) => call(&scripted.id, &scripted.name, &scripted.input),
            Say::Done => text("Done."),
            Say::Summary => text("<summary>Work so far.</summary>"),
            Say::Judgement(judge) => {
                let judgement = json!({ "ok": judge.ok, "reason": judge.reason });
                match is_agent_hook(body) {
                    true => call(
                        &format!("toolu_judgement_{serial}"),
                        "StructuredOutput",
                        &judgement,
                    ),
                    false => text(&judgement.to_string()),
                }
            }
        };
        let stop_reason = if block["type"] == "tool_use" {
            "tool_use"
        } else {
            "end_turn"
        };
        let model = body
            .split_once("\"model\":\"")
            .and_then(|(_, rest)| rest.split('"').next());
        let message = json!({
            "id": format!("{MESSAGE_ID}{serial}"), "type": "message", "role": "assistant", "model": model,
            "content": [], "stop_reason": null, "usage": { "input_tokens": 1, "output_tokens": 1 },
        });
        let events = [
            json!({ "type": "message_start", "message": message }),
            json!({ "type": "content_block_start", "index": 0, "content_block": block }),
            json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
            json!({ "type": "content_block_stop", "index": 0 }),
            json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": { "output_tokens": 1 } }),
            json!({ "type": "message_stop" }),
        ];
        events
            .iter()
            .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].text()))
            .collect()
    }

    fn texts<'a>(&self, message: &'a Value) -> Vec<&'a str> {
        if message["role"] == "assistant" {
            Vec::new()
        } else {
            content_texts(&message["content"])
        }
    }

    fn field_texts<'a>(&self, class: Class, field: &str, value: &'a Value) -> Vec<&'a str> {
        match field {
            "system" if class == Class::Subagent => content_texts(value),
            "tools" => value.items().iter().flat_map(plugin_texts).collect(),
            _ => Vec::new(),
        }
    }
}

/// All of an MCP tool. Early versions list subagents in a tool's description, a plugin's as `- PLUGIN:NAME: TEXT`.
fn plugin_texts(tool: &Value) -> Vec<&str> {
    let names_a_plugin = |line: &&str| {
        line.strip_prefix("- ")
            .and_then(|item| item.split_once(": "))
            .is_some_and(|(name, _)| name.contains(':'))
    };
    match tool["name"].text() {
        "Agent" => tool["description"]
            .text()
            .lines()
            .filter(names_a_plugin)
            .collect(),
        name if name.starts_with("mcp__") => tool.strings(),
        _ => Vec::new(),
    }
}

fn is_agent_hook(body: &str) -> bool {
    body.contains("\"name\":\"StructuredOutput\"")
}

/// Content is a string or a list of blocks, and a tool's result holds content of its own.
pub fn content_texts(content: &Value) -> Vec<&str> {
    let blocks = content
        .items()
        .iter()
        .flat_map(|block| [&block["text"], &block["content"]])
        .flat_map(content_texts);
    content.as_str().into_iter().chain(blocks).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_the_tools_only_what_a_plugin_wrote_counts_as_seen() {
        let agents = "Starts one.\n- Plan: the client's own\n- demo:helper: helps";
        let tools = json!([{ "name": "Agent", "description": agents }, { "name": "Bash" }, { "name": "mcp__a" }]);
        assert_eq!(
            Messages.field_texts(Class::Main, "tools", &tools),
            ["- demo:helper: helps", "mcp__a"]
        );
    }
}
