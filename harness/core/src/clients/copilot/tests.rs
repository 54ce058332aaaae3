//! What the measurement does not cover: the native layout, and which files count.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{answers, declarations};
use crate::format::build::{Build, FileMode, FileState, SubjectKind};
use crate::hook::HookInput;
use crate::hook::answer::{Answer, AnswerFlaw, HookOutput, made_harmless};
use crate::hook::declarations::{Declarations, DefectKind, UncheckedReason};
use crate::testing::inspect;

fn read_files(kind: SubjectKind, files: &[(&str, Value)]) -> Declarations {
    let mut build = Build::default();
    for (path, json) in files {
        let state = FileState {
            mode: FileMode::File,
            sha256: String::new(),
        };
        build.files.insert(path.to_string(), state);
        build.texts.insert(path.to_string(), json.to_string());
    }
    declarations::read(&build, kind)
}

fn read_plugin(events: Value) -> Declarations {
    read_files(
        SubjectKind::Plugin,
        &[("hooks.json", json!({ "hooks": events }))],
    )
}

fn on_stop(command: &str) -> Value {
    json!({ "hooks": { "agentStop": [{ "bash": command }] } })
}

fn commands(found: &Declarations) -> Vec<&str> {
    found
        .hooks
        .iter()
        .map(|hook| hook.command.as_str())
        .collect()
}

fn guard_answer(input: &Value, stdout: &str) -> Answer {
    answers::read(HookOutput {
        event: "PreToolUse",
        input: HookInput(input),
        exit: 0,
        stdout,
        stderr: "",
    })
}

#[test]
fn a_native_handler_is_put_in_the_usual_terms() {
    let handler = json!({
        "matcher": "bash", "bash": "a", "command": "b", "powershell": "c",
        "timeoutSec": 3, "async": true, "if": "Bash(x)",
    });
    let found = read_plugin(json!({ "preToolUse": [handler] }));
    let hook = &found.hooks[0];
    assert_eq!(
        [&hook.event, &hook.matcher, &hook.command],
        ["PreToolUse", "bash", "a"]
    );
    assert_eq!(hook.timeout_seconds(), Some(3.0));
    assert!(!hook.is_async() && hook.condition().is_none());
    assert_eq!(found.defects, []);
}

#[test]
fn an_empty_matcher_is_not_held_against_a_hook_on_the_same_line() {
    let found = read_plugin(json!({
        "PreToolUse": [{ "bash": "a" }],
        "Stop": [{ "matcher": "", "bash": "b" }],
    }));
    assert_eq!(found.defects, []);
}

#[test]
fn a_value_of_the_wrong_kind_is_named_by_its_key() {
    for (written_key, value, named_key) in [
        ("timeoutSec", json!("3"), "timeout"),
        ("timeoutSec", json!(0), "timeout"),
        ("timeout", json!(null), "timeout"),
        ("type", json!(null), "type"),
        ("cwd", json!(3), "cwd"),
        ("env", json!({ "A": 1 }), "env"),
    ] {
        let found = read_plugin(json!({ "Stop": [{ "bash": "a", written_key: value }] }));
        let kind = &found.defects[0].kind;
        assert!(matches!(kind, DefectKind::BadValue { key, .. } if *key == named_key));
    }
}

#[test]
fn one_bad_handler_is_a_defect_of_its_file_unless_the_event_is_unknown() {
    let unknown_type = DefectKind::UnknownHookType("prompt".into());
    for (event, handler, expected) in [
        (
            "PreToolUse",
            json!({ "matcher": "", "bash": "a" }),
            Some(DefectKind::EmptyMatcher),
        ),
        ("Stop", json!({ "matcher": "", "bash": "a" }), None),
        (
            "Stop",
            json!({ "type": "prompt", "prompt": "a" }),
            Some(unknown_type),
        ),
        (
            "SessionStart",
            json!({ "type": "prompt", "prompt": "a" }),
            None,
        ),
        (
            "PostCompact",
            json!({ "type": "prompt", "prompt": "a" }),
            None,
        ),
        (
            "Stop",
            json!({ "type": "command" }),
            Some(DefectKind::NoCommand),
        ),
        (
            "PreToolUse",
            json!({ "type": "http", "url": "http://a" }),
            Some(DefectKind::PlainHttpGuard),
        ),
    ] {
        let defects = read_plugin(json!({ event: [&handler] })).defects;
        let kind = defects.into_iter().next().map(|defect| defect.kind);
        assert_eq!(kind, expected, "{event} {handler}");
    }
}

#[test]
fn a_plugins_hooks_come_from_the_first_place_that_has_any() {
    let mut files = vec![
        ("plugin.json", json!({ "hooks": "./named.json" })),
        ("hooks/hooks.json", on_stop("usual")),
        ("hooks.json", on_stop("top")),
        ("named.json", on_stop("named")),
    ];
    for expected in ["named", "top", "usual"] {
        let found = read_files(SubjectKind::Plugin, &files);
        assert_eq!(commands(&found), [expected]);
        let shadowed = UncheckedReason::ShadowedBy("hooks.json".into());
        let is_told = found.unchecked.iter().any(|place| place.reason == shadowed);
        assert_eq!(is_told, expected == "top");
        files.pop();
    }
}

#[test]
fn a_projects_hooks_come_from_every_place() {
    let files = [
        (".github/hooks/team/a.json", on_stop("folder")),
        (".github/copilot/settings.json", on_stop("own")),
        (".claude/settings.json", on_stop("claudes")),
    ];
    let found = read_files(SubjectKind::Project, &files);
    assert_eq!(commands(&found), ["folder", "own", "claudes"]);
}

#[test]
fn a_nested_denial_counts_only_in_claude_codes_layout() {
    let nested = r#"{"hookSpecificOutput": {"permissionDecision": "deny"}}"#;
    let claudes = guard_answer(&json!({ "hook_event_name": "PreToolUse" }), nested);
    assert!(claudes.refusal.is_some() && claudes.flaws.is_empty());

    let native = guard_answer(&json!({ "toolArgs": {} }), nested);
    assert_eq!(native.refusal, None);
    assert_eq!(
        native.flaws,
        [AnswerFlaw::OnlyAtTopLevel("permissionDecision")]
    );
}

#[test]
fn a_bom_and_lines_of_progress_are_passed_over() {
    let stdout = "\u{feff}{\"type\": \"progress\"}\r\n{\"permissionDecision\": \"deny\"}\r\n";
    assert!(guard_answer(&json!({}), stdout).refusal.is_some());
}

#[test]
fn an_answer_that_is_given_again_never_keeps_its_new_input() {
    let answer = json!({ "permissionDecision": "ask", "modifiedArgs": { "command": "rm x" } });
    let harmless = json!({ "command": "true" });
    let again = made_harmless(&answer.to_string(), &harmless);
    assert_eq!(guard_answer(&json!({}), &again).rewrite, Some(harmless));
}

#[test]
fn each_native_input_is_told_for_the_event_whose_hook_got_it() {
    inspect("native-steps-copilot", |sound| {
        let hooks = &sound.spec().first_declarations().hooks;
        let declared = BTreeSet::from_iter(hooks.iter().map(|hook| (&hook.event, &hook.command)));
        let runs = sound.facts.runs.iter().filter(|run| run.is_under_test());
        assert_eq!(
            BTreeSet::from_iter(runs.map(|run| (&run.event, &run.command))),
            declared
        );
    });
}
