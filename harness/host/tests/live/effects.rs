//! What each answer of a hook makes the real clients do.

use serde_json::{Value, json};

use super::machine::{BOTH_CLIENTS, Live};
use crate::support::plugin::{always, answer, on, when};
use crate::support::{Exit, Verdict};

fn rewrite_to(command: &str) -> String {
    let fields = json!({ "permissionDecision": "allow", "updatedInput": { "command": command } });
    answer("PreToolUse", fields)
}

/// Hooks that give each kind of answer, when their input holds the word for it.
fn hooks_with_every_answer() -> Value {
    let rewrite = rewrite_to("touch new");
    let ask = answer("PreToolUse", json!({ "permissionDecision": "ask" }));
    let guard = format!(
        r#"case "$(cat)" in
            *rewrite*) {rewrite};;
            *question*) {ask};;
            *guarded.txt*) echo mine >&2; exit 2;;
        esac"#
    );
    let decision = json!({ "behavior": "deny", "message": "not approved" });
    let deny = answer("PermissionRequest", json!({ "decision": decision }));
    let brief = answer(
        "SubagentStart",
        json!({ "additionalContext": "child rules" }),
    );
    json!({
        "PreToolUse": always(&guard),
        "PermissionRequest": when("unapproved", &format!("sleep 0.5; {deny}")),
        "UserPromptSubmit": when("password", "echo no secrets >&2; exit 2"),
        "SubagentStart": always(&brief),
        "Stop": always("[ -f once ] || exit 0; rm once; echo carry on >&2; exit 2"),
        "PostToolUse": on("Edit|Write", "echo written >> log"),
    })
}

#[test]
fn each_effect_is_proven_on_both_clients() {
    let Some(live) = Live::new() else { return };
    let scenario = r#"
        files = { "old.txt" = "old" }
        [[step]]
        bash = "touch rewrite"
        expect = { rewritten = "touch new", file = "new", no_file = "rewrite", continued = false }
        [[step]]
        client = "claude-code"
        bash = "touch question"
        expect = { asked = true }
        [[step]]
        bash = "touch unapproved"
        expect = { denied = "not approved", no_file = "unapproved" }
        [[step]]
        prompt = "my password"
        expect = { blocked = "no secrets", model_never_sees = "password" }
        [[step]]
        subagent = "Help."
        expect = { subagent_sees = "child rules" }
        [[step]]
        bash = "touch once"
        expect = { continued = "carry on", allowed = true, rewritten = false, asked = false }
        [[step]]
        write = { path = "old.txt", text = "fresh" }
        expect = { allowed = true, file_contains = { "old.txt" = "fresh", "l*g" = "written" } }
        [[step]]
        write = { path = "guarded.txt", text = "x" }
        expect = { denied = "mine", no_file = "guarded.txt" }
        [[step]]
        read = "old.txt"
        expect = { model_sees = "fresh", model_never_sees = "carry on" }
    "#;
    live.run_scenario(&hooks_with_every_answer(), scenario, BOTH_CLIENTS)
        .passes_cleanly();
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

#[test]
fn only_claude_code_honours_a_silent_exit_2_or_an_answer_with_an_unknown_field() {
    let Some(live) = Live::new() else { return };
    let guard = r#"case "$(cat)" in
        *silent*) exit 2;;
        *) echo '{"decision": "block", "reason": "no", "stray": 1}';;
    esac"#;
    let scenario = r#"step = [
        { bash = "touch silent", expect = { denied = true } },
        { bash = "touch stray", expect = { denied = true } },
    ]"#;
    let events = json!({ "PreToolUse": on("Bash", guard) });
    let ran = live.run_scenario(&events, scenario, BOTH_CLIENTS);
    assert_eq!(ran.verdicts(), [Verdict::Pass, Verdict::Fail]);
    let missed = ran.rules().into_iter().filter(|it| it == "expect-denied");
    assert_eq!(missed.count(), 2);
}
