//! Cursor's two transcript shapes. No running Cursor has confirmed them, so any row that is not known is refused.

use std::io::BufRead;

use jiff::Timestamp;

use super::lines::Lines;
use super::settings::Shared;
use super::turn::{Act, Turn, acts_in, parse_time};
use crate::json::Object;

/// The latest turn. `stamp` is when the plugin's prompt hook last ran, for the shape that records no times.
pub fn read(
    lines: &mut Lines<impl BufRead>,
    stamp: Option<Timestamp>,
    shared: &Shared,
) -> Option<Turn> {
    let mut turn = None;
    let mut timed = None;
    lines.each(|row| {
        // The first row fixes the shape.
        if *timed.get_or_insert(row.has("event")) {
            timed_row(row, &mut turn, shared)
        } else {
            untimed_row(row, &mut turn, stamp?, shared)
        }
    })?;
    turn
}

/// `{"timestamp":…,"event":"user_message"|"tool_call"|"assistant_message"|"tool_result",…}`
fn timed_row(row: &Object, turn: &mut Option<Turn>, shared: &Shared) -> Option<()> {
    match &*row.get("event").text()? {
        "user_message" => {
            row.get("text")
                .text()
                .filter(|text| !text.trim().is_empty())?;
            *turn = Some(Turn::after(*turn, row.get("timestamp"))?);
            return Some(());
        }
        "tool_call" => {
            row.get("name").text()?;
            if let Some(turn) = turn {
                parse_time(row.get("timestamp")).filter(|time| *time >= turn.prompted)?;
                turn.note(
                    &Act::Call {
                        name: row.get("name"),
                        input: row.get("args"),
                    },
                    shared,
                );
            }
        }
        "assistant_message" | "tool_result" => {}
        _ => return None,
    }
    if let Some(turn) = turn {
        // The contract does not say which field holds a result.
        for (_, value) in row
            .members()
            .filter(|(key, _)| !matches!(*key, "event" | "timestamp"))
        {
            turn.note(&Act::Output(value), shared);
        }
    }
    Some(())
}

/// `{"role":"user"|"assistant","message":{"content":[…]}}`, between `metadata` and `turn_ended` rows.
fn untimed_row(
    row: &Object,
    turn: &mut Option<Turn>,
    stamp: Timestamp,
    shared: &Shared,
) -> Option<()> {
    if row.get("type").is("metadata") || row.get("type").is("turn_ended") {
        return Some(());
    }
    let content = Some(row.get("message").get("content")).filter(|content| !content.is_null())?;
    match (&*row.get("role").text()?, turn) {
        ("user", turn) => *turn = Some(Turn::starting(stamp)),
        ("assistant", Some(turn)) => acts_in(content)
            .iter()
            .for_each(|act| turn.note(act, shared)),
        ("assistant", None) => {}
        _ => return None,
    }
    Some(())
}
