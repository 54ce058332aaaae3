//! Pairs the frame that starts each hook with the frame that completes it, and checks that the
//! hook was trusted.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;

use super::listing::{Listing, event_of, is_same_hook};
use crate::client::{AnnouncedRun, FrameBreach, FrameFacts, HookName, RunStatus, Timeline};
use crate::format::journal::RowIndex;
use crate::util::json::Lenient;

/// The hook frames of one process.
pub struct HookFrames<'a> {
    timeline: &'a Timeline<'a>,
    /// The places in [`FrameFacts::announced`] of the runs that have not completed. A run's id
    /// names its handler and so repeats, which makes each of these a queue.
    running: BTreeMap<RunKey<'a>, VecDeque<usize>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RunKey<'a> {
    thread: &'a str,
    turn: &'a str,
    id: &'a str,
}

impl<'a> RunKey<'a> {
    fn of(params: &'a Value) -> Self {
        Self {
            thread: params["threadId"].text(),
            turn: params["turnId"].text(),
            id: params["run"]["id"].text(),
        }
    }
}

impl<'a> HookFrames<'a> {
    pub fn new(timeline: &'a Timeline<'a>) -> Self {
        Self {
            timeline,
            running: BTreeMap::new(),
        }
    }

    pub fn read_start(
        &mut self,
        row: RowIndex,
        params: &'a Value,
        listing: &Listing<'_>,
        facts: &mut FrameFacts,
    ) {
        let run = &params["run"];
        let name = listing.hook_behind(run).map(name_of);
        if name.is_none() {
            facts.rejections.add(FrameBreach::UnlistedHookRan, [row]);
        }
        let queue = self.running.entry(RunKey::of(params)).or_default();
        queue.push_back(facts.announced.len());
        facts.announced.push(AnnouncedRun {
            event: event_of(run),
            started: row,
            name,
            ..AnnouncedRun::default()
        });
    }

    /// Gives the place in [`FrameFacts::announced`] of the run that it completes.
    pub fn read_completion(
        &mut self,
        row: RowIndex,
        params: &'a Value,
        listing: &Listing<'_>,
        facts: &mut FrameFacts,
    ) -> Option<usize> {
        let Some(index) = self.take_start(row, params, facts) else {
            facts.rejections.add(FrameBreach::StrayCompletion, [row]);
            return None;
        };
        let run = &params["run"];
        let entries = run["entries"].items().iter();
        let texts: Vec<&str> = entries.map(|entry| entry["text"].text()).collect();
        let said = texts.join("\n");

        let known_status = status_of(run, &said);
        if known_status.is_none() {
            facts.rejections.add(FrameBreach::UnknownHookStatus, [row]);
        }
        let status = known_status.unwrap_or(RunStatus::Error);
        if status != RunStatus::Refused && !listing.hook_behind(run).is_some_and(is_trusted) {
            facts
                .rejections
                .add(FrameBreach::UntrustedHookRan, [listing.row, row]);
        }

        let announced = &mut facts.announced[index];
        announced.answered = Some(row);
        announced.status = status;
        announced.said = said;
        announced.duration_ms = run["durationMs"].as_u64();
        Some(index)
    }

    pub fn require_completions(self, facts: &mut FrameFacts) {
        for index in self.running.into_values().flatten() {
            let run = &facts.announced[index];
            let breach = FrameBreach::MissingCompletion {
                event: run.event.clone(),
            };
            facts.rejections.add(breach, [run.started]);
        }
    }

    /// Takes the oldest run with this completion's key. It must be of the same hook and step.
    fn take_start(
        &mut self,
        row: RowIndex,
        params: &'a Value,
        facts: &FrameFacts,
    ) -> Option<usize> {
        let index = self.running.get_mut(&RunKey::of(params))?.pop_front()?;
        let started = facts.announced[index].started;
        let start = &self.timeline.json(started)["params"]["run"];
        let fits = self.timeline.in_one_phase(started, row) && is_same_hook(start, &params["run"]);
        fits.then_some(index)
    }
}

fn name_of(listed: &Value) -> HookName {
    let id = listed["pluginId"].text().rsplit_once('@');
    HookName {
        command: listed["command"].text().into(),
        plugin: id.map(|(name, _marketplace)| name.into()),
    }
}

fn is_trusted(listed: &Value) -> bool {
    listed["trustStatus"] == "trusted" && listed["enabled"] == true
}

/// Only the client's words tell one kind of failure from another.
fn status_of(run: &Value, said: &str) -> Option<RunStatus> {
    // A hook that is declared to block on failure is `blocked` when it fails.
    let has_failed = run["entries"]
        .items()
        .iter()
        .any(|entry| entry["kind"] == "error");
    let status = match run["status"].text() {
        "blocked" if has_failed => "failed",
        status => status,
    };
    match status {
        "completed" => Some(RunStatus::Success),
        "blocked" | "stopped" => Some(RunStatus::Stopped),
        "failed" if said.contains("hook approval required") => Some(RunStatus::Refused),
        "failed" if said.contains("timed out") => Some(RunStatus::Cancelled),
        "failed" => Some(RunStatus::Error),
        _ => None,
    }
}
