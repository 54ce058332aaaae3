//! The stream-json protocol as the guest speaks it: which frames to send, and when the client has
//! finished with them.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde_json::{Value, json};

use super::background::BackgroundTasks;
use super::frames::answers_prompt;
use super::log;
use super::paths::config_folder;
use crate::client::{Delay, Question, RunSpec, Transcript, Turn, Wire};
use crate::format::layout::{EMITTER, KEPT_OUTPUT_BYTES};
use crate::hook::Role;
use crate::util::digest::sha256;
use crate::util::json::{self, Lenient};

/// For a frame that the client sends at once, if at all.
const SHORT_PATIENCE: Duration = Duration::from_secs(5);

const UNTIL_HOOKS_ANNOUNCED: Delay = Delay {
    awaited: "the client to announce its PermissionRequest hooks",
    patience: SHORT_PATIENCE,
};
const UNTIL_HOOKS_ANSWER: Delay = Delay {
    awaited: "a PermissionRequest hook to answer",
    patience: Duration::MAX,
};
const UNTIL_DECISION_APPLIED: Delay = Delay {
    awaited: "the client to act on a PermissionRequest hook's decision",
    patience: SHORT_PATIENCE,
};
const UNTIL_TASK_ENDS: Delay = Delay {
    awaited: "a call in the background to end",
    patience: SHORT_PATIENCE,
};
/// The client sends its Notification after six seconds without an answer.
const UNTIL_NOTIFIED: Delay = Delay {
    awaited: "the client's Notification",
    patience: Duration::from_secs(15),
};

#[derive(Default)]
pub struct StreamJson {
    /// With `frames_sent`, it decides the id of each frame.
    id_seed: String,
    frames_sent: usize,
    transcript_folder: String,
    has_permission_hooks: bool,
    has_notification_hooks: bool,
    session: String,
    /// The id of the control request that awaits its reply.
    open_request: Option<String>,
    prompt_id: String,
    awaits_notification: bool,
    declines: bool,
    /// By event, the runs of hooks other than the harness's own that the log has told of.
    runs_logged: BTreeMap<String, usize>,
    awaits_result: bool,
    awaits_completion: bool,
    /// By id, the name of each hook that started after the last frame sent, and has not answered.
    running: BTreeMap<String, String>,
    /// The names of those that the client moved to the background.
    backgrounded: Vec<String>,
    questions: VecDeque<Value>,
    permission_hooks: PermissionHooks,
    tasks: BackgroundTasks,
}

/// How far the PermissionRequest hooks have come with the current call.
#[derive(Default, PartialEq)]
enum PermissionHooks {
    #[default]
    Unannounced,
    Announced,
    Decided,
}

impl Wire for StreamJson {
    fn control(&mut self, name: &str, params: &Value) -> Value {
        let id = self.begin_frame();
        self.open_request = Some(id.clone());
        let mut request = params.clone();
        request["subtype"] = json!(name);
        json!({ "type": "control_request", "request_id": id, "request": request })
    }

    fn prompt(&mut self, turn: &Turn) -> Value {
        self.prompt_id = self.begin_frame();
        self.awaits_result = true;
        self.declines = turn.declines;
        self.awaits_notification = turn.hold && self.has_notification_hooks;
        json!({
            "type": "user",
            "uuid": self.prompt_id,
            "session_id": "",
            "parent_tool_use_id": null,
            "message": { "role": "user", "content": turn.prompt },
        })
    }

    fn hear(&mut self, frame: &Value) {
        self.tasks.hear(frame);
        if let Some(session) = frame["session_id"].as_str() {
            session.clone_into(&mut self.session);
        }
        match frame["type"].text() {
            "control_response" => {
                let answered = &frame["response"]["request_id"];
                self.open_request.take_if(|id| answered == id);
            }
            "control_request" => self.questions.push_back(frame.clone()),
            "control_cancel_request" => {
                let withdrawn = &frame["request_id"];
                self.questions
                    .retain(|question| question["request_id"] != *withdrawn);
            }
            "command_lifecycle" if frame["command_uuid"] == self.prompt_id => {
                self.awaits_completion = matches!(frame["state"].text(), "queued" | "started");
            }
            "result" if answers_prompt(frame, &self.prompt_id) => self.awaits_result = false,
            "assistant" => self.permission_hooks = PermissionHooks::Unannounced,
            "system" if frame["subtype"] == "hook_started" => self.hear_hook_start(frame),
            "system" if frame["subtype"] == "hook_response" => self.hear_hook_response(frame),
            _ => {}
        }
    }

    fn hear_log(&mut self, line: &str) -> bool {
        let backgrounded = log::backgrounded_hook(line);
        self.backgrounded.extend(backgrounded.map(String::from));

        let run = log::logged_run(0, line);
        let event = run.as_ref().map(|run| run.event.as_str());
        let Some(hook) = event.or(backgrounded) else {
            return !log::is_routine(line);
        };
        if hook.starts_with("Notification") {
            self.awaits_notification = false;
        }
        if !line.contains(EMITTER) {
            let (event, _matched_value) = hook.split_once(':').unwrap_or((hook, ""));
            *self.runs_logged.entry(event.into()).or_default() += 1;
        }
        true
    }

    fn runs_logged(&self, event: &str) -> usize {
        self.runs_logged.get(event).copied().unwrap_or(0)
    }

    fn is_settled(&self) -> bool {
        self.open_request.is_none()
            && !self.awaits_result
            && !self.awaits_completion
            && !self.waits_for_a_hook()
            && self.tasks.are_settled()
    }

    fn question(&self) -> Option<Question> {
        let Some(frame) = self.questions.front() else {
            return self.stop_of_task();
        };
        let request = &frame["request"];
        if request["subtype"] != "can_use_tool" {
            return Some(Question {
                answer: response_to(frame, json!({ "action": "decline" })),
                delay: None,
            });
        }
        let decision = if self.declines {
            json!({ "behavior": "deny", "message": "The user declined." })
        } else {
            json!({ "behavior": "allow", "updatedInput": request["input"] })
        };
        Some(Question {
            answer: response_to(frame, decision),
            delay: self.delay_of_approval(),
        })
    }

    fn answered(&mut self) {
        if self.questions.pop_front().is_none()
            && let Some(request) = self.tasks.stop_request()
        {
            self.open_request = Some(request["request_id"].text().into());
            self.tasks.note_stopped();
        }
    }

    fn abridge(&self, frame: &mut Value) {
        if !frame["subtype"].text().starts_with("hook_") {
            return;
        }
        for field in ["output", "stdout", "stderr"] {
            if let Some(Value::String(text)) = frame.get_mut(field) {
                text.truncate(text.ceil_char_boundary(KEPT_OUTPUT_BYTES));
            }
        }
    }

    fn transcript(&self) -> Transcript {
        Transcript {
            path: format!("{}/{}.jsonl", self.transcript_folder, self.session),
            prompt_sign: format!("\"uuid\":\"{}\"", self.prompt_id),
            call_field: "_id",
        }
    }
}

impl StreamJson {
    pub fn new(spec: &RunSpec<'_>, process: &str) -> Self {
        let places = &spec.places;
        let project = places
            .workspace
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        Self {
            id_seed: format!("{}/{process}", spec.inputs.nonce),
            transcript_folder: format!("{}/projects/{project}", config_folder(places)),
            has_permission_hooks: spec.has_hook_with_role(Role::AnswersApproval),
            has_notification_hooks: spec.has_hook_with_role(Role::Notifies),
            ..Self::default()
        }
    }

    /// Gives the next frame's id: a UUID that the gate can derive again.
    fn begin_frame(&mut self) -> String {
        // Any hook that is still running is in the background by now.
        self.running.clear();
        self.backgrounded.clear();

        self.frames_sent += 1;
        let hex = sha256(format!("{}/{}", self.id_seed, self.frames_sent));
        format!(
            "{}-{}-4{}-8{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[12..15],
            &hex[15..18],
            &hex[18..30]
        )
    }

    /// The harness stops a task as a user would, once the turn is over and patience has run out.
    fn stop_of_task(&self) -> Option<Question> {
        if self.awaits_result || self.open_request.is_some() {
            return None;
        }
        Some(Question {
            answer: self.tasks.stop_request()?,
            delay: Some(UNTIL_TASK_ENDS),
        })
    }

    /// The log gives a background hook's name and not its id, so hooks are counted by name.
    fn waits_for_a_hook(&self) -> bool {
        self.running.values().any(|name| {
            let running = self.running.values().filter(|other| *other == name);
            let backgrounded = self.backgrounded.iter().filter(|other| *other == name);
            running.count() > backgrounded.count()
        })
    }

    fn hear_hook_start(&mut self, frame: &Value) {
        let id = frame["hook_id"].text();
        self.running
            .insert(id.into(), frame["hook_name"].text().into());
        if is_of_permission_hook(frame) && self.permission_hooks == PermissionHooks::Unannounced {
            self.permission_hooks = PermissionHooks::Announced;
        }
    }

    fn hear_hook_response(&mut self, frame: &Value) {
        self.running.remove(frame["hook_id"].text());
        if is_of_permission_hook(frame) && frame["outcome"] == "success" && decides(frame) {
            self.permission_hooks = PermissionHooks::Decided;
        }
    }

    /// The client takes the first answer that it gets, so an instant approval would beat a
    /// PermissionRequest hook's refusal.
    fn delay_of_approval(&self) -> Option<Delay> {
        if self.has_permission_hooks {
            if self.permission_hooks == PermissionHooks::Unannounced {
                return Some(UNTIL_HOOKS_ANNOUNCED);
            }
            if self.waits_for_a_hook() {
                return Some(UNTIL_HOOKS_ANSWER);
            }
            if self.permission_hooks == PermissionHooks::Decided {
                return Some(UNTIL_DECISION_APPLIED);
            }
        }
        self.awaits_notification.then_some(UNTIL_NOTIFIED)
    }
}

/// A `behavior` at the top level is for another client.
fn decides(response: &Value) -> bool {
    let answer = json::parse(response["stdout"].text());
    answer["hookSpecificOutput"]["decision"]["behavior"].is_string()
}

fn is_of_permission_hook(frame: &Value) -> bool {
    frame["hook_event"] == "PermissionRequest"
}

fn response_to(question: &Value, body: Value) -> Value {
    let id = &question["request_id"];
    json!({
        "type": "control_response",
        "response": { "subtype": "success", "request_id": id, "response": body },
    })
}
