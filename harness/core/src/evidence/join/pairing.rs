//! Whether a client's frames, or a line of its log, tell of the same run as a trace.

use super::traces::Trace;
use crate::client::{AnnouncedRun, LoggedRun, RunStatus};
use crate::evidence::hook_run::{HookRun, RunEnding};
use crate::format::frozen::Witness;
use crate::hook::answer::EXIT_REFUSE;
use crate::hook::fills_template;
use crate::hook::marker::{self, BLOCKER};

/// How closely two accounts of a run must agree. All exact pairs are made first, so that a loose
/// one cannot take another run's frames.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Closeness {
    Exact,
    /// Allows for the ways in which clients are known to change a hook's output.
    Loose,
}

pub fn frames_fit(frames: &AnnouncedRun, trace: &Trace<'_>, closeness: Closeness) -> bool {
    let run = &trace.run;
    let names_another = frames
        .name
        .as_ref()
        .is_some_and(|name| name.command != run.command);
    if names_another || frames.status == RunStatus::Refused {
        return false;
    }
    match (run.marker, closeness) {
        (Some(label), _) => fit_marker(frames, run, label),
        // A status alone says nothing of a run whose output was still open.
        (None, Closeness::Exact) if frames.stdout.is_none() && trace.is_partial() => false,
        (None, Closeness::Exact) => fit_exactly(frames, run),
        (None, Closeness::Loose) => fit_loosely(frames, trace),
    }
}

/// A marker's words are known, so nothing is ever allowed for.
fn fit_marker(frames: &AnnouncedRun, run: &HookRun<'_>, label: &str) -> bool {
    // The hook waits for its marker to be written before it ends.
    if frames
        .answered
        .is_none_or(|answered| answered <= run.first_row())
    {
        return false;
    }
    if let Some(stdout) = &frames.stdout {
        return *stdout == *run.stdout
            && frames.exit == Some(0)
            && frames.status == RunStatus::Success
            && frames.said.is_empty();
    }
    let words = marker::words(label, run.input);
    let blocks = label == BLOCKER && words.is_some();
    let status = if blocks {
        RunStatus::Stopped
    } else {
        RunStatus::Success
    };
    frames.said == words.unwrap_or_default() && frames.status == status
}

fn fit_exactly(frames: &AnnouncedRun, run: &HookRun<'_>) -> bool {
    if frames.stdout.is_some() {
        return has_same_exit_and_stdout(frames, run) && tidy(&frames.said) == tidy(&run.stderr);
    }
    // This client gives only a status, which must be one that the exit code can lead to.
    match frames.status {
        RunStatus::Success => run.exit == Some(0),
        RunStatus::Stopped => matches!(run.exit, Some(0 | EXIT_REFUSE)),
        RunStatus::Error => run.exit.is_some(),
        RunStatus::Pending | RunStatus::Cancelled | RunStatus::Refused => false,
    }
}

fn fit_loosely(frames: &AnnouncedRun, trace: &Trace<'_>) -> bool {
    let run = &trace.run;
    if trace.is_partial() {
        return true;
    }
    if has_same_exit_and_stdout(frames, run) {
        return keeps_any_refusals_reason(frames, run);
    }
    let client_failed = frames.status == RunStatus::Error && frames.exit == Some(1);
    if let Some(stdout) = &frames.stdout
        && run.exit.is_some()
        && client_failed
    {
        return is_complaint_about_answer(&frames.said, stdout, run);
    }
    // One side did not see the run to its end, so there is nothing to compare.
    matches!(frames.status, RunStatus::Pending | RunStatus::Cancelled) || run.exit.is_none()
}

/// A client may add to stderr or replace it, but not a refusal's reason.
fn keeps_any_refusals_reason(frames: &AnnouncedRun, run: &HookRun<'_>) -> bool {
    run.exit != Some(EXIT_REFUSE) || tidy(&frames.said).contains(&tidy(&run.stderr))
}

/// A client that fails over a JSON answer puts its own words in place of the hook's.
fn is_complaint_about_answer(said: &str, announced_stdout: &str, run: &HookRun<'_>) -> bool {
    let answered_in_json = run.stdout.trim_start().starts_with('{');
    let is_same_answer = announced_stdout.is_empty() || tidy(announced_stdout) == tidy(&run.stdout);
    // A failure to spawn is about a hook that never started, so not about one that was recorded.
    let is_complaint = !said.is_empty() && !said.contains("spawn");
    answered_in_json && is_same_answer && is_complaint
}

fn has_same_exit_and_stdout(frames: &AnnouncedRun, run: &HookRun<'_>) -> bool {
    run.exit.is_some()
        && frames.exit == run.exit
        && frames
            .stdout
            .as_ref()
            .is_some_and(|stdout| tidy(stdout) == tidy(&run.stdout))
}

/// The recorder and the client decode bytes that are not UTF-8, and a BOM, each in its own way.
fn tidy(text: &str) -> String {
    text.trim().replace(['\u{fffd}', '\u{feff}'], "")
}

/// Whether the log line is about this command. The log has it with its variables filled in.
pub fn is_line_of(line: &LoggedRun, command: &str) -> bool {
    command == line.name.command || fills_template(command, &line.name.command)
}

/// The same for an exec-form hook that is `/PATH/TO/SHELL -c COMMAND`. It passes through the
/// recorder, which sees only its last argument.
pub fn is_line_of_a_shell_given(line: &LoggedRun, command: &str) -> bool {
    let Some((shell, logged)) = line.name.command.split_once(" -c ") else {
        return false;
    };
    shell.starts_with('/') && !shell.contains(' ') && fills_template(logged, command)
}

/// Where the recorder kept only the start of an answer in JSON, the frames may hold all of it.
pub fn complete_answer(trace: &mut Trace<'_>, frames: &AnnouncedRun) {
    let kept = trace
        .run
        .stdout
        .trim_end_matches(char::REPLACEMENT_CHARACTER);
    if let Some(whole) = &frames.stdout
        && trace.is_partial()
        && kept.trim_start().starts_with('{')
        && whole.starts_with(kept)
    {
        trace.run.stdout = whole.as_str().into();
    }
}

/// Adds what only the client knows of a run: whether it gave up on it, refused it or complained.
pub fn add_frames(run: &mut HookRun<'_>, frames: &AnnouncedRun) {
    run.rows.push(frames.started);
    run.rows.extend(frames.answered);
    run.witnesses.push(Witness::Frames);
    match frames.status {
        RunStatus::Cancelled => {
            if run.ending != RunEnding::Unfinished && run.exit.is_none() {
                run.ending = RunEnding::TimedOut;
                run.signal = None;
                // The recorder died with the hook, and kept nothing.
                if let Some(stdout) = frames.stdout.as_deref().filter(|_| run.stdout.is_empty()) {
                    run.stdout = stdout.into();
                }
            }
        }
        RunStatus::Error => {
            if run.succeeded() {
                run.complaint = frames.said.clone();
            }
        }
        RunStatus::Refused => run.ending = RunEnding::Refused,
        RunStatus::Pending | RunStatus::Success | RunStatus::Stopped => {}
    }
}

pub fn add_log_line(run: &mut HookRun<'_>, line: &LoggedRun) {
    run.rows.push(line.row);
    run.witnesses.push(Witness::DebugLog);
}
