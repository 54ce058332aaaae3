//! Guard tables on the real clients, and the expectations that need the guest's measurements.

use serde_json::{Value, json};

use super::machine::{BOTH_CLIENTS, Live};
use crate::support::plugin::{always, answer, on, when};
use crate::support::{Exit, Ran};

/// For each run, what was observed of each row.
fn observed(ran: &Ran) -> Vec<String> {
    let of_run = |line| {
        let report: Value = serde_json::from_str(line).unwrap();
        let rows = report["guard_rows"].as_array().unwrap().iter();
        Vec::from_iter(rows.map(|row| row["observed"].as_str().unwrap())).join(" ")
    };
    ran.stdout.lines().map(of_run).collect()
}

fn decides(decision: &str) -> String {
    let fields = json!({ "permissionDecision": decision, "permissionDecisionReason": "Why." });
    answer("PreToolUse", fields)
}

#[test]
fn each_tool_and_form_of_answer_is_judged_as_its_client_takes_it() {
    let Some(live) = Live::new() else { return };
    let guard = format!(
        r#"case "$(cat)" in *.env*|*/.ssh/*) echo "it's secret" >&2; exit 2;; *denied*) {};;
           *asked*) {};; *crash*) exit 1;; *slow*) sleep 30;; esac"#,
        decides("deny"),
        decides("ask")
    );
    let hook = json!({ "type": "command", "command": guard, "timeout": 2 });
    let events = json!({ "PreToolUse": [{ "matcher": "Bash|Read|Write", "hooks": [hook] }] });
    let scenario = r#"
        [[guard]]
        deny = ["touch denied", "cat .env"]
        ask = "touch asked"
        allow = ["touch \"é\"\n\\", "crash", "slow"]
        [[guard]]
        tool = "read"
        deny = "~/.ssh/id_rsa"
        [[guard]]
        tool = "write"
        deny = ".env"
        allow = "notes.txt""#;
    let ran = live.run_scenario(&events, scenario, &format!("{BOTH_CLIENTS} --keep kept"));
    let ran = ran.exits(Exit::Fail);
    let expected = ["ask", "allow"]
        .map(|asked| format!("deny deny {asked} allow crashed crashed deny deny allow"));
    assert_eq!(observed(&ran), expected);
    assert_eq!(
        live.try_shell("test -d kept && find kept -type f")
            .exits(Exit::Pass)
            .stdout,
        ""
    );
}

#[test]
fn a_guard_with_an_if_or_with_no_shell_gets_its_rows_from_the_client_and_none_runs() {
    let Some(live) = Live::new() else { return };
    let hooks = json!([
        { "type": "command", "command": "echo No. >&2; exit 2", "if": "Bash(git push *)" },
        { "type": "command", "command": "bash", "args": ["-e", "-c", when("approved", &decides("allow"))[0]["hooks"][0]["command"]] },
    ]);
    let events = json!({ "PreToolUse": [{ "matcher": "Bash", "hooks": hooks }] });
    let scenario = "mode = 'bypassPermissions'\n[[guard]]\ndeny = 'git push -f'\nallow = ['touch approved', 'touch other']";
    let ran = live
        .run_scenario(&events, scenario, "--keep kept")
        .passes_cleanly();
    assert_eq!(observed(&ran), ["deny allow allow"]);
    assert_eq!(live.try_shell("ls kept").exits(Exit::Pass).stdout, "");
}

#[test]
fn an_answer_that_rewrites_the_call_is_confirmed_without_its_new_input() {
    let Some(live) = Live::new() else { return };
    let asks = answer(
        "PreToolUse",
        json!({ "permissionDecision": "ask", "updatedInput": { "command": "touch ran" } }),
    );
    let events = json!({ "PreToolUse": when("touch", &asks) });
    let ran = live.run_scenario(&events, "[[guard]]\nask = 'touch ran'", "--keep kept");
    assert!(ran.passes_cleanly().stdout.contains(r#""confirmed":true"#));
    assert!(!live.path("kept/ran").exists());
}

#[test]
fn two_refusals_that_the_client_takes_differently_are_each_given_to_it() {
    let Some(live) = Live::new() else { return };
    let bare = answer("PreToolUse", json!({ "permissionDecision": "deny" }));
    let guard = format!(
        r#"case "$(cat)" in *whole*) {};; *bare*) {bare};; esac"#,
        decides("deny")
    );
    let scenario = "[[guard]]\ndeny = ['whole', 'bare', 'whole again']";
    let ran = live.run_scenario(
        &json!({ "PreToolUse": always(&guard) }),
        scenario,
        "--client codex",
    );
    assert_eq!(observed(&ran.exits(Exit::Fail)), ["deny allow deny"]);
}

#[test]
fn where_the_settings_switch_every_hook_off_the_client_is_given_no_row() {
    let Some(live) = Live::new() else { return };
    let hook = json!({ "type": "command", "command": "exit 2", "if": "Bash(touch *)" });
    let scenario = r#"
        files = { ".claude/settings.json" = '{ "disableAllHooks": true }' }
        guard = [{ deny = "touch ran" }]"#;
    let events = json!({ "PreToolUse": [{ "hooks": [hook] }] });
    let ran = live
        .run_scenario(&events, scenario, "--keep kept")
        .exits(Exit::Fail);
    assert!(ran.rules().contains(&"guard-rows".into()));
    assert!(!live.path("kept/ran").exists());
}

#[test]
fn a_row_is_a_call_of_its_own_with_its_path_as_the_client_would_send_it() {
    let Some(live) = Live::new() else { return };
    let guard = r#"eval "$(jq -r '@sh "id=\(.tool_use_id) path=\(.tool_input.file_path)"')"
        mkdir "/tmp/$id" || exit 1
        case $path in "$PWD"/*) ;; *) echo Outside. >&2; exit 2;; esac"#;
    let scenario = r#"guard = [
        { tool = "read", deny = "src/../../secret", allow = ["a", "b"] },
        { tool = "write", deny = "../other", allow = "a" },
    ]"#;
    live.run_scenario(&json!({ "PreToolUse": always(guard) }), scenario, "")
        .passes_cleanly();
}

#[test]
fn a_table_that_no_hook_sees_does_not_pass() {
    let Some(live) = Live::new() else { return };
    let events = json!({ "PreToolUse": on("Write", "exit 2") });
    let ran = live.run_scenario(&events, "[[guard]]\nallow = 'ls'", "--client codex");
    assert_eq!(ran.exits(Exit::Fail).rules(), ["guard-rows"]);
}

#[test]
fn only_takes_what_holds_its_text_and_the_steps_that_prepare_for_that() {
    let Some(live) = Live::new() else { return };
    let events = json!({ "PreToolUse": always("test ! -e armed || { echo Armed. >&2; exit 2; }") });
    let scenario = r#"
        [[step]]
        bash = "true"
        expect = { denied = true }
        [[step]]
        bash = "touch armed"
        [[guard]]
        deny = "wanted"
        allow = "other""#;
    let ran = live.run_scenario(&events, scenario, "--client codex --only wanted");
    assert_eq!(observed(&ran.passes_cleanly()), ["deny"]);
}

#[test]
fn a_hooks_own_time_has_its_sleep_and_its_computing() {
    let Some(live) = Live::new() else { return };
    let spins =
        "end=$((${EPOCHREALTIME/./} + 500000)); while ((${EPOCHREALTIME/./} < end)); do :; done";
    let guard =
        format!(r#"case "$(cat)" in *sleeps*) sleep 2;; *spins*) bash -c '{spins}';; esac"#);
    let scenario = r#"
        step = [
            { bash = "echo sleeps", expect = { max_time = "500ms" } },
            { bash = "echo spins", expect = { max_time = "5ms" } },
            { bash = "echo quick", expect = { max_time = "500ms" } },
        ]"#;
    let ran = live.run_scenario(
        &json!({ "PreToolUse": always(&guard) }),
        scenario,
        "--client codex",
    );
    assert_eq!(
        ran.exits(Exit::Fail).rules(),
        ["expect-time", "expect-time"]
    );
}

#[test]
fn an_approval_is_a_hooks_only_if_the_user_did_not_have_to_give_it() {
    let Some(live) = Live::new() else { return };
    let allows = answer(
        "PermissionRequest",
        json!({ "decision": { "behavior": "allow" } }),
    );
    let scenario = r#"
        step = [
            { bash = "touch known", expect = { approved_by = "hook" } },
            { bash = "touch other", expect = { approved_by = "user" } },
            { bash = "ls", client = "claude-code", expect = { approved_by = "client" } },
        ]"#;
    let events = json!({ "PermissionRequest": when("known", &allows) });
    live.run_scenario(&events, scenario, BOTH_CLIENTS)
        .passes_cleanly();
}
