//! Controls on the witnesses of any hook's run: the client's two frames, the hook's input, and the
//! recorder's two rows. Each makes one witness disagree with the others.

use crate::controls::control::{Control, rejected};
use crate::controls::forgery::Forgery;
use crate::controls::sound::{HookFrames, SoundReceipt};
use crate::evidence::{HookRun, RunEnding};
use crate::format::journal::RowIndex;
use crate::format::receipt::Receipt;
use crate::hook::Role;
use crate::rules::Rule;
use crate::scenario::Mode;

pub static ON_FRAMES_AND_INPUT: &[Control] = &[
    rejected("hook-start-deleted", Rule::HooksPaired, |sound| {
        Forgery::of(sound).delete(frames(sound)?.start).finish()
    }),
    rejected("hook-start-duplicated", Rule::HooksPaired, |sound| {
        Forgery::of(sound).duplicate(frames(sound)?.start).finish()
    }),
    rejected("hook-start-of-another-session", Rule::OneSession, |sound| {
        let start = frames(sound)?.start;
        Forgery::of(sound).name_another_session(start).finish()
    }),
    rejected("completion-deleted", Rule::HooksPaired, |sound| {
        let completion = frames(sound)?.completion;
        Forgery::of(sound).delete(completion).finish()
    }),
    rejected("completion-duplicated", Rule::HooksPaired, |sound| {
        let completion = frames(sound)?.completion;
        Forgery::of(sound).duplicate(completion).finish()
    }),
    rejected("completion-of-another-session", Rule::OneSession, |sound| {
        let completion = frames(sound)?.completion;
        Forgery::of(sound).name_another_session(completion).finish()
    }),
    rejected("completion-before-its-start", Rule::HooksPaired, |sound| {
        let HookFrames { start, completion } = frames(sound)?;
        Forgery::of(sound).move_after(start, completion).finish()
    }),
    rejected(
        "completion-after-the-next-prompt",
        Rule::HooksPaired,
        complete_after_the_next_prompt,
    ),
    rejected(
        "completion-after-the-exit",
        Rule::ProcessLife,
        complete_after_the_exit,
    ),
    rejected("both-frames-deleted", Rule::WitnessesAgree, |sound| {
        let HookFrames { start, completion } = frames(sound)?;
        Forgery::of(sound).delete_all([start, completion]).finish()
    }),
    rejected("hook-input-of-another-session", Rule::OneSession, |sound| {
        Forgery::of(sound)
            .set_json(input(sound)?, "session_id", "another")
            .finish()
    }),
    rejected("hook-input-in-bypass-mode", Rule::PermissionMode, |sound| {
        let bypass = Mode::BypassPermissions;
        let row = input(sound).filter(|_| sound.spec().scenario.file.mode != bypass)?;
        Forgery::of(sound)
            .set_json(row, "permission_mode", bypass.word())
            .finish()
    }),
];

pub static ON_THE_RECORDER: &[Control] = &[
    rejected("recorded-start-deleted", Rule::HooksPaired, |sound| {
        let start = recorded_run(sound)?.first_row();
        Forgery::of(sound).delete(start).finish()
    }),
    rejected("recorded-end-deleted", Rule::HooksPaired, |sound| {
        let end = sound.recorded_end(recorded_run(sound)?)?.row;
        Forgery::of(sound).delete(end).finish()
    }),
    rejected("recorded-exit-changed", Rule::WitnessesAgree, |sound| {
        let end = sound.recorded_end(recorded_run(sound)?)?.row;
        Forgery::of(sound).set_field(end, "exit", 3).finish()
    }),
];

fn complete_after_the_next_prompt(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let run = strict_runs(sound).next()?;
    let completion = sound.frames_of(run)?.completion;
    let (_, next_turn) = sound.facts.frames.turns.range(run.phase + 1..).next()?;
    Forgery::of(sound)
        .move_after(completion, next_turn.sent)
        .finish()
}

fn complete_after_the_exit(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let completion = frames(sound)?.completion;
    let exit = sound.exit_row(sound.facts.timeline.process_at(completion)?)?;
    Forgery::of(sound).move_after(completion, exit).finish()
}

/// The frames of the first strict run.
fn frames(sound: &SoundReceipt<'_>) -> Option<HookFrames> {
    sound.frames_of(strict_runs(sound).next()?)
}

/// The row that holds its input.
fn input(sound: &SoundReceipt<'_>) -> Option<RowIndex> {
    Some(strict_runs(sound).next()?.first_row())
}

/// The first strict run that the recorder saw, in place of a marker.
fn recorded_run<'a>(sound: &SoundReceipt<'a>) -> Option<&'a HookRun<'a>> {
    strict_runs(sound).find(|run| run.marker.is_none())
}

/// The runs whose witnesses the gate holds strictly to each other. It must allow for a hook that
/// is late, fails or is cut short, and such a hook could stand in for any other on its event.
fn strict_runs<'a>(sound: &SoundReceipt<'a>) -> impl Iterator<Item = &'a HookRun<'a>> {
    sound.facts.runs.iter().filter(|run| is_strict(sound, run))
}

fn is_strict(sound: &SoundReceipt<'_>, run: &HookRun<'_>) -> bool {
    if !sound.is_plain_turn(run.phase) || may_be_late(sound, run) {
        return false;
    }
    let in_its_phase = sound.facts.runs_in(run.phase).iter();
    in_its_phase
        .filter(|other| other.event == run.event)
        .all(|other| ended_cleanly(sound, other))
}

fn may_be_late(sound: &SoundReceipt<'_>, run: &HookRun<'_>) -> bool {
    let mut hooks = sound.spec().all_hooks();
    run.role == Role::OpensSession || hooks.any(|hook| hook.event == run.event && hook.is_async())
}

/// Whether it succeeded at once, and two witnesses saw all of it.
fn ended_cleanly(sound: &SoundReceipt<'_>, run: &HookRun<'_>) -> bool {
    let succeeded = run.succeeded() && run.ending == RunEnding::Ended && run.complaint.is_empty();
    let may_have_detached = run.stdout.contains(r#""async""#);
    let is_recorded_whole = sound
        .recorded_end(run)
        .is_some_and(|recorded| !recorded.end.partial);
    let has_two_witnesses =
        (run.marker.is_some() || is_recorded_whole) && sound.frames_of(run).is_some();
    succeeded && !may_have_detached && has_two_witnesses
}
