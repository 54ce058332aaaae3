//! Keeps track of the latest turn while a transcript is read.
//!
//! A client's reader tells a [`TurnTracker`] of each prompt and each activity, in order. Only the
//! latest turn is kept, so memory does not grow with the transcript.

use jiff::{SignedDuration, Timestamp};

use super::activity::Activity;
use super::hand_off::HandOffSign;
use super::transcript::Unreadable;

/// What has happened since the user's last real prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    pub prompted_at: Timestamp,
    pub has_work: bool,
    pub has_hand_off: bool,
}

impl Turn {
    fn new(prompted_at: Timestamp) -> Self {
        Self {
            prompted_at,
            has_work: false,
            has_hand_off: false,
        }
    }

    /// How long ago the user last prompted.
    pub fn age(&self, now: Timestamp) -> SignedDuration {
        now.duration_since(self.prompted_at)
    }
}

pub struct TurnTracker<'a> {
    hand_off: &'a HandOffSign,
    latest: Option<Turn>,
}

impl<'a> TurnTracker<'a> {
    pub fn new(hand_off: &'a HandOffSign) -> Self {
        Self {
            hand_off,
            latest: None,
        }
    }

    /// `None` before the first prompt.
    pub fn latest(&self) -> Option<Turn> {
        self.latest
    }

    /// Begins a new turn. If time has gone backwards, no time in the transcript can be trusted.
    pub fn record_prompt(&mut self, time: Timestamp) -> Result<(), Unreadable> {
        if self.latest.is_some_and(|turn| time < turn.prompted_at) {
            return Err(Unreadable);
        }
        self.latest = Some(Turn::new(time));
        Ok(())
    }

    /// Begins a new turn for a prompt that the user typed while the agent worked.
    ///
    /// It is dated when it was queued, which may be before the previous prompt.
    pub fn record_queued_prompt(&mut self, queued_at: Timestamp) {
        let time = match self.latest {
            Some(turn) => queued_at.max(turn.prompted_at),
            None => queued_at,
        };
        self.latest = Some(Turn::new(time));
    }

    /// An activity before the first prompt belongs to no turn, and is dropped.
    pub fn record_activity(&mut self, activity: &Activity) {
        let Some(turn) = &mut self.latest else {
            return;
        };
        if matches!(activity, Activity::ToolCall { .. }) {
            turn.has_work = true;
        }
        if !turn.has_hand_off {
            turn.has_hand_off = self.hand_off.appears_in(activity);
        }
    }
}
