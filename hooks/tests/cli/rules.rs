//! rules: the exact answer to every event, matching, and a broken file.

use super::*;

const FILE: &str = ".tenterhook/rules.toml";

/// For each event, the answers that take effect in the client: to a message, and to a block.
fn accepted(client: &str) -> Vec<(&'static str, Value, Value)> {
    let specific = |event: &str, mut fields: Value| {
        fields["hookEventName"] = json!(event);
        json!({ "hookSpecificOutput": fields })
    };
    let context = |event| specific(event, json!({ "additionalContext": "M" }));
    let notice = || json!({ "systemMessage": "M" });
    let block = || json!({ "decision": "block", "reason": "M" });
    let halt = || json!({ "continue": false, "stopReason": "M" });
    let deny_tool = specific("PreToolUse", json!({ "permissionDecision": "deny", "permissionDecisionReason": "M" }));
    let deny = specific("PermissionRequest", json!({ "decision": { "behavior": "deny", "message": "M" } }));
    let mut both = context("SubagentStart");
    both["systemMessage"] = json!("M");
    let by_client = |codex, claude| if client == "codex" { codex } else { claude };
    vec![
        ("SessionStart", context("SessionStart"), by_client(halt(), context("SessionStart"))),
        ("UserPromptSubmit", context("UserPromptSubmit"), block()),
        ("PreModelRequest", Value::Null, Value::Null),
        ("PostModelRequest", Value::Null, Value::Null),
        ("PreToolUse", context("PreToolUse"), deny_tool),
        ("PermissionRequest", notice(), deny),
        ("PostToolUse", context("PostToolUse"), block()),
        ("PreCompact", notice(), by_client(halt(), block())),
        ("PostCompact", notice(), by_client(halt(), notice())),
        ("SubagentStart", both.clone(), both),
        ("SubagentStop", notice(), block()),
        ("Stop", notice(), block()),
        ("Interrupt", by_client(notice(), Value::Null), by_client(notice(), Value::Null)),
        ("SessionEnd", Value::Null, Value::Null),
    ]
}

fn rule(event: &str, more: &str) -> String {
    format!("[[rule]]\nevent = \"{event}\"\nmessage = \"M\"\n{more}\n")
}

#[test]
fn every_event_gets_exactly_the_answer_that_its_client_allows() {
    for client in ["codex", "claude-code"] {
        for (event, on_message, on_block) in accepted(client) {
            let project = Project::new();
            let answer = || project.hook(&format!("rules --client {client}"), json!({ "hook_event_name": event }));
            assert_eq!(answer(), Value::Null, "{client} {event} with no rules");
            project.write(FILE, rule(event, ""));
            assert_eq!(answer(), on_message, "{client} {event}");
            project.write(FILE, rule(event, "block = true"));
            assert_eq!(answer(), on_block, "{client} {event}");
        }
    }
}

#[test]
fn a_stop_is_blocked_once_and_a_compaction_is_no_subagent() {
    let project = Project::new();
    project.write(FILE, rule("Stop", "block = true") + &rule("SubagentStop", "block = true"));
    for event in ["Stop", "SubagentStop"] {
        let again = json!({ "hook_event_name": event, "stop_hook_active": true });
        assert_eq!(project.hook("rules --client codex", again), Value::Null);
    }
    let compaction = json!({ "hook_event_name": "SubagentStop", "agent_type": "" });
    assert_eq!(project.hook("rules --client claude-code", compaction), Value::Null);
}

#[test]
fn matches_sees_the_json_and_its_strings_or_one_field() {
    let project = Project::new();
    let event =
        json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": { "command": "rm\t\"a\"" } });
    for (condition, applies) in [
        (r#"matches = '^rm\s"a"$'"#, true),
        (r#"matches = '"tool_name":"Bash"'"#, true),
        ("matches = 'push'", false),
        ("matches = '^rm'\nfield = 'tool_input.command'", true),
        ("matches = 'Bash'\nfield = 'tool_input.command'", false),
        ("matches = '.'\nfield = 'prompt'", false),
    ] {
        project.write(FILE, rule("PreToolUse", condition));
        assert_eq!(project.hook("rules --client codex", event.clone()).is_object(), applies, "{condition}");
    }
}

#[test]
fn a_subfolder_of_the_repository_gets_its_rules() {
    let project = Project::new();
    project.write(FILE, rule("Stop", ""));
    let event = json!({ "hook_event_name": "Stop", "cwd": project.root.join("src") });
    project.write(".git/HEAD", "");
    assert_eq!(project.hook("rules --client codex", event.clone()), json!({ "systemMessage": "M" }));
    project.write("src/.git/HEAD", "");
    assert_eq!(project.hook("rules --client codex", event), Value::Null);
}

#[test]
fn a_broken_file_is_reported_with_its_line() {
    let project = Project::new();
    for (text, report) in [
        (rule("pre_tool_use", ""), "line 2: unknown event \"pre_tool_use\"; write \"PreToolUse\""),
        (rule("Stop", "blok = true"), "line 4: unknown field `blok`"),
        (rule("Stop", "matches = '('"), "line 4: `matches`: not a regular expression"),
        (rule("Stop", r#"matches = "\d""#), "'single quotes'"),
        (rule("Stop", "") + "[[rule]]\nevent = 'Stop'\n", "line 5: missing field `message`"),
    ] {
        project.write(FILE, text);
        let answer = project.hook("rules --client codex", json!({ "hook_event_name": "PreCompact" }));
        assert_holds(answer["systemMessage"].as_str().unwrap(), report);
        assert_eq!(answer.as_object().unwrap().len(), 1);
    }
}
