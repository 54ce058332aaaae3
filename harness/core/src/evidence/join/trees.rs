//! Gives each hook run its process tree: a recorded one by the recorder's number, and one in exec
//! form by its arguments and its turn.

use std::collections::{BTreeMap, HashMap};

use crate::client::may_be_started_as;
use crate::evidence::facts::Facts;
use crate::evidence::hook_run::{HookRun, RunEnding};
use crate::evidence::tree::ProcessTree;
use crate::format::frozen::Witness;
use crate::format::journal::Entry;
use crate::format::observation::{Origin, TreeNumber};
use crate::hook::answer::Answer;
use crate::hook::{HookForm, Role};

/// Returns the trees that are no hook's.
pub fn attach_trees<'a>(facts: &Facts<'a>, runs: &mut [HookRun<'a>]) -> Vec<ProcessTree<'a>> {
    let mut recorded = HashMap::new();
    let mut others = Vec::new();
    for tree in read_trees(facts).into_values() {
        match tree.observation.origin {
            Origin::Recorder(number) => {
                recorded.insert(number, tree);
            }
            Origin::Client | Origin::Guest => others.push(tree),
            Origin::Direct => {}
        }
    }
    others.sort_by_key(|tree| tree.observation.phase);
    for run in runs {
        if let Entry::HookStart { run: number, .. } = facts.timeline.entry(run.first_row()) {
            run.tree = recorded.remove(number);
        } else if run.has_form(HookForm::Exec) {
            run.tree = take_tree_of(run, &mut others);
            // The client takes the guest's kill for an exit code.
            if run.tree.is_some_and(|tree| tree.observation.cut_off) {
                run.ending = RunEnding::TimedOut;
                run.exit = None;
                run.answer = Answer::default();
            }
        }
    }
    others
}

pub fn read_trees<'a>(facts: &Facts<'a>) -> BTreeMap<TreeNumber, ProcessTree<'a>> {
    let mut trees = BTreeMap::new();
    for (row, entry) in facts.timeline.entries() {
        if let Entry::Observation(observation) = entry {
            let tree = ProcessTree {
                row,
                observation,
                aftermath: None,
            };
            trees.insert(observation.tree, tree);
        } else if let Entry::Aftermath(aftermath) = entry
            && let Some(tree) = trees.get_mut(&aftermath.tree)
        {
            tree.aftermath = Some(aftermath);
        }
    }
    trees
}

/// The first that fits in the run's own phase. A client may tell of some runs a phase late, and
/// those take the last that fits before it.
fn take_tree_of<'a>(
    run: &HookRun<'_>,
    trees: &mut Vec<ProcessTree<'a>>,
) -> Option<ProcessTree<'a>> {
    let start = trees.partition_point(|tree| tree.observation.phase < run.phase);
    let end = trees.partition_point(|tree| tree.observation.phase <= run.phase);
    let mut place = (start..end).find(|&place| fits(&trees[place], run));
    if place.is_none() && may_be_told_late(run) {
        place = trees[..start].iter().rposition(|tree| fits(tree, run));
    }
    Some(trees.remove(place?))
}

fn may_be_told_late(run: &HookRun<'_>) -> bool {
    !run.witnesses.contains(&Witness::Frames) || run.role == Role::OpensSession
}

fn fits(tree: &ProcessTree<'_>, run: &HookRun<'_>) -> bool {
    let mut declarations = run.attribution.declarations.iter();
    declarations.any(|hook| may_be_started_as(hook, tree.observation))
}
