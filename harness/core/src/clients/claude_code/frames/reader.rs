//! Walks the rows of each process, and sorts its frames by kind.

use serde_json::Value;

use super::hooks::HookFrames;
use super::loaded::read_init;
use super::replies::Replies;
use super::sessions::Sessions;
use super::settings::WrittenSettings;
use super::turn::OpenTurn;
use crate::client::{
    Cited, ClientProcess, FrameBreach, FrameFacts, ModelSign, Op, OpenRequest, RunSpec, Timeline,
    Turn, TurnKind, note_unknown_frame,
};
use crate::clients::claude_code::background::BackgroundTasks;
use crate::clients::claude_code::staging::SET_MODE;
use crate::clients::claude_code::{log, plan_mode, versions};
use crate::format::journal::{Entry, RowIndex};
use crate::hook::Declaration;
use crate::util::json::{self, Lenient};

/// The kinds of frame that carry no claim.
const INERT: &[&str] = &[
    "keep_alive",
    "control_cancel_request",
    "conversation_reset",
    "system/hook_progress",
    "system/commands_changed",
    "system/status",
    "system/notification",
    "system/session_state_changed",
    "system/background_tasks_changed",
    "system/session_title_changed",
    "system/vcs_state_changed",
    "system/code_change_published",
    "system/elicitation_complete",
    "system/instruction_size_warning",
];
/// The kinds that tell only that a model is at work.
const MODEL_SIGNS: &[&str] = &[
    "stream_event",
    "rate_limit_event",
    "tool_progress",
    "system/api_retry",
    "system/task_started",
    "system/task_updated",
    "system/task_progress",
    "system/task_notification",
    "system/task_summary",
    "system/permission_denied",
];
/// The spellings of the field that holds the permission mode.
const MODE_FIELDS: [&str; 3] = [
    "permissionMode",
    "permission_mode",
    "current_permission_mode",
];

pub fn read(spec: &RunSpec<'_>, timeline: &Timeline<'_>) -> FrameFacts {
    let run = Run {
        spec,
        timeline,
        settings: WrittenSettings::new(spec, timeline),
        uses_the_model: spec.uses_the_model(),
        hooks_wake_the_model: spec.all_hooks().any(Declaration::wakes_the_model),
    };
    let mut facts = FrameFacts {
        blind_spots: versions::blind_spots(&spec.version),
        ..FrameFacts::default()
    };
    for process in &timeline.processes {
        let mut reader = ProcessReader::new(&run, process, &mut facts);
        for &row in &process.rows {
            reader.read_row(row);
        }
        reader.finish();
    }
    facts
}

/// What holds for all of a run's processes. It is worked out once, since each part takes a walk
/// over the whole journal or scenario.
struct Run<'a> {
    spec: &'a RunSpec<'a>,
    timeline: &'a Timeline<'a>,
    settings: WrittenSettings<'a>,
    uses_the_model: bool,
    /// If so, there may be turns that no prompt began.
    hooks_wake_the_model: bool,
}

struct ProcessReader<'a> {
    run: &'a Run<'a>,
    facts: &'a mut FrameFacts,
    request: OpenRequest,
    replies: Replies<'a>,
    sessions: Sessions<'a>,
    hooks: HookFrames<'a>,
    tasks: BackgroundTasks,
    turn: Option<OpenTurn<'a>>,
    last_result: Option<&'a Value>,
}

impl<'a> ProcessReader<'a> {
    fn new(run: &'a Run<'a>, process: &ClientProcess, facts: &'a mut FrameFacts) -> Self {
        let resumes = run.timeline.is_of_a_resume(run.spec, process.start);
        Self {
            run,
            facts,
            request: OpenRequest::default(),
            replies: Replies::new(run.spec, &run.settings, process.pid),
            sessions: Sessions::new(resumes),
            hooks: HookFrames::new(run.spec),
            tasks: BackgroundTasks::default(),
            turn: None,
            last_result: None,
        }
    }

    fn read_row(&mut self, row: RowIndex) {
        let timeline = self.run.timeline;
        if let Some(turn) = &self.turn
            && !timeline.in_one_phase(turn.sent(), row)
        {
            self.close_turn();
        }

        let entry = timeline.entry(row);
        if let Entry::Log { raw, .. } = entry {
            self.read_log(row, raw);
        } else if entry.is_from_client() {
            self.read_frame(row, timeline.json(row));
        } else if let Some(Op::Turn(plan)) = timeline.ops.get(&row) {
            self.open_turn(row, plan);
        } else if timeline.ops.contains_key(&row) {
            let frame = timeline.json(row);
            self.request.send(row, &frame["request_id"], self.facts);
            if frame["request"]["subtype"] == SET_MODE {
                self.note_mode_change(row, frame["request"]["mode"].text());
            }
        }
    }

    fn finish(mut self) {
        self.close_turn();
        self.request.require_answered(self.facts);
        self.hooks
            .require_completions(self.run.timeline, self.facts);
        self.facts.sessions.push(self.sessions.into_ids());
    }

    fn open_turn(&mut self, row: RowIndex, plan: &'a Turn) {
        self.request.require_answered(self.facts);
        let id = self.run.timeline.json(row)["uuid"].text();
        self.turn = Some(OpenTurn::new(self.run.spec, plan, row, id));
        for call in &plan.calls {
            if let Some(mode) = plan_mode::mode_after(&call.name) {
                self.note_mode_change(row, mode.word());
            }
        }
        if plan.kind == TurnKind::Clear {
            self.sessions.begin_clear();
        }
    }

    fn close_turn(&mut self) {
        self.sessions.end_clear();
        if let Some(turn) = self.turn.take() {
            let phase = self.run.timeline.phase_of[turn.sent()];
            let closed = turn.close(self.facts);
            self.facts.turns.insert(phase, closed);
        }
    }

    fn read_log(&mut self, row: RowIndex, line: &'a str) {
        self.facts.logged.extend(log::logged_run(row, line));
        if let Some(name) = log::backgrounded_hook(line) {
            self.hooks.note_backgrounded(name);
        }
    }

    fn read_frame(&mut self, row: RowIndex, frame: &'a Value) {
        let kind = kind_of(frame);
        self.sessions.check(row, &kind, frame, self.facts);
        self.tasks.hear(frame);
        self.note_modes(row, frame);
        self.note_modes(row, &frame["response"]["response"]);

        match kind.as_str() {
            "control_response" => self.read_reply(row, &frame["response"]),
            "system/hook_started" => self.hooks.read_start(row, frame, self.facts),
            "system/hook_response" => {
                self.hooks.read_completion(row, frame, self.facts);
                self.note_modes_set_by_hook(row, frame);
            }
            "assistant" | "user" | "control_request" => {
                self.note_model_sign(row, kind);
                if let Some(turn) = &mut self.turn {
                    turn.read_conversation(row, frame);
                }
            }
            "system/informational" if frame["prevent_continuation"] != true => {}
            "system/informational"
            | "system/init"
            | "system/compact_boundary"
            | "command_lifecycle"
            | "result" => self.read_turn_frame(row, kind, frame),
            other if MODEL_SIGNS.contains(&other) => self.note_model_sign(row, kind),
            other if INERT.contains(&other) => {}
            other => note_unknown_frame(row, other, frame, self.facts),
        }
    }

    fn read_reply(&mut self, row: RowIndex, reply: &Value) {
        let timeline = self.run.timeline;
        let id = &reply["request_id"];
        if self.tasks.is_reply_to_stop(id.text()) {
            return;
        }
        if let Some(request_row) = self.request.reply(row, id, timeline, self.facts) {
            let request = &timeline.json(request_row)["request"];
            self.replies.read(row, request, reply, self.facts);
        }
    }

    /// Takes a frame that marks a stage of a turn.
    fn read_turn_frame(&mut self, row: RowIndex, kind: String, frame: &'a Value) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.owns(&kind, frame)) else {
            self.read_unprompted_frame(row, kind);
            return;
        };
        match kind.as_str() {
            "command_lifecycle" => turn.note_state(frame["state"].text()),
            "system/compact_boundary" => turn.note_compaction(),
            "system/init" => {
                let run = self.run;
                let loaded = read_init(run.spec, run.uses_the_model, row, frame, self.facts);
                turn.note_init(Cited::new(row, loaded));
            }
            "system/informational" => turn.read_notice(row, frame, self.facts),
            _ => {
                let previous = self.last_result.replace(frame);
                turn.read_result(row, frame, previous, self.facts);
            }
        }
    }

    /// A call that ends in the background, or an async hook, may wake the model for a turn.
    fn read_unprompted_frame(&mut self, row: RowIndex, kind: String) {
        if self.tasks.may_wake_the_model() {
            if kind == "result" {
                self.tasks.note_woken_turn();
                if let Some(turn) = &mut self.turn {
                    turn.note_woken_by_task();
                }
            }
        } else if !self.run.hooks_wake_the_model {
            let breach = FrameBreach::FrameOutsideTurn(kind);
            self.facts.rejections.add(breach, [row]);
        }
    }

    fn note_modes(&mut self, row: RowIndex, body: &Value) {
        for field in MODE_FIELDS {
            if let Some(mode) = body.get(field) {
                self.facts.modes.push(Cited::new(row, mode.text().into()));
            }
        }
    }

    /// A hook that approves a call may choose the mode as well, as a user can.
    fn note_modes_set_by_hook(&mut self, row: RowIndex, completion: &Value) {
        if completion["hook_event"] != "PermissionRequest" {
            return;
        }
        let answer = json::parse(completion["stdout"].text());
        for update in answer["hookSpecificOutput"]["decision"]["updatedPermissions"].items() {
            if update["type"] == "setMode" {
                self.note_mode_change(row, update["mode"].text());
            }
        }
    }

    fn note_mode_change(&mut self, row: RowIndex, mode: &str) {
        self.facts.mode_changes.push(Cited::new(row, mode.into()));
    }

    fn note_model_sign(&mut self, row: RowIndex, kind: String) {
        let sign = ModelSign::Frame(kind);
        self.facts.model_signs.push(Cited::new(row, sign));
    }
}

/// A frame's type, with its subtype if it is a system frame.
fn kind_of(frame: &Value) -> String {
    match frame["type"].text() {
        "system" => format!("system/{}", frame["subtype"].text()),
        other => other.into(),
    }
}
