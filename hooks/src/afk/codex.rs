//! Finds the latest turn in Codex's transcript, which Codex calls a rollout.
//!
//! A row is `{"type": …, "timestamp": …, "payload": {"type": …}}`. Prompts are taken from
//! `event_msg` rows, and the agent's activity from `response_item` rows.

use std::io::BufRead;

use super::activity::Activity;
use super::hand_off::HandOffSign;
use super::transcript::{Transcript, Unreadable, timestamp_of};
use super::turn::{Turn, TurnTracker};
use crate::json::{Json, Object};

/// Returns `None` if there is no prompt, or no `session_meta` row to show that the file is Codex's.
pub fn latest_turn(
    mut transcript: Transcript<impl BufRead>,
    hand_off: &HandOffSign,
) -> Result<Option<Turn>, Unreadable> {
    let mut turns = TurnTracker::new(hand_off);
    let mut has_session_row = false;
    transcript.for_each_new_row(|row| {
        let row_type = row.get("type");
        if row_type.is("session_meta") {
            has_session_row = true;
        } else if row_type.is("event_msg") && is_prompt(row) {
            turns.record_prompt(timestamp_of(row)?)?;
        } else if row_type.is("response_item")
            && let Some(activity) = activity_in(row)
        {
            turns.record_activity(&activity);
        }
        Ok(())
    })?;
    if !has_session_row {
        return Ok(None);
    }
    Ok(turns.latest())
}

/// Whether an `event_msg` row is a prompt.
///
/// A `response_item` with the role `user` would not do: it may be injected context or a hook's
/// reason.
fn is_prompt(row: &Object) -> bool {
    let payload = row.get("payload").object().unwrap_or_default();
    match payload.get("type").text().as_deref() {
        // The legacy history mode.
        Some("user_message") => true,
        // The paginated history mode.
        Some("item_completed") => payload.get("item").get("type").is("UserMessage"),
        _ => false,
    }
}

/// The activity in a `response_item` row.
fn activity_in<'a>(row: &Object<'a>) -> Option<Activity<'a>> {
    let payload = row.get("payload").object()?;
    let item_type = payload.get("type").text()?;
    if item_type.ends_with("_call") {
        Some(Activity::ToolCall {
            name: payload.get("name"),
            input: call_input(&payload),
        })
    } else if item_type.ends_with("_call_output") {
        Some(Activity::Output(payload.get("output")))
    } else if item_type == "message" && payload.get("role").is("assistant") {
        Some(Activity::Output(payload.get("content")))
    } else {
        None
    }
}

/// Each kind of call keeps its input under a different key.
fn call_input<'a>(payload: &Object<'a>) -> Json<'a> {
    for key in ["arguments", "input", "action"] {
        if payload.has(key) {
            return payload.get(key);
        }
    }
    Json::NULL
}
