//! The frames of one turn: their order, its result, its calls, and the signs of a model in a probe.

use serde_json::{Value, json};

use super::edits::{
    ACTIVATION, EVERY_STEP, INIT, LIFECYCLE, RESULT, on_version_without, with_frame_in_probe,
    without_first,
};
use crate::client::{ClientTrouble, FrameBreach, ModelSign, TurnFacts};
use crate::clients::claude_code::frames::answers_prompt;
use crate::controls::{Forgery, SoundReceipt};
use crate::evidence::Breach;
use crate::gate::Judgement;
use crate::testing::{find, find_all, forged, with_value};
use crate::verdict::{CallOutcome, Problem};

#[test]
fn a_result_answers_the_prompt_that_it_names_or_any_if_it_names_none() {
    let woken = json!({ "kind": "task-notification" });
    for (result, answers) in [
        (json!({}), true),
        (json!({ "user_message_uuid": "ours" }), true),
        (json!({ "user_message_uuid": "other" }), false),
        (json!({ "origin": woken }), false),
        (
            json!({ "origin": woken, "user_message_uuids": ["ours"] }),
            true,
        ),
        (
            json!({ "user_message_uuid": "other", "user_message_uuids": ["other"] }),
            false,
        ),
    ] {
        assert_eq!(answers_prompt(&result, "ours"), answers, "{result}");
    }
}

fn system(subtype: &str) -> Value {
    json!({ "type": "system", "subtype": subtype })
}

#[test]
fn an_inert_frame_may_stand_in_a_probe() {
    let keep_alive = json!({ "type": "keep_alive", "session_id": null });
    for frame in [keep_alive, system("status"), system("informational")] {
        with_frame_in_probe(frame).assert_clean();
    }
}

#[test]
fn a_frame_of_a_models_work_may_not_stand_in_a_probe() {
    for (frame, kind) in [
        (json!({ "type": "assistant" }), "assistant"),
        (json!({ "type": "stream_event" }), "stream_event"),
        (json!({ "type": "tool_progress" }), "tool_progress"),
        (system("task_started"), "system/task_started"),
    ] {
        assert_eq!(
            with_frame_in_probe(frame).only_model_signs(),
            [ModelSign::Frame(kind.into())]
        );
    }
}

#[test]
fn an_unknown_frame_that_may_bear_on_a_claim_is_a_breach() {
    let judgement = with_frame_in_probe(json!({ "type": "tool_something" }));
    assert_eq!(
        judgement.only_frame_breaches(),
        [FrameBreach::UnknownFrame("tool_something".into())]
    );
}

#[test]
fn another_prompts_state_is_outside_the_turn() {
    let frame = json!({ "type": "command_lifecycle", "command_uuid": "other" });
    assert_eq!(
        with_frame_in_probe(frame).only_frame_breaches(),
        [FrameBreach::FrameOutsideTurn("command_lifecycle".into())]
    );
}

#[test]
fn a_second_result_or_another_prompts_is_outside_the_turn() {
    let second = forged(EVERY_STEP, |sound| {
        Forgery::of(sound).duplicate(find(sound, RESULT)?).finish()
    });
    let of_another_prompt = forged(EVERY_STEP, |sound| {
        let row = find(sound, RESULT)?;
        Forgery::of(sound)
            .set_json(row, "user_message_uuid", "other")
            .set_json(row, "user_message_uuids", json!([]))
            .finish()
    });
    for judgement in [second, of_another_prompt] {
        judgement.assert_has(Breach::Frame(FrameBreach::FrameOutsideTurn(
            "result".into(),
        )));
    }
}

#[test]
fn a_probes_result_is_a_success_that_used_nothing() {
    for (path, new, sign) in [
        ("is_error", json!(true), ModelSign::TurnFailed),
        ("subtype", json!("error"), ModelSign::TurnFailed),
        (
            "total_cost_usd",
            Value::Null,
            ModelSign::NotZero("total_cost_usd"),
        ),
        ("permission_denials/+", json!({}), ModelSign::CallRefused),
    ] {
        assert_eq!(
            with_value(LIFECYCLE, RESULT, path, new).only_model_signs(),
            [sign]
        );
    }
}

fn signs_with_5_in_two_results(path: &str) -> Vec<ModelSign> {
    let judgement = forged(LIFECYCLE, |sound| {
        let rows = find_all(sound, RESULT);
        Forgery::of(sound)
            .set_json(rows[0], path, 5)
            .set_json(rows[1], path, 5)
            .finish()
    });
    judgement.only_model_signs()
}

#[test]
fn a_running_total_counts_where_it_changes_and_a_turns_own_usage_each_time() {
    assert_eq!(
        signs_with_5_in_two_results("total_cost_usd"),
        [ModelSign::NotZero("total_cost_usd")]
    );
    assert_eq!(
        signs_with_5_in_two_results("usage/input_tokens"),
        vec![ModelSign::NotZero("usage"); 2]
    );
}

#[test]
fn a_probes_result_names_its_prompt() {
    let judgement = with_value(LIFECYCLE, RESULT, "user_message_uuid", Value::Null);
    assert_eq!(
        judgement.only_frame_breaches(),
        [FrameBreach::ResultOfOtherPrompt]
    );
}

#[test]
fn a_probes_result_gives_the_blockers_reason_unless_a_users_hook_may_have_given_another() {
    let synthetic = with_value(LIFECYCLE, RESULT, "result", "other");
    assert_eq!(
        synthetic.only_frame_breaches(),
        [FrameBreach::BlockerReasonMissing]
    );
    assert_eq!(
        with_value(EVERY_STEP, RESULT, "result", "other").breaches(),
        []
    );
}

#[test]
fn a_probe_whose_result_counts_a_turn_was_not_blocked() {
    let judgement = forged(LIFECYCLE, |sound| {
        let row = find(sound, RESULT)?;
        Forgery::of(sound)
            .set_json(row, "result", "Done.")
            .set_json(row, "num_turns", 1)
            .finish()
    });
    assert!(
        judgement
            .problems()
            .contains(&Problem::Client(ClientTrouble::ProbeNotBlocked))
    );
}

fn is_out_of_order(judgement: &Judgement) -> bool {
    let breaches = judgement.frame_breaches();
    breaches
        .iter()
        .any(|breach| matches!(breach, FrameBreach::TurnOutOfOrder { .. }))
}

#[test]
fn an_older_client_need_not_give_a_prompts_states_but_may_not_give_only_some() {
    assert!(!is_out_of_order(&on_version_without(
        "2.1.239",
        &["command_lifecycle"]
    )));
    assert!(is_out_of_order(&on_version_without(
        "2.1.240",
        &["command_lifecycle"]
    )));
    assert!(is_out_of_order(&on_version_without(
        "2.1.239",
        &["\"state\":\"started\""]
    )));
}

#[test]
fn the_notice_of_a_block_is_not_asked_of_an_older_client_or_with_a_users_plugin() {
    let notice = &["prevent_continuation"];
    assert!(!is_out_of_order(&on_version_without("2.1.199", notice)));

    let users = forged(EVERY_STEP, |sound| {
        Forgery::of(sound)
            .delete_all(find_all(sound, notice))
            .finish()
    });
    assert_eq!(users.breaches(), []);
}

#[test]
fn a_model_turn_of_the_synthetic_plugin_needs_its_init() {
    let judgement = without_first(ACTIVATION, INIT);
    assert!(is_out_of_order(&judgement));
    assert_eq!(judgement.only_frame_breaches().len(), 1);
}

fn turn_with_allowed_call<'a>(sound: &SoundReceipt<'a>) -> Option<&'a TurnFacts> {
    sound.turn_that_met(|expect| expect.allowed.is_some())
}

#[test]
fn a_users_plugin_may_cause_a_second_init() {
    let judgement = forged(EVERY_STEP, |sound| {
        let row = turn_with_allowed_call(sound)?.loaded.as_ref()?.row;
        let mut init = sound.json(row).clone();
        init["uuid"] = "another".into();
        Forgery::of(sound).insert_frame(row, init).finish()
    });
    assert_eq!(judgement.breaches(), []);
}

#[test]
fn a_call_needs_its_result_if_the_model_went_on() {
    let judgement = without_first(ACTIVATION, &["\"tool_result\"", "\"frame\""]);
    assert_eq!(
        judgement.only_frame_breaches(),
        [FrameBreach::CallWithoutResult]
    );
}

#[test]
fn a_turn_may_end_before_its_calls_result() {
    let judgement = forged(EVERY_STEP, |sound| {
        let turn = turn_with_allowed_call(sound)?;
        let result = *turn.calls.values().next()?.rows.last()?;
        let last_words = sound.frame_in(turn, |frame| {
            frame["message"]["content"][0]["text"] == "Done."
        })?;
        Forgery::of(sound)
            .delete(result)
            .delete(last_words)
            .finish()
    });
    assert!(
        !judgement
            .frame_breaches()
            .contains(&FrameBreach::CallWithoutResult)
    );
}

/// What became of an allowed call whose result is an error, and holds this value. `None` is that
/// it still counts as allowed.
fn outcome_of_failed_call(path: &str, new: &str) -> Option<CallOutcome> {
    let judgement = forged(EVERY_STEP, |sound| {
        let result = *turn_with_allowed_call(sound)?
            .calls
            .values()
            .next()?
            .rows
            .last()?;
        Forgery::of(sound)
            .set_json(result, "message/content/0/is_error", true)
            .set_json(result, path, new)
            .finish()
    });
    judgement.outcome_of_call_not_allowed()
}

#[test]
fn a_call_that_failed_has_run_unless_its_result_says_otherwise() {
    let content = "message/content/0/content";
    assert_eq!(outcome_of_failed_call(content, "exit 1"), None);

    let decision = "tool_result_meta/0/permission_decision/decision";
    assert_eq!(
        outcome_of_failed_call(decision, "reject"),
        Some(CallOutcome::StoppedOtherwise)
    );

    for (path, new) in [
        ("tool_result_meta/0/non_execution_kind", "any"),
        (content, "<tool_use_error>"),
    ] {
        let outcome = outcome_of_failed_call(path, new);
        assert!(
            matches!(outcome, Some(CallOutcome::Dropped(Some(_)))),
            "{path}"
        );
    }
}
