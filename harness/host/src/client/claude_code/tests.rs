//! The reader of Claude Code's frames, on edits of real receipts.

use serde_json::{Value, json};

use super::read::answers;
use crate::gate::controls::Forgery;
use crate::gate::controls::tests::{forged, inspect, with_value};
use crate::gate::outcome::Report;
use crate::journal::Entry;

const LIFECYCLE: &str = "lifecycle-embedded";
const EVERY_STEP: &str = "every-step-claude-code";
const INIT: &str = "\"subtype\":\"init\"";

/// The first probe gains a frame, in its session unless it names another.
fn with_frame(receipt: &str, frame: &Value) -> Report {
    forged(receipt, |f| {
        let (end, mut frame) = (f.probe()?.ended?, frame.clone());
        frame
            .as_object_mut()?
            .entry("session_id")
            .or_insert(f.json(end)["session_id"].clone());
        f.insert_frame(end, frame)
    })
}

fn as_version(f: &mut Forgery<'_>, version: &str) -> Option<()> {
    f.edit_inputs(|inputs| inputs.pin.version = version.into())
}

#[test]
fn a_result_answers_the_prompt_that_it_names_or_any_if_it_names_none() {
    let woken = json!({ "kind": "task-notification" });
    for (result, ends_it) in [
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
        assert_eq!(answers(&result, "ours"), ends_it, "{result}");
    }
}

#[test]
fn a_frame_in_a_probe_is_inert_a_sign_of_a_model_or_unknown() {
    let system = |subtype| json!({ "type": "system", "subtype": subtype });
    for (frame, expected) in [
        (json!({ "type": "keep_alive", "session_id": null }), ""),
        (system("status"), ""),
        (system("informational"), ""),
        (
            json!({ "type": "system", "subtype": "status", "session_id": "other" }),
            "rejected one-session",
        ),
        (json!({ "type": "assistant" }), "rejected no-model-use"),
        (json!({ "type": "stream_event" }), "rejected no-model-use"),
        (json!({ "type": "tool_progress" }), "rejected no-model-use"),
        (system("task_started"), "rejected no-model-use"),
        (
            json!({ "type": "tool_something" }),
            "rejected frames-understood",
        ),
        (
            json!({ "type": "command_lifecycle", "command_uuid": "other" }),
            "belongs to no open prompt",
        ),
    ] {
        with_frame(LIFECYCLE, &frame).finds_only(expected);
    }
}

#[test]
fn a_frame_that_bears_a_claim_has_an_id_of_its_own_and_a_session() {
    let reusing = |texts: &'static [&str]| {
        forged(LIFECYCLE, |f| {
            let rows = f.find_all(texts);
            f.set(rows[1], "uuid", f.json(rows[0])["uuid"].clone())
        })
    };
    reusing(&["hook_started"])
        .finds_only("hooks-paired: a `system/hook_started` frame repeats the id");
    reusing(&["\"type\":\"result\""]).finds_only("turns-complete: a `result` frame repeats the id");
    with_value(LIFECYCLE, &[INIT], "session_id", Value::Null).finds_only("rejected one-session");
    with_value(LIFECYCLE, &["hook_started"], "session_id", "").finds_only("rejected one-session");
}

#[test]
fn a_clear_begins_one_session_after_which_only_a_late_completion_is_from_the_old() {
    let after_the_clear = |frame: Value, is_in_its_turn: bool| {
        forged(EVERY_STEP, |f| {
            let mut turns = f.reading.turns.values().rev();
            let (end, mut frame) = (
                turns.nth(usize::from(is_in_its_turn))?.ended?,
                frame.clone(),
            );
            frame
                .as_object_mut()?
                .entry("session_id")
                .or_insert(json!(f.reading.sessions[1][0]));
            f.insert_frame(end, frame)
        })
    };
    let status = json!({ "type": "system", "subtype": "status" });
    after_the_clear(status.clone(), true).lacks("one-session");
    after_the_clear(status, false).finds("one-session");
    after_the_clear(
        json!({ "type": "keep_alive", "session_id": "a third" }),
        true,
    )
    .finds("one-session");
    after_the_clear(
        json!({ "type": "system", "subtype": "hook_response" }),
        false,
    )
    .lacks("one-session");
    after_the_clear(
        json!({ "type": "system", "subtype": "hook_response", "session_id": "a third" }),
        false,
    )
    .finds("one-session");
}

#[test]
fn a_hooks_frames_agree_with_themselves() {
    with_value(LIFECYCLE, &["hook_started"], "hook_event", "Stop").finds("names two events");
    with_value(LIFECYCLE, &["hook_response"], "hook_name", "Stop").finds("fits no open start");
    with_value(LIFECYCLE, &["hook_response"], "output", "other")
        .finds_only("two accounts of its output");
    with_value(EVERY_STEP, &["hook_response"], "output", "other").lacks("rejected");
    with_value(EVERY_STEP, &["hook_response"], "outcome", "cancelled").lacks("hooks-paired");
}

fn background(f: &mut Forgery<'_>, after: usize, name: &str) -> Option<()> {
    let raw = format!("T [DEBUG] Hooks: Registering async hook 1 ({name}) with timeout 1ms");
    f.insert_after(
        after,
        Entry::Log {
            process: "A".into(),
            raw,
        },
    )
}

#[test]
fn only_as_many_hooks_as_went_to_the_background_may_lack_a_frame() {
    let unanswered = |count: usize| {
        forged(EVERY_STEP, |f| {
            let completions = f.find_all(&["hook_response", "\"hook_name\":\"UserPromptSubmit\""]);
            background(f, f.probe()?.sent, "UserPromptSubmit")
                .and(f.delete(completions[..count].to_vec()))
        })
    };
    unanswered(1).lacks("has no completion");
    unanswered(2).finds("has no completion");
    let unannounced = |event: &str, count: usize| {
        forged(EVERY_STEP, |f| {
            let end = f.probe()?.ended?;
            let frame = json!({ "type": "system", "subtype": "hook_response", "hook_event": event, "hook_name": event, "session_id": f.json(end)["session_id"] });
            background(f, end, event).and((0..count).try_for_each(|_| f.insert_frame(end, &frame)))
        })
    };
    unannounced("PreCompact", 1).lacks("fits no open start");
    unannounced("PreCompact", 2).finds("fits no open start");
    unannounced("Stop", 1).finds("fits no open start");
}

#[test]
fn a_calls_end_is_read_from_its_result() {
    let allowed = |edit: fn(&mut Value)| {
        forged(EVERY_STEP, |f| {
            let calls = &f.turn_expecting(|expect| expect.allowed.is_some())?.calls;
            f.edit(*calls.values().next()?.rows.last()?, |frame| {
                frame["message"]["content"][0]["is_error"] = true.into();
                edit(frame)
            })
        })
    };
    allowed(|_| {}).lacks("expect-allowed");
    allowed(|frame| {
        frame["tool_result_meta"][0]["permission_decision"]["decision"] = "reject".into()
    })
    .finds("it was stopped");
    allowed(|frame| frame["tool_result_meta"][0]["non_execution_kind"] = "any".into())
        .finds("did not run it");
    allowed(|frame| frame["message"]["content"][0]["content"] = "<tool_use_error>".into())
        .finds("did not run it");
}

#[test]
fn a_probes_result_is_a_success_that_used_nothing_new() {
    let result = &["\"type\":\"result\""];
    for (path, new) in [
        ("is_error", json!(true)),
        ("subtype", json!("error")),
        ("total_cost_usd", Value::Null),
        ("permission_denials/+", json!({})),
    ] {
        with_value(LIFECYCLE, result, path, new).finds_only("rejected no-model-use");
    }
    let in_two_results = |path: &str| {
        forged(LIFECYCLE, |f| {
            f.find_all(result)[..2]
                .iter()
                .try_for_each(|row| f.set(*row, path, 5))
        })
    };
    assert_eq!(
        [
            in_two_results("total_cost_usd"),
            in_two_results("usage/input_tokens")
        ]
        .map(|report| report.findings.len()),
        [1, 2]
    );
    with_value(LIFECYCLE, result, "user_message_uuid", Value::Null)
        .finds_only("does not name its prompt");
    with_value(LIFECYCLE, result, "result", "other").finds_only("rejected blocker-held");
    forged(LIFECYCLE, |f| {
        f.set(f.find(result)?, "result", "Done.")
            .and(f.set(f.find(result)?, "num_turns", 1))
    })
    .finds("fail blocker-held");
    with_value(EVERY_STEP, result, "result", "a user's own hook").lacks("rejected");
}

#[test]
fn an_older_version_need_not_give_a_witness_but_must_give_it_whole() {
    let without = |texts: &'static [&str], version| {
        forged(LIFECYCLE, |f| {
            f.delete(f.find_all(texts)).and(as_version(f, version))
        })
    };
    without(&["command_lifecycle"], "2.1.239").lacks("a prompt's frames");
    without(&["command_lifecycle"], "2.1.240").finds("a prompt's frames");
    without(&["\"state\":\"started\""], "2.1.239").finds("a prompt's frames");
    without(&["prevent_continuation"], "2.1.199").lacks("a prompt's frames");
    forged(EVERY_STEP, |f| {
        f.delete(f.find_all(&["prevent_continuation"]))
    })
    .lacks("rejected");

    let at_start = |key: &str, new: Value, version| {
        forged(LIFECYCLE, |f| {
            f.set(
                f.find(&["current_permission_mode"])?,
                &format!("response/response/{key}"),
                new.clone(),
            )
            .and(as_version(f, version))
        })
    };
    let names_the_start = |report: Report| {
        report
            .findings
            .iter()
            .any(|finding| finding.rule == "client-identity" && finding.rows[0] < 20)
    };
    assert!(!names_the_start(at_start(
        "claude_code_version",
        Value::Null,
        "2.1.295"
    )));
    assert!(names_the_start(at_start(
        "claude_code_version",
        "0.0.1".into(),
        "2.1.295"
    )));
    assert!(names_the_start(at_start(
        "claude_code_version",
        Value::Null,
        "2.1.297"
    )));
}

#[test]
fn a_permission_mode_that_is_left_out_is_not_the_default() {
    let remove = |object: &mut Value, key: &str| _ = object.as_object_mut().unwrap().remove(key);
    let at_start = |f: &mut Forgery<'_>| {
        f.edit(f.find(&["current_permission_mode"])?, |frame| {
            remove(
                &mut frame["response"]["response"],
                "current_permission_mode",
            )
        })
    };
    forged(LIFECYCLE, at_start).finds_only("the permission mode is not given");
    forged(LIFECYCLE, |f| at_start(f).and(as_version(f, "2.1.239"))).lacks("permission-mode");
    forged(LIFECYCLE, |f| {
        f.edit(f.find(&[INIT])?, |frame| remove(frame, "permissionMode"))
    })
    .finds_only("is not given");
}

#[test]
fn settings_are_read_back_whole_or_for_a_users_plugin_by_its_switch() {
    let reply = &["\"effective\""];
    with_value(
        LIFECYCLE,
        reply,
        "response/response/sources/+",
        json!({ "source": "policySettings" }),
    )
    .finds_only("settings-read-back");
    with_value(
        "flag-lane",
        &["\"flagSettings\""],
        "response/response/sources/1/settings/more",
        1,
    )
    .finds_only("settings-read-back");
    with_value(
        EVERY_STEP,
        reply,
        "response/response/sources/0/settings/more",
        1,
    )
    .lacks("rejected");
    let switches = json!({ "demo@inline": false });
    with_value(
        EVERY_STEP,
        reply,
        "response/response/sources/0/settings/enabledPlugins",
        switches,
    )
    .finds("settings-read-back");
}

#[test]
fn a_listed_hook_of_the_synthetic_plugin_is_one_that_it_declares() {
    for (key, new) in [("event", "Stop"), ("commandText", "other")] {
        let report = forged(LIFECYCLE, |f| {
            let row = f.find(&["eventCatalog"])?;
            let at = f.json(row)["response"]["response"]["hooks"]
                .as_array()?
                .iter()
                .position(|hook| hook["pluginName"].is_string())?;
            f.set(row, &format!("response/response/hooks/{at}/{key}"), new)
        });
        report.finds_only("lists a hook that it was not given");
    }
    assert_eq!(
        inspect("project-claude-code", |f| f.reading.listings[0].hooks.len()),
        1
    );
}

#[test]
fn what_init_lists_must_fit_the_run() {
    for (error, counts) in [
        (json!({ "plugin": "demo@inline" }), true),
        (json!({ "plugin": "beside@inline" }), false),
        (json!({ "type": "mcp-failed" }), false),
    ] {
        let report = with_value(EVERY_STEP, &[INIT], "plugin_errors/+", error);
        assert_eq!(
            report
                .findings
                .iter()
                .any(|finding| finding.rule == "plugin-loaded"),
            counts
        );
    }
    let stranger = json!({ "name": "stranger" });
    with_value(
        "activation-claude-code",
        &[INIT],
        "mcp_servers/+",
        stranger.clone(),
    )
    .finds_only("a tool or server");
    with_value(EVERY_STEP, &[INIT], "mcp_servers/+", stranger).lacks("rejected");
    for plugin in [
        json!({ "name": "synthetic", "source": "synthetic@inline", "version": "1.0.0" }),
        json!({ "name": "stranger", "path": "builtin" }),
        json!({ "name": "stranger", "source": "stranger@builtin" }),
    ] {
        with_value(LIFECYCLE, &[INIT], "plugins/+", plugin)
            .finds_only("a plugin that does not fit");
    }
    for key in ["name", "source", "version"] {
        with_value(LIFECYCLE, &[INIT], &format!("plugins/0/{key}"), Value::Null)
            .finds("a plugin that does not fit");
    }
}

#[test]
fn a_second_result_or_another_prompts_does_not_end_the_turn() {
    let result = &["\"type\":\"result\""];
    let stray = "a `result` frame belongs to no open prompt";
    forged(EVERY_STEP, |f| f.duplicate(f.find(result)?)).finds(stray);
    let other = |f: &mut Forgery<'_>, row| {
        f.set(row, "user_message_uuid", "other")
            .and(f.set(row, "user_message_uuids", json!([])))
    };
    forged(EVERY_STEP, |f| other(f, f.find(result)?)).finds(stray);
}

#[test]
fn a_users_plugin_may_cause_a_second_init_or_end_a_turn_before_its_calls_result() {
    let second_init = forged(EVERY_STEP, |f| {
        let (row, _) = f
            .turn_expecting(|expect| expect.allowed.is_some())?
            .loaded
            .clone()?;
        let mut init = f.json(row).clone();
        init["uuid"] = "another".into();
        f.insert_frame(row, init)
    });
    second_init.lacks("rejected");
    let ended_early = forged(EVERY_STEP, |f| {
        let turn = f.turn_expecting(|expect| expect.allowed.is_some())?;
        let is_last_words = |frame: &Value| frame["message"]["content"][0]["text"] == "Done.";
        f.delete([
            *turn.calls.values().next()?.rows.last()?,
            f.frame_in(turn, is_last_words)?,
        ])
    });
    ended_early.lacks("a call with no result");
}

#[test]
fn the_reading_names_tools_as_a_matcher_does() {
    inspect(EVERY_STEP, |f| {
        assert!(
            ["Task", "Agent"]
                .iter()
                .all(|tool| f.reading.tools.contains(*tool))
        );
        assert!(
            f.reading
                .announced
                .iter()
                .any(|hook| (&*hook.event, &*hook.subject) == ("PreToolUse", "Bash"))
        );
    });
}
