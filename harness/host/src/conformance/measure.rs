//! Makes the runs for one client, and gathers what they show.
//!
//! A start costs more than many steps, so several events share a run. But an answer may leave the
//! session in a state in which a later step fires nothing, and an old client may drop every hook
//! for one event that it does not know. So what a run misses is tried again, an event to a run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tenterhook_core::conformance::{ClientResult, EventResult, observe};
use tenterhook_core::format::inputs::CellName;
use tenterhook_core::format::receipt::Receipt;
use tenterhook_core::hook::answer::StockAnswer;
use tenterhook_core::hook::{Event, Firing};
use tenterhook_core::replay;
use tenterhook_core::rules::Verdict;

use super::series::{Series, Shown, dealt_out};
use super::session::Session;
use super::steps::firings_by_cost;
use crate::builtin;
use crate::error::Result;
use crate::receipt::Opened;
use crate::run::{Runner, WantedClient, in_parallel, run_cell};

const NO_STEP: &str = "no step fires it";
const NO_STEP_ON_THIS_VERSION: &str = "no step fires it on this version";

/// What the user asked `conformance` to do.
pub struct Request<'a> {
    /// The only events to measure. None stands for all.
    pub events: &'a [String],
    /// The only answers to give, besides silence. None stands for all.
    pub answers: &'a [StockAnswer],
    pub jobs: usize,
    pub on_start: &'a (dyn Fn(&CellName) + Sync),
}

/// All that was found of one client.
pub struct Measured {
    pub result: ClientResult,
    /// By event, a hook's stdin.
    pub payloads: BTreeMap<&'static str, String>,
    /// The receipts whose rejection left something unmeasured.
    pub rejected: Vec<PathBuf>,
}

/// What the runs for one client share.
pub struct Measurer<'a> {
    pub runner: &'a Runner,
    pub request: &'a Request<'a>,
    pub wanted: &'a WantedClient,
    pub receipts: &'a Path,
}

impl Measurer<'_> {
    pub fn measure(&self) -> Result<Measured> {
        let pin = self.runner.obtain(self.wanted)?.cached.pin();
        let mut all_series = Vec::new();
        for event in self.chosen_events() {
            let firings = self.possible_firings(event)?;
            all_series.extend(Series::new(event, firings, self.chosen_answers(event)));
        }
        let finished = self.run_until_finished(all_series)?;

        let mut events = Vec::new();
        let mut payloads = BTreeMap::new();
        for event in self.chosen_events() {
            let Some(series) = finished.iter().find(|it| it.event.name == event.name) else {
                events.push(self.unfired(event));
                continue;
            };
            events.push(series.result());
            if let Some(payload) = &series.seen.payload {
                payloads.insert(event.name, payload.clone());
            }
        }
        Ok(Measured {
            result: ClientResult {
                client: pin.client.clone(),
                version: pin.version.clone(),
                events,
            },
            payloads,
            rejected: finished.into_iter().filter_map(|it| it.rejected).collect(),
        })
    }

    fn chosen_events(&self) -> impl Iterator<Item = &'static Event> {
        let names = self.request.events;
        let events = self.wanted.profile().events.events.iter();
        events.filter(|event| names.is_empty() || names.iter().any(|name| name == event.name))
    }

    fn chosen_answers(&self, event: &Event) -> Vec<StockAnswer> {
        let chosen = self.request.answers;
        let mut answers = StockAnswer::for_role(event.role);
        answers
            .retain(|it| chosen.is_empty() || *it == StockAnswer::Silence || chosen.contains(it));
        answers
    }

    /// Those for which this version of the client has the steps, the quickest first.
    fn possible_firings(&self, event: &'static Event) -> Result<Vec<&'static Firing>> {
        let mut possible = Vec::new();
        for firing in firings_by_cost(event) {
            let sample = Series::new(event, vec![firing], Vec::new());
            let session = Session::new(event.name, self.wanted, sample.as_slice())?;
            if session.can_be_planned(self.runner.obtain(self.wanted)?)? {
                possible.push(firing);
            }
        }
        Ok(possible)
    }

    fn unfired(&self, event: &Event) -> EventResult {
        let reason = if event.firings.is_empty() {
            let table = self.wanted.profile().events;
            table.why_out_of_reach(event.name, "").unwrap_or(NO_STEP)
        } else {
            NO_STEP_ON_THIS_VERSION
        };
        EventResult {
            event: event.name.into(),
            unmeasured: Some(reason.into()),
            ..EventResult::default()
        }
    }

    fn run_until_finished(&self, all_series: Vec<Series>) -> Result<Vec<Series>> {
        let mut finished = Vec::new();
        let mut runs = dealt_out(all_series);
        let mut runs_made = 0;
        while !runs.is_empty() {
            let numbered = Vec::from_iter((runs_made + 1..).zip(runs));
            runs_made += numbered.len();
            let mut results = Vec::new();
            in_parallel(
                &numbered,
                self.request.jobs,
                |(number, all_series)| self.run(*number, all_series),
                |_, result| results.push(result),
            );

            runs = Vec::new();
            for result in results {
                for series in result? {
                    if series.is_finished {
                        finished.push(series);
                    } else {
                        runs.push(vec![series]);
                    }
                }
            }
        }
        Ok(finished)
    }

    /// Makes one run, and gives each series back with what that showed of it.
    fn run(&self, number: usize, all_series: &[Series]) -> Result<Vec<Series>> {
        self.runner.check_not_interrupted()?;
        let session = Session::new(&format!("conformance {number}"), self.wanted, all_series)?;
        let folder = session.cell.subfolder(self.receipts);
        (self.request.on_start)(&session.cell.name());
        let judged = run_cell(self.runner, &session.cell, &folder, None)?;
        self.runner.check_not_interrupted()?;

        let is_sound = judged.report.verdict != Verdict::Rejected;
        let receipt = Receipt::read(&Opened::folder(&folder).files()?, None)?;
        let mut updated = all_series.to_vec();
        replay::gate_for(&receipt, builtin::released()).examine(&receipt, |_, facts| {
            for series in &mut updated {
                let shown = match facts.filter(|_| is_sound) {
                    Some(facts) => Shown::Seen(observe(facts, series.event, &session.experiments)),
                    None => Shown::Rejected(folder.clone()),
                };
                series.add(shown, all_series.len() == 1);
            }
        });
        Ok(updated)
    }
}
