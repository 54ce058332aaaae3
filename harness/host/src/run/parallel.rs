//! Runs work side by side, and hands back the results in order.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

const MAX_DEFAULT_JOBS: usize = 4;

/// How many runs go on at once unless the user says otherwise.
pub fn default_jobs() -> usize {
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    cores.min(MAX_DEFAULT_JOBS)
}

/// Works on up to `jobs` items at once. `done` gets each item with its result, in the items' order
/// and on the calling thread.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> R + Sync,
    mut done: impl FnMut(&T, R),
) {
    let next_unclaimed = &AtomicUsize::new(0);
    let work = &work;
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        for _ in 0..jobs.min(items.len()) {
            let sender = sender.clone();
            scope.spawn(move || {
                loop {
                    let index = next_unclaimed.fetch_add(1, Ordering::Relaxed);
                    let Some(item) = items.get(index) else { break };
                    if sender.send((index, work(item))).is_err() {
                        break;
                    }
                }
            });
        }
        // The loop below ends once every sender is gone.
        drop(sender);

        let mut waiting = BTreeMap::new();
        let mut next_due = 0;
        for (index, result) in receiver {
            waiting.insert(index, result);
            while let Some(result) = waiting.remove(&next_due) {
                done(&items[next_due], result);
                next_due += 1;
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order() {
        let items = Vec::from_iter(0..50);
        let mut seen = Vec::new();
        in_parallel(&items, 4, |item| item * 2, |_, result| seen.push(result));
        assert_eq!(seen, Vec::from_iter((0..100).step_by(2)));
    }
}
