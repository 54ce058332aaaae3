//! The `afk` hook: when the agent stops after working while the user was away, it continues the
//! turn once to ask for a hand-off. That request is the *nudge*.
//!
//! This module owns each client's stop event and answer. [`claude`], [`codex`] and [`cursor`] each
//! reduce their client's transcript to its latest [`Turn`], and the project's [`Settings`] say
//! whether that turn earns a nudge. Whenever the hook cannot tell, it answers `{}`, which lets the
//! agent stop.

mod activity;
mod claude;
mod codex;
mod cursor;
mod hand_off;
pub mod settings;
mod stamp;
#[cfg(test)]
mod tests;
mod transcript;
mod turn;

use std::borrow::Cow;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::client::{ClaudeOrCodex, Client};
use crate::error::Result;
use crate::event::Event;
use settings::Settings;
use transcript::{Transcript, Unreadable};
use turn::Turn;

pub fn answer(client: Client, event: &Event, now: Timestamp) -> Result<Value> {
    match client {
        Client::ClaudeCode => Ok(answer_stop(ClaudeOrCodex::ClaudeCode, event, now)),
        Client::Codex => Ok(answer_stop(ClaudeOrCodex::Codex, event, now)),
        Client::Cursor => answer_cursor(event, now),
    }
}

fn answer_stop(client: ClaudeOrCodex, event: &Event, now: Timestamp) -> Value {
    let already_continued = event.get("stop_hook_active").is_true();
    if !event.name().is("Stop") || already_continued {
        return json!({});
    }
    let settings = match Settings::load(&event.project_dir(client.into())) {
        Ok(settings) => settings,
        Err(error) => {
            return json!({ "systemMessage": format!("afk is off until this is fixed: {error}") });
        }
    };
    let Some(transcript) = Transcript::open(event) else {
        return json!({});
    };
    let turn = match client {
        ClaudeOrCodex::ClaudeCode => claude::latest_turn(transcript, event, &settings, now),
        ClaudeOrCodex::Codex => codex::latest_turn(transcript, &settings.hand_off),
    };
    match nudge(turn, &settings, now) {
        Some(reason) => json!({ "decision": "block", "reason": reason }),
        None => json!({}),
    }
}

/// Cursor runs the hook at each prompt as well as at each stop; [`stamp`] says why.
fn answer_cursor(event: &Event, now: Timestamp) -> Result<Value> {
    let conversation_id = cursor_conversation_id(event);
    if event.name().is("beforeSubmitPrompt")
        && let Some(id) = &conversation_id
    {
        stamp::write(id, now)?;
    }

    let is_completed_stop = event.name().is("stop") && event.get("status").is("completed");
    let already_continued = event.get("loop_count").raw() != "0";
    if !is_completed_stop || already_continued {
        return Ok(json!({}));
    }
    let settings = Settings::load(&event.project_dir(Client::Cursor))?;
    let Some(transcript) = Transcript::open(event) else {
        return Ok(json!({}));
    };
    let stamp = conversation_id.as_deref().and_then(stamp::read);
    let turn = cursor::latest_turn(transcript, stamp, &settings.hand_off);
    match nudge(turn, &settings, now) {
        Some(message) => Ok(json!({ "followup_message": message })),
        None => Ok(json!({})),
    }
}

fn cursor_conversation_id<'a>(event: &Event<'a>) -> Option<Cow<'a, str>> {
    let conversation_id = event.get("conversation_id").text();
    conversation_id.or_else(|| event.get("session_id").text())
}

/// What to tell the agent, if anything. Of the transcript, only the elapsed time goes into it.
fn nudge(
    turn: Result<Option<Turn>, Unreadable>,
    settings: &Settings,
    now: Timestamp,
) -> Option<String> {
    let Ok(Some(turn)) = turn else {
        return None;
    };
    let absence = turn.age(now);
    if absence < settings.min_absence || !turn.has_work || turn.has_hand_off {
        return None;
    }
    let hours = absence.as_secs_f64() / 3600.0;
    Some(settings.message.replace("{hours}", &format!("{hours:.1}")))
}
