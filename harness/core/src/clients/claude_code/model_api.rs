//! The Messages API, as far as the stand-in model speaks it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::plan_mode::with_plan_file;
use crate::client::{ModelApi, Route, Say};
use crate::format::journal::RequestClass;
use crate::util::json::Lenient;

/// How the id of each of the stand-in's messages begins.
pub const MESSAGE_ID_PREFIX: &str = "msg_tenterhook_";
/// The tool through which an `agent` hook takes its judgement.
const JUDGEMENT_TOOL: &str = "StructuredOutput";
/// With a window of a million, the client then compacts by itself. From about 977,000 it would also
/// refuse to go on where a hook has stopped that.
const FULL_CONTEXT_TOKENS: u32 = 970_000;

pub struct MessagesApi;

impl ModelApi for MessagesApi {
    fn route(&self, target: &str, headers: &BTreeMap<String, String>, body: &str) -> Option<Route> {
        if target.split('?').next() != Some("/v1/messages") {
            return None;
        }
        let label = headers
            .get("x-claude-code-request-class")
            .map(String::as_str);
        let agent = headers.get("x-claude-code-agent-id").map(String::as_str);
        let class = match (label, agent) {
            (Some("compaction"), _) => RequestClass::Compaction,
            (Some("auxiliary"), _) | (Some("subagent"), None) => RequestClass::Hook,
            (_, Some(_)) => RequestClass::Subagent,
            (Some(_), None) => RequestClass::Main,
            // Older versions label nothing, but only the conversation itself offers the shell.
            (None, None) if offers_tool(body, "Bash") && !offers_tool(body, JUDGEMENT_TOOL) => {
                RequestClass::Main
            }
            (None, None) => RequestClass::Hook,
        };
        let conversation = if class == RequestClass::Hook {
            "hook"
        } else {
            agent.unwrap_or("main")
        };
        Some(Route {
            class,
            conversation: conversation.into(),
        })
    }

    fn messages_field(&self) -> &'static str {
        "messages"
    }

    fn respond(&self, say: Say<'_>, serial: usize, body: &str) -> String {
        let block = match say {
            Say::Call(call) => {
                Block::call(&call.id, &call.name, &with_plan_file(&call.input, body))
            }
            Say::Done(words) => Block::text(words),
            Say::Summary => Block::text("<summary>Work so far.</summary>"),
            Say::Judgement(judge) => {
                let judgement = json!({ "ok": judge.ok, "reason": judge.reason });
                if offers_tool(body, JUDGEMENT_TOOL) {
                    let id = format!("toolu_judgement_{serial}");
                    Block::call(&id, JUDGEMENT_TOOL, &judgement)
                } else {
                    Block::text(&judgement.to_string())
                }
            }
        };
        let is_full = matches!(say, Say::Call(call) if call.fills_context);
        let input_tokens = if is_full { FULL_CONTEXT_TOKENS } else { 1 };
        event_stream(&block, serial, requested_model(body), input_tokens)
    }

    fn message_texts<'a>(&self, message: &'a Value) -> Vec<&'a str> {
        if message["role"] == "assistant" {
            return Vec::new();
        }
        content_texts(&message["content"])
    }

    fn field_texts<'a>(&self, class: RequestClass, field: &str, value: &'a Value) -> Vec<&'a str> {
        match field {
            "system" if class == RequestClass::Subagent => content_texts(value),
            "tools" => value.items().iter().flat_map(texts_from_plugins).collect(),
            _ => Vec::new(),
        }
    }

    fn unescape<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.contains("&lt;") {
            text.replace("&lt;", "<").into()
        } else {
            text.into()
        }
    }
}

/// Content is a string or a list of blocks, and a tool's result holds content of its own.
pub fn content_texts(content: &Value) -> Vec<&str> {
    let mut texts = Vec::from_iter(content.as_str());
    for block in content.items() {
        texts.extend(content_texts(&block["text"]));
        texts.extend(content_texts(&block["content"]));
    }
    texts
}

/// The one content block of a response. It is streamed empty, and then filled.
struct Block {
    empty: Value,
    delta: Value,
    stop_reason: &'static str,
}

impl Block {
    fn text(text: &str) -> Self {
        Self {
            empty: json!({ "type": "text", "text": "" }),
            delta: json!({ "type": "text_delta", "text": text }),
            stop_reason: "end_turn",
        }
    }

    fn call(id: &str, tool: &str, input: &Value) -> Self {
        Self {
            empty: json!({ "type": "tool_use", "id": id, "name": tool, "input": {} }),
            delta: json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            stop_reason: "tool_use",
        }
    }
}

fn event_stream(block: &Block, serial: usize, model: Option<&str>, input_tokens: u32) -> String {
    let message = json!({
        "id": format!("{MESSAGE_ID_PREFIX}{serial}"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "stop_reason": null,
        "usage": { "input_tokens": input_tokens, "output_tokens": 1 },
    });
    let ending = json!({ "stop_reason": block.stop_reason });
    let events = [
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block.empty }),
        json!({ "type": "content_block_delta", "index": 0, "delta": block.delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": ending, "usage": { "output_tokens": 1 } }),
        json!({ "type": "message_stop" }),
    ];
    let mut stream = String::new();
    for event in events {
        stream += &format!("event: {}\ndata: {event}\n\n", event["type"].text());
    }
    stream
}

// A body may be megabytes long, so these two search its text and do not parse it.

fn requested_model(body: &str) -> Option<&str> {
    let (_, rest) = body.split_once("\"model\":\"")?;
    rest.split('"').next()
}

fn offers_tool(body: &str, tool: &str) -> bool {
    body.contains(&format!("\"name\":\"{tool}\""))
}

/// All of an MCP tool's definition. Early versions also list subagents in a tool's description.
fn texts_from_plugins(tool: &Value) -> Vec<&str> {
    match tool["name"].text() {
        "Agent" => {
            let lines = tool["description"].text().lines();
            lines.filter(|line| lists_plugin_agent(line)).collect()
        }
        name if name.starts_with("mcp__") => tool.strings(),
        _ => Vec::new(),
    }
}

/// Whether the line is `- PLUGIN:NAME: TEXT`.
fn lists_plugin_agent(line: &str) -> bool {
    let Some(item) = line.strip_prefix("- ") else {
        return false;
    };
    item.split_once(": ")
        .is_some_and(|(name, _text)| name.contains(':'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_the_tools_only_what_a_plugin_wrote_counts_as_seen() {
        let agents = "Starts one.\n- Plan: the client's own\n- demo:reviewer: reviews";
        let tools = json!([
            { "name": "Agent", "description": agents },
            { "name": "Bash" },
            { "name": "mcp__a" },
        ]);
        assert_eq!(
            MessagesApi.field_texts(RequestClass::Main, "tools", &tools),
            ["- demo:reviewer: reviews", "mcp__a"]
        );
    }
}
