//! Checks that every client's frame reader makes in the same way.

use serde_json::Value;

use super::facts::{Cited, ClientTrouble, FrameFacts};
use super::frame_breach::{FrameBreach, Identity};
use super::timeline::Timeline;
use crate::format::journal::RowIndex;
use crate::util::json::Lenient;
use crate::util::text::contains_any;

/// Words for the things that the gate vouches for.
const CLAIM_WORDS: [&str; 14] = [
    "hook",
    "api",
    "model",
    "retry",
    "token",
    "cost",
    "usage",
    "permission",
    "approval",
    "result",
    "turn",
    "tool",
    "plugin",
    "setting",
];

/// Takes a frame that the reader has no rule for. Clients add frames all the time, so one is
/// rejected only if its kind or its keys suggest that it bears on a claim.
pub fn note_unknown_frame(row: RowIndex, kind: &str, frame: &Value, facts: &mut FrameFacts) {
    let keys: String = frame.fields().map(|(key, _)| key.as_str()).collect();
    let words = format!("{keys}{kind}").to_lowercase();
    if !frame.is_object() {
        facts.rejections.add(FrameBreach::NotAnObject, [row]);
    } else if contains_any(&words, &CLAIM_WORDS) {
        facts
            .rejections
            .add(FrameBreach::UnknownFrame(kind.into()), [row]);
    } else {
        facts
            .troubles
            .push(Cited::new(row, ClientTrouble::UnknownFrame(kind.into())));
    }
}

/// Checks one thing that the client says of itself in this row.
pub fn check_identity(
    row: RowIndex,
    of: Identity,
    said: &Value,
    known: impl Into<Value>,
    facts: &mut FrameFacts,
) {
    let known = known.into();
    facts.has_told_its_pid |= of == Identity::Pid;
    if *said != known {
        facts.rejections.add(
            FrameBreach::OtherIdentity {
                of,
                said: said.clone(),
                known,
            },
            [row],
        );
    }
}

/// The request that awaits its reply. One is in flight at a time, and is answered within its step.
#[derive(Default)]
pub struct OpenRequest(Option<Cited<Value>>);

impl OpenRequest {
    pub fn send(&mut self, row: RowIndex, id: &Value, facts: &mut FrameFacts) {
        self.require_answered(facts);
        self.0 = Some(Cited::new(row, id.clone()));
    }

    /// Takes a reply, and gives the row of the request that it answers.
    pub fn reply(
        &mut self,
        row: RowIndex,
        id: &Value,
        timeline: &Timeline<'_>,
        facts: &mut FrameFacts,
    ) -> Option<RowIndex> {
        let request = self.0.take_if(|open| open.fact == *id).map(|open| open.row);
        if !request.is_some_and(|request| timeline.in_one_phase(request, row)) {
            facts.rejections.add(FrameBreach::StrayReply, [row]);
        }
        request
    }

    pub fn require_answered(&mut self, facts: &mut FrameFacts) {
        if let Some(open) = self.0.take() {
            facts
                .rejections
                .add(FrameBreach::UnansweredRequest, [open.row]);
        }
    }
}
