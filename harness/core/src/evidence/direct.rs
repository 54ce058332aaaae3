//! The hooks that the guest fired directly, each as a `HookRun` like the one that it copies.
//!
//! The client knows nothing of them. What can be checked is that each copies the right launch, and
//! that each has its tree.

use std::collections::{BTreeMap, HashMap};

use super::breach::{Breach, TreeBreach};
use super::facts::Facts;
use super::hook_run::{HookRun, RunEnding};
use super::join::{read_answers, read_trees};
use super::tree::ProcessTree;
use crate::client::{Op, RecordedLaunch};
use crate::format::journal::{Entry, HookEnd, RowIndex};
use crate::format::observation::Origin;
use crate::format::trial::{FileEnd, Target};
use crate::hook::HookInput;
use crate::hook::answer::Answer;
use crate::rules::Rejections;

pub struct DirectFacts<'a> {
    pub target: &'a Target,
    /// The place in [`Facts::runs`] of the client's own run, which this one copies.
    pub original: usize,
    /// Its input is the original's, without the change.
    pub run: HookRun<'a>,
    pub files: &'a BTreeMap<String, FileEnd>,
}

/// Makes runs of the ends that the guest recorded.
pub struct Copier<'f, 'a> {
    facts: &'f Facts<'a>,
    pub launches: Vec<RecordedLaunch<'a>>,
    originals: HashMap<u32, usize>,
    /// By the row that has their ends, and in the order of those.
    trees: HashMap<RowIndex, Vec<ProcessTree<'a>>>,
}

impl<'f, 'a> Copier<'f, 'a> {
    pub fn new(facts: &'f Facts<'a>, rejections: &mut Rejections<Breach>) -> Self {
        Self {
            facts,
            launches: recorded_launches(facts),
            originals: places_by_number(facts),
            trees: trees_by_row(facts, rejections),
        }
    }

    /// The run that has this place among a row's ends, and the place of its original.
    pub fn copy(&self, row: RowIndex, place: usize, end: &HookEnd) -> Option<(HookRun<'a>, usize)> {
        let original = *self.originals.get(&end.run)?;
        let tree = self.trees.get(&row).and_then(|trees| trees.get(place));
        let run = copy_of(
            self.facts,
            &self.facts.runs[original],
            row,
            end,
            tree.copied(),
        );
        Some((run, original))
    }
}

pub fn read<'a>(
    copier: &Copier<'_, 'a>,
    rejections: &mut Rejections<Breach>,
) -> Vec<DirectFacts<'a>> {
    let facts = copier.facts;
    let mut all = Vec::new();
    for (&row, op) in &facts.timeline.ops {
        let (Entry::DirectRun(direct), Op::FireDirectly { target, .. }) =
            (facts.timeline.entry(row), op)
        else {
            continue;
        };
        let due = facts
            .spec
            .launch_to_copy(target, copier.launches.iter().copied());
        if direct.end.as_ref().map(|end| end.run) != due {
            rejections.add(Breach::OtherLaunchCopied, [row]);
        } else if let Some((run, original)) =
            direct.end.as_ref().and_then(|end| copier.copy(row, 0, end))
        {
            all.push(DirectFacts {
                target,
                original,
                run,
                files: &direct.files,
            });
        }
    }
    all
}

/// Each end has one tree, which comes before its row.
fn trees_by_row<'a>(
    facts: &Facts<'a>,
    rejections: &mut Rejections<Breach>,
) -> HashMap<RowIndex, Vec<ProcessTree<'a>>> {
    let trees = read_trees(facts);
    let is_observed = facts.is_observed();
    let mut by_row = HashMap::new();
    let mut unclaimed: Vec<ProcessTree<'a>> = Vec::new();
    let mut strays = Vec::new();
    for (row, entry) in facts.timeline.entries() {
        if let Entry::Observation(observation) = entry
            && observation.origin == Origin::Direct
        {
            unclaimed.push(trees[&observation.tree]);
        } else if let Some(ends) = entry.direct_ends() {
            let own = unclaimed.split_off(unclaimed.len().saturating_sub(ends.len()));
            if is_observed && own.len() < ends.len() {
                rejections.add(Breach::Tree(TreeBreach::Missing), [row]);
            }
            strays.append(&mut unclaimed);
            by_row.insert(row, own);
        }
    }
    for stray in strays.into_iter().chain(unclaimed) {
        rejections.add(Breach::Tree(TreeBreach::Stray), [stray.row]);
    }
    by_row
}

fn recorded_launches<'a>(facts: &Facts<'a>) -> Vec<RecordedLaunch<'a>> {
    let mut launches = Vec::new();
    for (row, entry) in facts.timeline.entries() {
        if let Entry::HookStart {
            run,
            command,
            root,
            raw,
        } = entry
        {
            launches.push(RecordedLaunch {
                run: *run,
                command,
                root: root.as_deref(),
                raw,
                event: facts.spec.event_of(HookInput(facts.timeline.json(row))),
                call: facts.call_at(row),
            });
        }
    }
    launches
}

/// The place in [`Facts::runs`] of each recorded run, by the recorder's number.
fn places_by_number(facts: &Facts<'_>) -> HashMap<u32, usize> {
    let mut places = HashMap::new();
    for (place, run) in facts.runs.iter().enumerate() {
        if let Entry::HookStart { run: number, .. } = facts.timeline.entry(run.first_row()) {
            places.insert(*number, place);
        }
    }
    places
}

fn copy_of<'a>(
    facts: &Facts<'a>,
    original: &HookRun<'a>,
    row: RowIndex,
    end: &HookEnd,
    tree: Option<ProcessTree<'a>>,
) -> HookRun<'a> {
    let ending = if end.cut_off {
        RunEnding::TimedOut
    } else {
        RunEnding::Ended
    };
    let mut run = HookRun {
        phase: facts.timeline.phase_of[row],
        rows: vec![row],
        witnesses: Vec::new(),
        stdout: end.stdout.as_str().into(),
        stderr: end.stderr.as_str().into(),
        exit: end.exit,
        signal: end.signal,
        duration_ms: Some(end.duration_ms),
        ending,
        complaint: String::new(),
        answer: Answer::default(),
        tree,
        ..original.clone()
    };
    read_answers(facts, std::slice::from_mut(&mut run));
    run
}
