//! `rules`: the exact answer to every event, matching, and a broken file.

use serde_json::{Value, json};

use crate::project::{Project, RULES_FILE, sole_system_message, with_fields};

/// A rule whose message is "M", with any further lines.
fn rule(event: &str, more_lines: &str) -> String {
    format!("[[rule]]\nevent = '{event}'\nmessage = 'M'\n{more_lines}\n")
}

fn event_specific(event: &str, fields: Value) -> Value {
    json!({ "hookSpecificOutput": with_fields(json!({ "hookEventName": event }), fields) })
}

fn to_model(event: &str) -> Value {
    event_specific(event, json!({ "additionalContext": "M" }))
}

fn to_user() -> Value {
    json!({ "systemMessage": "M" })
}

fn block() -> Value {
    json!({ "decision": "block", "reason": "M" })
}

fn halt() -> Value {
    json!({ "continue": false, "stopReason": "M" })
}

/// Checks the answer to `event` with no rules, with a plain rule, and with a blocking rule.
#[track_caller]
fn assert_answers(client: &str, event: &str, to_plain_rule: Value, to_blocking_rule: Value) {
    let project = Project::new();
    let hook = format!("rules --client {client}");
    let input = json!({ "hook_event_name": event });
    assert_eq!(
        project.run_hook(&hook, input.clone()),
        Value::Null,
        "{client}"
    );

    project.write(RULES_FILE, rule(event, ""));
    assert_eq!(
        project.run_hook(&hook, input.clone()),
        to_plain_rule,
        "{client}"
    );

    project.write(RULES_FILE, rule(event, "block = true"));
    assert_eq!(project.run_hook(&hook, input), to_blocking_rule, "{client}");
}

#[test]
fn prompts_and_tool_calls_get_the_same_answers_on_both_clients() {
    for client in ["codex", "claude-code"] {
        for event in ["UserPromptSubmit", "PostToolUse"] {
            assert_answers(client, event, to_model(event), block());
        }

        let event = "PreToolUse";
        let denial = json!({ "permissionDecision": "deny", "permissionDecisionReason": "M" });
        assert_answers(
            client,
            event,
            to_model(event),
            event_specific(event, denial),
        );

        let event = "PermissionRequest";
        let denial = json!({ "decision": { "behavior": "deny", "message": "M" } });
        assert_answers(client, event, to_user(), event_specific(event, denial));
    }
}

#[test]
fn a_stop_can_be_blocked_but_a_subagents_start_cannot() {
    for client in ["codex", "claude-code"] {
        assert_answers(client, "Stop", to_user(), block());
        assert_answers(client, "SubagentStop", to_user(), block());
        let to_both = with_fields(to_model("SubagentStart"), to_user());
        assert_answers(client, "SubagentStart", to_both.clone(), to_both);
    }
}

#[test]
fn events_whose_answers_nobody_reads_get_none() {
    for client in ["codex", "claude-code"] {
        for event in ["PreModelRequest", "PostModelRequest", "SessionEnd"] {
            assert_answers(client, event, Value::Null, Value::Null);
        }
    }
}

#[test]
fn codex_halts_at_session_start_and_around_a_compaction() {
    assert_answers("codex", "SessionStart", to_model("SessionStart"), halt());
    assert_answers("codex", "PreCompact", to_user(), halt());
    assert_answers("codex", "PostCompact", to_user(), halt());
}

#[test]
fn claude_code_blocks_before_a_compaction_but_not_after_it_or_at_session_start() {
    let context = to_model("SessionStart");
    assert_answers("claude-code", "SessionStart", context.clone(), context);
    assert_answers("claude-code", "PreCompact", to_user(), block());
    assert_answers("claude-code", "PostCompact", to_user(), to_user());
}

#[test]
fn only_codex_has_an_interrupt_event() {
    assert_answers("codex", "Interrupt", to_user(), to_user());
    assert_answers("claude-code", "Interrupt", Value::Null, Value::Null);
}

#[test]
fn a_stop_is_blocked_only_once() {
    let project = Project::new();
    for event in ["Stop", "SubagentStop"] {
        project.write(RULES_FILE, rule(event, "block = true"));
        let second_stop = json!({ "hook_event_name": event, "stop_hook_active": true });
        assert_eq!(
            project.run_hook("rules --client codex", second_stop),
            Value::Null
        );
    }
}

#[test]
fn the_subagent_stop_that_ends_a_compaction_is_ignored() {
    let project = Project::new();
    project.write(RULES_FILE, rule("SubagentStop", "block = true"));
    let event = json!({ "hook_event_name": "SubagentStop", "agent_type": "" });
    assert_eq!(
        project.run_hook("rules --client claude-code", event),
        Value::Null
    );
}

/// Whether a rule with this condition applies to the Bash command `rm<TAB>"a"`.
fn applies_to_rm(condition: &str) -> bool {
    let project = Project::new();
    project.write(RULES_FILE, rule("PreToolUse", condition));
    let event = json!({
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": { "command": "rm\t\"a\"" },
    });
    let answer = project.run_hook("rules --client codex", event);
    if answer.is_null() {
        return false;
    }
    assert_eq!(answer, to_model("PreToolUse"));
    true
}

#[test]
fn a_pattern_is_tried_on_the_json_and_on_its_decoded_strings() {
    assert!(applies_to_rm(r#"matches = '"tool_name":"Bash"'"#));
    assert!(applies_to_rm(r#"matches = '^rm\s"a"$'"#));
    assert!(!applies_to_rm("matches = 'push'"));
}

#[test]
fn a_field_limits_the_pattern_to_one_part_of_the_event() {
    assert!(applies_to_rm(
        "matches = '^rm'\nfield = 'tool_input.command'"
    ));
    assert!(!applies_to_rm(
        "matches = 'Bash'\nfield = 'tool_input.command'"
    ));
    assert!(!applies_to_rm("matches = '.'\nfield = 'prompt'"));
}

#[test]
fn a_subfolder_gets_the_rules_of_its_own_repository_only() {
    let project = Project::new();
    project.write(RULES_FILE, rule("Stop", ""));
    let event = json!({ "hook_event_name": "Stop", "cwd": project.root.join("src") });

    project.write(".git/HEAD", "");
    assert_eq!(
        project.run_hook("rules --client codex", event.clone()),
        to_user()
    );

    project.write("src/.git/HEAD", "");
    assert_eq!(project.run_hook("rules --client codex", event), Value::Null);
}

#[test]
fn a_broken_file_is_reported_with_its_line() {
    let project = Project::new();
    let mut report = String::new();
    for text in [
        rule("pre_tool_use", ""),
        rule("Stop", "blok = true"),
        rule("Stop", "matches = '('"),
        rule("Stop", r#"matches = "\d""#),
        rule("Stop", "") + "[[rule]]\nevent = 'Stop'\n",
    ] {
        project.write(RULES_FILE, &text);
        let event = json!({ "hook_event_name": "PreCompact" });
        let answer = project.run_hook("rules --client codex", event);
        report += &format!("{text}{}\n\n", sole_system_message(&answer));
    }
    insta::assert_snapshot!(project.mask(&report));
}
