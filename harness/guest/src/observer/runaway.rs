//! Ends a tree that forks without end, before it has taken the processes that the client needs.
//!
//! Only an audit does that: it must outlive whatever the plugin does, and judges no hook's success.

use std::collections::{BTreeMap, BTreeSet};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};
use tenterhook_core::format::observation::TreeNumber;

use super::processes;

/// A tree may have this share of the sandbox's processes.
const SHARE_OF_A_TREE: u64 = 4;
/// Nobody can fork under it, and it cannot be raised again.
const NO_MORE: Rlimit = Rlimit {
    current: Some(0),
    maximum: Some(0),
};

/// The trees that have more than their share.
pub fn find(quota: u64) -> Vec<TreeNumber> {
    let share = quota / SHARE_OF_A_TREE;
    if processes::thread_count() <= share {
        return Vec::new();
    }
    let mut sizes: BTreeMap<TreeNumber, u64> = BTreeMap::new();
    for tree in processes::tree_of_each() {
        *sizes.entry(tree).or_default() += 1;
    }
    sizes.retain(|_, size| *size > share);
    sizes.into_keys().collect()
}

/// Its first process is spared, since that may be the recorder, which has yet to tell of its end.
pub fn end(tree: TreeNumber, first_pid: Option<i32>) {
    let mut known = BTreeSet::new();
    // A fork that had begun before its limit fell ends only with the kill, or just before it. So
    // the last search must come after the last kill.
    loop {
        let mut stopped = stop_forks(tree, &mut known);
        if stopped.is_empty() {
            break;
        }
        stopped.retain(|pid| Some(*pid) != first_pid);
        for pid in stopped.into_iter().filter_map(Pid::from_raw) {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

/// Gives the members that were not yet `known`. Killing alone would only make room for more.
fn stop_forks(tree: TreeNumber, known: &mut BTreeSet<i32>) -> Vec<i32> {
    let mut stopped = Vec::new();
    // A process may fork before its turn comes, so the search goes on until it finds nobody new.
    loop {
        let count_before = stopped.len();
        for pid in processes::members_of(tree).filter(|pid| known.insert(*pid)) {
            // It may have ended since it was listed.
            let _ = prlimit(Pid::from_raw(pid), Resource::Nproc, NO_MORE);
            stopped.push(pid);
        }
        if stopped.len() == count_before {
            return stopped;
        }
    }
}
