//! The journal, laid against the plan: each row's phase, op and process.
//!
//! `evidence` makes it, and a client's frame reader starts from it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::op::{Op, Phase, PhaseIndex};
use super::run_spec::RunSpec;
use crate::format::journal::{Entry, Row, RowIndex};
use crate::scenario::{Act, Action};

/// A place in [`Timeline::processes`].
pub type ProcessIndex = usize;

pub struct Timeline<'a> {
    pub rows: &'a [Arc<Row>],
    pub plan: &'a [Phase],
    /// By row.
    pub phase_of: Vec<PhaseIndex>,
    /// The op behind each row that the plan calls for.
    pub ops: BTreeMap<RowIndex, &'a Op>,
    pub processes: Vec<ClientProcess>,
}

#[derive(Clone, Debug, Default)]
pub struct ClientProcess {
    pub name: String,
    pub pid: u32,
    pub start: RowIndex,
    pub hangup: Option<RowIndex>,
    pub exit: Option<ProcessExit>,
    /// Its frames, in both directions, and its log lines.
    pub rows: Vec<RowIndex>,
}

#[derive(Clone, Copy, Debug)]
pub struct ProcessExit {
    pub row: RowIndex,
    /// None when a signal ended it.
    pub code: Option<i32>,
}

impl<'a> Timeline<'a> {
    /// Whether this row is of a step that resumes the last conversation.
    pub fn is_of_a_resume(&self, spec: &RunSpec<'_>, row: RowIndex) -> bool {
        let step = self.plan[self.phase_of[row]].step;
        step.is_some_and(|index| spec.scenario.steps[index].action == Action::Do(Act::Resume))
    }

    pub fn entry(&self, row: RowIndex) -> &'a Entry {
        &self.rows[row].entry
    }

    /// The row's `raw` text as JSON, or null.
    pub fn json(&self, row: RowIndex) -> &'a Value {
        self.rows[row].json()
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (RowIndex, &'a Entry)> + use<'a> {
        self.rows.iter().map(|row| &row.entry).enumerate()
    }

    pub fn entries_of(
        &self,
        phase: PhaseIndex,
    ) -> impl DoubleEndedIterator<Item = (RowIndex, &'a Entry)> + use<'a> {
        let rows = self.rows;
        self.rows_of(phase).map(move |row| (row, &rows[row].entry))
    }

    pub fn rows_of(&self, phase: PhaseIndex) -> Range<RowIndex> {
        let start = self.phase_of.partition_point(|&other| other < phase);
        let end = self.phase_of.partition_point(|&other| other <= phase);
        start..end
    }

    pub fn in_one_phase(&self, row: RowIndex, other: RowIndex) -> bool {
        self.phase_of[row] == self.phase_of[other]
    }

    pub fn phases_begun(&self) -> Range<PhaseIndex> {
        0..self.phase_of.last().map_or(0, |last| last + 1)
    }

    /// A phase ends when the next begins, or when the guest closes the journal without complaint.
    /// Only these are judged.
    pub fn phases_ended(&self) -> Range<PhaseIndex> {
        let begun = self.phases_begun();
        match self.entries().next_back() {
            Some((_, Entry::Close { stopped: None })) => begun,
            _ => 0..begun.end.saturating_sub(1),
        }
    }

    /// The last process to start before this row.
    pub fn process_at(&self, row: RowIndex) -> Option<ProcessIndex> {
        self.processes
            .partition_point(|process| process.start < row)
            .checked_sub(1)
    }
}
