//! Checks that each frame of a process belongs to its session, and comes only once.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::client::{FrameBreach, FrameFacts};
use crate::format::journal::RowIndex;
use crate::util::json::Lenient;

#[derive(Default)]
pub struct Sessions<'a> {
    /// The oldest first.
    ids: Vec<String>,
    frame_ids: BTreeSet<&'a str>,
    clear: Clear,
    /// A process that resumes announces its first hooks under a passing id, and then changes to
    /// that of the session which it takes up.
    has_yet_to_resume: bool,
}

/// How far a `/clear` has come. It begins one new session.
#[derive(Clone, Copy, Default, PartialEq)]
enum Clear {
    #[default]
    NotAsked,
    Asked,
    Done,
}

impl<'a> Sessions<'a> {
    pub fn new(resumes: bool) -> Self {
        Self {
            has_yet_to_resume: resumes,
            ..Self::default()
        }
    }

    pub fn begin_clear(&mut self) {
        self.clear = Clear::Asked;
    }

    pub fn end_clear(&mut self) {
        self.clear = Clear::NotAsked;
    }

    pub fn into_ids(self) -> Vec<String> {
        self.ids
    }

    pub fn check(&mut self, row: RowIndex, kind: &str, frame: &'a Value, facts: &mut FrameFacts) {
        let is_of_hook = kind.starts_with("system/hook_");
        let bears_a_claim =
            is_of_hook || matches!(kind, "system/init" | "result" | "command_lifecycle");
        if bears_a_claim
            && let Some(id) = frame["uuid"].as_str()
            && !self.frame_ids.insert(id)
        {
            let breach = if is_of_hook {
                FrameBreach::RepeatedHookFrame(kind.into())
            } else {
                FrameBreach::RepeatedTurnFrame(kind.into())
            };
            facts.rejections.add(breach, [row]);
        }

        let session = &frame["session_id"];
        if session.is_null() && !bears_a_claim {
            return;
        }
        if !self.may_speak(session.text(), kind) && !self.try_to_begin(session.text()) {
            let breach = FrameBreach::OtherSession(kind.into());
            facts.rejections.add(breach, [row]);
        }
    }

    /// Whether this is a known session from which a frame of this kind may still come.
    fn may_speak(&self, session: &str, kind: &str) -> bool {
        let live_sessions = if kind == "system/hook_response" {
            // A hook that went to the background answers under the session that started it.
            self.ids.len()
        } else if self.clear == Clear::NotAsked {
            1
        } else {
            2
        };
        let mut newest = self.ids.iter().rev().take(live_sessions);
        newest.any(|id| id == session)
    }

    fn try_to_begin(&mut self, session: &str) -> bool {
        let is_due = self.ids.is_empty()
            || self.clear == Clear::Asked
            || std::mem::take(&mut self.has_yet_to_resume);
        if self.clear == Clear::Asked {
            self.clear = Clear::Done;
        }
        if session.is_empty() || !is_due {
            return false;
        }
        self.ids.push(session.into());
        true
    }
}
