//! Finds the latest turn in Claude Code's transcript.
//!
//! Two quirks shape this reader. Most rows of type `user` are not the user: tool results and the
//! client's own notes are logged that way too. And Claude Code runs the Stop hook before it has
//! written the end of the turn, so the reader may have to wait for it.

use std::io::BufRead;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::activity::{self, Activity};
use super::hand_off::HandOffSign;
use super::settings::Settings;
use super::transcript::{Transcript, Unreadable, timestamp_of};
use super::turn::{Turn, TurnTracker};
use crate::event::Event;
use crate::json::{Json, Object};

/// How long Claude Code gets to write the end of the turn. Version 2.1.296 needs up to 0.3 s.
const MAX_WAIT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// How the client's own text begins when it is logged as the user's with no flag to say so.
const ECHO_TAGS: [&str; 6] = [
    "<command-name>",
    "<command-message>",
    "<command-args>",
    "<local-command-",
    "<bash-",
    "<task-notification>",
];

/// The turn that `stop_event` ends, or `None` if the transcript does not hold it.
///
/// Rows that are not written yet may hold the work, the hand-off or the prompt itself. They are
/// waited for only where they could matter: a recent prompt rules out a nudge at once.
pub fn latest_turn(
    mut transcript: Transcript<impl BufRead>,
    stop_event: &Event,
    settings: &Settings,
    now: Timestamp,
) -> Result<Option<Turn>, Unreadable> {
    let mut reader = Reader::new(stop_event, &settings.hand_off);
    transcript.for_each_new_row(|row| reader.read_row(row))?;

    let deadline = Instant::now() + MAX_WAIT;
    while let Some(turn) = reader.latest_turn()
        && turn.age(now) >= settings.min_absence
        && !reader.has_reached_end_of_turn()
        && Instant::now() < deadline
    {
        thread::sleep(POLL_INTERVAL);
        transcript.for_each_new_row(|row| reader.read_row(row))?;
    }

    if !reader.has_reached_current_prompt() {
        return Ok(None);
    }
    Ok(reader.latest_turn())
}

struct Reader<'a> {
    turns: TurnTracker<'a>,
    /// From the Stop event: the id of the prompt that began the turn that is stopping.
    current_prompt_id: Option<String>,
    /// From the Stop event: the agent's last message in that turn.
    closing_words: Option<String>,
    /// A user or assistant message shows that the file is Claude Code's.
    saw_message: bool,
    saw_any_prompt_id: bool,
    saw_current_prompt_id: bool,
    ends_with_closing_words: bool,
}

impl<'a> Reader<'a> {
    fn new(stop_event: &Event, hand_off: &'a HandOffSign) -> Self {
        Self {
            turns: TurnTracker::new(hand_off),
            current_prompt_id: trimmed_text(stop_event.get("prompt_id")),
            closing_words: trimmed_text(stop_event.get("last_assistant_message")),
            saw_message: false,
            saw_any_prompt_id: false,
            saw_current_prompt_id: false,
            ends_with_closing_words: false,
        }
    }

    fn latest_turn(&self) -> Option<Turn> {
        if !self.saw_message {
            return None;
        }
        self.turns.latest()
    }

    /// Without ids on both sides there is no way to tell, and the file is taken to be current.
    fn has_reached_current_prompt(&self) -> bool {
        let can_tell = self.current_prompt_id.is_some() && self.saw_any_prompt_id;
        !can_tell || self.saw_current_prompt_id
    }

    fn has_reached_end_of_turn(&self) -> bool {
        self.has_reached_current_prompt()
            && (self.closing_words.is_none() || self.ends_with_closing_words)
    }

    fn read_row(&mut self, row: &Object) -> Result<(), Unreadable> {
        let row_type = row.get("type");
        if row_type.is("attachment") && is_queued_prompt(row) {
            self.turns.record_queued_prompt(timestamp_of(row)?);
        } else if row_type.is("user")
            && let Some(content) = message_content(row)
        {
            self.read_user_message(row, content)?;
        } else if row_type.is("assistant")
            && let Some(content) = message_content(row)
        {
            self.read_assistant_message(content);
        }
        Ok(())
    }

    fn read_user_message(&mut self, row: &Object, content: Json) -> Result<(), Unreadable> {
        self.saw_message = true;
        self.ends_with_closing_words = false;
        self.note_prompt_id(row.get("promptId"));

        let blocks = content.array().unwrap_or_default();
        if is_tool_result(row, &blocks) {
            for activity in activity::in_content(content) {
                // Only the agent's own rows can show work.
                if matches!(activity, Activity::Output(_)) {
                    self.turns.record_activity(&activity);
                }
            }
            return Ok(());
        }

        let opening_text = match blocks.first() {
            Some(block) => block.get("text"),
            None => content,
        };
        if is_from_a_person(row) && !is_client_echo(row, opening_text) {
            self.turns.record_prompt(timestamp_of(row)?)?;
        }
        Ok(())
    }

    fn read_assistant_message(&mut self, content: Json) {
        self.saw_message = true;
        let activities = activity::in_content(content);
        for activity in &activities {
            self.turns.record_activity(activity);
        }
        self.ends_with_closing_words = match activities.last() {
            Some(Activity::Output(output)) => self.completes_closing_words(*output),
            _ => false,
        };
    }

    fn note_prompt_id(&mut self, id: Json) {
        if !id.is_null() {
            self.saw_any_prompt_id = true;
        }
        if let Some(current_id) = &self.current_prompt_id
            && id.is(current_id)
        {
            self.saw_current_prompt_id = true;
        }
    }

    /// The closing words may span several blocks, so the last block need only be their end.
    fn completes_closing_words(&self, output: Json) -> bool {
        let Some(closing_words) = &self.closing_words else {
            return false;
        };
        trimmed_text(output).is_some_and(|text| closing_words.ends_with(&text))
    }
}

/// The string without its outer white space, unless that leaves nothing.
fn trimmed_text(value: Json) -> Option<String> {
    let text = value.text()?;
    let trimmed = text.trim();
    if trimmed.is_empty() {
        return None;
    }
    Some(trimmed.to_owned())
}

fn message_content<'a>(row: &Object<'a>) -> Option<Json<'a>> {
    let content = row.get("message").get("content");
    if content.is_null() {
        return None;
    }
    Some(content)
}

/// What the user types while the agent works is logged as an attachment, with no `user` row.
fn is_queued_prompt(row: &Object) -> bool {
    let attachment = row.get("attachment").object().unwrap_or_default();
    attachment.get("type").is("queued_command")
        && attachment.get("commandMode").is("prompt")
        && is_from_a_person(&attachment)
        && is_from_a_person(row)
}

fn is_tool_result(row: &Object, blocks: &[Json]) -> bool {
    row.has("toolUseResult")
        || row.has("sourceToolAssistantUUID")
        || blocks
            .iter()
            .any(|block| block.get("type").is("tool_result"))
}

fn is_from_a_person(row: &Object) -> bool {
    let origin = row.get("origin").get("kind");
    let is_flagged_as_generated = row.get("isMeta").is_true()
        || row.get("isCompactSummary").is_true()
        || row.get("isSidechain").is_true();
    (origin.is_null() || origin.is("human")) && !is_flagged_as_generated
}

fn is_client_echo(row: &Object, opening_text: Json) -> bool {
    let text = opening_text.text().unwrap_or_default();
    let text = text.trim_start();
    // A typed `/skill` is logged in an echo's tags, but it begins a turn: the user is there.
    if text.starts_with("<command-message>") && row.has("turnOrigin") {
        return false;
    }
    ECHO_TAGS.iter().any(|tag| text.starts_with(tag))
}
