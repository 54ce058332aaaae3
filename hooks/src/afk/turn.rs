//! The client-agnostic core: rows classed as user, work or neither, reduced to the state of the latest turn.

use std::io::BufRead;

use jiff::Timestamp;

use super::lines::Lines;
use super::settings::Shared;
use crate::json::{Json, Object};

/// What has happened since the user's last real prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    pub prompted: Timestamp,
    pub worked: bool,
    pub shared: bool,
}

pub enum Row<'a> {
    /// A prompt that a person sent, with its `timestamp`.
    User(Json<'a>),
    /// A prompt that joined a running turn. It is dated when it was queued, which may be before the row above it.
    Interjection(Json<'a>),
    Agent(Vec<Act<'a>>),
    Ignore,
}

pub enum Act<'a> {
    /// A tool call: the only thing that counts as work.
    Call { name: Json<'a>, input: Json<'a> },
    /// The agent's words or a tool's result, in which a hand-off may show.
    Output(Json<'a>),
}

/// One client's transcript format.
pub trait Format {
    fn classify<'a>(&mut self, row: &Object<'a>) -> Row<'a>;

    /// Whether some row so far was unmistakably this client's.
    fn anchored(&self) -> bool;
}

impl Turn {
    pub fn starting(prompted: Timestamp) -> Self {
        Self {
            prompted,
            worked: false,
            shared: false,
        }
    }

    /// The turn that a prompt at this time begins. There is none if time has gone backwards.
    pub fn after(previous: Option<Self>, time: Json) -> Option<Self> {
        let time = parse_time(time)?;
        previous
            .is_none_or(|turn| turn.prompted <= time)
            .then(|| Self::starting(time))
    }

    pub fn note(&mut self, act: &Act, shared: &Shared) {
        self.worked |= matches!(act, Act::Call { .. });
        self.shared = self.shared || shared.is_shown_by(act);
    }
}

pub struct Reducer<'s, F> {
    pub format: F,
    shared: &'s Shared,
    turn: Option<Turn>,
}

impl<'s, F: Format> Reducer<'s, F> {
    pub fn new(format: F, shared: &'s Shared) -> Self {
        Self {
            format,
            shared,
            turn: None,
        }
    }

    /// Takes in the rows written so far. `None` means that the transcript cannot be trusted.
    pub fn read(&mut self, lines: &mut Lines<impl BufRead>) -> Option<()> {
        lines.each(|row| {
            match (self.format.classify(row), &mut self.turn) {
                (Row::User(time), turn) => *turn = Some(Turn::after(*turn, time)?),
                (Row::Interjection(time), turn) => {
                    let time = parse_time(time)?;
                    *turn = Some(Turn::starting(
                        turn.map_or(time, |turn| turn.prompted.max(time)),
                    ));
                }
                (Row::Agent(acts), Some(turn)) => {
                    acts.iter().for_each(|act| turn.note(act, self.shared))
                }
                (Row::Agent(_), None) | (Row::Ignore, _) => {}
            }
            Some(())
        })
    }

    pub fn turn(&self) -> Option<Turn> {
        self.turn.filter(|_| self.format.anchored())
    }
}

/// The acts in a list of content blocks, as Claude Code and Cursor write them.
pub fn acts_in(content: Json) -> Vec<Act> {
    let Some(blocks) = content.array() else {
        return vec![Act::Output(content)];
    };
    let acts = blocks
        .into_iter()
        .filter_map(Json::object)
        .filter_map(|block| match &*block.get("type").text()? {
            "tool_use" => Some(Act::Call {
                name: block.get("name"),
                input: block.get("input"),
            }),
            "tool_result" => Some(Act::Output(block.get("content"))),
            "text" => Some(Act::Output(block.get("text"))),
            _ => None,
        });
    acts.collect()
}

/// ISO 8601 with an offset, or epoch seconds or milliseconds. Outside the years 2000 to 2099 it is taken for a fault.
pub fn parse_time(value: Json) -> Option<Timestamp> {
    const PLAUSIBLE_SECONDS: std::ops::Range<i64> = 946_684_800..4_102_444_800;
    let text = value.text().unwrap_or(value.raw().into());
    let time = match text.parse::<f64>() {
        Ok(seconds) if seconds < PLAUSIBLE_SECONDS.end as f64 => {
            Timestamp::from_millisecond((seconds * 1e3) as i64)
        }
        Ok(milliseconds) => Timestamp::from_millisecond(milliseconds as i64),
        Err(_) => text.parse(),
    };
    time.ok()
        .filter(|time| PLAUSIBLE_SECONDS.contains(&time.as_second()))
}
