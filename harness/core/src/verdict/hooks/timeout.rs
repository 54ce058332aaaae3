//! A `timeout` that was meant in milliseconds, or that the client does not grant.

use crate::client::RunSpec;
use crate::hook::Declaration;
use crate::verdict::diagnosis::FaultAtLine;
use crate::verdict::fault::Fault;

/// People give milliseconds in halves of a second, from one second up.
const HALF_A_SECOND_MS: u64 = 500;
/// A hook that waits for a person may well be given whole days.
const DAY_SECONDS: u64 = 86_400;

pub fn mistake(spec: &RunSpec<'_>, hook: &Declaration) -> Option<FaultAtLine> {
    let written = hook.handler["timeout"].as_u64()?;
    let fault = match spec.client.dialect.longest_timeout(hook) {
        Some(longest) if written > longest => Fault::TimeoutCut(longest),
        _ if looks_like_milliseconds(written) => Fault::TimeoutInMilliseconds,
        _ => return None,
    };
    let line = line_of_timeout(spec, hook, written).unwrap_or(hook.line);
    Some(FaultAtLine { fault, line })
}

fn looks_like_milliseconds(written: u64) -> bool {
    written > HALF_A_SECOND_MS
        && written.is_multiple_of(HALF_A_SECOND_MS)
        && !written.is_multiple_of(DAY_SECONDS)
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
