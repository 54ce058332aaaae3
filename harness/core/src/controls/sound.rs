//! The receipt that controls start from, and the ways to find a target in it.
//!
//! A search gives `None` where the receipt holds no such target. The control then does not apply.

use serde_json::Value;

use super::forger::Forger;
use crate::client::{ClientProcess, PhaseIndex, ProcessIndex, RunSpec, TurnFacts};
use crate::evidence::{Facts, HookRun};
use crate::format::journal::{Entry, HookEnd, RowIndex};
use crate::format::receipt::{Receipt, ReceiptFiles};
use crate::gate::{Gate, Judgement};
use crate::rules::Rule;
use crate::scenario::Mode;
use crate::scenario::{Action, Expect};
use crate::verdict::ScenarioPlace;

/// A receipt that the gate did not reject, with all that the gate made of it. It may have failed.
pub struct SoundReceipt<'a> {
    /// Empty where only the run's own control is tried, since that needs no bytes.
    pub files: &'a ReceiptFiles,
    pub receipt: &'a Receipt,
    pub facts: &'a Facts<'a>,
    pub judgement: &'a Judgement,
    /// It judges the corrupted copies too.
    pub gate: Gate<'a>,
    pub forger: &'static dyn Forger,
}

/// A request of the harness's, and the client's reply.
#[derive(Clone, Copy)]
pub struct Exchange {
    pub request: RowIndex,
    pub reply: RowIndex,
}

/// The client's two frames on a hook's run.
#[derive(Clone, Copy)]
pub struct HookFrames {
    pub start: RowIndex,
    pub completion: RowIndex,
}

/// The recorder's last word on a hook's run.
#[derive(Clone, Copy)]
pub struct RecordedEnd<'a> {
    pub row: RowIndex,
    pub end: &'a HookEnd,
}

/// Something that a step expected, and got.
#[derive(Clone, Copy)]
pub struct Met<T> {
    pub phase: PhaseIndex,
    pub expected: T,
}

/// The receipt as a whole, and its rows.
impl<'a> SoundReceipt<'a> {
    pub fn spec(&self) -> &'a RunSpec<'a> {
        self.facts.spec
    }

    /// Whether the rule has a finding already.
    pub fn breaks(&self, rule: Rule) -> bool {
        let mut findings = self.judgement.findings.iter();
        findings.any(|finding| finding.problem.rule() == rule)
    }

    pub fn entry(&self, row: RowIndex) -> &'a Entry {
        self.facts.timeline.entry(row)
    }

    /// The row's `raw` text as JSON, or null.
    pub fn json(&self, row: RowIndex) -> &'a Value {
        self.facts.timeline.json(row)
    }

    pub fn rows_where(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<RowIndex> {
        let entries = self.facts.timeline.entries();
        entries
            .filter(|(_, entry)| wanted(entry))
            .map(|(row, _)| row)
            .collect()
    }

    pub fn first_row_where(&self, wanted: impl Fn(&Entry) -> bool) -> Option<RowIndex> {
        self.receipt.rows.iter().position(|row| wanted(&row.entry))
    }

    pub fn last_row(&self) -> Option<RowIndex> {
        self.receipt.rows.len().checked_sub(1)
    }

    pub fn process(&self, index: ProcessIndex) -> Option<&'a ClientProcess> {
        self.facts.timeline.processes.get(index)
    }

    pub fn exit_row(&self, process: ProcessIndex) -> Option<RowIndex> {
        Some(self.process(process)?.exit?.row)
    }

    /// The ids of a process's sessions, in the order that it opened them.
    pub fn sessions_of(&self, process: ProcessIndex) -> &'a [String] {
        let sessions = self.facts.frames.sessions.get(process);
        sessions.map_or(&[], Vec::as_slice)
    }

    /// The frames in which the client says that it is in the default permission mode, if any do
    /// and it never leaves that mode.
    pub fn frames_in_default_mode(&self) -> Option<Vec<RowIndex>> {
        if !self.facts.frames.mode_changes.is_empty() {
            return None;
        }
        let modes = self.facts.frames.modes.iter();
        let rows: Vec<RowIndex> = modes
            .filter(|mode| mode.fact == Mode::Default.word())
            .map(|mode| mode.row)
            .collect();
        (!rows.is_empty()).then_some(rows)
    }
}

/// Requests and turns.
impl<'a> SoundReceipt<'a> {
    /// The frames that the harness sent because the plan calls for them.
    pub fn planned_frames(&self) -> impl Iterator<Item = RowIndex> {
        let planned = self.facts.timeline.ops.keys().copied();
        planned.filter(|&row| matches!(self.entry(row), Entry::Frame { .. }))
    }

    pub fn first_exchange(&self) -> Option<Exchange> {
        self.exchange_where(|_| true)
    }

    /// The first exchange with such a request.
    pub fn exchange_where(&self, wanted: impl Fn(&Value) -> bool) -> Option<Exchange> {
        let request = self.planned_frames().find(|&row| wanted(self.json(row)))?;
        let reply = (request..self.receipt.rows.len()).find(|&row| self.is_reply(row))?;
        Some(Exchange { request, reply })
    }

    fn is_reply(&self, row: RowIndex) -> bool {
        self.entry(row).is_from_client() && self.forger.is_reply(self.json(row))
    }

    /// The first such frame of the client's between a turn's prompt and its end.
    pub fn frame_in(&self, turn: &TurnFacts, wanted: impl Fn(&Value) -> bool) -> Option<RowIndex> {
        let mut rows = turn.sent..turn.ended?;
        rows.find(|&row| self.entry(row).is_from_client() && wanted(self.json(row)))
    }

    /// Whether the phase is a step that prompts, and can begin no other session.
    pub fn is_plain_turn(&self, phase: PhaseIndex) -> bool {
        let Some(step) = self.facts.step(phase) else {
            return false;
        };
        let may_begin_a_session = matches!(step.action, Action::Subagent(_) | Action::Do(_));
        self.facts.turn_facts(phase).is_some() && !may_begin_a_session
    }

    /// The first turn of which [`Self::is_plain_turn`] holds.
    pub fn plain_turn(&self) -> Option<&'a TurnFacts> {
        self.first_turn_where(|phase| self.is_plain_turn(phase))
    }

    /// The first probe's turn, provided that no probe used a model.
    pub fn probe(&self) -> Option<&'a TurnFacts> {
        if self.breaks(Rule::NoModelUse) {
            return None;
        }
        self.first_turn_where(|phase| self.facts.is_probe(phase))
    }

    fn first_turn_where(&self, wanted: impl Fn(PhaseIndex) -> bool) -> Option<&'a TurnFacts> {
        let mut turns = self.facts.frames.turns.iter();
        let (_, turn) = turns.find(|(phase, _)| wanted(**phase))?;
        Some(turn)
    }
}

/// Expectations.
impl<'a> SoundReceipt<'a> {
    /// The first thing that `pick` takes from an expectation, in a step that met all of its own.
    pub fn first_met<T>(&self, pick: impl Fn(&'a Expect) -> Option<T>) -> Option<Met<T>> {
        for phase in self.facts.timeline.phases_ended() {
            if let Some(step) = self.facts.step(phase)
                && !self.has_finding_on_step(step.index)
                && let Some(expected) = self.spec().expectations(step).find_map(&pick)
            {
                return Some(Met { phase, expected });
            }
        }
        None
    }

    /// The first step that has such an expectation, and met all of its own.
    pub fn phase_that_met(&self, wanted: impl Fn(&Expect) -> bool) -> Option<PhaseIndex> {
        Some(
            self.first_met(|expect| wanted(expect).then_some(expect))?
                .phase,
        )
    }

    pub fn turn_that_met(&self, wanted: impl Fn(&Expect) -> bool) -> Option<&'a TurnFacts> {
        self.facts.turn_facts(self.phase_that_met(wanted)?)
    }

    fn has_finding_on_step(&self, index: usize) -> bool {
        let mut findings = self.judgement.findings.iter();
        findings.any(|finding| finding.scenario_place.and_then(ScenarioPlace::step) == Some(index))
    }
}

/// The witnesses of a hook's run.
impl<'a> SoundReceipt<'a> {
    pub fn recorded_end(&self, run: &HookRun<'_>) -> Option<RecordedEnd<'a>> {
        for &row in &run.rows {
            if let Entry::HookEnd(end) = self.entry(row) {
                return Some(RecordedEnd { row, end });
            }
        }
        None
    }

    pub fn frames_of(&self, run: &HookRun<'_>) -> Option<HookFrames> {
        let rows = run.rows.iter().copied();
        let mut frames = rows.filter(|&row| self.entry(row).is_from_client());
        Some(HookFrames {
            start: frames.next()?,
            completion: frames.next()?,
        })
    }

    /// The first frame in which the client says that some hook has ended.
    pub fn first_completion(&self) -> Option<RowIndex> {
        let mut announced = self.facts.frames.announced.iter();
        announced.find_map(|run| run.answered)
    }
}
