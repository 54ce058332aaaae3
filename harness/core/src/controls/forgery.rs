//! Corrupts a copy of a receipt's rows or inputs.
//!
//! Start with [`Forgery::of`], make edits, and [`Forgery::finish`]. A row is always known by its
//! place in the sound journal, whatever has been deleted or inserted since.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;
use std::sync::Arc;

use serde_json::{Value, json};

use super::json_path::put;
use super::sound::SoundReceipt;
use crate::evidence::HookRun;
use crate::format::inputs::Inputs;
use crate::format::journal::{Entry, HookEnd, Row, RowIndex, part_id};
use crate::format::receipt::Receipt;
use crate::hook::HookInput;
use crate::util::json;

/// Stands for the digest of some other file.
pub const OTHER_DIGEST: &str = "0000000000000000000000000000000000000000000000000000000000000000";

pub struct Forgery<'a> {
    sound: &'a SoundReceipt<'a>,
    /// What stands in the place of each edited row: nothing, another entry, or several.
    edits: BTreeMap<RowIndex, Vec<Entry>>,
    inputs: Inputs,
}

impl<'a> Forgery<'a> {
    pub fn of(sound: &'a SoundReceipt<'a>) -> Self {
        Self {
            sound,
            edits: BTreeMap::new(),
            inputs: sound.spec().inputs.clone(),
        }
    }

    /// The corrupted receipt, or `None` if the edits changed nothing.
    ///
    /// It has no stored report. Rows in memory have no numbers and no seal, so it is as if it had
    /// been renumbered and resealed.
    pub fn finish(&self) -> Option<Receipt> {
        let mut is_changed = self.inputs != *self.sound.spec().inputs;
        let mut rows = Vec::new();
        for (index, row) in self.sound.receipt.rows.iter().enumerate() {
            match self.edits.get(&index) {
                Some(entries) if entries != slice::from_ref(&row.entry) => {
                    is_changed = true;
                    rows.extend(entries.iter().cloned().map(Row::new).map(Arc::new));
                }
                Some(_) | None => rows.push(row.clone()),
            }
        }
        is_changed.then(|| Receipt {
            inputs: Some(self.inputs.clone()),
            sandbox: self.sound.receipt.sandbox.clone(),
            rows,
            ..Receipt::default()
        })
    }

    pub fn change_inputs(&mut self, edit: impl FnOnce(&mut Inputs)) -> &mut Self {
        edit(&mut self.inputs);
        self
    }
}

/// Which rows there are, and in what order.
impl Forgery<'_> {
    /// What now stands in the place of this row.
    pub fn entries_at(&mut self, row: RowIndex) -> &mut Vec<Entry> {
        self.edits
            .entry(row)
            .or_insert_with(|| vec![self.sound.entry(row).clone()])
    }

    pub fn delete(&mut self, row: RowIndex) -> &mut Self {
        self.entries_at(row).clear();
        self
    }

    pub fn delete_all(&mut self, rows: impl IntoIterator<Item = RowIndex>) -> &mut Self {
        for row in rows {
            self.delete(row);
        }
        self
    }

    /// Every witness of these runs is gone. Frames that they share with a run that stays, stay too,
    /// and tell of nothing but a success.
    pub fn delete_runs(&mut self, runs: &[&HookRun<'_>]) -> &mut Self {
        let sound = self.sound;
        let is_deleted =
            |other: &HookRun<'_>| runs.iter().any(|run| run.first_row() == other.first_row());
        let staying = sound.facts.runs.iter().filter(|other| !is_deleted(other));
        let shared_rows = BTreeSet::from_iter(staying.flat_map(|other| &other.rows));
        for run in runs {
            let own_rows = run.rows.iter().filter(|row| !shared_rows.contains(row));
            self.delete_tree(run).delete_all(own_rows.copied());
            if let Some(frames) = sound.frames_of(run)
                && shared_rows.contains(&frames.completion)
            {
                let success = HookEnd {
                    exit: Some(0),
                    ..HookEnd::default()
                };
                self.change_json(frames.completion, |frame| {
                    sound.forger.set_ending(frame, &success)
                });
            }
        }
        self
    }

    /// Every row that tells of the run's process tree is gone.
    pub fn delete_tree(&mut self, run: &HookRun<'_>) -> &mut Self {
        if let Some(tree) = run.tree {
            let number = tree.observation.tree;
            self.delete_all(self.sound.rows_where(|entry| entry.tree() == Some(number)));
        }
        self
    }

    pub fn insert_after(&mut self, row: RowIndex, entry: Entry) -> &mut Self {
        self.entries_at(row).push(entry);
        self
    }

    pub fn duplicate(&mut self, row: RowIndex) -> &mut Self {
        self.insert_after(row, self.sound.entry(row).clone())
    }

    pub fn move_after(&mut self, row: RowIndex, after: RowIndex) -> &mut Self {
        self.delete(row);
        self.insert_after(after, self.sound.entry(row).clone())
    }

    /// Whoever sent the frame in this row sends this line next.
    pub fn insert_frame(&mut self, after: RowIndex, line: impl ToString) -> &mut Self {
        let mut frame = self.sound.entry(after).clone();
        if let Entry::Frame { raw, .. } = &mut frame {
            *raw = line.to_string();
            self.insert_after(after, frame);
        }
        self
    }
}

/// What a row holds.
impl Forgery<'_> {
    pub fn change(&mut self, row: RowIndex, edit: impl FnOnce(&mut Entry)) -> &mut Self {
        if let Some(entry) = self.entries_at(row).first_mut() {
            edit(entry);
        }
        self
    }

    /// Sets one of the row's own fields, unless the row could then no longer be read.
    pub fn set_field(&mut self, row: RowIndex, path: &str, new: impl Into<Value>) -> &mut Self {
        self.change(row, |entry| {
            let mut fields = json!(entry);
            put(&mut fields, path, new);
            if let Ok(changed) = serde_json::from_value(fields) {
                *entry = changed;
            }
        })
    }

    /// Edits the JSON in the row's `raw`.
    pub fn change_json(&mut self, row: RowIndex, edit: impl FnOnce(&mut Value)) -> &mut Self {
        self.change(row, |entry| change_raw_json(entry, edit))
    }

    /// Sets one value of the JSON in the row's `raw`.
    pub fn set_json(&mut self, row: RowIndex, path: &str, new: impl Into<Value>) -> &mut Self {
        self.change_json(row, |json| put(json, path, new))
    }

    /// Replaces a text wherever the `raw` of these rows holds it.
    pub fn replace_text(&mut self, rows: &[RowIndex], old: &str, new: &str) -> &mut Self {
        for &row in rows {
            self.change(row, |entry| {
                if let Some(raw) = raw_mut(entry) {
                    *raw = raw.replace(old, new);
                }
            });
        }
        self
    }

    /// The row names a session that its process never had.
    pub fn name_another_session(&mut self, row: RowIndex) -> &mut Self {
        let raw = self.sound.entry(row).raw().unwrap_or_default();
        if let Some(process) = self.sound.facts.timeline.process_at(row)
            && let Some(session) = self
                .sound
                .sessions_of(process)
                .iter()
                .find(|id| raw.contains(*id))
        {
            self.replace_text(&[row], session, "another-session");
        }
        self
    }
}

/// Edits that take several rows to tell.
impl Forgery<'_> {
    /// Every hook's input that names a permission mode names this one.
    pub fn set_hooks_mode(&mut self, mode: &str) -> &mut Self {
        for row in self.sound.rows_where(Entry::holds_hook_input) {
            if HookInput(self.sound.json(row)).permission_mode().is_some() {
                self.set_json(row, "permission_mode", mode);
            }
        }
        self
    }

    /// The client says that a model answered in the turn that ends at this row.
    pub fn add_model_turn(&mut self, end: RowIndex) -> &mut Self {
        self.delete(end);
        for frame in self
            .sound
            .forger
            .end_after_a_model_turn(self.sound.json(end))
        {
            self.insert_frame(end, frame);
        }
        self
    }

    /// The recorder and the client both tell of another ending. A run whose end the recorder did
    /// not see is left alone.
    pub fn change_ending(&mut self, run: &HookRun<'_>, edit: impl Fn(&mut HookEnd)) -> &mut Self {
        let Some(recorded) = self.sound.recorded_end(run) else {
            return self;
        };
        let mut end = recorded.end.clone();
        edit(&mut end);
        end.signal = end.signal.filter(|_| end.exit.is_none() && !end.cut_off);
        if let Some(frames) = self.sound.frames_of(run) {
            let forger = self.sound.forger;
            self.change_json(frames.completion, |frame| forger.set_ending(frame, &end));
        }
        self.change(recorded.row, |entry| *entry = Entry::HookEnd(end))
    }

    /// By both witnesses, the hook gave this answer.
    pub fn set_answer(&mut self, run: &HookRun<'_>, answer: ForgedAnswer<'_>) -> &mut Self {
        self.change_ending(run, |end| {
            end.exit = Some(answer.exit);
            end.stdout = answer.stdout.into();
            end.stderr = answer.stderr.into();
        })
    }

    /// The model request in this row gains a message.
    pub fn show_model(&mut self, request: RowIndex, text: &str) -> &mut Self {
        let raw = self.sound.forger.message(text).to_string();
        let id = part_id(&raw);
        self.set_field(request, "messages/+", id.as_str());
        self.entries_at(request).insert(0, Entry::Part { id, raw });
        self
    }
}

/// How a hook is made to end.
#[derive(Clone, Copy)]
pub struct ForgedAnswer<'a> {
    exit: i32,
    stdout: &'a str,
    pub stderr: &'a str,
}

impl<'a> ForgedAnswer<'a> {
    /// Some clients take a guard's bare exit 1 for its refusal, so this one shows its stack.
    pub const CRASH: Self = Self {
        exit: 1,
        stdout: "",
        stderr: "Traceback (most recent call last):\nValueError: it broke\n",
    };

    /// It exits 0.
    pub fn success(stdout: &'a str) -> Self {
        Self {
            exit: 0,
            stdout,
            stderr: "",
        }
    }

    pub fn error(exit: i32, stderr: &'a str) -> Self {
        Self {
            exit,
            stdout: "",
            stderr,
        }
    }
}

/// The `raw` of a row in which a client, a hook or a model request left JSON.
pub fn raw_mut(entry: &mut Entry) -> Option<&mut String> {
    if let Entry::Frame { raw, .. }
    | Entry::Marker { raw, .. }
    | Entry::HookStart { raw, .. }
    | Entry::Part { raw, .. } = entry
    {
        return Some(raw);
    }
    None
}

/// The text stays exactly as it was if the edit changes nothing.
pub fn change_raw_json(entry: &mut Entry, edit: impl FnOnce(&mut Value)) {
    let Some(raw) = raw_mut(entry) else {
        return;
    };
    let before = json::parse(raw);
    let mut after = before.clone();
    edit(&mut after);
    if after != before {
        *raw = after.to_string();
    }
}
