//! Makes the runs for one client, and gathers what they show.
//!
//! A start costs more than many steps, so several events share a run. But an answer may leave the
//! session in a state in which a later step fires nothing, and an old client may drop every hook
//! for one event that it does not know. So what a run misses is tried again, an event to a run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tenterhook_core::conformance::{ClientResult, EventResult, Observation, observe};
use tenterhook_core::format::inputs::CellName;
use tenterhook_core::format::receipt::Receipt;
use tenterhook_core::hook::Event;
use tenterhook_core::hook::answer::StockAnswer;
use tenterhook_core::replay;
use tenterhook_core::rules::Verdict;
use tenterhook_core::util::json::{self, Lenient};

use super::session::{Series, Session};
use super::steps::firings_by_cost;
use crate::builtin;
use crate::error::Result;
use crate::receipt::Opened;
use crate::run::{Runner, WantedClient, in_parallel, run_cell};

/// With more, each step pays for hooks that stay silent, and for a longer conversation.
const EVENTS_IN_A_RUN: usize = 5;

const NO_STEP: &str = "no step fires it";
const NO_STEP_ON_THIS_VERSION: &str = "no step fires it on this version";
const NOT_FIRED: &str = "the client did not run the hook in the steps that should fire it";
const REJECTED: &str = "the evidence of its run was rejected";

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
    pub wanted: &'a WantedClient,
    pub receipts: &'a Path,
    pub jobs: usize,
    pub on_start: &'a (dyn Fn(&CellName) + Sync),
}

/// What the runs so far show of one event.
#[derive(Default)]
struct Findings {
    seen: Observation,
    /// The receipt of its last run, if that was rejected.
    rejected: Option<PathBuf>,
}

type FindingsByEvent = BTreeMap<&'static str, Findings>;

impl Measurer<'_> {
    pub fn measure(&self, events: &[&'static Event]) -> Result<Measured> {
        let mut all_series = Vec::new();
        for event in events {
            all_series.extend(self.series_for(event)?);
        }
        let mut found = self.run_until_done(&all_series)?;

        let pin = self.runner.obtain(self.wanted)?.cached.pin();
        let mut measured = Measured {
            result: ClientResult {
                client: pin.client.clone(),
                version: pin.version.clone(),
                events: Vec::new(),
            },
            payloads: BTreeMap::new(),
            rejected: Vec::new(),
        };
        for event in events {
            match found.remove(event.name) {
                Some(findings) => measured.add(event, findings),
                None => measured.result.events.push(self.unfired(event)),
            }
        }
        Ok(measured)
    }

    /// Every answer, by the quickest firing that this version allows. `None` if there is none.
    fn series_for(&self, event: &'static Event) -> Result<Option<Series>> {
        for firing in firings_by_cost(event) {
            let series = Series {
                event,
                firing,
                answers: StockAnswer::for_role(event.role),
            };
            let alone = Session::new(event.name, self.wanted, std::slice::from_ref(&series))?;
            if alone.can_be_planned(self.runner.obtain(self.wanted)?)? {
                return Ok(Some(series));
            }
        }
        Ok(None)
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

    /// An event is given up once a run of its own has shown no more of it.
    fn run_until_done(&self, all_series: &[Series]) -> Result<FindingsByEvent> {
        let mut found = FindingsByEvent::new();
        let mut runs = dealt_out(all_series);
        let mut runs_made = 0;
        while !runs.is_empty() {
            let numbered = Vec::from_iter((runs_made + 1..).zip(&runs));
            runs_made += runs.len();
            let mut results = Vec::new();
            in_parallel(
                &numbered,
                self.jobs,
                |(number, run)| self.run(*number, run),
                |_, result| results.push(result),
            );

            let mut next_runs = Vec::new();
            for (run, result) in runs.iter().zip(results) {
                for (series, new) in run.iter().zip(result?) {
                    let findings = found.entry(series.event.name).or_default();
                    let showed_more = findings.add(new);
                    if showed_more || run.len() > 1 {
                        next_runs.extend(findings.rest_of(series).map(|rest| vec![rest]));
                    }
                }
            }
            runs = next_runs;
        }
        Ok(found)
    }

    /// What one run shows of each series, in their order.
    fn run(&self, number: usize, all_series: &[Series]) -> Result<Vec<Findings>> {
        self.runner.check_not_interrupted()?;
        let session = Session::new(&format!("conformance {number}"), self.wanted, all_series)?;
        let folder = session.cell.subfolder(self.receipts);
        (self.on_start)(&session.cell.name());
        let judged = run_cell(self.runner, &session.cell, &folder, None)?;
        self.runner.check_not_interrupted()?;

        let is_rejected = judged.report.verdict == Verdict::Rejected;
        let receipt = Receipt::read(&Opened::folder(&folder).files()?, None)?;
        let gate = replay::gate_for(&receipt, builtin::released());
        Ok(gate.examine(&receipt, |_, facts| {
            let of_each = all_series.iter().map(|series| match facts {
                Some(facts) if !is_rejected => Findings {
                    seen: observe(facts, series.event, &session.experiments),
                    rejected: None,
                },
                _ => Findings {
                    seen: Observation::default(),
                    rejected: Some(folder.clone()),
                },
            });
            of_each.collect()
        }))
    }
}

/// As cards are dealt, so that neighbours in the table part. Those often fire on the same step,
/// and one may be what the other's step needs.
fn dealt_out(all_series: &[Series]) -> Vec<Vec<Series>> {
    let count = all_series.len().div_ceil(EVENTS_IN_A_RUN);
    let mut runs = vec![Vec::new(); count];
    for (place, series) in all_series.iter().enumerate() {
        runs[place % count].push(series.clone());
    }
    runs
}

impl Findings {
    /// Says whether the new ones hold an answer that these lacked.
    fn add(&mut self, new: Self) -> bool {
        let known = self.seen.answers.len();
        self.seen.answers.extend(new.seen.answers);
        self.seen.payload = self.seen.payload.take().or(new.seen.payload);
        self.rejected = new.rejected;
        self.seen.answers.len() > known
    }

    /// The part of the series that is still to be measured, if any is.
    fn rest_of(&self, series: &Series) -> Option<Series> {
        let mut rest = series.clone();
        rest.answers
            .retain(|answer| !self.seen.answers.contains_key(answer));
        if *rest.answers.first()? != StockAnswer::Silence {
            rest.answers.insert(0, StockAnswer::Silence);
        }
        Some(rest)
    }
}

impl Measured {
    fn add(&mut self, event: &'static Event, findings: Findings) {
        let Findings { seen, rejected } = findings;
        let is_whole = seen.answers.len() == StockAnswer::for_role(event.role).len();
        let reason = match rejected {
            Some(_) => REJECTED,
            None => NOT_FIRED,
        };
        let input = json::parse(seen.payload.as_deref().unwrap_or_default());
        self.result.events.push(EventResult {
            event: event.name.into(),
            fields: input.fields().map(|(name, _)| name.clone()).collect(),
            answers: seen.answers,
            unmeasured: (!is_whole).then(|| reason.into()),
        });
        self.payloads
            .extend(seen.payload.map(|payload| (event.name, payload)));
        self.rejected.extend(rejected);
    }
}
