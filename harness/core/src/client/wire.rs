//! A client's control protocol, without I/O.

use std::time::Duration;

use serde_json::Value;

use super::op::Turn;

/// The state of the conversation with one process.
///
/// The guest sends the frames that this makes, and feeds it those that come back. The gate feeds
/// another the journal's frames, and so learns which frames the guest should have sent.
pub trait Wire {
    fn framing(&self) -> Framing {
        Framing::Lines
    }

    /// The frame for an `Op::Control`.
    fn control(&mut self, name: &str, params: &Value) -> Value;

    /// The frame that begins a turn.
    fn prompt(&mut self, turn: &Turn) -> Value;

    fn hear(&mut self, frame: &Value);

    /// Whether the frame is left out of the journal, unheard: it is empty, or repeats other rows.
    fn is_noise(&self, _frame: &Value) -> bool {
        false
    }

    /// Takes a line of the client's stderr, and says whether it belongs in the journal.
    fn hear_log(&mut self, line: &str) -> bool;

    /// How many runs of hooks on this event the client's stderr has told of.
    fn runs_logged(&self, _event: &str) -> usize {
        0
    }

    /// Whether all that was sent is answered, and every hook that the client waits for has ended.
    fn is_settled(&self) -> bool;

    /// The oldest question of the client's that is still open.
    fn question(&self) -> Option<Question>;

    /// That question's answer was sent.
    fn answered(&mut self);

    /// Cuts down the copies of a hook's output in a frame that is too long to journal whole.
    fn abridge(&self, _frame: &mut Value) {}

    fn transcript(&self) -> Transcript;
}

/// How one frame is told from the next, in both directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Lines,
    /// Each follows a `Content-Length` header and a blank line.
    ContentLength,
}

/// Something that the client waits on its user for, such as approval for a call.
pub struct Question {
    /// The frame that answers it.
    pub answer: Value,
    /// Set while it is too early to answer.
    pub delay: Option<Delay>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delay {
    /// What has yet to happen. It is journalled if patience runs out.
    pub awaited: &'static str,
    pub patience: Duration,
}

/// The file in which the client keeps the session.
pub struct Transcript {
    pub path: String,
    /// A text that the file holds once the current prompt is in it.
    pub prompt_sign: String,
    /// How the name ends of the field by which a call's result refers to the call.
    pub call_field: &'static str,
}
