//! A run that the frames announce and the recorder did not see: one in exec form, an `http` hook,
//! or one that never started.

use std::ops::Range;

use super::pairing;
use super::traces::blank_run;
use crate::client::{AnnouncedRun, LoggedRun, RunStatus};
use crate::evidence::attribution;
use crate::evidence::facts::Facts;
use crate::evidence::hook_run::{HookRun, Owner, RunEnding};
use crate::format::frozen::Witness;
use crate::hook::answer::EXIT_REFUSE;
use crate::hook::{Declaration, HookForm, marker, matcher};

pub const HTTP_SUCCESS: Range<i32> = 200..300;

/// `logged` are the group's lines that no run has taken, and `others` its runs so far.
pub fn run<'a>(
    facts: &Facts<'a>,
    frames: &AnnouncedRun,
    logged: &mut Vec<&LoggedRun>,
    others: &[HookRun<'a>],
) -> HookRun<'a> {
    let mut run = from_frames(facts, frames);
    if let Some(name) = &frames.name {
        run.command = name.command.clone();
        run.plugin = name.plugin.clone();
    } else if !gives_http_status(frames) {
        name_by_elimination(facts, frames, &mut run, logged, others);
    }
    attribution::find_owner(facts, &mut run);

    if run.has_form(HookForm::Http) {
        let has_good_status = frames
            .exit
            .is_some_and(|status| HTTP_SUCCESS.contains(&status));
        let succeeded = frames.status == RunStatus::Success || has_good_status;
        run.exit = Some(if succeeded { 0 } else { 1 });
    }
    run
}

/// Whether the hook ran, and is of a kind that always leaves a marker or a record when it does.
pub fn should_have_a_trace(facts: &Facts<'_>, frames: &AnnouncedRun, run: &HookRun<'_>) -> bool {
    let ran = matches!(frames.status, RunStatus::Success | RunStatus::Stopped)
        || frames.exit == Some(EXIT_REFUSE);
    if facts.spec.is_synthetic {
        return ran || marker::has_words(&run.stdout);
    }
    let mut hooks_on_event = facts
        .spec
        .all_hooks()
        .filter(|hook| hook.event == run.event);
    let can_only_be_shell =
        run.command.is_empty() && hooks_on_event.all(|hook| hook.form == HookForm::Shell);
    ran && (run.has_form(HookForm::Shell) || run.owner == Owner::Harness || can_only_be_shell)
}

pub fn from_frames<'a>(facts: &Facts<'a>, frames: &AnnouncedRun) -> HookRun<'a> {
    let is_pending = frames.status == RunStatus::Pending;
    let was_cancelled = frames.status == RunStatus::Cancelled;
    let mut run = HookRun {
        // `add_frames` fills these two.
        rows: Vec::new(),
        witnesses: Vec::new(),
        matched_value: frames.matched_value.clone(),
        stdout: frames.stdout.as_deref().unwrap_or_default().into(),
        stderr: frames.said.as_str().into(),
        exit: if was_cancelled { None } else { frames.exit },
        duration_ms: frames.duration_ms,
        ending: if is_pending {
            RunEnding::Unfinished
        } else {
            RunEnding::Ended
        },
        ..blank_run(facts, frames.started, &frames.event, Witness::Frames)
    };
    pairing::add_frames(&mut run, frames);
    run
}

/// For an `http` hook, the frames give the response's status in place of an exit code. Such a hook
/// has no log line.
fn gives_http_status(frames: &AnnouncedRun) -> bool {
    // An exit code is at most 255, and the only one of a success is 0.
    match frames.exit {
        Some(256..) => true,
        Some(200..) => frames.status == RunStatus::Success,
        _ => false,
    }
}

/// The frames do not say which hook ran, so its command is taken from a log line that is left
/// over, or else from the one declaration that is.
fn name_by_elimination(
    facts: &Facts<'_>,
    frames: &AnnouncedRun,
    run: &mut HookRun<'_>,
    logged: &mut Vec<&LoggedRun>,
    others: &[HookRun<'_>],
) {
    let failed = frames.status == RunStatus::Error;
    if let Some(index) = find_line(frames, run.exit, logged) {
        let line = logged.remove(index);
        pairing::add_log_line(run, line);
        run.command = line.name.command.clone();
        run.plugin = line.name.plugin.clone();
        run.duration_ms = line.duration_ms;
        // The hook succeeded, so the error in the frames is the client's complaint.
        if failed && line.exit == Some(0) {
            run.exit = Some(0);
            run.complaint = frames.said.clone();
            run.stderr = "".into();
        }
    } else if failed {
        // A hook that the client never tried to launch has no line at all.
        let mut ran: Vec<&str> = others.iter().map(|other| other.command.as_str()).collect();
        ran.extend(logged.iter().map(|line| line.name.command.as_str()));
        run.command = only_command_left(facts, run, &ran)
            .unwrap_or_default()
            .into();
    }
}

/// The place in `logged` of the line that best fits these frames.
fn find_line(frames: &AnnouncedRun, exit: Option<i32>, logged: &[&LoggedRun]) -> Option<usize> {
    let failed = frames.status == RunStatus::Error;
    let by_exit = logged
        .iter()
        .position(|line| line.exit == exit || (failed && line.exit == Some(0)));
    if by_exit.is_some() {
        return by_exit;
    }
    // A hook that failed to start has no exit code, and the client's error names its program.
    logged.iter().position(|line| {
        let program = line.name.command.split(' ').next().unwrap_or_default();
        line.exit.is_none() && (!failed || frames.said.contains(program))
    })
}

/// The command that this event should have run and did not, if there is just one.
fn only_command_left<'a>(facts: &Facts<'a>, run: &HookRun<'_>, ran: &[&str]) -> Option<&'a str> {
    let mut left = facts
        .spec
        .all_hooks()
        .filter(|hook| was_due(hook, run))
        .filter(|hook| !ran.iter().any(|command| hook.could_be(command, None)));
    let first = left.next()?;
    left.all(|other| other.command == first.command)
        .then_some(&first.command)
}

fn was_due(hook: &Declaration, run: &HookRun<'_>) -> bool {
    hook.event == run.event
        && (run.matched_value.is_empty() || matcher::selects(&hook.matcher, &run.matched_value))
}
