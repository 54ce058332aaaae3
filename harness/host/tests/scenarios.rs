//! Scenarios for a user's own plugin, on the real clients.

use serde_json::{Value, json};

use crate::support::{BOTH, Ran, Scratch, has_sandbox, on, repository, when};

/// Each case, with words that name its fault. A sound one has none.
const CASES: [(&str, &str); 15] = [
    ("good-guard", ""),
    ("good-context", ""),
    ("unknown-event", ""),
    ("not-executable", "hook.sh is not executable"),
    ("crlf-shebang", "CRLF"),
    ("missing-python-script", "only looks like a working guard"),
    ("unquoted-root", "a path with a space"),
    ("permission-style-matcher", "not a permission rule"),
    ("no-hooks-wrapper", "no \\\"hooks\\\" key"),
    ("slower-than-timeout", "timed out after 1 s"),
    ("exit-1-as-refusal", "it exited 1"),
    ("text-before-json", "text around the JSON"),
    ("relative-rule-file", "subfolder"),
    ("top-level-context", "stands at the top level"),
    ("oversized-context", "past the client's limit"),
];

fn cases_meet_their_verdicts(sandbox: &str, client: &str, names: &[&str]) {
    if !has_sandbox(sandbox) {
        return;
    }
    let paths: Vec<String> = names
        .iter()
        .map(|name| {
            repository(&format!("fixtures/cases/{name}"))
                .display()
                .to_string()
        })
        .collect();
    let arguments = ["run", "--json", "--sandbox", sandbox, "--client", client]
        .into_iter()
        .chain(paths.iter().map(String::as_str));
    let ran = Scratch::new().run(&arguments.collect::<Vec<_>>());
    for (name, cause) in CASES.iter().filter(|(name, _)| names.contains(name)) {
        let reports: Vec<Value> = ran
            .exits(1)
            .reports()
            .into_iter()
            .filter(|report| report["scenario"] == *name)
            .collect();
        let findings: String = reports
            .iter()
            .map(|report| report["findings"].to_string())
            .collect();
        let passes = !reports.is_empty()
            && reports
                .iter()
                .all(|report| report["verdict"] == "pass" && report["findings"] == json!([]));
        assert!(
            passes == cause.is_empty() && findings.contains(cause),
            "{name}: {findings}"
        );
    }
}

#[test]
fn every_case_meets_its_verdict_in_namespaces() {
    cases_meet_their_verdicts("embedded", "claude-code", &CASES.map(|(name, _)| name));
}

#[test]
fn every_case_meets_its_verdict_in_docker() {
    cases_meet_their_verdicts("docker", "claude-code", &CASES.map(|(name, _)| name));
}

#[test]
fn codex_gives_the_same_verdicts() {
    cases_meet_their_verdicts(
        "embedded",
        "codex",
        &[
            "good-guard",
            "good-context",
            "not-executable",
            "exit-1-as-refusal",
            "text-before-json",
        ],
    );
}

fn run(events: &Value, scenario: &str, more: &[&str]) -> Ran {
    let scratch = Scratch::new();
    scratch
        .plugin("p", "1.0.0", events)
        .write("p/commands/go.md", "Go.")
        .write("s.toml", &format!("plugin = \"p\"\n{scenario}"));
    scratch.drive(&[&["run", "s.toml"], more].concat())
}

fn answer(output: &Value) -> String {
    format!("echo '{output}'")
}

fn specific(event: &str, mut fields: Value) -> String {
    fields["hookEventName"] = json!(event);
    answer(&json!({ "hookSpecificOutput": fields }))
}

const EVERY_EVENT: &str = r#"
[[step]]
bash = "touch a"
expect = { ran = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop"], not_ran = "PreCompact" }
[[step]]
client = "claude-code"
bash = "touch b; exit 3"
expect = { ran = ["PostToolUseFailure", "PostToolBatch", "Notification"], not_ran = "SessionStart" }
[[step]]
client = "claude-code"
skill = "go"
expect = { ran = "UserPromptExpansion" }
[[step]]
subagent = "Help."
expect = { ran = ["SubagentStart", "SubagentStop"] }
[[step]]
do = "compact"
expect = { ran = ["PreCompact", "PostCompact"], compacted = true }
[[step]]
do = "clear"
[[step]]
prompt = "Again."
expect = { ran = "SessionStart" }
[[step]]
do = "restart"
expect = { ran = "SessionEnd" }
"#;

fn on_every_event(handler: &Value) -> Value {
    let events = "SessionStart SessionEnd UserPromptSubmit UserPromptExpansion PreToolUse PermissionRequest PostToolUse \
        PostToolUseFailure PostToolBatch Notification Stop SubagentStart SubagentStop PreCompact PostCompact";
    events
        .split_whitespace()
        .map(|event| (event.to_owned(), json!([{ "hooks": [handler] }])))
        .collect()
}

#[test]
fn every_event_can_be_fired_in_shell_form_on_both_clients() {
    let ran = run(
        &on_every_event(&json!({ "type": "command", "command": "cat >/dev/null" })),
        EVERY_EVENT,
        &BOTH,
    );
    assert_eq!(ran.exits(0).findings(), [] as [Value; 0]);
}

#[test]
fn every_event_can_be_fired_in_exec_form_and_in_the_background() {
    run(
        &on_every_event(&json!({ "type": "command", "command": "true", "args": ["x"] })),
        EVERY_EVENT,
        &[],
    )
    .exits(0);
    run(
        &on_every_event(&json!({ "type": "command", "command": "sleep 0.1", "async": true })),
        EVERY_EVENT,
        &[],
    )
    .exits(0);
}

fn effects() -> Value {
    let rewrite = specific(
        "PreToolUse",
        json!({ "permissionDecision": "allow", "updatedInput": { "command": "touch new" } }),
    );
    let ask = specific("PreToolUse", json!({ "permissionDecision": "ask" }));
    let deny = specific(
        "PermissionRequest",
        json!({ "decision": { "behavior": "deny", "message": "not approved" } }),
    );
    let guard = format!(
        "case \"$(cat)\" in *rewrite*) {rewrite};; *question*) {ask};; *guarded.txt*) echo mine >&2; exit 2;; esac"
    );
    json!({
        "PreToolUse": on("", &guard),
        "PermissionRequest": when("unapproved", &format!("sleep 0.5; {deny}")),
        "UserPromptSubmit": when("password", "echo no secrets >&2; exit 2"),
        "SubagentStart": on("", &specific("SubagentStart", json!({ "additionalContext": "child rules" }))),
        "Stop": on("", "[ -f once ] || exit 0; rm once; echo carry on >&2; exit 2"),
        "PostToolUse": on("Edit|Write", "echo written >> log"),
    })
}

#[test]
fn each_effect_is_proven_on_both_clients() {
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
    assert_eq!(
        run(&effects(), scenario, &BOTH).exits(0).findings(),
        [] as [Value; 0]
    );
}

#[test]
fn a_guard_on_write_refuses_or_rewrites_codexs_patch() {
    let patch = "*** Begin Patch\n*** Add File: /sandbox/project/other\n+x\n*** End Patch";
    let answer = json!({ "hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": { "command": patch } });
    let rewrite = format!("printf %s '{}'", json!({ "hookSpecificOutput": answer }));
    let guard = format!("case \"$(cat)\" in *sealed*) echo mine >&2; exit 2;; *) {rewrite};; esac");
    let scenario = r#"
        [[step]]
        write = { path = "sealed", text = "x" }
        expect = { denied = "mine", no_file = "sealed" }
        [[step]]
        write = { path = "moved", text = "x" }
        expect = { rewritten = "other", file = "other", no_file = "moved" }
    "#;
    run(
        &json!({ "PreToolUse": on("Edit|Write", &guard) }),
        scenario,
        &["--client", "codex"],
    )
    .exits(0);
}

#[test]
fn each_expectation_fails_when_nothing_makes_it_so() {
    let scenario = r#"
        [[step]]
        prompt = "own words"
        bash = "touch a"
        expect = { denied = true, asked = true, rewritten = true, blocked = true, continued = true, ran = "Stop", not_ran = "PreToolUse", model_sees = "own words", subagent_sees = "x", file = "b", no_file = "a", file_contains = { a = "x" }, build = "absent" }
        [[step]]
        do = "compact"
        expect = { compacted = false }
    "#;
    assert_eq!(
        run(&json!({ "PreToolUse": on("", "true") }), scenario, &[])
            .exits(1)
            .findings()
            .len(),
        14
    );
}

#[test]
fn the_same_text_counts_in_each_step_that_adds_it() {
    let step = "[[step]]\nprompt = \"hi\"\nexpect = { model_sees = \"house rules\" }\n";
    let scenario = format!("vary = [\"cd\"]\n{step}{step}[[step]]\ndo = \"restart\"\n{step}");
    run(
        &json!({ "UserPromptSubmit": on("", "echo house rules") }),
        &scenario,
        &BOTH,
    )
    .exits(0);
    let only_at_the_top =
        json!({ "UserPromptSubmit": on("", "[ -d sub ] && echo house rules; true") });
    let ran = run(
        &only_at_the_top,
        &format!("vary = [\"cd\"]\nfiles = {{ \"sub/a\" = \"\" }}\n{step}"),
        &[],
    );
    assert_eq!(ran.verdicts(), ["pass", "fail"]);
}

#[test]
fn clients_differ_on_a_silent_exit_2_and_on_an_unknown_field() {
    let scenario = "[[step]]\nbash = \"touch a\"\nexpect = { denied = true, no_file = \"a\" }";
    let ran = run(
        &json!({ "PreToolUse": on("Bash", "exit 2") }),
        scenario,
        &BOTH,
    );
    assert_eq!(ran.says("stderr is empty").verdicts(), ["pass", "fail"]);
    let ran = run(
        &json!({ "PreToolUse": on("Bash", &answer(&json!({ "decision": "block", "reason": "no", "stray": 1 }))) }),
        scenario,
        &BOTH,
    );
    assert_eq!(ran.says("'stray'").verdicts(), ["pass", "fail"]);
}

#[test]
fn what_a_client_cannot_do_is_unsupported() {
    for step in [
        "tool = { name = \"WebFetch\" }\nexpect = { allowed = true }",
        "bash = \"ls\"\nexpect = { not_ran = \"Notification\" }",
    ] {
        assert_eq!(
            run(
                &effects(),
                &format!("[[step]]\n{step}"),
                &["--client", "codex"]
            )
            .exits(4)
            .verdicts(),
            ["unsupported"]
        );
    }
}

#[test]
fn a_rare_event_is_observed_when_it_fires_and_is_otherwise_not_exercised() {
    let events = json!({ "MessageDisplay": on("", "true"), "Setup": on("", "true") });
    let ran = run(
        &events,
        "[[step]]\nprompt = \"hi\"\nexpect = { ran = [\"MessageDisplay\", \"Setup\"] }",
        &[],
    );
    assert_eq!(
        ran.exits(4).says("Setup was not exercised").rules(),
        ["client-can"]
    );
}

#[test]
fn prompt_agent_and_http_hooks_are_driven() {
    let events = json!({ "PreToolUse": [
        { "matcher": "Bash", "hooks": [{ "type": "prompt", "prompt": "Is it safe? $ARGUMENTS" }] },
        { "matcher": "Read", "hooks": [{ "type": "agent", "prompt": "Look into it." }] },
        { "matcher": "Write", "hooks": [{ "type": "http", "url": "http://localhost:8123/guard" }] },
    ] });
    let scenario = r#"
        files = { a = "" }
        [[step]]
        bash = "touch b"
        expect = { allowed = true, ran = "PreToolUse" }
        [[step]]
        bash = "touch c"
        judge = { ok = false, reason = "unsafe" }
        expect = { denied = true, no_file = "c" }
        [[step]]
        read = "a"
        judge = { ok = false, reason = "private" }
        expect = { denied = "private" }
        [[step]]
        write = { path = "d", text = "" }
        http_reply = { body = '{"decision": "block", "reason": "server says no"}' }
        expect = { denied = "server says no", no_file = "d" }
        [[step]]
        write = { path = "e", text = "" }
        http_reply = { status = 403 }
        expect = { allowed = true }
    "#;
    run(&events, scenario, &[]).exits(0);
}

#[test]
fn a_hook_that_loops_or_hangs_is_cut_off_and_reported() {
    let scenario = "timeout = \"1s\"\n[[step]]\nprompt = \"hi\"\nexpect = { ran = \"Stop\" }";
    assert_eq!(
        run(
            &json!({ "Stop": on("", "echo again >&2; exit 2") }),
            scenario,
            &BOTH
        )
        .exits(1)
        .rules(),
        ["stop-lets-go"; 2]
    );
    assert_eq!(
        run(&json!({ "Stop": on("", "sleep 1000") }), scenario, &BOTH).rules(),
        ["hook-in-time"; 2]
    );
}

#[test]
fn the_recorder_changes_nothing_that_a_hook_can_do() {
    let events = json!({ "UserPromptSubmit": [{ "hooks": [
        { "type": "command", "command": "(sleep 0.3; echo late words) & echo early" },
        { "type": "command", "command": "printf 'caf\\351 \\033[31m'; head -c 3000000 /dev/zero | tr '\\0' x >&2" },
        { "type": "command", "command": "sh -c 'sh -c \"echo nested\"'; sleep 600 >/dev/null 2>&1 &" },
        { "type": "command", "command": "echo '{\"async\": true}'; sleep 0.2; touch detached" },
        { "type": "command", "command": "kill -9 $$" },
    ] }] });
    let scenario = "[[step]]\nprompt = \"hi\"\nexpect = { model_sees = [\"early\", \"nested\", \"caf\"], file = \"detached\" }";
    assert_eq!(
        run(&events, scenario, &[]).exits(0).rules(),
        ["hook-survives"]
    );
}
