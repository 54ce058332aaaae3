//! When the recorder, the client's frames and its log are accounts of one run, and when they are at
//! odds.

use serde_json::json;

use super::sketch::{Sketch, SketchedRun, exec, ran, shell};
use crate::client::{AnnouncedRun, HookName, RunStatus};
use crate::evidence::{Breach, RunEnding};
use crate::format::frozen::Witness;
use crate::format::journal::{Entry, HookEnd};

const EVENT: &str = "PreToolUse";
/// An event for which Claude Code sends no frames.
const UNANNOUNCED: &str = "InstructionsLoaded";

fn hook() -> SketchedRun {
    ran(EVENT, "hook")
}

fn frames_bear_out(recorded: SketchedRun, frames: AnnouncedRun) -> bool {
    let mut sketch = Sketch::of(&[shell(EVENT, "hook")]);
    let breaches = sketch.record(recorded).announce(frames).judge().breaches();
    !breaches.contains(&Breach::NotInFrames {
        event: EVENT.into(),
        witness: Witness::Recorder,
    })
}

/// Whether the recorder's account fits that of a client which repeats a hook's output.
fn agree(recorded: SketchedRun, announced: SketchedRun) -> bool {
    frames_bear_out(recorded, announced.frames())
}

#[test]
fn frames_repeat_stdout_but_for_white_space_and_a_byte_order_mark() {
    assert!(agree(hook().prints("a\n"), hook().prints("\u{feff}a")));
    assert!(!agree(hook().prints("a"), hook().prints("b")));
}

#[test]
fn frames_repeat_a_refusals_exit_code_and_reason() {
    assert!(agree(hook().refuses("no"), hook().refuses("[hook]: no")));
    assert!(!agree(hook().refuses("no"), hook().refuses("yes")));
    assert!(!agree(hook().refuses("no"), hook()));
}

#[test]
fn frames_may_replace_the_stderr_of_a_crash() {
    assert!(agree(
        hook().exits(3, "no"),
        hook().exits(3, "the client's own words")
    ));
}

fn json_answer() -> SketchedRun {
    hook().prints("{}")
}

fn complaint(said: &str) -> SketchedRun {
    hook().exits(1, said)
}

#[test]
fn a_complaint_may_take_the_place_of_a_json_answer() {
    assert!(agree(json_answer(), complaint("bad answer")));
    assert!(agree(json_answer(), complaint("bad answer").prints("{}")));
    assert!(!agree(
        json_answer(),
        complaint("bad answer").prints("other")
    ));
    assert!(!agree(hook().prints("text"), complaint("bad answer")));
}

#[test]
fn a_complaint_is_an_error_with_exit_1_and_words_that_are_not_about_a_launch() {
    assert!(!agree(json_answer(), complaint("")));
    assert!(!agree(json_answer(), complaint("spawn failed")));
    assert!(!agree(json_answer(), hook().exits(3, "bad answer")));

    let mut success = complaint("bad answer").frames();
    success.status = RunStatus::Success;
    assert!(!frames_bear_out(json_answer(), success));
}

#[test]
fn a_record_that_is_cut_short_fits_other_output() {
    assert!(agree(
        hook().refuses("no").cut_short(),
        hook().refuses("yes")
    ));
    assert!(agree(
        hook().prints("text").cut_short(),
        complaint("too long")
    ));
    assert!(agree(hook().prints("a").cut_short(), hook().prints("ab")));
}

#[test]
fn a_run_that_one_witness_did_not_see_to_its_end_fits_any_ending() {
    assert!(agree(hook().times_out(), hook()));
    assert!(agree(hook(), hook().times_out()));
    assert!(agree(hook().killed(), hook().exits(137, "")));
}

/// The frames of a client that names the hook, and gives only its own status.
fn status_of(command: &str, status: RunStatus) -> AnnouncedRun {
    AnnouncedRun {
        event: EVENT.into(),
        status,
        name: Some(HookName {
            command: command.into(),
            plugin: Some("demo".into()),
        }),
        ..AnnouncedRun::default()
    }
}

#[test]
fn a_status_is_one_that_the_exit_code_can_lead_to() {
    use RunStatus::{Cancelled, Error, Refused, Stopped, Success};
    for (exit, expected) in [
        (0, vec![Success, Stopped, Error, Cancelled]),
        (2, vec![Stopped, Error, Cancelled]),
        (1, vec![Error, Cancelled]),
    ] {
        let mut fitting = vec![Success, Stopped, Error, Cancelled, Refused];
        fitting
            .retain(|status| frames_bear_out(hook().exits(exit, ""), status_of("hook", *status)));
        assert_eq!(fitting, expected, "exit {exit}");
    }
}

#[test]
fn a_status_of_another_command_fits_no_record() {
    assert!(!frames_bear_out(
        hook(),
        status_of("other", RunStatus::Success)
    ));
}

#[test]
fn a_record_that_is_cut_short_fits_any_status_but_that_the_hook_was_not_run() {
    let cut_short = hook().exits(1, "").cut_short();
    assert!(frames_bear_out(
        cut_short,
        status_of("hook", RunStatus::Success)
    ));
    assert!(!frames_bear_out(
        hook().times_out(),
        status_of("hook", RunStatus::Refused)
    ));
}

#[test]
fn an_exact_account_is_never_taken_by_a_run_that_it_only_loosely_fits() {
    let second = ran(EVENT, "second").exits(1, "b");
    for first in [
        ran(EVENT, "first").times_out(),
        ran(EVENT, "first").exits(1, "a"),
    ] {
        let mut sketch = Sketch::of(&[]);
        sketch.record(first.clone()).record(second.clone());
        sketch.announce(second.frames()).announce(first.frames());

        let rows = sketch.inspect_first_run(|_, run| run.rows.clone());
        assert!(rows.contains(&sketch.frames.announced[1].started));
    }
}

fn ending(sketch: &Sketch) -> RunEnding {
    sketch.inspect_first_run(|_, run| run.ending)
}

fn ending_when_cancelled(sketch: &mut Sketch) -> RunEnding {
    ending(sketch.announce(hook().times_out().frames()))
}

#[test]
fn a_cancelled_hook_timed_out_only_if_it_had_not_ended_or_gone_to_the_background() {
    let mut unrecorded = Sketch::of(&[exec(EVENT, "hook")]);
    assert_eq!(ending_when_cancelled(&mut unrecorded), RunEnding::TimedOut);
    assert_eq!(
        ending_when_cancelled(Sketch::of(&[]).record_start(hook())),
        RunEnding::Unfinished
    );
    assert_eq!(
        ending_when_cancelled(Sketch::of(&[]).record(hook())),
        RunEnding::Ended
    );
}

#[test]
fn a_hook_that_a_signal_ended_did_not_time_out() {
    assert_eq!(
        ending(Sketch::of(&[]).record(hook().killed())),
        RunEnding::Ended
    );
}

#[test]
fn a_recorded_start_has_an_id_of_its_own() {
    let mut sketch = Sketch::of(&[]);
    let id = sketch.next_row() as u32;
    sketch.record_start(ran(UNANNOUNCED, "hook"));
    let input =
        json!({ "session_id": sketch.frames.sessions[0][0], "hook_event_name": UNANNOUNCED });
    sketch.row(Entry::HookStart {
        run: id,
        command: "hook".into(),
        root: None,
        raw: input.to_string(),
    });
    sketch.row(Entry::HookEnd(HookEnd {
        run: id,
        exit: Some(0),
        ..HookEnd::default()
    }));
    assert_eq!(sketch.judge().only_breaches(), [Breach::StrayRecordedStart]);
}

/// These runs are recorded, and a step later the log tells this often of the declared hook.
fn logged_late(recorded: &[SketchedRun], lines: usize) -> Sketch {
    let mut sketch = Sketch::of(&[shell(UNANNOUNCED, "hook")]);
    sketch.runs(recorded).next_step();
    for _ in 0..lines {
        sketch.log(UNANNOUNCED, "hook", Some("demo"), Some(0));
    }
    sketch
}

#[test]
fn a_log_line_that_comes_a_step_late_is_no_run_of_its_own() {
    let sketch = logged_late(&[ran(UNANNOUNCED, "hook"), ran(UNANNOUNCED, "hook")], 2);
    sketch.judge().assert_clean();
    assert_eq!(sketch.inspect(|facts| facts.runs_in(2).len()), 0);
}

#[test]
fn each_late_log_line_needs_a_record_of_its_own_with_its_event_and_command() {
    for sketch in [
        logged_late(&[ran(UNANNOUNCED, "hook")], 2),
        logged_late(&[ran(UNANNOUNCED, "other")], 1),
        logged_late(&[ran("SessionEnd", "hook")], 1),
    ] {
        assert_eq!(
            sketch.judge().only_breaches(),
            [Breach::LoggedButNotRecorded {
                event: UNANNOUNCED.into()
            }]
        );
    }
}

fn log_line_joins(recorded: &str, logged: &str) -> bool {
    let mut sketch = Sketch::of(&[]);
    sketch
        .run(ran(EVENT, recorded))
        .log(EVENT, logged, None, Some(0));
    sketch.inspect_first_run(|_, run| run.witnesses.contains(&Witness::DebugLog))
}

#[test]
fn a_log_line_joins_the_record_whose_command_it_names() {
    assert!(log_line_joins("a", "a"));
    assert!(log_line_joins("a ${X}", "a 1"));
    assert!(!log_line_joins("a", "b"));
}
