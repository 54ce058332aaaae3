//! Codex's rollout file, in both of its history modes.

use super::turn::{Act, Format, Row};
use crate::json::Object;

#[derive(Default)]
pub struct Codex {
    anchored: bool,
}

impl Format for Codex {
    fn classify<'a>(&mut self, row: &Object<'a>) -> Row<'a> {
        let kind = row.get("type");
        self.anchored |= kind.is("session_meta");
        if !kind.is("event_msg") && !kind.is("response_item") {
            return Row::Ignore;
        }
        let payload = row.get("payload").object().unwrap_or_default();
        let item = payload.get("type").text().unwrap_or_default();
        if kind.is("event_msg") {
            // A response item with the role `user` may be injected context or a hook's reason; these two never are.
            let legacy = item == "user_message";
            let paginated =
                item == "item_completed" && payload.get("item").get("type").is("UserMessage");
            return if legacy || paginated {
                Row::User(row.get("timestamp"))
            } else {
                Row::Ignore
            };
        }
        let act = if item.ends_with("_call") {
            let input = ["arguments", "input", "action"]
                .into_iter()
                .find(|key| payload.has(key));
            Act::Call {
                name: payload.get("name"),
                input: payload.get(input.unwrap_or_default()),
            }
        } else if item.ends_with("_call_output") {
            Act::Output(payload.get("output"))
        } else if item == "message" && payload.get("role").is("assistant") {
            Act::Output(payload.get("content"))
        } else {
            return Row::Ignore;
        };
        Row::Agent(vec![act])
    }

    fn anchored(&self) -> bool {
        self.anchored
    }
}
