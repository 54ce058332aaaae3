//! A stand-in for the Responses API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::client::{Model, Say};
use crate::journal::Class;
use crate::json::{self, Lenient};
use crate::plan::Call;

/// How the client's own instructions begin. They travel as a message, and no hook added them.
const INSTRUCTIONS: &str = "You are a coding agent running in the Codex CLI";

pub struct Responses;

impl Model for Responses {
    fn route(
        &self,
        target: &str,
        headers: &BTreeMap<String, String>,
        _body: &str,
    ) -> Option<(Class, String)> {
        let metadata = json::parse(
            headers
                .get("x-codex-turn-metadata")
                .map_or("", String::as_str),
        );
        let class = match headers.contains_key("x-codex-parent-thread-id") {
            true => Class::Subagent,
            false if metadata["request_kind"] == "compaction" => Class::Compaction,
            false => Class::Main,
        };
        (target == "/v1/responses")
            .then(|| (class, headers.get("thread-id").cloned().unwrap_or_default()))
    }

    fn messages_field(&self) -> &'static str {
        "input"
    }

    fn respond(&self, say: Say<'_>, serial: usize, body: &str) -> String {
        let text = |text| json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] });
        let item = match say {
            Say::Call(call) => function_call(call, body),
            Say::Summary => text("Work so far."),
            Say::Done | Say::Judgement(_) => text("Done."),
        };
        let done =
            json!({ "type": "response.completed", "response": { "id": format!("resp_{serial}") } });
        format!(
            "data: {}\n\ndata: {done}\n\n",
            json!({ "type": "response.output_item.done", "item": item })
        )
    }

    fn texts<'a>(&self, message: &'a Value) -> Vec<&'a str> {
        let blocks = message["content"]
            .items()
            .iter()
            .chain(message["output"].items());
        let texts = blocks
            .filter_map(|block| block["text"].as_str())
            .chain(message["output"].as_str());
        texts
            .filter(|text| message["role"] != "assistant" && !text.starts_with(INSTRUCTIONS))
            .collect()
    }

    fn field_texts<'a>(&self, _class: Class, field: &str, value: &'a Value) -> Vec<&'a str> {
        let tools = value
            .items()
            .iter()
            .filter(|tool| field == "tools" && tool["name"].text().starts_with("mcp__"));
        tools.flat_map(Value::strings).collect()
    }
}

fn function_call(call: &Call, body: &str) -> Value {
    let mut input = call.input.clone();
    if call.name == "wait_agent" {
        let request = json::parse(body);
        let spawned = request["input"]
            .items()
            .iter()
            .rfind(|item| item["type"] == "function_call_output");
        input["targets"] =
            json!([spawned.map(|item| json::parse(item["output"].text())["agent_id"].clone())]);
    }
    let (namespace, name) = match call.name.rsplit_once("__") {
        Some((server, tool)) => (Some(server), tool),
        None => (
            call.name.ends_with("_agent").then_some("multi_agent_v1"),
            call.name.as_str(),
        ),
    };
    json!({ "type": "function_call", "call_id": call.id, "namespace": namespace, "name": name, "arguments": input.to_string() })
}
