//! The stream-json protocol as the guest speaks it: frames out, and when the client has finished.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde_json::{Value, json};

use super::config_folder;
use super::log::{backgrounded, logged_hook};
use crate::brief::Brief;
use crate::client::{Question, Wire};
use crate::digest::sha256;
use crate::json::Lenient;
use crate::plan::Turn;

/// For a frame that the client sends at once, if at all.
const PATIENCE: Duration = Duration::from_secs(5);
/// The client sends its Notification after six seconds without an answer.
const NOTIFICATION_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct StreamJson {
    seed: String,
    sent: usize,
    transcripts: String,
    waits_for_permission_hooks: bool,
    has_notification_hooks: bool,
    session: String,
    open_control: Option<String>,
    prompt: String,
    awaits_notification: bool,
    awaits_result: bool,
    awaits_completion: bool,
    /// The name of each hook that has started since the last frame sent and has not answered, by id.
    running: BTreeMap<String, String>,
    /// The names of those that the client moved to the background.
    backgrounded: Vec<String>,
    questions: VecDeque<Value>,
    permission_hooks: PermissionHooks,
}

#[derive(Default, PartialEq)]
enum PermissionHooks {
    #[default]
    Unannounced,
    Announced,
    Decided,
}

impl StreamJson {
    pub fn new(brief: &Brief<'_>, process: &str) -> Self {
        let project = brief
            .places
            .workspace
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        Self {
            seed: format!("{}/{process}", brief.inputs.nonce),
            transcripts: format!("{}/projects/{project}", config_folder(brief)),
            waits_for_permission_hooks: brief.declares("PermissionRequest"),
            has_notification_hooks: brief.declares("Notification"),
            ..Self::default()
        }
    }

    /// A UUID that the gate can derive again. All that was still running is in the background by now.
    fn next_id(&mut self) -> String {
        self.sent += 1;
        self.running.clear();
        self.backgrounded.clear();
        let hex = sha256(format!("{}/{}", self.seed, self.sent));
        format!(
            "{}-{}-4{}-8{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[12..15],
            &hex[15..18],
            &hex[18..30]
        )
    }

    fn hooks_running(&self) -> bool {
        let running = |name: &String| self.running.values().filter(|other| *other == name).count();
        self.running.values().any(|name| {
            running(name)
                > self
                    .backgrounded
                    .iter()
                    .filter(|other| *other == name)
                    .count()
        })
    }

    fn hear_hook(&mut self, frame: &Value) {
        let (id, is_permission) = (
            frame["hook_id"].text(),
            frame["hook_event"] == "PermissionRequest",
        );
        if frame["subtype"] == "hook_started" {
            self.running
                .insert(id.into(), frame["hook_name"].text().into());
            if is_permission && self.permission_hooks == PermissionHooks::Unannounced {
                self.permission_hooks = PermissionHooks::Announced;
            }
        } else if frame["subtype"] == "hook_response" {
            self.running.remove(id);
            if is_permission
                && frame["outcome"] == "success"
                && frame["stdout"].text().contains("\"behavior\"")
            {
                self.permission_hooks = PermissionHooks::Decided;
            }
        }
    }
}

impl Wire for StreamJson {
    fn control(&mut self, name: &str, params: &Value) -> Value {
        let (id, mut request) = (self.next_id(), params.clone());
        request["subtype"] = json!(name);
        self.open_control = Some(id.clone());
        json!({ "type": "control_request", "request_id": id, "request": request })
    }

    fn prompt(&mut self, turn: &Turn) -> Value {
        self.prompt = self.next_id();
        (self.awaits_result, self.awaits_notification) =
            (true, turn.hold && self.has_notification_hooks);
        let message = json!({ "role": "user", "content": turn.prompt });
        json!({ "type": "user", "uuid": self.prompt, "session_id": "", "parent_tool_use_id": null, "message": message })
    }

    fn hear(&mut self, frame: &Value) {
        if let Some(session) = frame["session_id"]
            .as_str()
            .filter(|session| *session != self.session)
        {
            self.session = session.into();
        }
        match frame["type"].text() {
            "control_response" => {
                self.open_control
                    .take_if(|id| frame["response"]["request_id"] == **id);
            }
            "control_request" => self.questions.push_back(frame.clone()),
            "control_cancel_request" => self
                .questions
                .retain(|open| open["request_id"] != frame["request_id"]),
            "command_lifecycle" if frame["command_uuid"] == *self.prompt => {
                self.awaits_completion = matches!(frame["state"].text(), "queued" | "started");
            }
            "result" if super::read::answers(frame, &self.prompt) => self.awaits_result = false,
            "assistant" => self.permission_hooks = PermissionHooks::Unannounced,
            "system" => self.hear_hook(frame),
            _ => {}
        }
    }

    fn hear_log(&mut self, line: &str) -> bool {
        self.backgrounded
            .extend(backgrounded(line).map(String::from));
        let hook = logged_hook(0, line)
            .map(|hook| hook.event)
            .or(backgrounded(line).map(String::from));
        self.awaits_notification &= !hook
            .as_ref()
            .is_some_and(|name| name.starts_with("Notification"));
        let routine = ["[DEBUG]", "[INFO]", "[VERBOSE]"]
            .iter()
            .any(|level| line.get(25..).is_some_and(|l| l.starts_with(level)));
        !routine || hook.is_some()
    }

    fn settled(&self) -> bool {
        self.open_control.is_none()
            && !self.awaits_result
            && !self.awaits_completion
            && !self.hooks_running()
    }

    /// The first answer wins, so an instant approval would beat a PermissionRequest hook's refusal.
    fn question(&self) -> Option<Question> {
        let frame = self.questions.front()?;
        let request = &frame["request"];
        let is_approval = request["subtype"] == "can_use_tool";
        let premature = match self.permission_hooks {
            _ if !is_approval || !self.waits_for_permission_hooks => None,
            PermissionHooks::Unannounced => Some((
                "the client to announce its PermissionRequest hooks",
                PATIENCE,
            )),
            _ if self.hooks_running() => {
                Some(("a PermissionRequest hook to answer", Duration::MAX))
            }
            PermissionHooks::Decided => Some((
                "the client to act on a PermissionRequest hook's decision",
                PATIENCE,
            )),
            PermissionHooks::Announced => None,
        };
        let held = (is_approval && self.awaits_notification)
            .then_some(("the client's Notification", NOTIFICATION_PATIENCE));
        let premature = premature.or(held);
        let body = if is_approval {
            json!({ "behavior": "allow", "updatedInput": request["input"] })
        } else {
            json!({ "action": "decline" })
        };
        let response =
            json!({ "subtype": "success", "request_id": frame["request_id"], "response": body });
        Some(Question {
            answer: json!({ "type": "control_response", "response": response }),
            premature,
        })
    }

    fn answered(&mut self) {
        self.questions.pop_front();
    }

    fn transcript(&self) -> Option<(String, String)> {
        Some((
            format!("{}/{}.jsonl", self.transcripts, self.session),
            format!("\"uuid\":\"{}\"", self.prompt),
        ))
    }
}
