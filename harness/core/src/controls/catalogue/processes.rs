//! Controls on the client's processes: their lives and sessions, their replies and turns, and
//! output that no reader expects.

use crate::controls::control::{Control, failed, rejected};
use crate::controls::forgery::Forgery;
use crate::controls::sound::SoundReceipt;
use crate::format::journal::Entry;
use crate::format::receipt::Receipt;
use crate::rules::Rule;

/// Linux gives out no pid this high, so flipping this bit makes one that no other process has.
const HIGH_PID_BIT: u32 = 1 << 30;

pub static ON_LIVES_AND_TURNS: &[Control] = &[
    rejected("frame-of-another-process", Rule::ProcessLife, |sound| {
        let reply = sound.first_exchange()?.reply;
        Forgery::of(sound)
            .set_field(reply, "process", "other")
            .finish()
    }),
    rejected("frame-after-the-exit", Rule::ProcessLife, |sound| {
        let reply = sound.first_exchange()?.reply;
        let exit = sound.exit_row(0)?;
        Forgery::of(sound).move_after(reply, exit).finish()
    }),
    rejected("exit-deleted", Rule::ProcessLife, |sound| {
        Forgery::of(sound).delete(sound.exit_row(0)?).finish()
    }),
    rejected("restart-overlaps", Rule::ProcessLife, |sound| {
        let exit = sound.exit_row(0)?;
        let restart = sound.process(1)?.start;
        Forgery::of(sound).move_after(exit, restart).finish()
    }),
    rejected("restart-reuses-the-pid", Rule::ProcessLife, |sound| {
        let pid = sound.process(0)?.pid;
        let restart = sound.process(1)?.start;
        Forgery::of(sound).set_field(restart, "pid", pid).finish()
    }),
    rejected(
        "restart-reuses-the-session",
        Rule::ProcessLife,
        reuse_the_first_session,
    ),
    failed("client-exited-1", Rule::CleanExit, |sound| {
        let exit = sound.exit_row(0)?;
        Forgery::of(sound).set_field(exit, "code", 1).finish()
    }),
    rejected("other-pid-started", Rule::ClientIdentity, |sound| {
        let process = sound
            .process(0)
            .filter(|_| sound.facts.frames.has_told_its_pid)?;
        Forgery::of(sound)
            .set_field(process.start, "pid", process.pid ^ HIGH_PID_BIT)
            .finish()
    }),
    rejected("other-version-pinned", Rule::ClientIdentity, |sound| {
        Forgery::of(sound)
            .change_inputs(|inputs| inputs.pin.version = "999.0.0".into())
            .finish()
    }),
    rejected("result-of-another-session", Rule::OneSession, |sound| {
        let end = sound.plain_turn()?.ended?;
        Forgery::of(sound).name_another_session(end).finish()
    }),
    rejected("reply-deleted", Rule::ControlsAnswered, |sound| {
        let reply = sound.first_exchange()?.reply;
        Forgery::of(sound).delete(reply).finish()
    }),
    rejected("reply-duplicated", Rule::ControlsAnswered, |sound| {
        let reply = sound.first_exchange()?.reply;
        Forgery::of(sound).duplicate(reply).finish()
    }),
    rejected("result-duplicated", Rule::TurnsComplete, |sound| {
        let end = sound.plain_turn()?.ended?;
        Forgery::of(sound).duplicate(end).finish()
    }),
    rejected(
        "result-in-the-next-step",
        Rule::TurnsComplete,
        end_a_turn_in_the_next_step,
    ),
];

pub static ON_STRAY_OUTPUT: &[Control] = &[
    rejected("frame-that-is-not-json", Rule::FramesUnderstood, |sound| {
        let reply = sound.first_exchange()?.reply;
        Forgery::of(sound).insert_frame(reply, "not JSON").finish()
    }),
    rejected(
        "hook-error-on-stderr",
        Rule::FramesUnderstood,
        log_a_skipped_hook,
    ),
];

fn reuse_the_first_session(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let timeline = &sound.facts.timeline;
    if timeline.is_of_a_resume(sound.spec(), sound.process(1)?.start) {
        return None;
    }
    let first_session = sound.sessions_of(0).first()?;
    let second_session = sound.sessions_of(1).first()?;
    let rows = Vec::from_iter(sound.process(1)?.start..sound.exit_row(1)?);
    Forgery::of(sound)
        .replace_text(&rows, second_session, first_session)
        .finish()
}

fn end_a_turn_in_the_next_step(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let timeline = &sound.facts.timeline;
    let end = sound.plain_turn()?.ended?;
    let next_step = timeline.rows_of(timeline.phase_of[end]).end;
    Forgery::of(sound).move_after(end, next_step).finish()
}

fn log_a_skipped_hook(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    // Only where the synthetic plugin is probed is the client expected to say nothing of hooks.
    if !sound.spec().is_synthetic || sound.spec().uses_the_model() {
        return None;
    }
    let process = sound.process(0)?;
    let line = Entry::Log {
        process: process.name.clone(),
        raw: "a hook was skipped".into(),
    };
    Forgery::of(sound)
        .insert_after(process.start, line)
        .finish()
}
