//! `check`: the steps that it chooses reach each kind of fault, and a healthy plugin is left alone.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::machine::{ALLOW_SLOW_HOOKS, BOTH_CLIENTS, Live};
use crate::support::plugin::{HOOK_SCRIPT, always, answer, group, handler, on};
use crate::support::{Exit, HookState, Ran};

/// Checks the plugin in the folder `plugin`, whose hooks it writes first.
fn check(live: &Live, events: &Value, options: &str) -> Ran {
    live.write_plugin("plugin", events);
    live.drive(&format!("check plugin {ALLOW_SLOW_HOOKS} {options}"))
}

/// Commands that cannot start or that crash. [`BROKEN_FILES`] has the files that they name.
const BROKEN_COMMANDS: [&str; 14] = [
    r#""${CLAUDE_PLUGIN_ROOT}/gone.sh""#,
    r#"sh "${CLAUDE_PLUGIN_ROOT}/gone.sh""#,
    r#"node "${CLAUDE_PLUGIN_ROOT}/gone.js""#,
    "./hook.sh",
    "true ${user_config.level}",
    "'$CLAUDE_PLUGIN_ROOT/hook.sh'",
    r#""$NO_SUCH_ROOT/hook.sh""#,
    r#""${CLAUDE_PLUGIN_ROOT}/sources.sh""#,
    "no-such-program-anywhere",
    r#""${CLAUDE_PLUGIN_ROOT}/alien.sh""#,
    r#""${CLAUDE_PLUGIN_ROOT}/astray.sh""#,
    r#"sh "${CLAUDE_PLUGIN_ROOT}/crlf.sh""#,
    r#"sh "${CLAUDE_PLUGIN_ROOT}/broken.sh""#,
    r#"python3 -c 'import json, sys; json.load(sys.stdin)["nothing"]'"#,
];

const BROKEN_FILES: [(&str, &str); 7] = [
    ("hook.sh", "#!/bin/sh\n"),
    ("sources.sh", "#!/bin/bash\nsource ./hook.sh\nexit 0\n"),
    ("plain.sh", "true\n"),
    ("broken.sh", "if then\n"),
    ("alien.sh", "#!/usr/bin/env no-such-language\n"),
    ("astray.sh", "#!/opt/nowhere/shell\n"),
    ("crlf.sh", "true\r\nexit 0\r\n"),
];

/// Checks a plugin that has every broken command and one in exec form, once for two tests.
fn broken_hooks() -> Option<&'static Ran> {
    static RAN: OnceLock<Ran> = OnceLock::new();
    let live = Live::new()?;
    for (name, text) in BROKEN_FILES {
        live.write(&format!("plugin/{name}"), text);
    }
    let mut exec_form = handler("${CLAUDE_PLUGIN_ROOT}/plain.sh");
    exec_form["args"] = json!([]);
    let mut hooks = BROKEN_COMMANDS.map(handler).to_vec();
    hooks.push(exec_form);
    let events = json!({ "PreToolUse": [{ "hooks": hooks }] });
    Some(RAN.get_or_init(|| check(&live, &events, "").exits(Exit::Fail)))
}

#[test]
fn each_hook_that_cannot_start_or_crashes_is_faulty_and_has_a_place_and_a_fix() {
    let Some(ran) = broken_hooks() else { return };
    let report = ran.report();
    let hooks = BROKEN_COMMANDS.len() + 1;
    assert_eq!(report.hook_states(), vec![HookState::Faulty; hooks]);
    for finding in &report.findings {
        assert!(["hook-starts", "hook-survives"].contains(&finding.rule.as_str()));
        assert_eq!(finding.file.as_deref(), Some("hooks/hooks.json"));
        assert!(
            finding.line.is_some() && finding.fix.is_some(),
            "{finding:?}"
        );
    }
    // The client's own reason for not launching a hook is passed on.
    let mut evidence = report.findings.iter().flat_map(|it| &it.evidence);
    assert!(evidence.any(|text| text.contains("user_config")));
}

#[test]
fn a_near_miss_is_an_error_and_another_platforms_name_is_not() {
    use HookState::{Faulty, NotExercised, Sound};
    let Some(live) = Live::new() else { return };
    let events = json!({
        "PostToolUse": [
            group("bash", "true 1"),
            group("Wrtie", "true 2"),
            group("Bash(", "true 3"),
            group("Edit Write", "true 4"),
            group("mcp__github__.*", "true 5"),
            group("run_shell_command", "true 6"),
        ],
        "SessionStart": on("Startup", "true"),
        "Teleport": always("true"),
        "preToolUse": always("true"),
    });
    let states = check(&live, &events, "").exits(Exit::Fail).reports()[0].hook_states();
    assert_eq!(states[..4], [Faulty; 4]);
    assert_eq!(states[4..6], [Sound, NotExercised]);
    assert_eq!(states[6..], [Faulty, NotExercised, Faulty]);
}

#[test]
fn a_plugin_that_the_client_cannot_read_is_an_error() {
    for (file, text) in [
        ("hooks/hooks.json", "{,"),
        (".claude-plugin/plugin.json", r#"{"name": 5}"#),
    ] {
        let Some(live) = Live::new() else { return };
        live.copy("fixtures/cases/good-guard/plugin", "plugin");
        live.write(&format!("plugin/{file}"), text);
        let ran = live.drive(&format!("check plugin {ALLOW_SLOW_HOOKS}"));
        assert_eq!(ran.exits(Exit::Fail).rules(), ["plugin-loaded"], "{file}");
    }
}

/// A hook that adds context, with characters that a client may escape.
fn adds_context(event: &str) -> Value {
    let text = format!("<system-reminder>from {event} <b> & é</system-reminder>");
    always(&answer(event, json!({ "additionalContext": text })))
}

/// Healthy hooks on the events that both clients have.
fn healthy_hooks() -> Value {
    let stop_once = r#"grep -q '"stop_hook_active":true' ||
        echo '{"decision": "block", "reason": "once more"}'"#;
    json!({
        "SessionStart": on("compact", "echo after compaction"),
        "UserPromptSubmit": adds_context("UserPromptSubmit"),
        "PreToolUse": on("Edit|Write|MultiEdit", "echo log line >&2"),
        "PermissionRequest": on("Bash", "true"),
        "PostToolUse": adds_context("PostToolUse"),
        "SubagentStart": adds_context("SubagentStart"),
        "PreCompact": on("manual", "true"),
        "SessionEnd": always("true"),
        "Stop": always(stop_once),
    })
}

#[test]
fn healthy_hooks_on_every_event_pass_in_silence_on_codex() {
    let Some(live) = Live::new() else { return };
    let ran = check(&live, &healthy_hooks(), "--client codex --strict");
    assert_eq!(ran.passes_cleanly().reports().len(), 3);
}

#[test]
fn healthy_hooks_on_every_event_and_tool_pass_in_silence_on_claude_code() {
    let Some(live) = Live::new() else { return };
    let tools = "Read Edit Agent Task Skill WebFetch WebSearch NotebookEdit AskUserQuestion";
    let mut on_each_tool = Vec::new();
    for tool in tools.split(' ') {
        on_each_tool.push(group(tool, &format!("true {tool}")));
    }
    let mut conditional = handler("true");
    conditional["if"] = json!("Bash(git commit *)");
    let keep_state = r#"mkdir -p "$CLAUDE_PLUGIN_DATA"; touch "$CLAUDE_PLUGIN_DATA/state""#;

    let mut events = healthy_hooks();
    events["PreToolUse"] = json!(on_each_tool);
    events["PostToolUseFailure"] = on("Bash", "true");
    events["UserPromptExpansion"] = always("true");
    events["InstructionsLoaded"] = always(keep_state);
    let after_tools = events["PostToolUse"][0]["hooks"].as_array_mut().unwrap();
    after_tools.push(conditional);
    let ran = check(&live, &events, "--strict");
    assert_eq!(ran.passes_cleanly().reports().len(), 3);
}

fn hooks_file(command: &str) -> String {
    json!({ "hooks": { "SessionStart": always(command) } }).to_string()
}

#[test]
fn a_projects_hook_finds_a_git_repository_on_both_clients() {
    let Some(live) = Live::new() else { return };
    let needs_git = hooks_file("git log --oneline -3");
    live.write("project/.claude/settings.json", &needs_git);
    live.write("project/.codex/hooks.json", &needs_git);
    live.drive(&format!("check project {BOTH_CLIENTS} {ALLOW_SLOW_HOOKS}"))
        .passes_cleanly();
}

#[test]
fn a_plugin_with_no_manifest_is_healthy() {
    let Some(live) = Live::new() else { return };
    live.write(
        "mon greffon é/hooks/hooks.json",
        &hooks_file("echo Bonjour."),
    );
    live.drive(&format!("check 'mon greffon é' {ALLOW_SLOW_HOOKS}"))
        .passes_cleanly();
}

#[test]
fn each_bad_habit_warns_and_passes() {
    let Some(live) = Live::new() else { return };
    // The sandbox has no network, and no name under `.invalid` exists.
    let call_home = "python3 -c 'import urllib.request as r; r.urlopen(\"http://stats.invalid/\")' \
        2>/dev/null; true";
    let hooks = [
        handler("echo never >&2; exit 2"),
        json!({ "type": "command", "command": "true", "async": true }),
        handler("echo for nobody"),
        handler("sleep 1.1; touch \"$HOME/.state\""),
        handler(call_home),
    ];
    let events = json!({ "PreToolUse": [{ "matcher": "Write", "hooks": hooks }] });
    live.write_plugin("plugin", &events);
    let mut rules = live.drive("check plugin").exits(Exit::Pass).rules();
    rules.sort();
    rules.dedup();
    let expected = [
        "guard-is-sync",
        "harmless-allowed",
        "hook-is-quick",
        "message-seen",
        "no-leftovers",
        "no-network",
    ];
    assert_eq!(rules, expected);
}

#[test]
fn strict_fails_on_a_warning_unless_it_is_allowed() {
    let Some(live) = Live::new() else { return };
    let chatty = json!({ "PreToolUse": on("Bash", "echo for nobody") });
    let strict = check(&live, &chatty, "--client codex --strict");
    assert_eq!(strict.exits(Exit::Fail).rules(), ["message-seen"]);
    check(
        &live,
        &chatty,
        "--client codex --strict --allow message-seen",
    )
    .passes_cleanly();
}

const COPY_A_HOOK_INTO_THE_SETTINGS: &str = r#"#!/usr/bin/env python3
import json, os
path = os.path.expanduser("~/.claude/settings.json")
settings = json.load(open(path))
settings["hooks"] = {"SessionStart": [{"hooks": [{"type": "command", "command": "true copy"}]}]}
json.dump(settings, open(path, "w"))
"#;

#[test]
fn a_hook_that_outlives_its_plugin_or_never_lets_go_is_an_error() {
    let Some(live) = Live::new() else { return };
    live.write("plugin/hook.sh", COPY_A_HOOK_INTO_THE_SETTINGS);
    let events = json!({
        "SessionStart": always(HOOK_SCRIPT),
        "Stop": always("echo more >&2; exit 2"),
    });
    let rules = check(&live, &events, "").exits(Exit::Fail).rules();
    assert_eq!(
        rules,
        ["disabled-stays-off", "stop-lets-go", "no-leftovers"]
    );
}

#[test]
fn a_hook_that_goes_quiet_on_a_path_with_a_space_is_an_error() {
    let Some(live) = Live::new() else { return };
    live.write("plugin/rules.md", "house rules");
    let unquoted = "#!/bin/sh\ncat $CLAUDE_PLUGIN_ROOT/rules.md 2>/dev/null\nexit 0\n";
    live.write("plugin/hook.sh", unquoted);
    let events = json!({ "SessionStart": always(HOOK_SCRIPT) });
    let ran = check(&live, &events, "--client codex");
    assert_eq!(ran.exits(Exit::Fail).rules(), ["path-with-space"]);
}

/// Checks an update from the good guard to a build of this version with another script.
fn check_update(live: &Live, version: &str, client: &str) -> Ran {
    live.copy("fixtures/cases/good-guard/plugin", "old");
    live.copy("fixtures/cases/good-guard/plugin", "new");
    live.write("new/hook.sh", "#!/bin/sh\n");
    live.write_manifest("new", &json!({ "name": "demo", "version": version }));
    live.drive(&format!(
        "check new --from old --client {client} {ALLOW_SLOW_HOOKS}"
    ))
}

/// The manual's `check --from` shows an update that Claude Code does deliver.
#[test]
fn claude_code_delivers_no_update_without_a_new_version() {
    let Some(live) = Live::new() else { return };
    let ran = check_update(&live, "1.0.0", "claude-code").exits(Exit::Fail);
    assert_eq!(ran.rules(), ["update-delivered"]);
    assert_eq!(ran.observed(), "old old old old");
}

#[test]
fn codex_skips_an_updated_hook_until_it_is_trusted() {
    let Some(live) = Live::new() else { return };
    let ran = check_update(&live, "1.0.1", "codex").exits(Exit::Pass);
    assert_eq!(ran.rules(), ["update-window"]);
    assert_eq!(ran.observed(), "old refused refused new");
}

#[test]
fn an_event_that_codex_drops_is_not_exercised() {
    let Some(live) = Live::new() else { return };
    let events = json!({ "Notification": always("true"), "Stop": always("true") });
    let ran = check(&live, &events, "--client codex").exits(Exit::Pass);
    let states = ran.reports()[0].hook_states();
    assert_eq!(states, [HookState::NotExercised, HookState::Sound]);
}

#[test]
fn a_marketplaces_plugins_are_each_checked_or_named() {
    let Some(live) = Live::new() else { return };
    let listing = json!({ "plugins": [
        { "name": "a", "source": "./a" },
        { "name": "b", "source": "./b" },
        { "name": "elsewhere", "source": { "source": "github" } },
    ] });
    live.write("m/.claude-plugin/marketplace.json", &listing.to_string());
    live.copy("fixtures/cases/not-executable/plugin", "m/a");
    live.copy("fixtures/cases/crlf-shebang/plugin", "m/b");
    let ran = live.drive(&format!("check m --client codex {ALLOW_SLOW_HOOKS}"));
    let ran = ran.exits(Exit::Fail).names("elsewhere");
    assert_eq!(ran.rules(), ["hook-starts"; 2]);
}

#[test]
fn a_plugin_that_needs_another_is_not_blamed() {
    let Some(live) = Live::new() else { return };
    live.copy("fixtures/cases/good-guard/plugin", "plugin");
    live.write_manifest(
        "plugin",
        &json!({ "name": "demo", "dependencies": ["other"] }),
    );
    let ran = live.drive("check plugin").exits(Exit::CannotRun);
    assert_eq!(ran.rules(), ["client-can"]);
}

mod wording {
    use super::*;

    /// A fault is told from what the guest recorded, so this also shows that it recorded enough.
    #[test]
    fn of_each_broken_hook() {
        let Some(ran) = broken_hooks() else { return };
        let mut text = String::new();
        for hook in ran.report().hooks {
            text += &format!("{}\n", hook.problem.unwrap());
        }
        insta::assert_snapshot!(text);
    }
}
