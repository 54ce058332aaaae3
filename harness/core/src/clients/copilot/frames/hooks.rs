//! Pairs the frame that starts an event's hooks with the frame that ends them.
//!
//! One pair stands for all the hooks on the event. It names none of them, and holds only what the
//! client took from their answers.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use crate::client::{AnnouncedRun, FrameBreach, FrameFacts, RunStatus, Timeline};
use crate::clients::copilot::events::EVENTS;
use crate::clients::copilot::native::table_name;
use crate::format::journal::RowIndex;
use crate::hook::Announced;
use crate::util::json::Lenient;

/// The fields of an end's `output` that repeat a hook's own words.
const REPEATED_FIELDS: [&str; 2] = ["additionalContext", "reason"];

/// The hook frames of one process.
pub struct HookFrames<'a> {
    timeline: &'a Timeline<'a>,
    /// By id, those that have started and not ended.
    running: BTreeMap<&'a str, AnnouncedRun>,
}

impl<'a> HookFrames<'a> {
    pub fn new(timeline: &'a Timeline<'a>) -> Self {
        Self {
            timeline,
            running: BTreeMap::new(),
        }
    }

    pub fn read_start(&mut self, row: RowIndex, data: &'a Value, facts: &mut FrameFacts) {
        let id = data["hookInvocationId"].text();
        let run = AnnouncedRun {
            event: table_name(data["hookType"].text()).into(),
            started: row,
            ..AnnouncedRun::default()
        };
        if self.running.insert(id, run).is_some() {
            facts.rejections.add(FrameBreach::BadHookStart, [row]);
        }
    }

    pub fn read_end(&mut self, row: RowIndex, data: &'a Value, facts: &mut FrameFacts) {
        let start = self.running.remove(data["hookInvocationId"].text());
        let Some(mut run) = start.filter(|run| {
            run.event == table_name(data["hookType"].text())
                && self.timeline.in_one_phase(run.started, row)
        }) else {
            facts.rejections.add(FrameBreach::StrayCompletion, [row]);
            return;
        };
        run.answered = Some(row);
        run.duration_ms = self.milliseconds_between(run.started, row);
        run.said = data["error"]["message"].text().into();
        run.status = match data["success"].as_bool() {
            Some(true) => RunStatus::Success,
            Some(false) if run.said.starts_with("HookTimeoutError") => RunStatus::Cancelled,
            Some(false) => RunStatus::Error,
            None => {
                facts.rejections.add(FrameBreach::UnknownHookStatus, [row]);
                RunStatus::Error
            }
        };
        let repeated = REPEATED_FIELDS
            .iter()
            .filter_map(|field| data["output"][field].as_str());
        run.accepted = repeated.map(String::from).collect();
        if is_announced(&run) {
            facts.announced.push(run);
        }
    }

    fn milliseconds_between(&self, start: RowIndex, end: RowIndex) -> Option<u64> {
        let [start, end] = [start, end].map(|row| {
            let written = self.timeline.json(row)["params"]["event"]["timestamp"].text();
            written.parse::<Timestamp>().ok()
        });
        end?.duration_since(start?).as_millis().try_into().ok()
    }

    pub fn require_ends(self, facts: &mut FrameFacts) {
        for run in self.running.into_values().filter(is_announced) {
            let breach = FrameBreach::MissingCompletion { event: run.event };
            facts.rejections.add(breach, [run.started]);
        }
    }
}

/// Frames that come only at times are no witness.
fn is_announced(run: &AnnouncedRun) -> bool {
    EVENTS.get(&run.event).announced != Announced::Never
}
