//! The Chat Completions API, as far as the stand-in model speaks it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::client::{ModelApi, Route, Say};
use crate::format::journal::RequestClass;
use crate::util::digest::{self, sha256};
use crate::util::json::{self, Lenient};

/// The client puts the time before each prompt, between these.
const TIME_OPENS: &str = "<current_datetime>";
const TIME_CLOSES: &str = "</current_datetime>\n\n";
/// It puts a prompt's context after this.
const REMINDER_OPENS: &str = "\n\n<system_reminder>\n";
/// In the client's own instructions, the plugin's skills stand between these.
const SKILLS_OPEN: &str = "<available_skills>";
const SKILLS_CLOSE: &str = "</available_skills>";
/// A plugin's agent has its definition in place of this, up to the instructions for tools.
const OWN_INTRODUCTION: &str = "You are GitHub Copilot";
const TOOLS_OPEN: &str = "<tools>";
/// In the description of a tool, the plugin's agents follow this.
const AGENTS_OPEN: &str = "User-provided custom agents:";

pub struct ChatCompletions;

impl ModelApi for ChatCompletions {
    fn route(&self, target: &str, headers: &BTreeMap<String, String>, body: &str) -> Option<Route> {
        if target != "/v1/chat/completions" {
            return None;
        }
        let class = match headers.get("x-interaction-type").map(String::as_str) {
            Some("conversation-subagent") => RequestClass::Subagent,
            _ => RequestClass::Main,
        };
        // No header names the conversation, but its first prompt has the time to the millisecond.
        let request = json::parse(body);
        let mut texts = request["messages"]
            .items()
            .iter()
            .map(|message| message["content"].text());
        let first_prompt = texts.find(|text| text.starts_with(TIME_OPENS));
        Some(Route {
            class,
            conversation: digest::short(&sha256(first_prompt.unwrap_or_default())).into(),
        })
    }

    fn messages_field(&self) -> &'static str {
        "messages"
    }

    fn content_type(&self) -> &'static str {
        "application/json"
    }

    fn respond(&self, say: Say<'_>, serial: usize, _body: &str) -> String {
        let choice = match say {
            Say::Call(call) => {
                let function = json!({ "name": call.name, "arguments": call.input.to_string() });
                let calls = json!([{ "id": call.id, "type": "function", "function": function }]);
                let message = json!({ "role": "assistant", "content": null, "tool_calls": calls });
                json!({ "index": 0, "message": message, "finish_reason": "tool_calls" })
            }
            Say::Summary => last_words("Work so far."),
            Say::Done(words) => last_words(words),
            Say::Judgement(_) => last_words("Done."),
        };
        let completion = json!({
            "id": format!("completion_{serial}"),
            "object": "chat.completion",
            "created": 0,
            "model": "stand-in",
            "choices": [choice],
        });
        completion.to_string()
    }

    fn message_texts<'a>(&self, message: &'a Value) -> Vec<&'a str> {
        let text = message["content"].text();
        match message["role"].text() {
            "assistant" => Vec::new(),
            "system" => plugins_part_of_instructions(text),
            _ => match text.split_once(TIME_CLOSES) {
                Some((_time, prompt)) => prompt.splitn(2, REMINDER_OPENS).collect(),
                None => vec![text],
            },
        }
    }

    fn field_texts<'a>(&self, _class: RequestClass, field: &str, value: &'a Value) -> Vec<&'a str> {
        if field != "tools" {
            return Vec::new();
        }
        let mut texts = Vec::new();
        for tool in value.items() {
            let function = &tool["function"];
            // Only the name of an MCP server's tool has a dash.
            if function["name"].text().contains('-') {
                texts.extend(function.strings());
            } else if let Some((_, agents)) = function["description"].text().split_once(AGENTS_OPEN)
            {
                texts.push(agents);
            }
        }
        texts
    }
}

fn last_words(text: &str) -> Value {
    let message = json!({ "role": "assistant", "content": text });
    json!({ "index": 0, "message": message, "finish_reason": "stop" })
}

/// The rest is the vendor's, and would meet an expectation with no hook at all.
fn plugins_part_of_instructions(text: &str) -> Vec<&str> {
    let skills = between(text, SKILLS_OPEN, SKILLS_CLOSE).unwrap_or_default();
    let mut parts = Vec::from_iter(skills.split("<skill>"));
    parts.retain(|skill| skill.contains("<name>") && !skill.contains("<location>builtin"));
    if !text.contains(OWN_INTRODUCTION) {
        parts.extend(
            text.split_once(TOOLS_OPEN)
                .map(|(definition, _)| definition),
        );
    }
    parts
}

fn between<'a>(text: &'a str, opening: &str, closing: &str) -> Option<&'a str> {
    Some(text.split_once(opening)?.1.split_once(closing)?.0)
}
