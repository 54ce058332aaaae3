//! The reader of Codex's frames, on edits of stored receipts.

use serde_json::{Value, json};

use crate::client::{FrameBreach, Identity, ModelSign};
use crate::controls::Forgery;
use crate::evidence::Breach;
use crate::gate::Judgement;
use crate::rules::{Rule, Verdict};
use crate::testing::{find, find_all, forged, inspect, with_value};
use crate::verdict::{CallOutcome, Cause, Fault, Miss, Problem, StartFailure};

/// Probes of the synthetic plugin.
const LIFECYCLE: &str = "lifecycle-codex";
/// A user's plugin, with every kind of step.
const EVERY_STEP: &str = "every-step-codex";
/// A project with one guard, which refuses a call.
const PROJECT: &str = "project-codex";

const LISTING: &[&str] = &["\"trustStatus\":\"trusted\""];
const STOP_COMPLETION: &[&str] = &["hook/completed", "\"eventName\":\"stop\""];

fn with_frame_in_probe(frame: Value) -> Judgement {
    forged(LIFECYCLE, |sound| {
        Forgery::of(sound)
            .insert_frame(sound.probe()?.ended?, frame)
            .finish()
    })
}

fn notification(method: &str, thread: &str) -> Value {
    json!({ "method": method, "params": { "threadId": thread } })
}

#[test]
fn an_inert_frame_may_be_of_any_thread() {
    with_frame_in_probe(notification("thread/status/changed", "other")).assert_clean();
}

#[test]
fn another_threads_turn_in_a_probe_is_of_another_session_and_a_sign_of_a_model() {
    let judgement = with_frame_in_probe(notification("turn/started", "other"));
    assert_eq!(
        judgement.frame_breaches(),
        [FrameBreach::OtherSession("turn/started".into())]
    );
    assert_eq!(judgement.model_signs(), [ModelSign::SubagentTurn]);
}

fn may_take_a_turn_in_a_spawning_step(thread: &str) -> bool {
    let judgement = forged(EVERY_STEP, |sound| {
        let spawn = find(sound, &["item/completed", "agentsStates"])?;
        Forgery::of(sound)
            .insert_frame(spawn, notification("turn/started", thread))
            .finish()
    });
    !judgement.breaks(Rule::OneSession)
}

#[test]
fn in_a_step_that_spawns_a_subagent_any_named_thread_may_take_a_turn() {
    assert!(may_take_a_turn_in_a_spawning_step("other"));
    assert!(!may_take_a_turn_in_a_spawning_step(""));
}

#[test]
fn a_turns_reply_and_its_hooks_give_its_id() {
    for (text, path) in [
        ("\"result\":{\"turn\"", "result/turn/id"),
        ("hook/started", "params/turnId"),
    ] {
        let breaches = with_value(LIFECYCLE, &[text], path, "other").frame_breaches();
        assert!(
            breaches
                .iter()
                .any(|breach| matches!(breach, FrameBreach::FrameOutsideTurn(_))),
            "{path}"
        );
    }
}

#[test]
fn a_new_thread_gives_its_approval_policy() {
    let reply = &["cliVersion", "\"result\""];
    let judgement = with_value(LIFECYCLE, reply, "result/approvalPolicy", Value::Null);
    assert_eq!(
        judgement.only_breaches(),
        [Breach::ModesDisagree {
            mode: String::new()
        }]
    );
}

#[test]
fn the_user_agent_gives_the_pinned_version() {
    let pinned = inspect(LIFECYCLE, |sound| sound.spec().inputs.pin.version.clone());
    let judgement = with_value(
        LIFECYCLE,
        &["userAgent"],
        "result/userAgent",
        "tenterhook/0.0.1",
    );
    assert_eq!(
        judgement.only_frame_breaches(),
        [FrameBreach::OtherIdentity {
            of: Identity::Version,
            said: json!("0.0.1"),
            known: json!(pinned)
        }]
    );
}

#[test]
fn a_probe_that_ends_in_an_error_is_a_sign_of_a_model() {
    let judgement = with_value(LIFECYCLE, &["turn/completed"], "params/turn/error", "any");
    assert_eq!(judgement.only_model_signs(), [ModelSign::TurnFailed]);
}

#[test]
fn a_result_with_no_id_is_an_unknown_frame() {
    let breaches = with_frame_in_probe(json!({ "result": {} })).only_frame_breaches();
    assert!(
        matches!(breaches[..], [FrameBreach::UnknownFrame(_)]),
        "{breaches:?}"
    );
}

#[test]
fn a_listings_errors_and_its_warnings_of_failure_are_load_errors() {
    for (path, new) in [
        ("result/data/0/errors/+", json!({ "message": "bad" })),
        ("result/data/0/warnings/+", json!("failed to parse")),
    ] {
        let judgement = with_value(LIFECYCLE, LISTING, path, new);
        assert_eq!(
            judgement.only_problems(),
            [Problem::NotLoaded {
                lost_every_hook: false,
                defect: None
            }]
        );
        assert_eq!(judgement.verdict(), Verdict::Fail);
    }
    with_value(LIFECYCLE, LISTING, "result/data/0/warnings/+", "a remark").assert_clean();
}

#[test]
fn a_hook_that_is_listed_as_disabled_or_untrusted_is_not_loaded_and_may_not_run() {
    for (old, new) in [
        ("\"enabled\":true", "\"enabled\":false"),
        ("\"trusted\"", "\"untrusted\""),
    ] {
        let judgement = forged(LIFECYCLE, |sound| {
            let listing = sound.probe()?.loaded.as_ref()?.row;
            Forgery::of(sound)
                .replace_text(&[listing], old, new)
                .finish()
        });
        judgement.assert_has(Breach::Frame(FrameBreach::UntrustedHookRan));
        let breaches = judgement.breaches();
        assert!(
            breaches
                .iter()
                .any(|breach| matches!(breach, Breach::PluginListContradicted { .. })),
            "{new}"
        );
    }
}

#[test]
fn a_projects_listing_holds_only_its_own_hooks() {
    let listed = inspect(PROJECT, |sound| sound.facts.frames.listings[0].fact.len());
    assert_eq!(listed, 1);
}

#[test]
fn a_listed_hook_of_the_synthetic_plugin_is_on_an_event_that_it_declares() {
    let judgement = forged(LIFECYCLE, |sound| {
        let listing = find(sound, &["trustStatus"])?;
        Forgery::of(sound)
            .replace_text(&[listing], "\"sessionStart\"", "\"stop\"")
            .finish()
    });
    assert_eq!(
        judgement.only_frame_breaches(),
        [FrameBreach::ListsUnknownHook]
    );
}

/// The recorder did not see the first Stop hook, and the client says this of its failure.
fn fault_of_failed_hook(said: &str) -> Fault {
    let judgement = forged(EVERY_STEP, |sound| {
        let recorded = find(sound, &["\"hook_start\"", "\"Stop\""])?;
        let completion = find(sound, STOP_COMPLETION)?;
        Forgery::of(sound)
            .delete_all([recorded, recorded + 1])
            .set_json(completion, "params/run/status", "failed")
            .set_json(completion, "params/run/entries", json!([{ "text": said }]))
            .finish()
    });
    // Its step then observes a crash, and misses its build.
    let Some(Cause::Fault { fault, .. }) = judgement.only_finding().cause else {
        panic!("no fault is the cause in {judgement:#?}");
    };
    fault
}

#[test]
fn a_failed_hook_timed_out_if_the_client_says_so_and_else_was_not_launched() {
    assert!(matches!(
        fault_of_failed_hook("hook timed out after 1s"),
        Fault::TimedOut { .. }
    ));
    assert!(matches!(
        fault_of_failed_hook("it broke"),
        Fault::CannotStart {
            failure: StartFailure::NotLaunched,
            ..
        }
    ));
}

#[test]
fn a_completion_has_a_known_status() {
    let judgement = with_value(EVERY_STEP, STOP_COMPLETION, "params/run/status", "paused");
    judgement.assert_has(Breach::Frame(FrameBreach::UnknownHookStatus));
}

/// What became of an allowed call whose item has these fields. `None` is that it still counts as
/// allowed.
fn outcome_of_call(fields: Value) -> Option<CallOutcome> {
    let judgement = forged(EVERY_STEP, |sound| {
        let turn = sound.turn_that_met(|expect| expect.allowed.is_some())?;
        let item = *turn.calls.values().next()?.rows.last()?;
        let mut forgery = Forgery::of(sound);
        for (key, new) in fields.as_object()? {
            forgery.set_json(item, &format!("params/item/{key}"), new.clone());
        }
        forgery.finish()
    });
    judgement.outcome_of_call_not_allowed()
}

#[test]
fn a_declined_call_was_stopped() {
    let outcome = outcome_of_call(json!({ "status": "declined" }));
    assert_eq!(outcome, Some(CallOutcome::StoppedOtherwise));
}

#[test]
fn a_failed_call_has_run_only_if_it_has_an_exit_code_or_a_result() {
    assert_eq!(
        outcome_of_call(json!({ "status": "failed", "exitCode": 1 })),
        None
    );
    assert_eq!(
        outcome_of_call(json!({ "status": "failed", "exitCode": null, "result": {} })),
        None
    );
    let outcome = outcome_of_call(json!({ "status": "failed", "exitCode": null }));
    assert!(matches!(outcome, Some(CallOutcome::Dropped(Some(_)))));
}

#[test]
fn a_call_is_refused_only_by_a_hook_that_blocked_that_very_call() {
    let blocked = &["hook/completed", "\"status\":\"blocked\""];
    for judgement in [
        with_value(PROJECT, blocked, "params/run/status", "stopped"),
        with_value(PROJECT, &["\"hook_start\""], "parent_tool_use_id", "other"),
    ] {
        assert_eq!(
            judgement.misses(),
            [Miss::NotDenied(CallOutcome::Dropped(None))]
        );
    }
}

#[test]
fn a_summary_is_no_answer_of_the_main_conversation() {
    let judgement = forged(EVERY_STEP, |sound| {
        let compaction = find(sound, &["item/completed", "contextCompaction"])?;
        let answers = find_all(sound, &["item/completed", "agentMessage"]);
        let last_answer = answers.into_iter().rfind(|row| *row < compaction)?;
        Forgery::of(sound)
            .insert_frame(compaction, sound.json(last_answer))
            .finish()
    });
    assert_eq!(judgement.breaches(), []);
}
