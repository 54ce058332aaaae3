//! The calls that go on in the background: by request, or because they ran past their timeout.
//!
//! When one ends, the client tells the model, in a turn of its own unless another is under way. It
//! also will not exit while one runs. So a step waits a while for both, and then stops what is left.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::util::json::Lenient;

/// A shell command and a subagent.
const TASK_TYPES: [&str; 2] = ["local_bash", "local_agent"];
const STOP_REQUEST: &str = "stop_task";

/// Those of one process.
#[derive(Default)]
pub struct BackgroundTasks {
    /// The ids of all that there have been.
    known: BTreeSet<String>,
    /// By id, those that the step still waits for.
    open: BTreeMap<String, Stage>,
    /// How many have ended, each of which accounts for one turn that no prompt began.
    turns_due: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Running,
    /// The model may yet be woken for it.
    Ended,
    /// The turn for which it woke the model is under way.
    Telling,
}

impl BackgroundTasks {
    pub fn hear(&mut self, frame: &Value) {
        if frame["type"] == "result" {
            self.open.retain(|_, stage| *stage != Stage::Telling);
            return;
        }
        match frame["subtype"].text() {
            "background_tasks_changed" => self.hear_list(frame["tasks"].items()),
            "task_notification" => self.hear_end(frame),
            "init" => {
                for stage in self.open.values_mut() {
                    if *stage == Stage::Ended {
                        *stage = Stage::Telling;
                    }
                }
            }
            _ => {}
        }
    }

    pub fn are_settled(&self) -> bool {
        self.open.is_empty()
    }

    /// The request that stops the first task that the step waits for. It does nothing to one that
    /// has ended, of which the model was then told within the step's own turn.
    pub fn stop_request(&self) -> Option<Value> {
        let is_telling = self.open.values().any(|stage| *stage == Stage::Telling);
        let id = self.open.keys().next().filter(|_| !is_telling)?;
        Some(json!({
            "type": "control_request",
            "request_id": format!("{STOP_REQUEST}-{id}"),
            "request": { "subtype": STOP_REQUEST, "task_id": id },
        }))
    }

    /// That request was sent.
    pub fn note_stopped(&mut self) {
        self.open.pop_first();
    }

    pub fn is_reply_to_stop(&self, request_id: &str) -> bool {
        let task = request_id.split_once('-');
        task.is_some_and(|(request, id)| request == STOP_REQUEST && self.known.contains(id))
    }

    pub fn may_wake_the_model(&self) -> bool {
        self.turns_due > 0
    }

    /// A turn that no prompt began has ended.
    pub fn note_woken_turn(&mut self) {
        self.turns_due = self.turns_due.saturating_sub(1);
    }

    fn hear_list(&mut self, tasks: &[Value]) {
        for task in tasks {
            let id = task["task_id"].text();
            if TASK_TYPES.contains(&task["task_type"].text()) && self.known.insert(id.into()) {
                self.open.insert(id.into(), Stage::Running);
            }
        }
    }

    fn hear_end(&mut self, notification: &Value) {
        let id = notification["task_id"].text();
        if !self.known.contains(id) {
            return;
        }
        self.turns_due += 1;
        if notification["status"] == "stopped" {
            self.open.remove(id);
        } else {
            self.open.insert(id.into(), Stage::Ended);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_one_running() -> BackgroundTasks {
        let mut tasks = BackgroundTasks::default();
        let list = json!([{ "task_id": "b1", "task_type": "local_bash" }]);
        tasks.hear(&json!({ "subtype": "background_tasks_changed", "tasks": list }));
        tasks.hear(&json!({ "type": "result" }));
        tasks
    }

    fn notification(id: &str) -> Value {
        json!({ "subtype": "task_notification", "task_id": id, "status": "completed" })
    }

    #[test]
    fn a_step_lasts_until_the_turn_that_its_task_wakes_has_ended() {
        let mut tasks = with_one_running();
        tasks.hear(&notification("b1"));
        tasks.hear(&json!({ "subtype": "init" }));
        assert!(!tasks.are_settled());
        assert_eq!(tasks.stop_request(), None);

        tasks.hear(&json!({ "type": "result" }));
        assert!(tasks.are_settled());
    }

    #[test]
    fn a_task_that_goes_on_is_stopped() {
        let mut tasks = with_one_running();
        let request = tasks.stop_request().unwrap();
        assert_eq!(request["request"]["task_id"], "b1");
        tasks.note_stopped();
        assert!(tasks.are_settled());
        assert!(tasks.is_reply_to_stop(request["request_id"].text()));
        assert!(!tasks.is_reply_to_stop("stop_task-other"));
    }

    #[test]
    fn only_the_end_of_a_background_task_accounts_for_a_turn_and_only_for_one() {
        let mut tasks = with_one_running();
        tasks.hear(&notification("in the foreground"));
        assert!(!tasks.may_wake_the_model());
        tasks.hear(&notification("b1"));
        assert!(tasks.may_wake_the_model());
        tasks.note_woken_turn();
        assert!(!tasks.may_wake_the_model());
    }
}
