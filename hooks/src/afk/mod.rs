//! afk: continues a stopped turn once, to ask for a hand-off, when the user has been away while the agent worked.
//!
//! This module owns each client's Stop contract. Whatever it cannot establish ends in `{}`.

mod claude;
mod codex;
mod cursor;
mod lines;
pub mod settings;
mod stamp;
#[cfg(test)]
mod tests;
mod turn;

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::client::Client;
use crate::error::Result;
use crate::event::Event;
use lines::Lines;
use settings::Settings;
use turn::{Reducer, Turn};

/// How long Claude Code gets to write the end of the turn. Version 2.1.296 needs up to 0.3 s.
const FLUSH_DEADLINE: Duration = Duration::from_secs(1);
const FLUSH_POLL: Duration = Duration::from_millis(20);

pub fn answer(client: Client, event: &Event, now: Timestamp) -> Result<Value> {
    if client == Client::Cursor {
        return answer_cursor(event, now);
    }
    if !event.name().is("Stop") || event.get("stop_hook_active").is_true() {
        return Ok(json!({}));
    }
    let settings = match Settings::load(&event.project_dir(client)) {
        Ok(settings) => settings,
        Err(error) => {
            return Ok(
                json!({ "systemMessage": format!("afk is off until this is fixed: {error}") }),
            );
        }
    };
    let turn = Lines::of(event).and_then(|mut lines| {
        if client == Client::ClaudeCode {
            return read_claude(&mut lines, event, &settings, now);
        }
        let mut reducer = Reducer::new(codex::Codex::default(), &settings.shared);
        reducer.read(&mut lines)?;
        reducer.turn()
    });
    Ok(match turn.and_then(|turn| settings.nudge(turn, now)) {
        Some(reason) => json!({ "decision": "block", "reason": reason }),
        None => json!({}),
    })
}

/// Claude Code runs Stop before its transcript has caught up, and the missing rows may hold the work, the hand-off
/// or the prompt itself. They are waited for only where they could matter: a recent prompt settles it at once.
fn read_claude(
    lines: &mut Lines<impl std::io::BufRead>,
    event: &Event,
    settings: &Settings,
    now: Timestamp,
) -> Option<Turn> {
    let mut reducer = Reducer::new(claude::Claude::awaiting(event), &settings.shared);
    reducer.read(lines)?;
    let deadline = Instant::now() + FLUSH_DEADLINE;
    while settings.absence(reducer.turn()?, now).is_some()
        && !reducer.format.caught_up()
        && Instant::now() < deadline
    {
        std::thread::sleep(FLUSH_POLL);
        reducer.read(lines)?;
    }
    reducer
        .turn()
        .filter(|_| reducer.format.holds_current_prompt())
}

fn answer_cursor(event: &Event, now: Timestamp) -> Result<Value> {
    let conversation = event
        .get("conversation_id")
        .text()
        .or_else(|| event.get("session_id").text());
    if let Some(conversation) = conversation
        .as_ref()
        .filter(|_| event.name().is("beforeSubmitPrompt"))
    {
        stamp::write(conversation, now)?;
    }
    if !event.name().is("stop")
        || !event.get("status").is("completed")
        || event.get("loop_count").raw() != "0"
    {
        return Ok(json!({}));
    }
    let settings = Settings::load(&event.project_dir(Client::Cursor))?;
    let stamp = conversation.and_then(|conversation| stamp::read(&conversation));
    let turn =
        Lines::of(event).and_then(|mut lines| cursor::read(&mut lines, stamp, &settings.shared));
    Ok(match turn.and_then(|turn| settings.nudge(turn, now)) {
        Some(message) => json!({ "followup_message": message }),
        None => json!({}),
    })
}
