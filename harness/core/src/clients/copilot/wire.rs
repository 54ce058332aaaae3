//! The headless server's protocol as the guest speaks it: which frames to send, and when the client
//! has finished with them.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::{Value, json};

use crate::client::{Delay, Framing, Question, RunSpec, Transcript, Turn, TurnKind, Wire};
use crate::hook::Role;
use crate::util::json::Lenient;
use crate::util::text::starts_with_any;

pub const COMPACT: &str = "session.history.compact";
/// The notification that carries each of a session's events.
pub const EVENT: &str = "session.event";
const NOTIFICATION_PATIENCE: Duration = Duration::from_secs(5);

/// These come after nearly every event, to keep a window's lists up to date.
const NOISY_METHODS: [&str; 2] = ["session.lifecycle", "host.event"];
/// How the types begin of the events that repeat what the model requests hold, some of them the
/// whole conversation each time. `model.call_start` stays, as the sign of a model at work.
const NOISY_EVENTS: [&str; 7] = [
    "system.message",
    "model.log",
    "model.message",
    "model.model_",
    "model.response",
    "model.turn_",
    "session.background_tasks_changed",
];

#[derive(Default)]
pub struct Headless {
    requests_sent: u64,
    awaits_reply: bool,
    session: String,
    session_folder: String,
    /// The current prompt, as a JSON string.
    quoted_prompt: String,
    is_in_turn: bool,
    declines: bool,
    hooks_running: isize,
    /// The ids of the requests for approval that are open.
    questions: VecDeque<String>,
    has_notification_hook: bool,
    /// The user was asked, and the hooks that are told of that have yet to end.
    awaits_notification: bool,
}

impl Wire for Headless {
    fn framing(&self) -> Framing {
        Framing::ContentLength
    }

    fn control(&mut self, name: &str, params: &Value) -> Value {
        if let Some(session) = params["sessionId"].as_str() {
            self.session = session.into();
        }
        self.requests_sent += 1;
        self.awaits_reply = true;
        request(self.requests_sent.into(), name, params)
    }

    fn prompt(&mut self, turn: &Turn) -> Value {
        self.declines = turn.declines;
        self.quoted_prompt = json!(turn.prompt).to_string();
        // A compaction is over with its reply.
        if turn.kind == TurnKind::Compact {
            return self.control(COMPACT, &json!({ "sessionId": self.session }));
        }
        self.is_in_turn = true;
        let params = json!({ "sessionId": self.session, "prompt": turn.prompt });
        self.control("session.send", &params)
    }

    fn hear(&mut self, frame: &Value) {
        if frame["method"] == EVENT {
            self.hear_event(&frame["params"]["event"]);
        } else if frame["method"].is_null() && frame["id"] == self.requests_sent {
            self.hear_reply(frame);
        }
    }

    fn is_noise(&self, frame: &Value) -> bool {
        NOISY_METHODS.contains(&frame["method"].text())
            || starts_with_any(frame["params"]["event"]["type"].text(), &NOISY_EVENTS)
    }

    fn hear_log(&mut self, _line: &str) -> bool {
        true
    }

    fn is_settled(&self) -> bool {
        !self.awaits_reply && !self.is_in_turn && self.hooks_running <= 0
    }

    /// A notification's context is one more message. If it came after the turn's end, it would
    /// begin a turn that no step accounts for.
    fn question(&self) -> Option<Question> {
        let id = self.questions.front()?;
        let kind = if self.declines {
            "reject"
        } else {
            "approve-once"
        };
        let params =
            json!({ "sessionId": self.session, "requestId": id, "result": { "kind": kind } });
        let method = "session.permissions.handlePendingPermissionRequest";
        Some(Question {
            // The reply to it has this text for its id, and so is not taken for a planned request's.
            answer: request(json!(id), method, &params),
            delay: self.awaits_notification.then_some(Delay {
                awaited: "the hooks on a notification",
                patience: NOTIFICATION_PATIENCE,
            }),
        })
    }

    fn answered(&mut self) {
        self.questions.pop_front();
    }

    fn transcript(&self) -> Transcript {
        Transcript {
            path: format!("{}/events.jsonl", self.session_folder),
            prompt_sign: self.quoted_prompt.clone(),
            call_field: "toolCallId",
        }
    }
}

impl Headless {
    pub fn new(spec: &RunSpec<'_>) -> Self {
        Self {
            has_notification_hook: spec.has_hook_with_role(Role::Notifies),
            ..Self::default()
        }
    }

    fn hear_reply(&mut self, reply: &Value) {
        self.awaits_reply = false;
        // A turn that the client refuses never begins.
        if !reply["error"].is_null() {
            self.is_in_turn = false;
        }
        if let Some(folder) = reply["result"]["workspacePath"].as_str() {
            self.session_folder = folder.into();
        }
    }

    fn hear_event(&mut self, event: &Value) {
        let data = &event["data"];
        match event["type"].text() {
            "session.idle" if event["agentId"].is_null() => self.is_in_turn = false,
            "hook.start" => self.hooks_running += 1,
            "hook.end" => {
                self.hooks_running -= 1;
                self.awaits_notification &= data["hookType"] != "notification";
            }
            "permission.requested" if data["resolvedByHook"] != true => {
                self.questions.push_back(data["requestId"].text().into());
                self.awaits_notification = self.has_notification_hook;
            }
            _ => {}
        }
    }
}

fn request(id: Value, method: &str, params: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}
