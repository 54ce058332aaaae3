//! A `timeout` that was meant in milliseconds.

use crate::client::RunSpec;
use crate::hook::Declaration;
use crate::verdict::diagnosis::FaultAtLine;
use crate::verdict::fault::Fault;

/// People give milliseconds in halves of a second, from one second up.
const HALF_A_SECOND_MS: u64 = 500;
/// A hook that waits for a person may well be given whole days.
const DAY_SECONDS: u64 = 86_400;

pub fn in_milliseconds(spec: &RunSpec<'_>, hook: &Declaration) -> Option<FaultAtLine> {
    let written = hook.handler["timeout"].as_u64()?;
    let looks_like_it = written > HALF_A_SECOND_MS
        && written.is_multiple_of(HALF_A_SECOND_MS)
        && !written.is_multiple_of(DAY_SECONDS);
    looks_like_it.then(|| FaultAtLine {
        fault: Fault::TimeoutInMilliseconds(written),
        line: line_of_timeout(spec, hook, written).unwrap_or(hook.line),
    })
}

/// Of the lines with that timeout, the nearest to the hook's command.
fn line_of_timeout(spec: &RunSpec<'_>, hook: &Declaration, written: u64) -> Option<usize> {
    let text = spec.inputs.folder(hook.folder)?.text(&hook.file)?;
    let number = written.to_string();
    let lines = text.lines().zip(1..);
    lines
        .filter(|(line, _)| line.contains("timeout") && line.contains(&number))
        .map(|(_, line_number): (_, usize)| line_number)
        .min_by_key(|line_number| line_number.abs_diff(hook.line))
}
