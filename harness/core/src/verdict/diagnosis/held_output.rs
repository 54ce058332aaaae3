//! A hook that has exited, and whose client still waits: a process that it left has its output.

use crate::client::RunStatus;
use crate::evidence::{Facts, HookRun};
use crate::verdict::fault::Fault;

/// A process has the output for a moment even if it then redirects it. So the client's own time for
/// the hook must be this much longer than the recorder's.
const NOTICEABLE_MS: u64 = 1000;

pub fn held_output(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let end = facts.recorded_end(run)?;
    if !end.partial || run.is_async() || run.tree?.observation.left_running.is_empty() {
        return None;
    }
    let mut announced = facts.frames.announced.iter();
    let frames = announced.find(|frames| run.rows.contains(&frames.started))?;
    let waited_ms = frames.duration_ms?.saturating_sub(end.duration_ms);
    let has_given_up = frames.status == RunStatus::Cancelled;
    (has_given_up || waited_ms >= NOTICEABLE_MS).then(|| Fault::OutputHeld {
        waited_ms,
        is_answer_lost: has_given_up && run.answer.asks_for_something(),
    })
}
