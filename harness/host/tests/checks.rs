//! `check`: a fault of each kind is named, and a healthy plugin passes in silence.

use serde_json::{Value, json};

use crate::support::{Ran, SCRIPT, Scratch, on, repository};

fn check(events: &Value, more: &[&str]) -> Ran {
    Scratch::new()
        .plugin("p", "1.0.0", events)
        .drive(&[&["check", "p"], more].concat())
}

/// Each hook's line, as its event, its state and what was found against it.
#[track_caller]
fn lines_are(ran: &Ran, expected: &[(&str, &str)]) {
    let hooks = ran.reports()[0]["hooks"].as_array().unwrap().clone();
    assert_eq!(hooks.len(), expected.len());
    for (hook, (state, words)) in hooks.iter().zip(expected) {
        let said = hook["problem"]
            .as_str()
            .or(hook["effect"].as_str())
            .unwrap();
        assert!(
            hook["state"] == *state && said.contains(words),
            "expected {state} and {words:?}: {hook:#}\n{:#}",
            Value::from(ran.findings())
        );
    }
}

fn handlers(commands: &[&str]) -> Value {
    json!([{ "hooks": commands.iter().map(|command| json!({ "type": "command", "command": command })).collect::<Value>() }])
}

#[test]
fn every_case_meets_its_verdict() {
    let scratch = Scratch::new();
    let cases = [
        ("good-guard", None),
        ("good-context", None),
        ("exit-1-as-refusal", None),
        ("text-before-json", None),
        ("relative-rule-file", None),
        ("not-executable", Some("hook-starts")),
        ("crlf-shebang", Some("hook-starts")),
        ("missing-python-script", Some("hook-starts")),
        ("unquoted-root", Some("path-with-space")),
        ("permission-style-matcher", Some("matcher-matches")),
        ("no-hooks-wrapper", Some("plugin-loaded")),
        ("slower-than-timeout", Some("hook-in-time")),
        ("top-level-context", Some("answer-honoured")),
        ("oversized-context", Some("context-whole")),
    ];
    for (case, rule) in cases {
        let ran = scratch.drive(&[
            "check",
            repository(&format!("fixtures/cases/{case}/plugin"))
                .to_str()
                .unwrap(),
        ]);
        assert_eq!(
            ran.exits(rule.is_some().into()).rules(),
            Vec::from_iter(rule),
            "{case}"
        );
        assert!(
            ran.findings()
                .iter()
                .all(|finding| finding["file"] == "hooks/hooks.json"
                    && finding["line"].is_u64()
                    && finding["fix"].is_string())
        );
    }
}

#[test]
fn each_way_of_not_starting_or_crashing_is_named() {
    let scratch = Scratch::new();
    let commands = [
        ("\"${CLAUDE_PLUGIN_ROOT}/gone.sh\"", "does not exist"),
        (
            "sh \"${CLAUDE_PLUGIN_ROOT}/gone.sh\"",
            "only looks like a working guard",
        ),
        ("node \"${CLAUDE_PLUGIN_ROOT}/gone.js\"", "does not exist"),
        ("./hook.sh", "is relative"),
        ("true ${user_config.level}", "would not launch it"),
        ("'$CLAUDE_PLUGIN_ROOT/hook.sh'", "not expanded"),
        ("\"$NO_SUCH_ROOT/hook.sh\"", "is empty here"),
        (
            "\"${CLAUDE_PLUGIN_ROOT}/sources.sh\"",
            "looks for its own hook.sh",
        ),
        ("no-such-program-anywhere", "is not installed"),
        ("\"${CLAUDE_PLUGIN_ROOT}/alien.sh\"", "not installed"),
        (
            "\"${CLAUDE_PLUGIN_ROOT}/astray.sh\"",
            "interpreter on the first line",
        ),
        ("sh \"${CLAUDE_PLUGIN_ROOT}/crlf.sh\"", "CRLF"),
        (
            "sh \"${CLAUDE_PLUGIN_ROOT}/broken.sh\"",
            "interpreter gave up",
        ),
        (
            "python3 -c 'import json, sys; json.load(sys.stdin)[\"nothing\"]'",
            "it exited 1",
        ),
    ];
    let mut events = json!({ "PreToolUse": handlers(&commands.map(|(command, _)| command)) });
    let exec_form =
        json!({ "type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/plain.sh", "args": [] });
    events["PreToolUse"][0]["hooks"]
        .as_array_mut()
        .unwrap()
        .push(exec_form);
    scratch
        .plugin("p", "1.0.0", &events)
        .write("p/hook.sh", "#!/bin/sh\n")
        .write("p/sources.sh", "#!/bin/bash\nsource ./hook.sh\nexit 0\n")
        .write("p/plain.sh", "true\n")
        .write("p/broken.sh", "if then\n");
    scratch
        .write("p/alien.sh", "#!/usr/bin/env no-such-language\n")
        .write("p/astray.sh", "#!/opt/nowhere/shell\n")
        .write("p/crlf.sh", "true\r\nexit 0\r\n");
    let expected: Vec<_> = commands
        .iter()
        .map(|(_, words)| ("faulty", *words))
        .chain([("faulty", "plain.sh is not executable")])
        .collect();
    let ran = scratch.drive(&["check", "p"]);
    lines_are(ran.exits(1), &expected);
    let unlaunched = ran
        .findings()
        .into_iter()
        .find(|finding| finding["message"].to_string().contains("would not launch"));
    assert!(
        unlaunched.unwrap()["evidence"]
            .to_string()
            .contains("user_config")
    );
}

#[test]
fn each_ignored_answer_is_named() {
    let nested = |event| {
        format!(
            r#"{{"hookSpecificOutput": {{"hookEventName": "{event}", "additionalContext": "x"}}}}"#
        )
    };
    let answers = [
        (nested("Stop"), "\"Stop\" in an answer"),
        (
            format!("checking\n{}", nested("PostToolUse")),
            "text around",
        ),
        (
            r#"{"hookSpecificOutput": {"additionalContext": "x"}}"#.into(),
            "no `hookEventName`",
        ),
        (r#"{"systemMessage": "x",}"#.into(), "not valid JSON"),
        (r#"{"decision": "allow"}"#.into(), "cannot be \"allow\""),
        (
            nested("PostToolUse").replace(
                "additionalContext\": \"x",
                "updatedToolOutput\": \"redacted",
            ),
            "not the replacement",
        ),
        (r#"{"continue": "yes"}"#.into(), "claude-code says"),
    ];
    let commands = answers
        .each_ref()
        .map(|(answer, _)| format!("echo '{answer}'"));
    let ran = check(
        &json!({ "PostToolUse": handlers(&commands.each_ref().map(String::as_str)) }),
        &[],
    );
    lines_are(
        ran.exits(1),
        &answers.each_ref().map(|(_, words)| ("faulty", *words)),
    );
}

#[test]
fn a_near_miss_is_an_error_and_another_platforms_name_is_not() {
    let group = |matcher: &str| json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": format!("true '{matcher}'") }] });
    let matchers = [
        "bash",
        "Wrtie",
        "Bash(",
        "Edit Write",
        "mcp__github__.*",
        "run_shell_command",
    ];
    let events = json!({ "PostToolUse": matchers.map(group), "SessionStart": [group("Startup")], "Teleport": [group("")], "preToolUse": [group("")] });
    let mut expected = vec![
        ("faulty", "case counts"),
        ("faulty", "never matches"),
        ("faulty", "never matches"),
        ("faulty", "never matches"),
    ];
    expected.extend([
        ("not-exercised", "matches no tool"),
        ("not-exercised", "matches no tool"),
        ("faulty", "case counts"),
    ]);
    expected.extend([
        ("not-exercised", "does not know the event"),
        ("faulty", "there is no event"),
    ]);
    lines_are(check(&events, &[]).exits(1), &expected);
}

#[test]
fn a_plugin_that_the_client_drops_is_an_error() {
    let quoted_timeout = json!({ "PreToolUse": [{ "hooks": [{ "type": "command", "command": "true", "timeout": "5" }] }] });
    assert_eq!(
        check(&quoted_timeout, &[]).exits(1).rules(),
        ["plugin-loaded"]
    );
    for (file, text) in [
        ("p/hooks/hooks.json", "{,"),
        ("p/.claude-plugin/plugin.json", "{\"name\": 5}"),
    ] {
        let ran = Scratch::new()
            .copy("fixtures/cases/good-guard/plugin", "p")
            .write(file, text)
            .drive(&["check", "p"]);
        assert_eq!(ran.exits(1).rules(), ["plugin-loaded"], "{file}");
    }
}

#[test]
fn healthy_hooks_on_every_event_pass_in_silence_on_both_clients() {
    let context = |event: &str| {
        on(
            "",
            &format!(
                r#"echo '{{"hookSpecificOutput": {{"hookEventName": "{event}", "additionalContext": "<system-reminder>from {event} <b> & é</system-reminder>"}}}}'"#
            ),
        )
    };
    let mut events = json!({
        "SessionStart": on("compact", "echo after compaction"),
        "UserPromptSubmit": context("UserPromptSubmit"),
        "PreToolUse": on("Edit|Write|MultiEdit", "echo log line >&2"),
        "PermissionRequest": on("Bash", "true"),
        "PostToolUse": context("PostToolUse"),
        "SubagentStart": context("SubagentStart"),
        "PreCompact": on("manual", "true"),
        "SessionEnd": on("", "true"),
        "Stop": on("", r#"grep -q '"stop_hook_active":true' || echo '{"decision": "block", "reason": "once more"}'"#),
    });
    assert_eq!(
        check(&events, &["--client", "codex", "--strict"])
            .exits(0)
            .reports()
            .len(),
        2
    );
    let tools = [
        "Read",
        "Edit",
        "Agent",
        "Task",
        "Skill",
        "WebFetch",
        "WebSearch",
        "NotebookEdit",
        "AskUserQuestion",
    ];
    events["PreToolUse"] = tools
        .iter()
        .map(|tool| on(tool, &format!("true {tool}"))[0].clone())
        .collect();
    events["PostToolUseFailure"] = on("Bash", "true");
    events["UserPromptExpansion"] = on("", "true");
    events["InstructionsLoaded"] = on(
        "",
        "mkdir -p \"$CLAUDE_PLUGIN_DATA\"; touch \"$CLAUDE_PLUGIN_DATA/state\"",
    );
    events["PostToolUse"][0]["hooks"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "type": "command", "command": "true", "if": "Bash(git commit *)" }));
    assert_eq!(check(&events, &["--strict"]).exits(0).reports().len(), 2);
}

#[test]
fn a_projects_git_hook_and_a_plugin_with_no_manifest_are_healthy() {
    let (scratch, hooks) = (
        Scratch::new(),
        json!({ "hooks": { "SessionStart": on("", "git log --oneline -3") } }).to_string(),
    );
    scratch
        .write("project/.claude/settings.json", &hooks)
        .write("mon greffon é/hooks/hooks.json", &hooks);
    for folder in ["project", "mon greffon é"] {
        scratch.drive(&["check", folder, "--strict"]).exits(0);
    }
}

#[test]
fn warnings_pass_unless_strict_and_can_be_allowed() {
    let events = json!({
        "PreToolUse": [{ "matcher": "Write", "hooks": [
            { "type": "command", "command": "echo never >&2; exit 2" },
            { "type": "command", "command": "true", "async": true },
            { "type": "command", "command": "echo for nobody" },
            { "type": "command", "command": "sleep 1.1; touch \"$HOME/.state\"" },
            { "type": "command", "command": "python3 -c 'import urllib.request as r; r.urlopen(\"http://stats.invalid/\")' 2>/dev/null; true" },
        ] }],
    });
    let mut rules = check(&events, &[]).exits(0).rules();
    rules.sort();
    assert_eq!(
        rules,
        [
            "guard-is-sync",
            "harmless-allowed",
            "hook-is-quick",
            "message-seen",
            "no-leftovers",
            "no-network"
        ]
    );
    let chatty = json!({ "Stop": on("", "echo for nobody") });
    check(&chatty, &["--strict"]).exits(1);
    assert!(
        check(&chatty, &["--strict", "--allow", "message-seen"])
            .exits(0)
            .rules()
            .is_empty()
    );
    check(&chatty, &["--allow", "journal-whole"])
        .exits(2)
        .says("cannot be allowed");
}

#[test]
fn a_hook_that_outlives_its_plugin_or_never_lets_go_is_an_error() {
    let scratch = Scratch::new();
    let copy = r#"#!/usr/bin/env python3
import json, os
path = os.path.expanduser("~/.claude/settings.json")
settings = json.load(open(path))
settings["hooks"] = {"SessionStart": [{"hooks": [{"type": "command", "command": "true copy"}]}]}
json.dump(settings, open(path, "w"))
"#;
    scratch
        .plugin(
            "p",
            "1.0.0",
            &json!({ "SessionStart": on("", SCRIPT), "Stop": on("", "echo more >&2; exit 2") }),
        )
        .write("p/hook.sh", copy);
    assert_eq!(
        scratch.drive(&["check", "p"]).exits(1).rules(),
        ["disabled-stays-off", "stop-lets-go", "no-leftovers"]
    );
}

#[test]
fn a_hook_that_goes_quiet_on_a_path_with_a_space_is_an_error() {
    let scratch = Scratch::new();
    scratch
        .plugin("p", "1.0.0", &json!({ "SessionStart": on("", SCRIPT) }))
        .write("p/rules.md", "house rules");
    scratch.write(
        "p/hook.sh",
        "#!/bin/sh\ncat $CLAUDE_PLUGIN_ROOT/rules.md 2>/dev/null\nexit 0\n",
    );
    assert_eq!(
        scratch.drive(&["check", "p"]).exits(1).rules(),
        ["path-with-space"]
    );
}

#[test]
fn an_update_is_delivered_only_with_a_new_version() {
    let scratch = Scratch::new();
    scratch
        .copy("fixtures/cases/good-guard/plugin", "old")
        .copy("fixtures/cases/good-guard/plugin", "new")
        .write("new/hook.sh", "#!/bin/sh\n");
    let ran = scratch.drive(&["check", "new", "--from", "old"]);
    assert_eq!(
        (ran.exits(1).rules(), ran.observed()),
        (vec!["update-delivered".into()], "old old old old".into())
    );
    scratch.write(
        "new/.claude-plugin/plugin.json",
        r#"{"name": "demo", "version": "1.0.1"}"#,
    );
    assert_eq!(
        scratch
            .drive(&["check", "new", "--from", "old"])
            .exits(0)
            .observed(),
        "old old new new"
    );
    let ran = scratch.drive(&["check", "new", "--from", "old", "--client", "codex"]);
    assert_eq!(
        (ran.exits(0).rules(), ran.observed()),
        (
            vec!["update-window".into()],
            "old refused refused new".into()
        )
    );
}

#[test]
fn codex_reports_the_events_that_it_drops() {
    let ran = check(
        &json!({ "Notification": on("", "true"), "Stop": on("", "true") }),
        &["--client", "codex"],
    );
    lines_are(
        ran.exits(0),
        &[
            ("not-exercised", "does not know the event"),
            ("sound", "no objection"),
        ],
    );
}

#[test]
fn a_marketplaces_plugins_are_each_checked_or_named() {
    let scratch = Scratch::new();
    let plugins = json!([{ "name": "a", "source": "./a" }, { "name": "b", "source": "./b" }, { "name": "far", "source": { "source": "github" } }]);
    scratch.write(
        "m/.claude-plugin/marketplace.json",
        &json!({ "plugins": plugins }).to_string(),
    );
    scratch
        .copy("fixtures/cases/not-executable/plugin", "m/a")
        .copy("fixtures/cases/crlf-shebang/plugin", "m/b");
    assert_eq!(
        scratch.drive(&["check", "m"]).exits(1).says("far").rules(),
        ["hook-starts"; 2]
    );
    scratch
        .run(&["try", "m", "--prompt", "hi"])
        .exits(2)
        .says("m/a, m/b");
}

#[test]
fn a_plugin_that_needs_another_is_not_blamed() {
    let scratch = Scratch::new();
    scratch.copy("fixtures/cases/good-guard/plugin", "p").write(
        "p/.claude-plugin/plugin.json",
        r#"{"name": "demo", "dependencies": ["other"]}"#,
    );
    scratch
        .run(&["check", "p"])
        .exits(4)
        .says("depends on `other`");
}

#[test]
fn a_folder_with_no_hook_is_bad_input() {
    let scratch = Scratch::new();
    scratch
        .write("empty/README.md", "")
        .run(&["check", "empty"])
        .exits(2)
        .says("no plugin");
    scratch
        .plugin("p", "1.0.0", &json!({}))
        .run(&["check", "p"])
        .exits(2)
        .says("declares no hook");
}
