//! One process's frames to facts: sessions, turns, tool calls and hooks.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::log::{backgrounded, logged_hook};
use super::model::{MESSAGE_ID, content_texts};
use super::state::State;
use super::{ClaudeCode, versions};
use crate::brief::Brief;
use crate::client::Client;
use crate::client::facts::{
    Announced, CallEnd, Controls, Course, Life, Outcome, Reading, TurnFacts, unknown_frame,
};
use crate::journal::Entry;
use crate::json::Lenient;
use crate::plan::{Op, Turn, TurnKind};
use crate::rules::{self, Findings, Verdict};
use crate::text::excerpt;

/// Frames that carry no claim.
#[rustfmt::skip]
const INERT: &[&str] = &[
    "keep_alive", "control_cancel_request", "tool_progress", "conversation_reset", "system/hook_progress",
    "system/commands_changed", "system/status", "system/notification", "system/task_started", "system/task_updated",
    "system/task_progress", "system/task_notification", "system/session_state_changed", "system/permission_denied",
    "system/background_tasks_changed", "system/session_title_changed", "system/task_summary",
    "system/vcs_state_changed", "system/code_change_published", "system/elicitation_complete",
    "system/instruction_size_warning",
];
/// Of those, the ones that come only when a model is at work.
const SIGNS_OF_A_TURN: [&str; 3] = ["tool_", "system/task_", "system/permission_denied"];

pub fn read(brief: &Brief<'_>, course: &Course<'_>, findings: &mut Findings) -> Reading {
    let mut reading = Reading::default();
    let mut state = State::new(brief, course);
    for life in &course.lives {
        state.begin(life);
        let mut reader = Reader {
            brief,
            course,
            reading: &mut reading,
            findings,
            state: &mut state,
            seen: Seen::default(),
        };
        reader.read(life);
    }
    reading
}

/// Whether this result ends the prompt with that id. An async hook can wake the model for a turn of its own.
pub fn answers(result: &Value, prompt: &str) -> bool {
    let named = result["user_message_uuid"].is_null() || result["user_message_uuid"] == prompt;
    (named && result["origin"]["kind"] != "task-notification")
        || result["user_message_uuids"]
            .items()
            .iter()
            .any(|id| id == prompt)
}

struct Reader<'a, 'b> {
    brief: &'a Brief<'a>,
    course: &'a Course<'a>,
    reading: &'b mut Reading,
    findings: &'b mut Findings,
    state: &'b mut State<'a>,
    seen: Seen<'a>,
}

/// What one process has shown so far.
#[derive(Default)]
struct Seen<'a> {
    sessions: Vec<String>,
    frame_ids: BTreeSet<&'a str>,
    controls: Controls,
    turn: Option<OpenTurn<'a>>,
    /// Each hook id, with its place among the announced hooks and its name.
    hooks: BTreeMap<&'a str, (usize, &'a str)>,
    backgrounded: BTreeMap<&'a str, usize>,
    /// The result before, whose cost and usage by model are running totals.
    last_result: Option<&'a Value>,
}

struct OpenTurn<'a> {
    plan: &'a Turn,
    id: &'a str,
    facts: TurnFacts,
    /// Its lifecycle states, `init`, `notice` and `result`, as they came.
    order: Vec<&'a str>,
    new_sessions: usize,
    open_calls: BTreeSet<&'a str>,
}

impl<'a> Reader<'a, '_> {
    fn read(&mut self, life: &Life) {
        for &row in &life.rows {
            if self.seen.turn.as_ref().is_some_and(|turn| {
                self.course.phase_of[turn.facts.sent] != self.course.phase_of[row]
            }) {
                self.close_turn();
            }
            let frame = self.course.rows[row].json();
            match (&self.course.rows[row].entry, self.course.ops.get(&row)) {
                (Entry::Log { raw, .. }, _) => {
                    self.reading.logged.extend(logged_hook(row, raw));
                    backgrounded(raw)
                        .into_iter()
                        .for_each(|name| *self.seen.backgrounded.entry(name).or_default() += 1);
                }
                (entry, _) if entry.is_from_client() => self.frame(row, frame),
                (_, Some(Op::Turn(plan))) => {
                    self.seen.controls.finish(self.findings);
                    let facts = TurnFacts {
                        sent: row,
                        ..TurnFacts::default()
                    };
                    let (id, order, open_calls) =
                        (frame["uuid"].text(), Vec::new(), BTreeSet::new());
                    self.seen.turn = Some(OpenTurn {
                        plan,
                        id,
                        facts,
                        order,
                        new_sessions: 0,
                        open_calls,
                    });
                }
                (_, Some(_)) => self
                    .seen
                    .controls
                    .send(&frame["request_id"], row, self.findings),
                (_, None) => {}
            }
        }
        self.close_turn();
        self.seen.controls.finish(self.findings);
        self.check_completions();
        self.reading
            .sessions
            .push(std::mem::take(&mut self.seen.sessions));
    }

    fn frame(&mut self, row: usize, frame: &'a Value) {
        let kind = match frame["type"].text() {
            "system" => format!("system/{}", frame["subtype"].text()),
            other => other.to_owned(),
        };
        self.session(row, &kind, frame);
        for body in [frame, &frame["response"]["response"]] {
            let modes = [
                "permissionMode",
                "permission_mode",
                "current_permission_mode",
            ]
            .into_iter()
            .filter_map(|key| body.get(key));
            self.reading
                .modes
                .extend(modes.map(|mode| (row, mode.text().to_owned())));
        }
        match kind.as_str() {
            "control_response" => {
                let reply = &frame["response"];
                if let Some(request) =
                    self.seen
                        .controls
                        .reply(&reply["request_id"], row, self.course, self.findings)
                {
                    self.state.reply(request, row, self.reading, self.findings);
                }
            }
            "system/hook_started" => self.hook_started(row, frame),
            "system/hook_response" => self.hook_response(row, frame),
            "system/api_retry" | "stream_event" | "rate_limit_event" => {
                self.sign(row, format!("a `{kind}` frame"))
            }
            "assistant" | "user" | "control_request" => {
                self.sign(row, format!("a `{kind}` frame"));
                self.conversation(row, frame);
            }
            "system/init"
            | "system/informational"
            | "system/compact_boundary"
            | "command_lifecycle"
            | "result" => {
                self.turn_frame(row, &kind, frame);
            }
            kind if SIGNS_OF_A_TURN.iter().any(|sign| kind.starts_with(sign))
                && INERT.contains(&kind) =>
            {
                self.sign(row, format!("a `{kind}` frame"));
            }
            kind if INERT.contains(&kind) => {}
            _ => unknown_frame(row, &kind, frame, self.findings),
        }
    }

    fn sign(&mut self, row: usize, what: String) {
        self.reading.model_signs.push((row, what));
    }

    fn session(&mut self, row: usize, kind: &str, frame: &'a Value) {
        let bears_a_claim = kind.starts_with("system/hook_")
            || matches!(kind, "system/init" | "result" | "command_lifecycle");
        if bears_a_claim
            && !frame["uuid"]
                .as_str()
                .is_none_or(|id| self.seen.frame_ids.insert(id))
        {
            let rule = if kind.contains("hook") {
                &rules::HOOKS_PAIRED
            } else {
                &rules::TURNS_COMPLETE
            };
            self.findings
                .reject(
                    rule,
                    format!("a `{kind}` frame repeats the id of an earlier frame"),
                )
                .at([row]);
        }
        if !bears_a_claim && frame["session_id"].is_null() {
            return;
        }
        let (session, known) = (frame["session_id"].text(), &mut self.seen.sessions);
        let clearing = self
            .seen
            .turn
            .as_mut()
            .filter(|turn| turn.plan.kind == TurnKind::Clear);
        let current = known
            .iter()
            .rev()
            .take(if clearing.is_some() { 2 } else { 1 })
            .any(|known| known == session);
        // A hook that went to the background answers under the session that started it.
        if current || (kind == "system/hook_response" && known.iter().any(|known| known == session))
        {
            return;
        }
        let may_begin =
            clearing.is_some_and(|turn| std::mem::replace(&mut turn.new_sessions, 1) == 0);
        if !session.is_empty() && (known.is_empty() || may_begin) {
            known.push(session.into());
        } else {
            self.findings
                .reject(
                    &rules::ONE_SESSION,
                    format!("a `{}` frame is from another session", excerpt(kind)),
                )
                .at([row]);
        }
    }

    fn hook_started(&mut self, row: usize, frame: &'a Value) {
        let (name, event) = (frame["hook_name"].text(), frame["hook_event"].text());
        let (named_event, subject) = name.split_once(':').unwrap_or((name, ""));
        let fresh = self
            .seen
            .hooks
            .insert(
                frame["hook_id"].text(),
                (self.reading.announced.len(), name),
            )
            .is_none();
        if !fresh || named_event != event {
            self.findings
                .reject(
                    &rules::HOOKS_PAIRED,
                    "a hook's start repeats an id, or names two events",
                )
                .at([row]);
        }
        self.reading.announced.push(Announced {
            event: event.into(),
            subject: subject.into(),
            started: row,
            ..Announced::default()
        });
    }

    fn hook_response(&mut self, row: usize, frame: &Value) {
        // An event with no frames still gives a completion, and no start, for a hook in the background.
        let is_frameless = !ClaudeCode.announces(frame["hook_event"].text(), true)
            && !self.seen.hooks.contains_key(frame["hook_id"].text());
        if let (true, Some(left @ 1..)) = (
            is_frameless,
            self.seen.backgrounded.get_mut(frame["hook_name"].text()),
        ) {
            *left -= 1;
            return;
        }
        let started = self
            .seen
            .hooks
            .get(frame["hook_id"].text())
            .filter(|(_, name)| frame["hook_name"] == *name);
        let hook = started.map(|(index, _)| &mut self.reading.announced[*index]);
        let outcome = match frame["outcome"].text() {
            "success" => Some(Outcome::Success),
            "error" => Some(Outcome::Error),
            "cancelled" => Some(Outcome::Cancelled),
            _ => None,
        };
        let (Some(hook), Some(outcome)) = (
            hook.filter(|hook| hook.answered.is_none() && frame["hook_event"] == *hook.event),
            outcome,
        ) else {
            self.findings
                .reject(
                    &rules::HOOKS_PAIRED,
                    "a hook's completion fits no open start",
                )
                .at([row]);
            return;
        };
        (hook.answered, hook.outcome) = (Some(row), outcome);
        (hook.stdout, hook.said) = (
            Some(frame["stdout"].text().into()),
            frame["stderr"].text().into(),
        );
        hook.exit = frame["exit_code"]
            .as_i64()
            .and_then(|exit| exit.try_into().ok());
        if self.brief.synthetic
            && frame["output"].text() != format!("{}{}", frame["stdout"].text(), hook.said)
        {
            self.findings
                .reject(
                    &rules::WITNESSES_AGREE,
                    "a hook's completion gives two accounts of its output",
                )
                .at([row]);
        }
    }

    /// Only as many hooks may answer late, or never, as the client moved to the background.
    fn check_completions(&mut self) {
        for (index, name) in self.seen.hooks.values() {
            let hook = &self.reading.announced[*index];
            if hook
                .answered
                .is_some_and(|row| self.course.phase_of[row] == self.course.phase_of[hook.started])
            {
                continue;
            }
            match self.seen.backgrounded.get_mut(name) {
                Some(left @ 1..) => *left -= 1,
                _ => {
                    let message = format!(
                        "a {} hook has no completion within its step",
                        excerpt(&hook.event)
                    );
                    self.findings
                        .reject(&rules::HOOKS_PAIRED, message)
                        .at([hook.started])
                        .at(hook.answered);
                }
            }
        }
    }

    fn conversation(&mut self, row: usize, frame: &'a Value) {
        let Some(OpenTurn {
            facts, open_calls, ..
        }) = &mut self.seen.turn
        else {
            return;
        };
        let (request, message) = (&frame["request"], &frame["message"]);
        if let Some(call) = facts.calls.get_mut(request["tool_use_id"].text()) {
            call.rows.push(row);
            call.asked_by_hook |= request["decision_reason_type"] == "hook";
        }
        for block in message["content"]
            .items()
            .iter()
            .filter(|_| frame["parent_tool_use_id"].is_null())
        {
            match (
                block["type"].text(),
                facts.calls.get_mut(block["tool_use_id"].text()),
            ) {
                ("tool_use", _) => {
                    open_calls.insert(block["id"].text());
                    facts
                        .calls
                        .entry(block["id"].text().into())
                        .or_default()
                        .rows
                        .push(row);
                }
                ("text", _) if message["id"].text().starts_with(MESSAGE_ID) => facts.dones += 1,
                ("tool_result", Some(call)) => {
                    open_calls.remove(block["tool_use_id"].text());
                    call.rows.push(row);
                    call.result = content_texts(&block["content"]).join("\n");
                    let meta = &frame["tool_result_meta"][0];
                    call.end = match block["is_error"] == true {
                        true if meta["permission_decision"]["decision"] == "reject" => {
                            CallEnd::Refused
                        }
                        true if call.result.starts_with("<tool_use_error>")
                            || !meta["non_execution_kind"].is_null() =>
                        {
                            CallEnd::NotRun
                        }
                        _ => CallEnd::Ran,
                    };
                }
                _ => {}
            }
        }
    }

    fn turn_frame(&mut self, row: usize, kind: &str, frame: &'a Value) {
        if kind == "system/informational" && frame["prevent_continuation"] != true {
            return;
        }
        let wakes = self
            .brief
            .all_hooks()
            .any(|(_, hook)| hook.handler["asyncRewake"] == true);
        let is_ours = |turn: &&mut OpenTurn<'_>| match kind {
            "result" => turn.facts.ended.is_none() && answers(frame, turn.id),
            "command_lifecycle" => frame["command_uuid"] == turn.id,
            _ => true,
        };
        let Some(turn) = self.seen.turn.as_mut().filter(is_ours) else {
            if !wakes {
                self.findings
                    .reject(
                        &rules::TURNS_COMPLETE,
                        format!("a `{kind}` frame belongs to no open prompt"),
                    )
                    .at([row]);
            }
            return;
        };
        match kind {
            "command_lifecycle" => turn.order.push(frame["state"].text()),
            "system/compact_boundary" => turn.facts.compacted = true,
            "system/init" => {
                turn.order.push("init");
                turn.facts.loaded = Some((row, self.state.init(row, self.reading, self.findings)));
            }
            "system/informational" => {
                turn.order.push("notice");
                self.check_reason(row, frame["content"].text());
            }
            _ => {
                turn.order.push("result");
                turn.facts.ended = Some(row);
                self.result(row, frame);
            }
        }
    }

    /// A user's own hook may stop a probe first, so only the synthetic plugin's probes must carry the blocker's words.
    fn check_reason(&mut self, row: usize, text: &str) {
        let probe = self
            .seen
            .turn
            .as_ref()
            .map(|turn| turn.plan)
            .filter(|plan| plan.kind == TurnKind::Probe);
        let words = |plan: &Turn| format!("blocker ran on UserPromptSubmit for {}\n", plan.prompt);
        let required = self.brief.synthetic && versions::BLOCK_NOTICE.on(&self.brief.version);
        if required && probe.is_some_and(|plan| !text.contains(&words(plan))) {
            let reached_a_model = self.course.rows[row].json()["num_turns"]
                .as_u64()
                .is_some_and(|turns| turns > 0);
            let verdict = if reached_a_model {
                Verdict::Fail
            } else {
                Verdict::Rejected
            };
            self.findings
                .add(
                    &rules::BLOCKER_HELD,
                    verdict,
                    "the client does not give the blocker's reason for stopping the probe",
                )
                .at([row]);
        }
    }

    fn result(&mut self, row: usize, frame: &'a Value) {
        let before = self.seen.last_result.replace(frame);
        for field in ["num_turns", "duration_api_ms"] {
            if frame[field].as_f64() != Some(0.0) {
                self.sign(
                    row,
                    format!("`{field}` is {}", excerpt(&frame[field].to_string())),
                );
            }
        }
        for field in ["usage", "total_cost_usd", "modelUsage"] {
            let carried =
                field != "usage" && before.is_some_and(|before| before[field] == frame[field]);
            if frame[field].is_null() || (frame[field].counts_something() && !carried) {
                self.sign(row, format!("`{field}` is not zero"));
            }
        }
        if frame["is_error"] != false || frame["subtype"] != "success" {
            self.sign(row, "the result is an error".into());
        }
        self.check_reason(row, frame["result"].text());
        let Some(turn) = &mut self.seen.turn else {
            return;
        };
        if turn.plan.kind == TurnKind::Probe
            && versions::RESULT_NAMES_PROMPT.on(&self.brief.version)
            && frame["user_message_uuid"] != turn.id
        {
            self.findings
                .reject(&rules::TURNS_COMPLETE, "a result does not name its prompt")
                .at([row]);
        }
        for denial in frame["permission_denials"].items() {
            match turn.facts.calls.get_mut(denial["tool_use_id"].text()) {
                Some(call) => call.end = CallEnd::Refused,
                None => self
                    .reading
                    .model_signs
                    .push((row, "a tool call was refused".into())),
            }
        }
    }

    fn close_turn(&mut self) {
        let Some(mut turn) = self.seen.turn.take() else {
            return;
        };
        let (version, is_probe) = (&self.brief.version, turn.plan.kind == TurnKind::Probe);
        let has_states = versions::COMMAND_LIFECYCLE.on(version) || turn.order.contains(&"queued");
        let mut expected = vec!["queued", "started", "init", "notice", "result", "completed"];
        let mut ignore = |parts: &[&str]| {
            turn.order.retain(|part| !parts.contains(part));
            expected.retain(|part| !parts.contains(part));
        };
        if !has_states {
            ignore(&["queued", "started", "completed"]);
        }
        if !is_probe {
            ignore(&["notice", "completed", "cancelled"]);
            // A user's hook may wake the model for a turn of its own, which has an `init` too.
            if turn.plan.kind != TurnKind::Model || !self.brief.synthetic {
                ignore(&["init"]);
            }
        } else if !versions::BLOCK_NOTICE.on(version) || !self.brief.synthetic {
            ignore(&["notice"]);
        }
        if turn.order != expected {
            let message = format!(
                "a prompt's frames are [{}], not [{}]",
                excerpt(&turn.order.join(", ")),
                expected.join(", ")
            );
            self.findings
                .reject(&rules::TURNS_COMPLETE, message)
                .at([turn.facts.sent]);
        }
        if turn.facts.dones > 0 && !turn.open_calls.is_empty() {
            self.findings
                .reject(
                    &rules::TURNS_COMPLETE,
                    "the model went on after a call with no result",
                )
                .at([turn.facts.sent]);
        }
        self.reading
            .turns
            .insert(self.course.phase_of[turn.facts.sent], turn.facts);
    }
}
