//! One pass over the journal, keeping its place in the plan.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::files::KnownFiles;
use super::processes;
use crate::client::{Client, Op, Phase, RunSpec, Timeline, Wire};
use crate::evidence::breach::Breach;
use crate::format::inputs::FolderIndex;
use crate::format::journal::{Direction, Entry, Row, RowIndex};
use crate::rules::Rejections;

/// A step's witnesses are compared in pairs, so their number is bounded. A busy real step has a few
/// hundred rows.
const MAX_STEP_ROWS: usize = 10_000;

pub fn lay_out<'a>(
    client: &dyn Client,
    spec: &'a RunSpec<'a>,
    plan: &'a [Phase],
    rows: &'a [Arc<Row>],
    rejections: &mut Rejections<Breach>,
) -> Timeline<'a> {
    let rows = rows_within_limit(rows, rejections);
    let mut walk = Walk {
        client,
        spec,
        rejections,
        timeline: Timeline {
            rows,
            plan,
            phase_of: Vec::with_capacity(rows.len()),
            ops: BTreeMap::new(),
            processes: Vec::new(),
        },
        phases_begun: 0,
        ops_left: &[],
        was_backdated: false,
        wire: None,
        files: KnownFiles::new(spec),
    };
    for row in 0..rows.len() {
        walk.take_row(row);
    }
    walk.finish();
    walk.timeline
}

/// The rows before the first that takes a step past the limit.
fn rows_within_limit<'a>(
    rows: &'a [Arc<Row>],
    rejections: &mut Rejections<Breach>,
) -> &'a [Arc<Row>] {
    let mut rows_in_step = 0;
    for (index, row) in rows.iter().enumerate() {
        if matches!(row.entry, Entry::Step { .. }) {
            rows_in_step = 0;
            continue;
        }
        // A hook may try the network any number of times, and those rows are never paired.
        if !matches!(row.entry, Entry::Tripwire { .. }) {
            rows_in_step += 1;
        }
        if rows_in_step > MAX_STEP_ROWS {
            let limit = MAX_STEP_ROWS;
            rejections.add(Breach::StepTooLong { limit }, [index]);
            return &rows[..index];
        }
    }
    rows
}

struct Walk<'a, 'b> {
    client: &'b dyn Client,
    spec: &'a RunSpec<'a>,
    rejections: &'b mut Rejections<Breach>,
    timeline: Timeline<'a>,
    phases_begun: usize,
    /// Of the current phase.
    ops_left: &'a [Op],
    was_backdated: bool,
    /// Hears the same frames as the guest's did, and so makes the same frames to send.
    wire: Option<Box<dyn Wire>>,
    files: KnownFiles<'a>,
}

impl<'a> Walk<'a, '_> {
    fn reject(&mut self, breach: Breach, row: RowIndex) {
        self.rejections.add(breach, [row]);
    }

    fn phase(&self) -> Option<&'a Phase> {
        self.timeline.plan.get(self.phases_begun.checked_sub(1)?)
    }

    fn take_row(&mut self, row: RowIndex) {
        let entry = self.timeline.entry(row);
        if self.is_misplaced_edge(row) {
            self.reject(Breach::EdgeRowMisplaced, row);
        }
        if let Err(breach) = processes::track(&mut self.timeline.processes, row, entry) {
            self.reject(breach, row);
        }

        match entry {
            Entry::Open { nonce, .. } => {
                if *nonce != self.spec.inputs.nonce {
                    self.reject(Breach::JournalOfOtherRun, row);
                }
            }
            Entry::Step { label } => self.begin_phase(row, label),
            Entry::Start { process, .. } => {
                self.wire = Some(self.client.wire(self.spec, process));
                self.take_planned(row);
            }
            Entry::Frame {
                dir: Direction::FromClient,
                ..
            } => {
                if let Some(wire) = &mut self.wire {
                    wire.hear(self.timeline.json(row));
                }
            }
            Entry::Frame {
                dir: Direction::ToClient,
                ..
            } => {
                if !self.take_answer(self.timeline.json(row)) {
                    self.take_planned(row);
                }
            }
            Entry::Backdate { seconds, times, .. } => self.take_backdate(row, *seconds, *times),
            Entry::Stage { .. }
            | Entry::Write { .. }
            | Entry::Exec { .. }
            | Entry::Copies { .. }
            | Entry::Look { .. }
            | Entry::Survey { .. }
            | Entry::Schemas { .. }
            | Entry::DirectRun(_)
            | Entry::RowRun { .. }
            | Entry::Echo { .. }
            | Entry::Hangup { .. } => self.take_planned(row),
            // No plan foresees these. They are witnesses, which later stages hold to each other.
            Entry::Log { .. }
            | Entry::Exit { .. }
            | Entry::Marker { .. }
            | Entry::HookStart { .. }
            | Entry::HookEnd(_)
            | Entry::Observation(_)
            | Entry::Aftermath(_)
            | Entry::Unobserved { .. }
            | Entry::Part { .. }
            | Entry::ModelRequest(_)
            | Entry::Served { .. }
            | Entry::NotOffered { .. }
            | Entry::Tripwire { .. } => {}
            Entry::Wait { .. } | Entry::Close { .. } => {}
        }

        // Rows before the first step, or past the plan's end, count to the nearest phase.
        let phase = self.phases_begun.clamp(1, self.timeline.plan.len()) - 1;
        self.timeline.phase_of.push(phase);
    }

    /// The first row, and no other, opens the journal. Only the last may close it.
    fn is_misplaced_edge(&self, row: RowIndex) -> bool {
        let entry = self.timeline.entry(row);
        let opens = matches!(entry, Entry::Open { .. });
        let closes = matches!(entry, Entry::Close { .. });
        opens != (row == 0) || (closes && row + 1 != self.timeline.rows.len())
    }

    fn begin_phase(&mut self, row: RowIndex, label: &str) {
        self.end_phase(row);
        if let Some(process) = self.timeline.processes.last()
            && process.hangup.is_some()
            && process.exit.is_none()
        {
            self.reject(Breach::StepBeforeExit, row);
        }
        self.phases_begun += 1;
        self.was_backdated = false;
        self.ops_left = self.phase().map_or(&[], |phase| &phase.ops);
        if self.phase().is_none_or(|phase| phase.label != label) {
            self.reject(Breach::UnplannedStep { step: label.into() }, row);
        }
    }

    fn end_phase(&mut self, row: RowIndex) {
        let Some(phase) = self.phase() else {
            return;
        };
        if !self.ops_left.is_empty() {
            let step = phase.label.clone();
            self.reject(Breach::IncompleteStep { step }, row);
        }
        // The stand-in back-dates as it first answers, so a prompt that a hook stopped is not.
        let mut entries = self.timeline.entries_of(self.phases_begun - 1);
        if self.seconds_to_backdate().is_some()
            && !self.was_backdated
            && entries.any(|(_, entry)| matches!(entry, Entry::ModelRequest(_)))
        {
            let step = phase.label.clone();
            self.reject(Breach::MissingBackdate { step }, row);
        }
    }

    fn finish(&mut self) {
        let Some((last, Entry::Close { stopped })) = self.timeline.entries().next_back() else {
            let last = self.timeline.rows.len().saturating_sub(1);
            self.reject(Breach::NoClosingRow, last);
            return;
        };
        // A guest that gave up is rejected for that, and not again for each step that it left.
        if stopped.is_some() {
            return;
        }
        self.end_phase(last);
        if let Some(next) = self.timeline.plan.get(self.phases_begun) {
            let step = next.label.clone();
            self.reject(Breach::MissingStep { step }, last);
        }
    }

    fn seconds_to_backdate(&self) -> Option<u64> {
        Some(self.phase()?.turn()?.away?.as_secs())
    }

    fn take_backdate(&mut self, row: RowIndex, seconds: u64, times: usize) {
        if self.was_backdated || self.seconds_to_backdate() != Some(seconds) || times == 0 {
            self.reject(Breach::WrongBackdate, row);
        }
        self.was_backdated = true;
    }

    /// Takes the frame if it is the answer to the client's oldest open question.
    fn take_answer(&mut self, frame: &Value) -> bool {
        let Some(wire) = &mut self.wire else {
            return false;
        };
        let is_answer = wire
            .question()
            .is_some_and(|question| question.answer == *frame);
        if is_answer {
            wire.answered();
        }
        is_answer
    }

    /// Skips ahead to the next op of this row's kind, so that one lost row is one breach.
    fn take_planned(&mut self, row: RowIndex) {
        let entry = self.timeline.entry(row);
        let mut ops = self.ops_left.iter();
        let Some(skipped) = ops.position(|op| leaves_such_a_row(op, entry)) else {
            self.reject(Breach::UnplannedOp, row);
            return;
        };
        let op = &self.ops_left[skipped];
        self.ops_left = &self.ops_left[skipped + 1..];
        self.timeline.ops.insert(row, op);
        if !self.is_row_of(op, row) || skipped > 0 {
            self.reject(Breach::OtherOp, row);
        }
    }

    /// Whether the row is the one that this op leaves. Some details have rules of their own, and
    /// are rejected here under those.
    fn is_row_of(&mut self, op: &'a Op, row: RowIndex) -> bool {
        let entry = self.timeline.entry(row);
        match op {
            Op::Stage { folder, root } => self.is_staging_of(*folder, root, row),
            Op::Write { path, text } => {
                let Entry::Write {
                    path: written_at,
                    text: written,
                } = entry
                else {
                    return false;
                };
                self.files.write(written_at, written);
                path == written_at && text == written
            }
            Op::Set { path, key, value } => {
                let Entry::Write {
                    path: written_at,
                    text: written,
                } = entry
                else {
                    return false;
                };
                self.files.set(written_at, written, key, *value) && path == written_at
            }
            Op::Exec { argv, .. } => matches!(entry, Entry::Exec { argv: ran, .. } if ran == argv),
            Op::Look(patterns) => {
                matches!(entry, Entry::Look { found } if found.keys().eq(patterns.keys()))
            }
            Op::Copies => {
                // A user's hook may change its own files, so only the synthetic plugin's are known.
                if let Entry::Copies { copies } = entry
                    && self.spec.is_synthetic
                    && !self.files.explain(copies)
                {
                    self.reject(Breach::OtherFilesOnDisk, row);
                }
                true
            }
            Op::Start { process, argv, cwd } => self.is_start_of(process, argv, cwd, row),
            Op::Control { name, params } => self.is_frame(row, |wire| wire.control(name, params)),
            Op::Turn(turn) => self.is_frame(row, |wire| wire.prompt(turn)),
            // These rows hold only what the guest found.
            Op::Survey
            | Op::Schemas
            | Op::Stop
            | Op::FireDirectly { .. }
            | Op::FireRow(_)
            | Op::Echo(..) => true,
        }
    }

    fn is_staging_of(&mut self, folder: FolderIndex, root: &'a str, row: RowIndex) -> bool {
        let Some(planned) = self.spec.inputs.folder(folder) else {
            return false;
        };
        let Entry::Stage {
            build,
            root: staged_at,
            written,
            removed,
        } = self.timeline.entry(row)
        else {
            return false;
        };
        if !self.files.stage(root, planned, written, removed) {
            let build = planned.name.clone();
            self.reject(Breach::OtherFilesWritten { build }, row);
        }
        root == staged_at && planned.name == *build
    }

    fn is_start_of(&mut self, name: &str, argv: &[String], cwd: &str, row: RowIndex) -> bool {
        let Entry::Start {
            process,
            argv: given,
            env,
            cwd: folder,
            ..
        } = self.timeline.entry(row)
        else {
            return false;
        };
        if given != argv || folder != cwd || *env != self.spec.environment() {
            self.reject(Breach::OtherLaunch, row);
        }
        process == name
    }

    /// Whether the row holds the frame that `make` has the wire send next.
    fn is_frame(&mut self, row: RowIndex, make: impl FnOnce(&mut dyn Wire) -> Value) -> bool {
        match &mut self.wire {
            Some(wire) => make(wire.as_mut()) == *self.timeline.json(row),
            None => false,
        }
    }
}

fn leaves_such_a_row(op: &Op, entry: &Entry) -> bool {
    match op {
        Op::Stage { .. } => matches!(entry, Entry::Stage { .. }),
        Op::Write { .. } | Op::Set { .. } => matches!(entry, Entry::Write { .. }),
        Op::Exec { .. } => matches!(entry, Entry::Exec { .. }),
        Op::Copies => matches!(entry, Entry::Copies { .. }),
        Op::Look(_) => matches!(entry, Entry::Look { .. }),
        Op::Survey => matches!(entry, Entry::Survey { .. }),
        Op::Schemas => matches!(entry, Entry::Schemas { .. }),
        Op::Start { .. } => matches!(entry, Entry::Start { .. }),
        Op::Control { .. } | Op::Turn(_) => matches!(entry, Entry::Frame { .. }),
        Op::Stop => matches!(entry, Entry::Hangup { .. }),
        Op::FireDirectly { .. } => matches!(entry, Entry::DirectRun(_)),
        Op::FireRow(_) => matches!(entry, Entry::RowRun { .. }),
        Op::Echo(..) => matches!(entry, Entry::Echo { .. }),
    }
}
