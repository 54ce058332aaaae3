//! Each event can be fired, each type of hook can be driven, and the recorder is invisible.

use serde_json::{Value, json};

use super::machine::{ALLOW_SLOW_HOOKS, BOTH_CLIENTS, Live};
use crate::support::plugin::{always, answer, group, handler, on};
use crate::support::{Exit, HookState, Ran, Verdict};

const EVENTS: &str = "SessionStart SessionEnd UserPromptSubmit UserPromptExpansion PreToolUse \
    PermissionRequest PostToolUse PostToolUseFailure PostToolBatch Notification Stop \
    SubagentStart SubagentStop PreCompact PostCompact";

const FIRE_EVERY_EVENT: &str = r#"
    [[step]]
    bash = "touch a"
    expect.ran = [
        "SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop"
    ]
    expect.not_ran = "PreCompact"
    [[step]]
    bash = "touch b; exit 3"
    expect.ran = ["PostToolUseFailure", "PostToolBatch", "Notification"]
    expect.not_ran = "SessionStart"
    [[step]]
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

fn fire_every_event(live: &Live, hook: &Value) -> Ran {
    let mut events = json!({});
    for event in EVENTS.split(' ') {
        events[event] = json!([{ "hooks": [hook] }]);
    }
    live.write("plugin/commands/go.md", "Go.");
    live.run_scenario(&events, FIRE_EVERY_EVENT, "")
}

#[test]
fn every_event_fires_a_hook_in_exec_form() {
    let Some(live) = Live::new() else { return };
    let hook = json!({ "type": "command", "command": "true", "args": ["x"] });
    fire_every_event(&live, &hook).exits(Exit::Pass);
}

#[test]
fn every_event_fires_a_hook_in_the_background() {
    let Some(live) = Live::new() else { return };
    let hook = json!({ "type": "command", "command": "sleep 0.1", "async": true });
    fire_every_event(&live, &hook).exits(Exit::Pass);
}

/// Rare events whose hooks need no particular matcher or answer.
const STAGED_EVENTS: &str = "Setup StopFailure PreModelSwitch PostModelSwitch PermissionDenied \
    TaskCreated TaskCompleted Elicitation ElicitationResult ConfigChange WorktreeRemove \
    CwdChanged DirectoryAdded InstructionsLoaded";

fn check_all(live: &Live, events: &Value, options: &str) -> Ran {
    live.write_plugin("plugin", events);
    live.drive(&format!("check plugin {ALLOW_SLOW_HOOKS} {options}"))
        .exits(Exit::Pass)
}

#[test]
fn check_fires_the_rare_events_and_a_plans_approval() {
    let Some(live) = Live::new() else { return };
    let new_mode = json!({ "type": "setMode", "mode": "acceptEdits", "destination": "session" });
    let decision =
        json!({ "behavior": "allow", "updatedInput": {}, "updatedPermissions": [new_mode] });
    let approval = answer("PermissionRequest", json!({ "decision": decision }));
    let mut events = json!({
        "PermissionRequest": on("ExitPlanMode", &format!("grep -q '\"plan\":\"' && {approval}")),
        "SessionStart": on("resume", "echo Welcome back."),
        "PreCompact": on("auto", "true"),
        "FileChanged": on(".envrc|.env", "true"),
        "WorktreeCreate": always("mktemp -d"),
        "TeammateIdle": always("true"),
    });
    for event in STAGED_EVENTS.split_whitespace() {
        events[event] = always("true");
    }
    let ran = check_all(&live, &events, "").names("TeammateIdle");
    // The other two are the hooks for which nothing starts the client's watcher.
    assert_eq!(ran.names("watchPaths").rules(), ["hook-exercised"; 3]);
}

#[test]
fn a_session_survives_a_refused_compaction_and_may_end_on_a_planned_error() {
    let Some(live) = Live::new() else { return };
    let events = json!({
        "PreCompact": on("auto", "echo not now >&2; exit 2"),
        "WorktreeRemove": always("true"),
        "StopFailure": always("true"),
    });
    let scenario = r#"
        [[step]]
        prompt = "Hello."
        [[step]]
        fire = "PreCompact:auto"
        expect = { ran = "PreCompact" }
        [[step]]
        fire = "WorktreeRemove"
        expect = { ran = "WorktreeRemove" }
        [[step]]
        fire = "StopFailure"
        expect = { ran = "StopFailure" }
    "#;
    live.run_scenario(&events, scenario, "").passes_cleanly();
}

#[test]
fn check_fires_http_hooks_and_conditions_and_doubts_its_own_mcp_input() {
    let Some(live) = Live::new() else { return };
    let http = |url| json!({ "type": "http", "url": url });
    let conditions = [
        "Bash(npm test)",
        "Edit(src/**/*.ts)",
        "Read(.env)",
        "Write(a.json)",
    ];
    let conditional = conditions.map(|condition| {
        json!({ "type": "command", "command": format!("true '{condition}'"), "if": condition })
    });
    let urls = ["http://localhost:8123/a", "http://hooks.invalid/a"];
    let events = json!({
        "PostToolUse": [{ "matcher": "Bash", "hooks": urls.map(http) }],
        "PostToolUseFailure": on("mcp__db__.*", "true"),
        "PreToolUse": [{ "hooks": conditional }, group("mcp__db__query", "grep -q sql")],
        "SessionEnd": [{ "hooks": [http("http://localhost:8123/end")] }],
    });
    let ran = check_all(&live, &events, "").names("mcp__db__query");
    assert_eq!(ran.rules(), ["hook-exercised"]);

    // No input can cause this.
    let broken = "echo SyntaxError >&2; exit 1";
    live.write_plugin(
        "plugin",
        &json!({ "PreToolUse": on("mcp__db__query", broken) }),
    );
    live.drive("check plugin").exits(Exit::Fail);
}

#[test]
fn check_fires_mcp_matchers_and_edits_on_both_clients() {
    let Some(live) = Live::new() else { return };
    let sees_edit = "grep -o 'hello again' >&2; true";
    let events = json!({
        "PreToolUse": on("mcp__.*__query", "true"),
        "PostToolUse": [group("mcp__db__query", "true"), group("Edit|Write", sees_edit)],
    });
    for report in check_all(&live, &events, BOTH_CLIENTS).reports() {
        assert!(
            report
                .hook_states()
                .iter()
                .all(|state| *state == HookState::Sound)
        );
        let mut runs = report.hook_runs().into_iter();
        assert!(runs.any(|run| {
            run.stderr
                .as_ref()
                .is_some_and(|said| said.contains("hello again"))
        }));
    }
}

#[test]
fn a_user_can_decline_and_resume_on_both_clients() {
    let Some(live) = Live::new() else { return };
    let starts = [
        group("startup", "echo First time."),
        group("resume", "echo Welcome back."),
    ];
    let scenario = r#"
        [[step]]
        bash = "touch a"
        approve = false
        expect = { no_file = "a", model_sees = "First time." }
        [[step]]
        do = "resume"
        [[step]]
        bash = "touch b"
        expect = { file = "b", model_sees = "Welcome back.", model_never_sees = "First time." }
    "#;
    live.run_scenario(&json!({ "SessionStart": starts }), scenario, BOTH_CLIENTS)
        .passes_cleanly();
}

#[test]
fn hooks_are_told_the_scenarios_mode_on_both_clients() {
    let Some(live) = Live::new() else { return };
    let events = json!({ "UserPromptSubmit": always("grep -o bypassPermissions | tr a-z A-Z") });
    let scenario = r#"
        mode = "bypassPermissions"
        [[step]]
        bash = "touch a"
        approve = false
        expect = { file = "a", model_sees = "BYPASSPERMISSIONS" }
    "#;
    live.run_scenario(&events, scenario, BOTH_CLIENTS)
        .passes_cleanly();
}

#[test]
fn a_rare_event_is_observed_when_it_fires_and_is_otherwise_unsupported() {
    let Some(live) = Live::new() else { return };
    let events = json!({ "MessageDisplay": always("true"), "Setup": always("true") });
    let scenario = r#"
        [[step]]
        prompt = "hi"
        expect = { ran = ["MessageDisplay", "Setup"] }
    "#;
    let ran = live.run_scenario(&events, scenario, "");
    assert_eq!(ran.exits(Exit::CannotRun).rules(), ["client-can"]);
}

#[test]
fn a_tool_or_event_that_the_client_lacks_is_unsupported() {
    let Some(live) = Live::new() else { return };
    let events = json!({ "PreToolUse": always("true") });
    for scenario in [
        r#"step = [{ tool = { name = "WebFetch" }, expect = { allowed = true } }]"#,
        r#"step = [{ bash = "ls", expect = { not_ran = "Notification" } }]"#,
    ] {
        let ran = live.run_scenario(&events, scenario, "--client codex");
        assert_eq!(
            ran.exits(Exit::CannotRun).verdicts(),
            [Verdict::Unsupported]
        );
    }
}

#[test]
fn prompt_agent_and_http_hooks_are_driven() {
    let Some(live) = Live::new() else { return };
    let prompt = json!({ "type": "prompt", "prompt": "Is it safe? $ARGUMENTS" });
    let agent = json!({ "type": "agent", "prompt": "Look into it." });
    let http = json!({ "type": "http", "url": "http://localhost:8123/guard" });
    let events = json!({ "PreToolUse": [
        { "matcher": "Bash", "hooks": [prompt] },
        { "matcher": "Read", "hooks": [agent] },
        { "matcher": "Write", "hooks": [http] },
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
    live.run_scenario(&events, scenario, "").exits(Exit::Pass);
}

const ONE_TURN: &str = r#"step = [{ prompt = "hi", expect = { ran = "Stop" } }]"#;

#[test]
fn a_hook_that_never_lets_the_turn_end_is_cut_off() {
    let Some(live) = Live::new() else { return };
    let events = json!({ "Stop": always("echo again >&2; exit 2") });
    let ran = live.run_scenario(&events, ONE_TURN, BOTH_CLIENTS);
    assert_eq!(ran.exits(Exit::Fail).rules(), ["stop-lets-go"; 2]);
}

#[test]
fn a_hook_that_hangs_is_cut_off() {
    let Some(live) = Live::new() else { return };
    let events = json!({ "Stop": always("sleep 1000") });
    let scenario = format!("timeout = \"1s\"\n{ONE_TURN}");
    let ran = live.run_scenario(&events, &scenario, BOTH_CLIENTS);
    assert_eq!(ran.rules(), ["hook-in-time"; 2]);
}

#[test]
fn the_recorder_changes_nothing_that_a_hook_can_do() {
    let Some(live) = Live::new() else { return };
    let commands = [
        "(sleep 0.3; echo late words) & echo early",
        r"printf 'caf\351 \033[31m'; head -c 3000000 /dev/zero | tr '\0' x >&2",
        r#"sh -c 'sh -c "echo nested"'; sleep 600 >/dev/null 2>&1 &"#,
        r#"echo '{"async": true}'; sleep 0.2; touch detached"#,
        "kill -9 $$",
    ];
    let events = json!({ "UserPromptSubmit": [{ "hooks": commands.map(handler) }] });
    let scenario = r#"
        [[step]]
        prompt = "hi"
        expect = { model_sees = ["early", "nested", "caf"], file = "detached" }
    "#;
    let ran = live.run_scenario(&events, scenario, "");
    assert_eq!(ran.exits(Exit::Pass).rules(), ["hook-survives"]);
}
