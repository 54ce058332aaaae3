//! Pairs the frame that starts each hook with the frame that completes it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::client::{
    AnnouncedRun, FrameBreach, FrameFacts, HookName, RunSpec, RunStatus, Timeline,
};
use crate::format::journal::RowIndex;
use crate::hook::{Announced, Declaration, HookForm, matcher};
use crate::util::json::Lenient;

/// The hook frames of one process.
pub struct HookFrames<'a> {
    spec: &'a RunSpec<'a>,
    /// By hook id.
    started: BTreeMap<&'a str, StartedHook<'a>>,
    /// By hook name, how many went to the background and have yet to excuse a late or lone frame.
    backgrounded: BTreeMap<&'a str, usize>,
    /// By hook name, how often the client has said that it cannot ask a model there.
    unsupported: BTreeMap<&'a str, usize>,
}

#[derive(Clone, Copy)]
struct StartedHook<'a> {
    /// `EVENT`, or `EVENT:MATCHED_VALUE`.
    name: &'a str,
    /// Its place in [`FrameFacts::announced`].
    index: usize,
}

impl<'a> HookFrames<'a> {
    pub fn new(spec: &'a RunSpec<'a>) -> Self {
        Self {
            spec,
            started: BTreeMap::new(),
            backgrounded: BTreeMap::new(),
            unsupported: BTreeMap::new(),
        }
    }

    pub fn note_backgrounded(&mut self, name: &'a str) {
        *self.backgrounded.entry(name).or_default() += 1;
    }

    pub fn read_start(&mut self, row: RowIndex, frame: &'a Value, facts: &mut FrameFacts) {
        let event = frame["hook_event"].text();
        let name = frame["hook_name"].text();
        let (event_in_name, matched_value) = name.split_once(':').unwrap_or((name, ""));

        let index = facts.announced.len();
        let id = frame["hook_id"].text();
        let same_id = self.started.insert(id, StartedHook { name, index });
        if same_id.is_some() || event_in_name != event {
            facts.rejections.add(FrameBreach::BadHookStart, [row]);
        }
        facts.announced.push(AnnouncedRun {
            event: event.into(),
            matched_value: matched_value.into(),
            started: row,
            ..AnnouncedRun::default()
        });
    }

    pub fn read_completion(&mut self, row: RowIndex, frame: &'a Value, facts: &mut FrameFacts) {
        // A hook that asks a model gives no frames, but for this one when it cannot be run.
        if let Some(hook) = self.unsupported_model_hook(frame) {
            self.read_start(row, frame, facts);
            if let Some(run) = facts.announced.last_mut() {
                run.name = Some(HookName {
                    command: hook.command.clone(),
                    plugin: None,
                });
            }
        }
        // An event with no frames still gives a completion, and no start, for a hook in the
        // background.
        let event = self.spec.event(frame["hook_event"].text());
        if event.announced == Announced::Never
            && !self.started.contains_key(frame["hook_id"].text())
            && self.take_backgrounded(frame["hook_name"].text())
        {
            return;
        }

        let (Some(index), Some(status)) = (self.open_run(frame, facts), status_of(frame)) else {
            facts.rejections.add(FrameBreach::StrayCompletion, [row]);
            return;
        };
        let stdout = frame["stdout"].text();
        let stderr = frame["stderr"].text();
        let run = &mut facts.announced[index];
        run.answered = Some(row);
        run.status = status;
        run.stdout = Some(stdout.into());
        run.said = stderr.into();
        run.exit = frame["exit_code"]
            .as_i64()
            .and_then(|exit| exit.try_into().ok());

        if self.spec.is_synthetic && frame["output"].text() != format!("{stdout}{stderr}") {
            facts
                .rejections
                .add(FrameBreach::TwoAccountsOfOutput, [row]);
        }
    }

    /// Only as many hooks may answer late, or never, as the client moved to the background.
    pub fn require_completions(mut self, timeline: &Timeline<'_>, facts: &mut FrameFacts) {
        for hook in std::mem::take(&mut self.started).into_values() {
            let run = &facts.announced[hook.index];
            let is_in_time = run
                .answered
                .is_some_and(|row| timeline.in_one_phase(run.started, row));
            if is_in_time || self.take_backgrounded(hook.name) {
                continue;
            }
            let breach = FrameBreach::MissingCompletion {
                event: run.event.clone(),
            };
            let rows = [run.started].into_iter().chain(run.answered);
            facts.rejections.add(breach, rows);
        }
    }

    /// The `prompt` or `agent` hook that this completion, which has no start, says was not run.
    fn unsupported_model_hook(&mut self, completion: &'a Value) -> Option<&'a Declaration> {
        let said = completion["stderr"]
            .text()
            .strip_prefix("Failed to run: ")?;
        let (hook_type, _) = said.split_once("-type hooks are not supported")?;
        if self.started.contains_key(completion["hook_id"].text())
            || completion["outcome"] != "error"
        {
            return None;
        }
        let name = completion["hook_name"].text();
        let (event, matched_value) = name.split_once(':').unwrap_or((name, ""));
        let due: Vec<&Declaration> = self
            .spec
            .all_hooks()
            .filter(|hook| hook.form == HookForm::Model && hook.handler["type"] == hook_type)
            .filter(|hook| hook.event == event)
            .filter(|hook| {
                matched_value.is_empty() || matcher::selects(&hook.matcher, matched_value)
            })
            .collect();
        // The frames of several such hooks look alike, so they take turns.
        let seen = self.unsupported.entry(name).or_default();
        let place = seen.checked_rem(due.len())?;
        *seen += 1;
        Some(due[place])
    }

    /// The place of the unanswered run that this completion is for.
    fn open_run(&self, completion: &Value, facts: &FrameFacts) -> Option<usize> {
        let hook = self.started.get(completion["hook_id"].text())?;
        let run = &facts.announced[hook.index];
        let fits = completion["hook_name"] == hook.name && completion["hook_event"] == run.event;
        (fits && run.answered.is_none()).then_some(hook.index)
    }

    /// Uses up one background hook of this name, if any is left.
    fn take_backgrounded(&mut self, name: &str) -> bool {
        let Some(left @ 1..) = self.backgrounded.get_mut(name) else {
            return false;
        };
        *left -= 1;
        true
    }
}

fn status_of(completion: &Value) -> Option<RunStatus> {
    match completion["outcome"].text() {
        "success" => Some(RunStatus::Success),
        "error" => Some(RunStatus::Error),
        "cancelled" => Some(RunStatus::Cancelled),
        _ => None,
    }
}
