//! Claude Code's transcript, where most rows of type `user` are not the user.

use super::turn::{Act, Format, Row, acts_in};
use crate::event::Event;
use crate::json::{Json, Object};

/// How the client's own text begins when it is logged as the user's with no flag to say so.
const ECHO_TAGS: [&str; 6] = [
    "<command-name>",
    "<command-message>",
    "<command-args>",
    "<local-command-",
    "<bash-",
    "<task-notification>",
];

#[derive(Default)]
pub struct Claude {
    anchored: bool,
    /// From the Stop event: the prompt that began this turn, and the words that ended it.
    prompt_id: Option<String>,
    closing_words: Option<String>,
    any_prompt_id: bool,
    saw_prompt_id: bool,
    closed: bool,
}

impl Claude {
    pub fn awaiting(event: &Event) -> Self {
        let field = |key| {
            event
                .get(key)
                .text()
                .map(|text| text.trim().to_owned())
                .filter(|text| !text.is_empty())
        };
        Self {
            prompt_id: field("prompt_id"),
            closing_words: field("last_assistant_message"),
            ..Self::default()
        }
    }

    /// False while the file ends before the turn that is stopping, when its last prompt is an earlier one.
    pub fn holds_current_prompt(&self) -> bool {
        self.saw_prompt_id || self.prompt_id.is_none() || !self.any_prompt_id
    }

    pub fn caught_up(&self) -> bool {
        self.holds_current_prompt() && (self.closed || self.closing_words.is_none())
    }

    fn closes_turn(&self, acts: &[Act]) -> bool {
        let (Some(words), Some(Act::Output(last))) = (&self.closing_words, acts.last()) else {
            return false;
        };
        last.text()
            .is_some_and(|text| !text.trim().is_empty() && words.ends_with(text.trim()))
    }

    fn classify_user<'a>(&mut self, row: &Object<'a>, content: Json<'a>) -> Row<'a> {
        self.closed = false;
        let id = row.get("promptId");
        self.any_prompt_id |= !id.is_null();
        self.saw_prompt_id |= self
            .prompt_id
            .as_ref()
            .is_some_and(|current| id.is(current));

        let blocks = content.array().unwrap_or_default();
        if row.has("toolUseResult")
            || row.has("sourceToolAssistantUUID")
            || blocks
                .iter()
                .any(|block| block.get("type").is("tool_result"))
        {
            return Row::Agent(
                acts_in(content)
                    .into_iter()
                    .filter(|act| matches!(act, Act::Output(_)))
                    .collect(),
            );
        }
        let opening = blocks.first().map_or(content, |block| block.get("text"));
        if is_from_a_person(row) && !is_echo(row, opening) {
            Row::User(row.get("timestamp"))
        } else {
            Row::Ignore
        }
    }
}

impl Format for Claude {
    fn classify<'a>(&mut self, row: &Object<'a>) -> Row<'a> {
        let kind = row.get("type");
        if kind.is("attachment") {
            // What the user types while the agent works joins the running turn, and gets no row of type `user`.
            let note = row.get("attachment").object().unwrap_or_default();
            let typed =
                note.get("type").is("queued_command") && note.get("commandMode").is("prompt");
            let human = typed && is_from_a_person(&note) && is_from_a_person(row);
            return if human {
                Row::Interjection(row.get("timestamp"))
            } else {
                Row::Ignore
            };
        }
        if !kind.is("user") && !kind.is("assistant") {
            return Row::Ignore;
        }
        let content = row.get("message").get("content");
        if content.is_null() {
            return Row::Ignore;
        }
        self.anchored = true;
        if kind.is("user") {
            return self.classify_user(row, content);
        }
        let acts = acts_in(content);
        self.closed = self.closes_turn(&acts);
        Row::Agent(acts)
    }

    fn anchored(&self) -> bool {
        self.anchored
    }
}

fn is_from_a_person(row: &Object) -> bool {
    let origin = row.get("origin").get("kind");
    (origin.is_null() || origin.is("human"))
        && !["isMeta", "isCompactSummary", "isSidechain"]
            .iter()
            .any(|flag| row.get(flag).is_true())
}

fn is_echo(row: &Object, opening: Json) -> bool {
    let text = opening.text().unwrap_or_default();
    let text = text.trim_start();
    // A typed `/skill` is logged in an echo's tags, but it begins a turn: the user is there.
    let begins_turn = text.starts_with("<command-message>") && row.has("turnOrigin");
    !begins_turn && ECHO_TAGS.iter().any(|tag| text.starts_with(tag))
}
