//! `doctor`: its report and exit code for each kind of fault.

use serde_json::json;

use crate::project::{CLAUDE_HOOKS_FILE, CODEX_HOOKS_FILE, Project, RULES_FILE, hook_group};

const HEALTHY: i32 = 0;
const PROBLEMS_FOUND: i32 = 1;

#[track_caller]
fn report(project: &Project, expected_code: i32) -> String {
    let outcome = project.run("doctor");
    assert_eq!(outcome.code, expected_code, "{outcome:?}");
    project.mask(&outcome.stdout)
}

/// Only Stop is registered with Claude Code, and its program does not exist.
fn project_with_a_missing_program() -> Project {
    let project = Project::new();
    let group = hook_group("gone rules --client claude-code");
    let content = json!({ "hooks": { "Stop": [group] } });
    project.write(CLAUDE_HOOKS_FILE, content.to_string());
    project
}

/// Five events are registered with Codex, which trusts nothing yet.
fn project_registered_with_codex() -> Project {
    let project = Project::new();
    let mut content = json!({});
    for event in [
        "PreToolUse",
        "SessionEnd",
        "Stop",
        "Interrupt",
        "PreCompact",
    ] {
        content["hooks"][event] = json!([hook_group("tenterhook-hooks rules --client codex")]);
    }
    project.write(CODEX_HOOKS_FILE, content.to_string());
    project
}

#[test]
fn an_empty_project_lacks_the_hook_and_the_rules() {
    insta::assert_snapshot!(report(&Project::new(), PROBLEMS_FOUND));
}

#[test]
fn missing_events_and_a_missing_program_are_named() {
    let project = project_with_a_missing_program();
    insta::assert_snapshot!(report(&project, PROBLEMS_FOUND));
}

#[test]
fn init_mends_missing_events_and_a_missing_program() {
    let project = project_with_a_missing_program();
    assert_eq!(project.run("init --client claude-code").code, 0);
    insta::assert_snapshot!(report(&project, HEALTHY));
}

#[test]
fn a_rule_that_cannot_block_is_only_a_note() {
    let project = Project::new();
    project.run("init --client claude-code");
    let rule = "[[rule]]\nevent = 'SubagentStart'\nmessage = 'M'\nblock = true";
    project.write(RULES_FILE, rule);
    insta::assert_snapshot!(report(&project, HEALTHY));
}

#[test]
fn a_line_that_is_not_a_glob_is_named() {
    let project = Project::new();
    project.run("init --client claude-code");
    project.write(
        ".cyclaudes/ui-globs.txt",
        "# views\r\n\r\n*.vue\r\n[broken\r\n",
    );
    insta::assert_snapshot!(report(&project, PROBLEMS_FOUND));
}

#[test]
fn a_glob_that_can_match_nothing_is_named() {
    let project = Project::new();
    project.run("init --client claude-code");
    let root = project.root.display();
    let globs = format!("!*.test.vue\n'*.vue'\n../web/**\nsrc//ui\nC:\\ui\n{root}/ui/\n./ui/\n");
    project.write(".cyclaudes/ui-globs.txt", globs);
    insta::assert_snapshot!(report(&project, PROBLEMS_FOUND));
}

fn project_with_rules(fields: &[&str], regex: &str) -> Project {
    let project = Project::new();
    project.run("init --client claude-code");
    let mut rules = String::new();
    for field in fields {
        rules += "[[rule]]\nevent = 'PreToolUse'\nmessage = 'M'\n";
        rules += &format!("field = '{field}'\nmatches = '{regex}'\n");
    }
    project.write(RULES_FILE, rules);
    project
}

#[test]
fn a_misspelt_field_is_named() {
    let fields = [
        "tool_input.comand",
        "tool_input.filePath",
        "toolname",
        "command",
        "tool_response",
        "tool_input.",
    ];
    insta::assert_snapshot!(report(&project_with_rules(&fields, "x"), PROBLEMS_FOUND));
}

#[test]
fn a_field_that_some_tool_or_client_may_send_is_only_a_note() {
    let fields = [
        "cwd",
        "tool_input.command",
        "tool_input.commands",
        "tool_input.sql",
        "mood",
    ];
    insta::assert_snapshot!(report(&project_with_rules(&fields, "x"), HEALTHY));
}

#[test]
fn a_regular_expression_that_is_too_large_is_named() {
    let project = project_with_rules(&["cwd"], r"\w{1000}{1000}");
    insta::assert_snapshot!(report(&project, PROBLEMS_FOUND));
}

#[test]
fn a_project_that_codex_does_not_trust_is_named() {
    let project = project_registered_with_codex();
    insta::assert_snapshot!(report(&project, PROBLEMS_FOUND));
}

#[test]
fn untrusted_changed_and_disabled_codex_hooks_are_told_apart() {
    let project = project_registered_with_codex();
    let root = project.root.display();
    // The first two digests are those that Codex 0.177.3 lists for this command.
    let config = format!(
        "
        [projects.'{root}']
        trust_level = 'trusted'

        [hooks.state.'{root}/{CODEX_HOOKS_FILE}:pre_tool_use:0:0']
        trusted_hash = 'sha256:18694350ececb0fabb7baeb894078ca57fae36f21d07301336b72dd370add48f'

        [hooks.state.'{root}/{CODEX_HOOKS_FILE}:session_end:0:0']
        trusted_hash = 'sha256:c173ad838228b54825311c4b7164aeec00ca821fbad29cb15678d8d5f816a077'

        [hooks.state.'{root}/{CODEX_HOOKS_FILE}:stop:0:0']
        trusted_hash = 'sha256:00'

        [hooks.state.'{root}/{CODEX_HOOKS_FILE}:interrupt:0:0']
        enabled = false
        "
    );
    project.write(project.home.path().join("config.toml"), config);
    insta::assert_snapshot!(report(&project, PROBLEMS_FOUND));
}
