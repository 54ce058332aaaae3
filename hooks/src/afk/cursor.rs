//! Finds the latest turn in either of Cursor's two transcript formats.
//!
//! No running Cursor has confirmed these formats, so any row that is not known makes the
//! transcript unreadable.

use std::io::BufRead;

use jiff::Timestamp;

use super::activity::{self, Activity};
use super::hand_off::HandOffSign;
use super::transcript::{Transcript, Unreadable, timestamp_of};
use super::turn::{Turn, TurnTracker};
use crate::json::Object;

#[derive(Clone, Copy)]
enum Format {
    /// `{"timestamp": …, "event": "user_message" | "tool_call" | …}`
    Timed,
    /// `{"role": "user" | "assistant", "message": {"content": […]}}`
    Untimed,
}

impl Format {
    fn of(row: &Object) -> Self {
        if row.has("event") {
            Self::Timed
        } else {
            Self::Untimed
        }
    }
}

/// `stamp` is the time of the last prompt, without which the untimed format is unreadable.
pub fn latest_turn(
    mut transcript: Transcript<impl BufRead>,
    stamp: Option<Timestamp>,
    hand_off: &HandOffSign,
) -> Result<Option<Turn>, Unreadable> {
    let mut turns = TurnTracker::new(hand_off);
    let mut format_of_first_row = None;
    transcript.for_each_new_row(|row| {
        match format_of_first_row.get_or_insert(Format::of(row)) {
            Format::Timed => read_timed_row(row, &mut turns),
            Format::Untimed => read_untimed_row(row, stamp.ok_or(Unreadable)?, &mut turns),
        }
    })?;
    Ok(turns.latest())
}

fn read_timed_row(row: &Object, turns: &mut TurnTracker) -> Result<(), Unreadable> {
    match row.get("event").text().as_deref() {
        Some("user_message") => read_timed_prompt(row, turns)?,
        Some("tool_call") => {
            read_timed_tool_call(row, turns)?;
            record_members_as_output(row, turns);
        }
        Some("assistant_message" | "tool_result") => record_members_as_output(row, turns),
        _ => return Err(Unreadable),
    }
    Ok(())
}

fn read_timed_prompt(row: &Object, turns: &mut TurnTracker) -> Result<(), Unreadable> {
    let text = row.get("text").text().unwrap_or_default();
    if text.trim().is_empty() {
        return Err(Unreadable);
    }
    turns.record_prompt(timestamp_of(row)?)
}

fn read_timed_tool_call(row: &Object, turns: &mut TurnTracker) -> Result<(), Unreadable> {
    let name = row.get("name");
    if !name.is_string() {
        return Err(Unreadable);
    }
    if let Some(turn) = turns.latest()
        && timestamp_of(row)? < turn.prompted_at
    {
        return Err(Unreadable);
    }
    turns.record_activity(&Activity::ToolCall {
        name,
        input: row.get("args"),
    });
    Ok(())
}

/// Cursor's contract does not say which member holds a result, so any might.
fn record_members_as_output(row: &Object, turns: &mut TurnTracker) {
    for (key, value) in row.members() {
        if key != "event" && key != "timestamp" {
            turns.record_activity(&Activity::Output(value));
        }
    }
}

fn read_untimed_row(
    row: &Object,
    stamp: Timestamp,
    turns: &mut TurnTracker,
) -> Result<(), Unreadable> {
    let row_type = row.get("type");
    if row_type.is("metadata") || row_type.is("turn_ended") {
        return Ok(());
    }
    let content = row.get("message").get("content");
    if content.is_null() {
        return Err(Unreadable);
    }
    match row.get("role").text().as_deref() {
        // The stamp is right only for the last prompt, but that is the only one that counts.
        Some("user") => turns.record_prompt(stamp)?,
        Some("assistant") => {
            for activity in activity::in_content(content) {
                turns.record_activity(&activity);
            }
        }
        _ => return Err(Unreadable),
    }
    Ok(())
}
