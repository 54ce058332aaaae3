//! The reader of Codex's frames, on edits of real receipts.

use serde_json::{Value, json};

use crate::gate::controls::tests::{forged, inspect, with_value};

const LIFECYCLE: &str = "lifecycle-codex";
const EVERY_STEP: &str = "every-step-codex";

#[test]
fn a_frame_of_another_thread_is_a_subagents_only_in_a_step_that_spawns_one() {
    let of_thread = |method: &str, thread: &str| {
        forged(LIFECYCLE, |f| {
            f.insert_frame(
                f.probe()?.ended?,
                json!({ "method": method, "params": { "threadId": thread } }),
            )
        })
    };
    of_thread("thread/status/changed", "other").finds_only("");
    let foreign_turn = of_thread("turn/started", "other");
    foreign_turn
        .lacks("turns-complete")
        .finds("rejected one-session");
    foreign_turn.finds("a subagent's turn");
    let spawning = |thread: &'static str| {
        forged(EVERY_STEP, |f| {
            f.insert_frame(
                f.find(&["item/completed", "agentsStates"])?,
                json!({ "method": "turn/started", "params": { "threadId": thread } }),
            )
        })
    };
    spawning("other").lacks("one-session");
    spawning("").finds("one-session");
}

#[test]
fn a_reply_names_its_turn_and_its_threads_policy() {
    with_value(
        LIFECYCLE,
        &["\"result\":{\"turn\""],
        "result/turn/id",
        "other",
    )
    .finds("belongs to no open turn");
    with_value(LIFECYCLE, &["hook/started"], "params/turnId", "other")
        .finds("belongs to no open turn");
    with_value(
        LIFECYCLE,
        &["cliVersion", "\"result\""],
        "result/approvalPolicy",
        Value::Null,
    )
    .finds_only("is not given");
    with_value(
        LIFECYCLE,
        &["userAgent"],
        "result/userAgent",
        "tenterhook/0.0.1",
    )
    .finds_only("client-identity");
    with_value(LIFECYCLE, &["turn/completed"], "params/turn/error", "any")
        .finds_only("the turn did not complete");
    forged(LIFECYCLE, |f| {
        f.insert_frame(f.probe()?.ended?, json!({ "result": {} }))
    })
    .finds_only("frames-understood");
}

#[test]
fn a_listing_gives_its_load_errors_and_only_active_hooks_count_as_loaded() {
    let listing = &["\"trustStatus\":\"trusted\""];
    with_value(
        LIFECYCLE,
        listing,
        "result/data/0/warnings/+",
        "failed to parse",
    )
    .finds_only("fail plugin-loaded");
    with_value(
        LIFECYCLE,
        listing,
        "result/data/0/errors/+",
        json!({ "message": "bad" }),
    )
    .finds_only("fail plugin-loaded");
    with_value(LIFECYCLE, listing, "result/data/0/warnings/+", "a remark").finds_only("");
    for (old, new) in [
        ("\"enabled\":true", "\"enabled\":false"),
        ("\"trusted\"", "\"untrusted\""),
    ] {
        let report = forged(LIFECYCLE, |f| {
            f.replace([f.probe()?.loaded.as_ref()?.0], old, new)
        });
        report.finds("list of plugins contradicts");
        report.finds("listed it as not trusted");
    }
    assert_eq!(
        inspect("project-codex", |f| f.reading.listings[0].hooks.len()),
        1
    );
}

#[test]
fn a_completion_has_a_known_status_and_a_failure_its_kind() {
    let completion = &["hook/completed", "\"eventName\":\"stop\""];
    let failing = |said: &str| {
        forged(EVERY_STEP, |f| {
            let row = f.find(completion)?;
            f.delete(
                f.find(&["\"hook_start\"", "\"Stop\""])
                    .into_iter()
                    .flat_map(|start| [start, start + 1]),
            )?;
            f.set(row, "params/run/status", "failed").and(f.set(
                row,
                "params/run/entries",
                json!([{ "text": said }]),
            ))
        })
    };
    failing("hook timed out after 1s").finds_only("it timed out");
    failing("it broke").finds_only("would not launch it");
    with_value(EVERY_STEP, completion, "params/run/status", "paused").finds("unknown status");
}

#[test]
fn a_calls_end_is_read_from_its_item() {
    let allowed = |fields: Value| {
        forged(EVERY_STEP, |f| {
            let row = *f
                .turn_expecting(|expect| expect.allowed.is_some())?
                .calls
                .values()
                .next()?
                .rows
                .last()?;
            fields
                .as_object()?
                .iter()
                .try_for_each(|(key, new)| f.set(row, &format!("params/item/{key}"), new.clone()))
        })
    };
    allowed(json!({ "status": "declined" })).finds("it was stopped");
    allowed(json!({ "status": "failed", "exitCode": 1 })).lacks("expect-allowed");
    allowed(json!({ "status": "failed", "exitCode": null })).finds("did not run it");
    allowed(json!({ "status": "failed", "exitCode": null, "result": {} })).lacks("expect-allowed");
}

#[test]
fn only_a_deciding_hook_that_blocks_refuses_its_call() {
    let blocked = &["hook/completed", "\"status\":\"blocked\""];
    with_value("project-codex", blocked, "params/run/status", "stopped")
        .finds("it dropped the call");
    with_value(
        "project-codex",
        &["\"hook_start\""],
        "parent_tool_use_id",
        "other",
    )
    .finds("it dropped the call");
}

#[test]
fn a_listed_hook_of_the_synthetic_plugin_is_on_an_event_that_it_declares() {
    let report = forged(LIFECYCLE, |f| {
        f.replace(f.find(&["trustStatus"]), "\"sessionStart\"", "\"stop\"")
    });
    report.finds_only("lists a hook that it was not given");
}

#[test]
fn a_summary_is_not_an_answer_of_the_main_conversation() {
    let report = forged(EVERY_STEP, |f| {
        let compaction = f.find(&["item/completed", "contextCompaction"])?;
        let answer = f.json(
            *f.find_all(&["item/completed", "agentMessage"])
                .iter()
                .rfind(|row| **row < compaction)?,
        );
        f.insert_frame(compaction, answer)
    });
    report.lacks("rejected");
}
