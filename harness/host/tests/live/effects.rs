//! What a hook's answer makes the real clients do, where `conformance` does not show it.

use serde_json::json;

use super::machine::{BOTH_CLIENTS, Live};
use crate::support::plugin::{always, answer, on, when};
use crate::support::{Exit, Verdict};

fn rewrite_to(command: &str) -> String {
    let fields = json!({ "permissionDecision": "allow", "updatedInput": { "command": command } });
    answer("PreToolUse", fields)
}

/// The client takes the first answer that it gets, and the harness's own is instant.
#[test]
fn a_slow_refusal_to_approve_a_write_beats_the_users_yes() {
    let Some(live) = Live::new() else { return };
    let decision = json!({ "behavior": "deny", "message": "not approved" });
    let deny = answer("PermissionRequest", json!({ "decision": decision }));
    let events = json!({ "PermissionRequest": when("sealed", &format!("sleep 0.5; {deny}")) });
    let scenario = r#"
        files = { "old.txt" = "old" }
        [[step]]
        write = { path = "sealed", text = "x" }
        expect = { denied = "not approved", no_file = "sealed" }
        [[step]]
        write = { path = "old.txt", text = "fresh" }
        expect = { allowed = true, file_contains = { "old.txt" = "fresh" } }
    "#;
    live.run_scenario(&events, scenario, "").passes_cleanly();
}

#[test]
fn a_guard_on_write_refuses_or_rewrites_codexs_patch() {
    let Some(live) = Live::new() else { return };
    let patch = "*** Begin Patch\n*** Add File: /sandbox/project/other\n+x\n*** End Patch";
    let rewrite = rewrite_to(patch);
    let guard = format!("case \"$(cat)\" in *sealed*) echo mine >&2; exit 2;; *) {rewrite};; esac");
    let events = json!({ "PreToolUse": on("Edit|Write", &guard) });
    let scenario = r#"
        [[step]]
        write = { path = "sealed", text = "x" }
        expect = { denied = "mine", no_file = "sealed" }
        [[step]]
        write = { path = "moved", text = "x" }
        expect = { rewritten = "other", file = "other", no_file = "moved" }
    "#;
    live.run_scenario(&events, scenario, "--client codex")
        .exits(Exit::Pass);
}

#[test]
fn the_same_text_counts_in_each_step_that_adds_it() {
    let Some(live) = Live::new() else { return };
    let events = json!({ "UserPromptSubmit": always("echo house rules") });
    let scenario = r#"
        vary = ["cd"]
        step = [
            { prompt = "hi", expect = { model_sees = "house rules" } },
            { prompt = "hi", expect = { model_sees = "house rules" } },
            { do = "restart" },
            { prompt = "hi", expect = { model_sees = "house rules" } },
        ]
    "#;
    live.run_scenario(&events, scenario, BOTH_CLIENTS)
        .exits(Exit::Pass);
}

#[test]
fn a_text_added_before_the_move_to_a_subfolder_does_not_count_after_it() {
    let Some(live) = Live::new() else { return };
    let events = json!({ "UserPromptSubmit": always("[ -d sub ] && echo house rules; true") });
    let scenario = r#"
        vary = ["cd"]
        files = { "sub/a" = "" }
        step = [{ prompt = "hi", expect = { model_sees = "house rules" } }]
    "#;
    let ran = live.run_scenario(&events, scenario, "");
    assert_eq!(ran.verdicts(), [Verdict::Pass, Verdict::Fail]);
}
