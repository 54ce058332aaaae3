//! The Responses API, as far as the stand-in model speaks it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::calls::WAIT_AGENT;
use crate::client::{Call, ModelApi, Route, Say};
use crate::format::journal::RequestClass;
use crate::util::json::{self, Lenient};

/// How the client's own instructions begin. They travel as a message, and no hook added them.
const INSTRUCTIONS: &str = "You are a coding agent running in the Codex CLI";

pub struct ResponsesApi;

impl ModelApi for ResponsesApi {
    fn route(
        &self,
        target: &str,
        headers: &BTreeMap<String, String>,
        _body: &str,
    ) -> Option<Route> {
        if target != "/v1/responses" {
            return None;
        }
        let metadata = headers.get("x-codex-turn-metadata");
        let class = if headers.contains_key("x-codex-parent-thread-id") {
            RequestClass::Subagent
        } else if metadata.is_some_and(|text| json::parse(text)["request_kind"] == "compaction") {
            RequestClass::Compaction
        } else {
            RequestClass::Main
        };
        Some(Route {
            class,
            conversation: headers.get("thread-id").cloned().unwrap_or_default(),
        })
    }

    fn messages_field(&self) -> &'static str {
        "input"
    }

    fn respond(&self, say: Say<'_>, serial: usize, body: &str) -> String {
        let item = match say {
            Say::Call(call) => function_call(call, body),
            Say::Summary => message("Work so far."),
            Say::Done(words) => message(words),
            Say::Judgement(_) => message("Done."),
        };
        let output = json!({ "type": "response.output_item.done", "item": item });
        let id = format!("resp_{serial}");
        let completion = json!({ "type": "response.completed", "response": { "id": id } });
        format!("data: {output}\n\ndata: {completion}\n\n")
    }

    fn message_texts<'a>(&self, message: &'a Value) -> Vec<&'a str> {
        if message["role"] == "assistant" {
            return Vec::new();
        }
        // A tool's output is a list of blocks, or a string.
        let output = &message["output"];
        let blocks = message["content"].items().iter().chain(output.items());
        let mut texts: Vec<&str> = blocks.filter_map(|block| block["text"].as_str()).collect();
        texts.extend(output.as_str());
        texts.retain(|text| !text.starts_with(INSTRUCTIONS));
        texts
    }

    fn field_texts<'a>(&self, _class: RequestClass, field: &str, value: &'a Value) -> Vec<&'a str> {
        if field != "tools" {
            return Vec::new();
        }
        let tools = value.items().iter();
        let mcp_tools = tools.filter(|tool| tool["name"].text().starts_with("mcp__"));
        mcp_tools.flat_map(Value::strings).collect()
    }

    fn unescape<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.contains("&lt;") {
            text.replace("&lt;", "<").into()
        } else {
            text.into()
        }
    }
}

fn message(text: &str) -> Value {
    json!({
        "type": "message",
        "role": "assistant",
        "content": [{ "type": "output_text", "text": text }],
    })
}

fn function_call(call: &Call, body: &str) -> Value {
    let mut input = call.input.clone();
    if call.name == WAIT_AGENT {
        input["targets"] = json!([spawned_agent(body)]);
    }
    // An MCP tool's namespace is its server, and the tools for subagents have one of their own.
    let (namespace, name) = match call.name.rsplit_once("__") {
        Some((server, tool)) => (Some(server), tool),
        None if call.name.ends_with("_agent") => (Some("multi_agent_v1"), call.name.as_str()),
        None => (None, call.name.as_str()),
    };
    json!({
        "type": "function_call",
        "call_id": call.id,
        "namespace": namespace,
        "name": name,
        "arguments": input.to_string(),
    })
}

/// The id of the subagent that the call before this request spawned, or null.
fn spawned_agent(body: &str) -> Value {
    let request = json::parse(body);
    let mut items = request["input"].items().iter();
    match items.rfind(|item| item["type"] == "function_call_output") {
        Some(result) => json::parse(result["output"].text())["agent_id"].clone(),
        None => Value::Null,
    }
}
