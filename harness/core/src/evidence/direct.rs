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

pub fn read<'a>(facts: &Facts<'a>, rejections: &mut Rejections<Breach>) -> Vec<DirectFacts<'a>> {
    let launches = recorded_launches(facts);
    let originals = places_by_number(facts);
    let trees = read_trees(facts);
    let mut unclaimed_tree: Option<ProcessTree<'a>> = None;
    let mut all = Vec::new();
    for (row, entry) in facts.timeline.entries() {
        if let Entry::Observation(observation) = entry
            && observation.origin == Origin::Direct
            && let Some(stray) = unclaimed_tree.replace(trees[&observation.tree])
        {
            rejections.add(Breach::Tree(TreeBreach::Stray), [stray.row]);
        }
        let (Entry::DirectRun(direct), Some(Op::FireDirectly { target, .. })) =
            (entry, facts.timeline.ops.get(&row))
        else {
            continue;
        };
        let due = facts.spec.launch_to_copy(target, launches.iter().copied());
        if direct.end.as_ref().map(|end| end.run) != due {
            rejections.add(Breach::OtherLaunchCopied, [row]);
            continue;
        }
        let Some(end) = &direct.end else {
            continue;
        };
        let tree = unclaimed_tree.take();
        if facts.is_observed() && tree.is_none() {
            rejections.add(Breach::Tree(TreeBreach::Missing), [row]);
        }
        if let Some(&original) = originals.get(&end.run) {
            all.push(DirectFacts {
                target,
                original,
                run: copy_of(facts, &facts.runs[original], row, end, tree),
                files: &direct.files,
            });
        }
    }
    if let Some(stray) = unclaimed_tree {
        rejections.add(Breach::Tree(TreeBreach::Stray), [stray.row]);
    }
    all
}

fn recorded_launches<'a>(facts: &Facts<'a>) -> Vec<RecordedLaunch<'a>> {
    let mut launches = Vec::new();
    for (_, entry) in facts.timeline.entries() {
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
