//! The two frames of a hook's run.

use serde_json::json;

use super::edits::{EVERY_STEP, LIFECYCLE};
use crate::client::FrameBreach;
use crate::controls::Forgery;
use crate::format::journal::Entry;
use crate::rules::Rule;
use crate::testing::{find_all, forged, with_value};

const COMPLETION: &[&str] = &["hook_response"];

#[test]
fn a_start_names_one_event() {
    let judgement = with_value(LIFECYCLE, &["hook_started"], "hook_event", "Stop");
    assert!(
        judgement
            .frame_breaches()
            .contains(&FrameBreach::BadHookStart)
    );
}

#[test]
fn a_completion_has_the_name_of_its_start() {
    let judgement = with_value(LIFECYCLE, COMPLETION, "hook_name", "Stop");
    assert!(
        judgement
            .frame_breaches()
            .contains(&FrameBreach::StrayCompletion)
    );
}

#[test]
fn only_the_synthetic_plugins_output_must_be_its_stdout_and_stderr() {
    let synthetic = with_value(LIFECYCLE, COMPLETION, "output", "other");
    assert_eq!(
        synthetic.only_frame_breaches(),
        [FrameBreach::TwoAccountsOfOutput]
    );
    assert_eq!(
        with_value(EVERY_STEP, COMPLETION, "output", "other").breaches(),
        []
    );
}

#[test]
fn a_cancelled_hook_is_complete() {
    let judgement = with_value(EVERY_STEP, COMPLETION, "outcome", "cancelled");
    assert!(!judgement.breaks(Rule::HooksPaired));
}

/// The log line which says that a hook on this event went to the background.
fn backgrounded(event: &str) -> Entry {
    Entry::Log {
        process: "A".into(),
        raw: format!("T [DEBUG] Hooks: Registering async hook 1 ({event}) with timeout 1ms"),
    }
}

/// One prompt hook goes to the background, and this many lose their completion.
fn misses_a_completion(deleted: usize) -> bool {
    let event = "UserPromptSubmit";
    let judgement = forged(EVERY_STEP, |sound| {
        let completions = find_all(
            sound,
            &["hook_response", &format!("\"hook_name\":\"{event}\"")],
        );
        Forgery::of(sound)
            .insert_after(sound.probe()?.sent, backgrounded(event))
            .delete_all(completions.into_iter().take(deleted))
            .finish()
    });
    judgement
        .frame_breaches()
        .contains(&FrameBreach::MissingCompletion {
            event: event.into(),
        })
}

#[test]
fn only_as_many_hooks_as_went_to_the_background_may_lack_a_completion() {
    assert!(!misses_a_completion(1));
    assert!(misses_a_completion(2));
}

/// One hook on this event goes to the background, and this many complete that never started.
fn has_a_stray_completion(event: &str, completions: usize) -> bool {
    let judgement = forged(EVERY_STEP, |sound| {
        let end = sound.probe()?.ended?;
        let completion = json!({
            "type": "system",
            "subtype": "hook_response",
            "hook_event": event,
            "hook_name": event,
            "session_id": sound.json(end)["session_id"],
        });
        let mut forgery = Forgery::of(sound);
        forgery.insert_after(end, backgrounded(event));
        for _ in 0..completions {
            forgery.insert_frame(end, &completion);
        }
        forgery.finish()
    });
    judgement
        .frame_breaches()
        .contains(&FrameBreach::StrayCompletion)
}

#[test]
fn only_a_background_hook_on_an_event_without_frames_may_lack_a_start() {
    assert!(!has_a_stray_completion("PreCompact", 1));
    assert!(has_a_stray_completion("PreCompact", 2));
    assert!(has_a_stray_completion("Stop", 1));
}
