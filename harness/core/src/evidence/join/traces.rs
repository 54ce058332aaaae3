//! Runs as the hook's own side tells them: by a marker, or by the recorder's two rows.

use std::collections::{BTreeSet, HashMap};

use crate::client::RunStatus;
use crate::evidence::breach::Breach;
use crate::evidence::facts::Facts;
use crate::evidence::hook_run::{Attribution, HookRun, Owner, RunEnding};
use crate::format::frozen::Witness;
use crate::format::journal::{Entry, HookEnd, RowIndex};
use crate::format::layout::MARKER_FIELD;
use crate::hook::answer::Answer;
use crate::hook::marker::{self, BLOCKER};
use crate::hook::{HookInput, Role};
use crate::rules::Rejections;
use crate::scenario::Action;

/// A run that left a marker, or that the recorder saw.
pub struct Trace<'a> {
    pub run: HookRun<'a>,
    /// The recorder's second row. A marker has none, nor has a hook that never ended.
    pub end: Option<&'a HookEnd>,
}

/// A run of which nothing is known yet but that this witness tells of it.
pub fn blank_run<'a>(
    facts: &Facts<'a>,
    row: RowIndex,
    event: &str,
    witness: Witness,
) -> HookRun<'a> {
    HookRun {
        phase: facts.timeline.phase_of[row],
        rows: vec![row],
        witnesses: vec![witness],
        event: event.into(),
        role: facts.spec.role_of(event),
        matched_value: String::new(),
        command: String::new(),
        root: None,
        plugin: None,
        marker: None,
        input: HookInput::UNOBSERVED,
        call: "",
        stdout: "".into(),
        stderr: "".into(),
        exit: None,
        signal: None,
        duration_ms: None,
        ending: RunEnding::Ended,
        complaint: String::new(),
        owner: Owner::Unknown,
        attribution: Attribution::default(),
        answer: Answer::default(),
        tree: None,
    }
}

pub fn read<'a>(facts: &Facts<'a>, rejections: &mut Rejections<Breach>) -> Vec<Trace<'a>> {
    let is_synthetic = facts.spec.is_synthetic;
    let mut traces: Vec<Trace<'a>> = Vec::new();
    // For each id of the recorder's whose run has not ended, its place in `traces`.
    let mut open: HashMap<u32, usize> = HashMap::new();

    for (row, entry) in facts.timeline.entries() {
        if let Entry::Marker { build, .. } = entry {
            let run = marked_run(facts, row, build);
            if !is_genuine_marker(facts, &run, build) {
                rejections.add(Breach::StrayMarker, [row]);
            }
            traces.push(Trace { run, end: None });
        } else if let Entry::HookStart {
            run: id,
            command,
            root,
            ..
        } = entry
        {
            // The synthetic plugin runs without the recorder.
            if open.insert(*id, traces.len()).is_some() || is_synthetic {
                rejections.add(Breach::StrayRecordedStart, [row]);
            }
            let run = HookRun {
                command: command.clone(),
                root: root.as_deref(),
                ending: RunEnding::Unfinished,
                ..run_with_input(facts, row, Witness::Recorder)
            };
            traces.push(Trace { run, end: None });
        } else if let Entry::HookEnd(end) = entry {
            match open.remove(&end.run) {
                Some(index) => traces[index].finish(row, end),
                None => rejections.add(Breach::StrayRecordedEnd, [row]),
            }
        } else if matches!(entry, Entry::Served { .. }) && is_synthetic {
            rejections.add(Breach::StrayHttpHook, [row]);
        }
    }
    traces
}

impl<'a> Trace<'a> {
    fn finish(&mut self, row: RowIndex, end: &'a HookEnd) {
        // With no signal to account for its end, the client or the guest killed the hook and its
        // recorder, which they do only at a time limit. The output is then partial.
        let was_killed_from_outside = end.exit.is_none() && end.signal.is_none() && end.partial;
        let run = &mut self.run;
        run.rows.push(row);
        run.stdout = end.stdout.as_str().into();
        run.stderr = end.stderr.as_str().into();
        run.exit = end.exit;
        run.signal = end.signal;
        run.duration_ms = Some(end.duration_ms);
        run.ending = if was_killed_from_outside {
            RunEnding::TimedOut
        } else {
            RunEnding::Ended
        };
        self.end = Some(end);
    }

    pub fn marker_row(&self) -> Option<RowIndex> {
        self.run.marker.is_some().then(|| self.run.first_row())
    }

    /// Whether the client may have seen more output than the recorder kept.
    pub fn is_partial(&self) -> bool {
        self.end.is_some_and(|end| end.partial)
    }
}

fn run_with_input<'a>(facts: &Facts<'a>, row: RowIndex, witness: Witness) -> HookRun<'a> {
    let input = HookInput(facts.timeline.json(row));
    HookRun {
        input,
        call: facts.call_at(row),
        matched_value: input.matched_value().into(),
        ..blank_run(facts, row, facts.spec.event_of(input), witness)
    }
}

fn marked_run<'a>(facts: &Facts<'a>, row: RowIndex, label: &'a str) -> HookRun<'a> {
    let run = run_with_input(facts, row, Witness::Marker);
    let field = facts.spec.setup.environment.get(MARKER_FIELD);
    HookRun {
        marker: Some(label),
        command: marker::command(label),
        stdout: marker::stdout(label, run.input, field.map(String::as_str)).into(),
        exit: Some(0),
        ..run
    }
}

/// Whether the marker is of this run's builds, this step and this workspace.
fn is_genuine_marker(facts: &Facts<'_>, run: &HookRun<'_>, label: &str) -> bool {
    let is_known = label == BLOCKER || facts.spec.inputs.build_index(label).is_some();
    let is_of_another_probe = facts.is_probe(run.phase)
        && run.role == Role::GatesPrompt
        && facts
            .turn(run.phase)
            .is_some_and(|turn| turn.prompt != run.input.prompt());
    // A `fire` step may take the session to a worktree, which a hook can put anywhere.
    let is_in_place = run.input.cwd().starts_with(&facts.spec.places.workspace)
        || facts
            .spec
            .has_action(|action| matches!(action, Action::Fire(_)));
    is_known && !is_of_another_probe && is_in_place
}

/// A run that the client saw succeed has the recorder's end too. Without it, any output would fit
/// the frames.
pub fn check_recorded_ends(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    let succeeded = facts
        .frames
        .announced
        .iter()
        .filter(|run| run.status == RunStatus::Success);
    let completions: BTreeSet<RowIndex> = succeeded.filter_map(|run| run.answered).collect();
    for run in &facts.runs {
        if run.ending == RunEnding::Unfinished
            && run.rows.iter().any(|row| completions.contains(row))
        {
            rejections.add(Breach::MissingRecordedEnd, run.rows.clone());
        }
    }
}
