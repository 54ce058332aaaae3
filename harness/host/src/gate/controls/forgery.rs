//! A copy of a sound receipt that is being corrupted: how to find a target in it, and how to change it.
//!
//! A row is always known by its number in the sound journal, whatever has been deleted or inserted since.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::Forger;
use crate::brief::Brief;
use crate::client::facts::{Reading, TurnFacts};
use crate::gate::Case;
use crate::gate::hook_runs::HookRun;
use crate::gate::outcome::Report;
use crate::inputs::{Inputs, Purpose};
use crate::journal::{Entry, HookEnd, Row, part_id};
use crate::json::Lenient;
use crate::receipt::sign::Signers;
use crate::receipt::{Evidence, Files, JOURNAL, REPORT, SIGNATURE, SUMS, seal_lines};
use crate::rules::{self, Group, Rule};
use crate::scenario::{Action, Expect};

#[derive(Clone)]
pub struct Forgery<'a> {
    pub brief: &'a Brief<'a>,
    pub reading: &'a Reading,
    pub(super) case: &'a Case<'a>,
    pub(super) report: &'a Report,
    pub(super) sound_files: &'a Files,
    pub(super) signers: Option<Signers>,
    evidence: &'a Evidence,
    /// What stands in the place of a row: nothing, another, or several.
    edits: BTreeMap<usize, Vec<Entry>>,
    inputs: Option<Inputs>,
    /// Once bytes are corrupted, the evidence is read from these.
    files: Option<Files>,
}

/// Sets the value at a path such as `plugins/0/name`, making objects on the way. `+` appends to a list.
pub fn put(value: &mut Value, path: &str, new: impl Into<Value>) {
    let place = path.split('/').fold(value, |place, key| {
        let index = if key == "+" {
            let items = [place.items(), &[Value::Null]].concat();
            *place = items.into();
            Some(place.items().len() - 1)
        } else {
            key.parse()
                .ok()
                .filter(|index| *index < place.items().len())
        };
        if index.is_none() && !place.is_object() {
            *place = Value::Null;
        }
        match index {
            Some(index) => &mut place[index],
            None => &mut place[key],
        }
    });
    *place = new.into();
}

pub(super) fn raw_mut(entry: &mut Entry) -> Option<&mut String> {
    match entry {
        Entry::Frame { raw, .. }
        | Entry::Marker { raw, .. }
        | Entry::HookStart { raw, .. }
        | Entry::Part { raw, .. } => Some(raw),
        _ => None,
    }
}

/// Finding a target.
impl<'a> Forgery<'a> {
    pub(super) fn of(
        case: &'a Case<'a>,
        sound_files: &'a Files,
        evidence: &'a Evidence,
        report: &'a Report,
    ) -> Self {
        let (brief, reading, edits) = (case.brief, case.reading, BTreeMap::new());
        Self {
            brief,
            reading,
            case,
            report,
            sound_files,
            signers: None,
            evidence,
            edits,
            inputs: None,
            files: None,
        }
    }

    pub(super) fn forger(&self) -> &'static dyn Forger {
        self.brief.client.forger()
    }

    /// `check --allow` silences a rule, and a run that lacked a tool is not held against its hooks.
    pub(super) fn judges(&self, rule: &Rule) -> bool {
        let allowed = matches!(&self.brief.inputs.purpose, Purpose::Check { allow, .. } if allow.contains(rule.id));
        let is_about_hooks =
            matches!(rule.group, Group::Expectation | Group::Hook) || rule == &rules::TOOLS_PRESENT;
        !is_about_hooks || !(allowed || self.breaks(&rules::TOOLS_PRESENT))
    }

    pub fn breaks(&self, rule: &Rule) -> bool {
        self.report
            .findings
            .iter()
            .any(|finding| finding.rule == rule.id)
    }

    pub fn json(&self, row: usize) -> &'a Value {
        self.case.course.rows[row].json()
    }

    pub fn rows(&self, wanted: impl Fn(&Entry) -> bool) -> impl DoubleEndedIterator<Item = usize> {
        self.case
            .entries()
            .filter(move |(_, entry)| wanted(entry))
            .map(|(row, _)| row)
    }

    /// The first such frame of the client's between a turn's prompt and its end.
    pub fn frame_in(&self, turn: &TurnFacts, wanted: impl Fn(&Value) -> bool) -> Option<usize> {
        (turn.sent..turn.ended?)
            .find(|row| self.case.entry(*row).is_from_client() && wanted(self.json(*row)))
    }

    /// The first such request of the harness's, and the reply to it.
    pub fn exchange(&self, wanted: impl Fn(&Value) -> bool) -> Option<(usize, usize)> {
        let is_request = |row: &usize| {
            matches!(self.case.entry(*row), Entry::Frame { .. }) && wanted(self.json(*row))
        };
        let request = self.case.course.ops.keys().copied().find(is_request)?;
        let is_reply = |row: &usize| {
            self.case.entry(*row).is_from_client() && self.forger().is_reply(self.json(*row))
        };
        Some((
            request,
            (request..self.case.course.rows.len()).find(is_reply)?,
        ))
    }

    /// Whether the phase is a step that prompts, and can begin no other session.
    pub(super) fn is_plain(&self, phase: usize) -> bool {
        let stays = |action: &Action| !matches!(action, Action::Subagent(_) | Action::Do(_));
        self.reading.turns.contains_key(&phase)
            && self
                .case
                .step(phase)
                .is_some_and(|step| stays(&step.action))
    }

    /// Whether the step after this row's is a probe.
    pub fn is_probed_next(&self, row: usize) -> bool {
        self.case.is_probe(self.case.course.phase_of[row] + 1)
    }

    pub fn plain_turn(&self) -> Option<&'a TurnFacts> {
        self.reading
            .turns
            .iter()
            .find(|(phase, _)| self.is_plain(**phase))
            .map(|(_, turn)| turn)
    }

    /// A probe's turn, where no probe used a model.
    pub fn probe(&self) -> Option<&'a TurnFacts> {
        let first = self
            .reading
            .turns
            .iter()
            .find(|(phase, _)| self.case.is_probe(**phase));
        first
            .map(|(_, turn)| turn)
            .filter(|_| !self.breaks(&rules::NO_MODEL_USE))
    }

    /// The first step that met all its expectations and has one from which `pick` takes something.
    pub(super) fn expecting<T>(
        &self,
        pick: impl Fn(&'a Expect) -> Option<T>,
    ) -> Option<(usize, T)> {
        let missed = self
            .report
            .findings
            .iter()
            .filter(|finding| finding.scenario_line.is_some());
        let missed: Vec<usize> = missed
            .filter_map(|finding| finding.rows.first().copied())
            .collect();
        let mut met = self
            .case
            .phases()
            .filter(|(phase, _)| !missed.contains(&self.case.course.rows_of(*phase).start));
        met.find_map(|(phase, _)| {
            let mut expectations = self
                .case
                .step(phase)?
                .expectations(self.brief.client.name());
            Some((phase, expectations.find_map(|(_, expect)| pick(expect))?))
        })
    }

    pub fn turn_expecting(&self, wanted: impl Fn(&Expect) -> bool) -> Option<&'a TurnFacts> {
        self.reading
            .turns
            .get(&self.expecting(|expect| wanted(expect).then_some(()))?.0)
    }

    /// The row and content of the recorder's last word on a run.
    pub(super) fn recorded_end(&self, run: &HookRun<'_>) -> Option<(usize, &'a HookEnd)> {
        let end = |row: &usize| {
            if let Entry::HookEnd(end) = self.case.entry(*row) {
                Some((*row, end))
            } else {
                None
            }
        };
        run.rows.iter().find_map(end)
    }

    /// The client's start and completion of a run.
    pub(super) fn frames_of(&self, run: &HookRun<'_>) -> Option<(usize, usize)> {
        let mut frames = run
            .rows
            .iter()
            .copied()
            .filter(|row| self.case.entry(*row).is_from_client());
        frames.next().zip(frames.next())
    }
}

/// Changing it. Each edit gives `None` if it would change nothing.
impl Forgery<'_> {
    pub(super) fn slot(&mut self, row: usize) -> &mut Vec<Entry> {
        self.edits
            .entry(row)
            .or_insert_with(|| vec![self.case.entry(row).clone()])
    }

    pub fn delete(&mut self, rows: impl IntoIterator<Item = usize>) -> Option<()> {
        rows.into_iter().map(|row| self.slot(row).clear()).last()
    }

    pub fn insert_after(&mut self, row: usize, entry: Entry) -> Option<()> {
        self.slot(row).push(entry);
        Some(())
    }

    pub fn duplicate(&mut self, row: usize) -> Option<()> {
        self.insert_after(row, self.case.entry(row).clone())
    }

    pub fn move_after(&mut self, row: usize, after: usize) -> Option<()> {
        self.delete([row])?;
        self.insert_after(after, self.case.entry(row).clone())
    }

    /// The client sends this line after that frame.
    pub fn insert_frame(&mut self, after: usize, line: impl ToString) -> Option<()> {
        let mut entry = Some(self.case.entry(after).clone()).filter(Entry::is_from_client)?;
        *raw_mut(&mut entry)? = line.to_string();
        self.insert_after(after, entry)
    }

    pub fn change(
        &mut self,
        row: usize,
        edit: impl FnOnce(&mut Entry) -> Option<()>,
    ) -> Option<()> {
        let entry = self.slot(row).first_mut()?;
        let before = entry.clone();
        edit(entry)?;
        (*entry != before).then_some(())
    }

    /// Sets one of the row's own fields.
    pub fn set_field(&mut self, row: usize, path: &str, new: impl Into<Value>) -> Option<()> {
        self.change(row, |entry| {
            let mut fields = serde_json::to_value(&*entry).ok()?;
            put(&mut fields, path, new);
            serde_json::from_value(fields)
                .ok()
                .map(|changed| *entry = changed)
        })
    }

    /// Edits the JSON in the row's `raw`.
    pub fn edit(&mut self, row: usize, edit: impl FnOnce(&mut Value)) -> Option<()> {
        self.change(row, |entry| {
            let raw = raw_mut(entry)?;
            let before = crate::json::parse(raw);
            let mut after = before.clone();
            edit(&mut after);
            (after != before).then(|| *raw = after.to_string())
        })
    }

    pub fn set(&mut self, row: usize, path: &str, new: impl Into<Value>) -> Option<()> {
        self.edit(row, |json| put(json, path, new))
    }

    /// Replaces a text wherever the `raw` of these rows holds it.
    pub fn replace(
        &mut self,
        rows: impl IntoIterator<Item = usize>,
        old: &str,
        new: &str,
    ) -> Option<()> {
        let case = self.case;
        let holding = rows
            .into_iter()
            .filter(|row| case.entry(*row).raw().is_some_and(|raw| raw.contains(old)));
        holding
            .filter_map(|row| {
                self.change(row, |entry| {
                    raw_mut(entry).map(|raw| *raw = raw.replace(old, new))
                })
            })
            .last()
    }

    /// Every hook's input names this permission mode, if it names one.
    pub fn set_hooks_mode(&mut self, mode: &str) {
        let inputs =
            self.rows(|entry| matches!(entry, Entry::Marker { .. } | Entry::HookStart { .. }));
        for row in inputs
            .filter(|row| !self.json(*row)["permission_mode"].is_null())
            .collect::<Vec<_>>()
        {
            self.set(row, "permission_mode", mode);
        }
    }

    /// The client says that a model answered the first probe.
    pub(super) fn add_model_turn(&mut self) -> Option<()> {
        let end = self.probe()?.ended?;
        self.delete([end])?;
        self.forger()
            .after_a_model_turn(self.json(end))
            .iter()
            .try_for_each(|frame| self.insert_frame(end, frame))
    }

    /// The recorder and the client both tell of another ending.
    pub(super) fn retell(&mut self, run: &HookRun<'_>, edit: impl Fn(&mut HookEnd)) -> Option<()> {
        let ((row, end), forger) = (self.recorded_end(run)?, self.forger());
        let mut end = end.clone();
        edit(&mut end);
        if let Some((_, completion)) = self.frames_of(run) {
            self.edit(completion, |frame| forger.retell(frame, &end));
        }
        self.change(row, |entry| {
            *entry = Entry::HookEnd(end);
            Some(())
        })
    }

    /// The model request in this row gains a message.
    pub(super) fn show_model(&mut self, row: usize, text: &str) -> Option<()> {
        let raw = self.forger().message(text).to_string();
        let id = part_id(&raw);
        self.set_field(row, "messages/+", &*id)?;
        self.slot(row).insert(0, Entry::Part { id, raw });
        Some(())
    }

    pub(super) fn inputs(&mut self) -> &mut Inputs {
        self.inputs.get_or_insert_with(|| self.brief.inputs.clone())
    }

    /// Adds to the scenario, if it is then still one.
    pub fn add_step(&mut self, step: &str) -> Option<()> {
        let scenario = &mut self.inputs().scenario;
        (scenario.built_in, scenario.text) =
            (false, format!("{}\n[[step]]\n{step}\n", scenario.text));
        crate::scenario::parse(&scenario.text).ok().map(drop)
    }

    /// The receipt's bytes, sealed again without the report or a signature.
    pub(super) fn bytes(&mut self) -> &mut BTreeMap<String, Vec<u8>> {
        if self.files.is_none() {
            let mut files = self.sound_files.clone();
            files
                .bytes
                .retain(|name, _| name != REPORT && name != SIGNATURE);
            files.bytes.insert(SUMS.into(), seal_lines(&files).into());
            self.files = Some(files);
        }
        &mut self.files.get_or_insert_default().bytes
    }

    pub(super) fn reseal(&mut self) -> Option<()> {
        let files = self.files.as_mut()?;
        files
            .bytes
            .insert(SUMS.into(), seal_lines(files).into())
            .map(drop)
    }

    /// The corrupted evidence. Its rows have no numbers, so they are as if renumbered and resealed.
    pub(super) fn finish(mut self) -> Option<Evidence> {
        if let Some(files) = &self.files {
            // Parsing is most of the cost, and few controls touch the journal's bytes.
            let add_rows = |evidence: &mut Evidence, journal: &[u8]| match self
                .sound_files
                .bytes
                .get(JOURNAL)
            {
                Some(sound) if sound == journal => evidence.rows.clone_from(&self.evidence.rows),
                _ => evidence.read_journal(journal),
            };
            return Evidence::read_with(files, self.signers.as_ref(), add_rows).ok();
        }
        let mut rows = Vec::with_capacity(self.evidence.rows.len());
        for (index, row) in self.evidence.rows.iter().enumerate() {
            match self.edits.remove(&index) {
                Some(entries) => {
                    rows.extend(entries.into_iter().map(|entry| Arc::new(Row::new(entry))))
                }
                None => rows.push(row.clone()),
            }
        }
        let inputs = self.inputs.or_else(|| self.evidence.inputs.clone());
        Some(Evidence {
            inputs,
            record: self.evidence.record.clone(),
            rows,
            ..Evidence::default()
        })
    }
}
