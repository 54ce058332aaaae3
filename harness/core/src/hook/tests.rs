//! Answers, declarations and matchers. Answers are read as the default client reads them.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::json;

use super::answer::{Answer, AnswerFlaw, HookOutput, Unseen};
use super::declarations::{DeclarationReader, Declarations, DefectKind};
use super::{HookForm, matcher};
use crate::clients;
use crate::format::build::Build;
use crate::format::journal::Schemas;
use crate::testing::seeded;

const DENY: &str =
    r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny"}}"#;
const BLOCK: &str = r#"{"decision":"block"}"#;

/// As saved on Windows, over four lines.
const HOOKS_FILE: &str = "\u{feff}{\"hooks\": {\r\n\
    \"Stop\": [{\r\n\
    \"matcher\": \"m\", \"hooks\": [\r\n\
    {\"type\": \"command\", \"command\": \"${CLAUDE_PLUGIN_ROOT}/a\", \"args\": [\"b\"]}]}]}}";

fn answer(event: &str, exit: i32, stdout: &str) -> Answer {
    let output = HookOutput {
        input: crate::hook::HookInput::UNOBSERVED,
        event,
        exit,
        stdout,
        stderr: "",
    };
    let dialect = clients::default().profile().dialect;
    dialect.answer(output, &Schemas::new())
}

fn declarations(text: &str) -> Declarations {
    let build = Build {
        name: "build".into(),
        digest: String::new(),
        files: BTreeMap::new(),
        texts: BTreeMap::from([("hooks.json".into(), text.into())]),
        crlf: Vec::new(),
        listing: None,
        commit: None,
        source: None,
    };
    let mut reader = DeclarationReader::new(&build, &["CLAUDE_PLUGIN_ROOT"]);
    reader.read_hooks_file("hooks.json");
    reader.finish()
}

fn defects(declarations: &Declarations) -> Vec<DefectKind> {
    declarations
        .defects
        .iter()
        .map(|defect| defect.kind.clone())
        .collect()
}

fn selected_tools(matcher: &str) -> Vec<&'static str> {
    let mut tools = vec!["Bash", "Edit", "NotebookEdit"];
    tools.retain(|tool| matcher::selects(matcher, tool));
    tools
}

#[test]
fn each_wrong_form_of_answer_is_named() {
    let cases = [
        (format!("checking\n{DENY}"), AnswerFlaw::TextAroundJson),
        (format!("{DENY}\nbye"), AnswerFlaw::TextAroundJson),
        (format!("{{}}\n{DENY}"), AnswerFlaw::TextAroundJson),
        (
            DENY.replace("PreToolUse", "PostToolUse"),
            AnswerFlaw::WrongEventName(Some("PostToolUse".into())),
        ),
        (
            DENY.replace("hookEventName", "x"),
            AnswerFlaw::WrongEventName(None),
        ),
        (
            DENY.replace("permissionDecision", "permission_decision"),
            AnswerFlaw::MisspeltField {
                written: "permission_decision".into(),
                meant: "permissionDecision",
            },
        ),
        (
            DENY.replace("deny", "block"),
            AnswerFlaw::UnknownPermissionDecision(json!("block")),
        ),
        (
            DENY.replace("permissionDecision", "systemMessage"),
            AnswerFlaw::FieldNested("systemMessage"),
        ),
        (
            r#"{"permissionDecision":"deny"}"#.into(),
            AnswerFlaw::FieldAtTopLevel {
                written: "permissionDecision",
                field: "permissionDecision",
            },
        ),
        (
            r#"{"decision":"deny"}"#.into(),
            AnswerFlaw::UnknownDecision("deny".into()),
        ),
    ];
    for (stdout, flaw) in cases {
        assert_eq!(answer("PreToolUse", 0, &stdout).flaws, [flaw], "{stdout}");
    }
}

#[test]
fn an_answer_that_is_cut_short_is_invalid_json() {
    let flaws = answer("PreToolUse", 0, DENY.trim_end_matches('}')).flaws;
    assert!(
        matches!(flaws[..], [AnswerFlaw::InvalidJson(_)]),
        "{flaws:?}"
    );
}

#[test]
fn sound_answers_have_no_flaw() {
    let for_two_clients = json!({
        "additional_context": "x",
        "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": "x" },
    });
    let cases = [
        ("PreToolUse", DENY),
        ("Stop", "{}"),
        ("SessionStart", &for_two_clients.to_string()),
        (
            "SessionStart",
            r#"To refuse, print {"decision": "block"} and exit."#,
        ),
    ];
    for (event, stdout) in cases {
        assert_eq!(answer(event, 0, stdout).flaws, [], "{stdout}");
    }
}

#[test]
fn a_denial_refuses_and_a_crash_does_not() {
    assert_eq!(answer("PreToolUse", 0, DENY).refusal.as_deref(), Some(""));
    assert_eq!(answer("PreToolUse", 1, "").refusal, None);
}

#[test]
fn an_answer_that_its_event_has_no_use_for_is_a_flaw() {
    let context =
        r#"{"hookSpecificOutput":{"hookEventName":"SessionEnd","additionalContext":"x"}}"#;
    let denial = DENY.replace("PreToolUse", "SessionEnd");
    let cases = [
        (2, "", AnswerFlaw::Exit2Ignored),
        (0, BLOCK, AnswerFlaw::BlockIgnored),
        (0, r#"{"continue":false}"#, AnswerFlaw::HaltIgnored),
        (0, context, AnswerFlaw::ContextIgnored),
        (0, &denial, AnswerFlaw::PermissionDecisionIgnored),
    ];
    for (exit, stdout, flaw) in cases {
        let answer = answer("SessionEnd", exit, stdout);
        assert_eq!(answer.flaws, [flaw]);
        assert_eq!(
            [answer.refusal, answer.halt, answer.context],
            [None, None, None]
        );
    }
}

#[test]
fn a_message_is_seen_only_on_an_event_that_shows_it() {
    let stdout = r#"{"systemMessage":"hi"}"#;
    let shown = answer("Stop", 0, stdout);
    assert_eq!(shown.message.as_deref(), Some("hi"));
    assert_eq!(shown.unseen, None);

    let lost = answer("SessionEnd", 0, stdout);
    assert_eq!(lost.message, None);
    assert_eq!(lost.unseen, Some(Unseen::SystemMessage));
}

#[test]
fn a_denied_approval_refuses_only_on_the_event_that_answers_approvals() {
    let cases = [
        ("PermissionRequest", "deny", true),
        ("PermissionRequest", "allow", false),
        ("Stop", "deny", false),
    ];
    for (event, behavior, refuses) in cases {
        let nested = json!({ "hookEventName": event, "decision": { "behavior": behavior } });
        let stdout = json!({ "hookSpecificOutput": nested }).to_string();
        let refusal = answer(event, 0, &stdout).refusal;
        assert_eq!(refusal.is_some(), refuses, "{stdout}");
    }
}

#[test]
fn only_a_first_line_that_says_so_detaches_a_hook() {
    let detached = answer("SessionStart", 0, "{\"async\": true}\nrules");
    assert!(detached.is_detached);
    assert_eq!(detached.context.as_deref(), Some("rules"));
    assert!(!answer("SessionStart", 0, "{\"async\": false}").is_detached);
}

#[test]
fn where_prose_is_context_only_an_object_on_lines_of_its_own_is_a_lost_answer() {
    for stdout in [
        format!("{BLOCK} said the hook"),
        format!("checking\n{BLOCK}"),
    ] {
        let lost = answer("UserPromptSubmit", 0, &stdout);
        assert_eq!(lost.flaws, [AnswerFlaw::TextAroundJson], "{stdout}");
        assert_eq!(lost.context, None);
    }
    for stdout in [
        format!("To refuse:\n{BLOCK}\nand exit."),
        format!("To refuse, print {BLOCK}"),
        "42".into(),
    ] {
        let prose = answer("UserPromptSubmit", 0, &stdout);
        assert_eq!(prose.flaws, [], "{stdout}");
        assert_eq!(prose.context, Some(stdout));
    }
}

#[test]
fn a_replacement_that_a_client_may_drop_or_cut_is_not_looked_for() {
    for (text, is_sought) in [
        ("x".repeat(1999), true),
        ("x".repeat(2000), false),
        (" ".into(), false),
    ] {
        let stdout = json!({ "hookSpecificOutput": { "updatedToolOutput": text } }).to_string();
        let replacement = answer("PostToolUse", 0, &stdout).replacement;
        assert_eq!(replacement, is_sought.then_some(text));
    }
}

#[test]
fn a_declaration_knows_its_lines_and_its_filled_in_command() {
    let hook = &declarations(HOOKS_FILE).hooks[0];
    assert_eq!([hook.event_line, hook.matcher_line, hook.line], [2, 3, 4]);
    assert_eq!(hook.form, HookForm::Exec);
    assert!(hook.could_be("/p q/a b", Some("/p q")));
    assert!(!hook.could_be("/other/a b", Some("/p q")));
    assert!(!hook.could_be("/p q/a c", None));
}

#[test]
fn events_with_no_wrapper_are_read_and_called_a_defect() {
    let found = declarations(r#"{"Stop": [{"hooks": [{"type": "command", "command": "x"}]}]}"#);
    assert_eq!(found.hooks.len(), 1);
    assert_eq!(defects(&found), [DefectKind::NoHooksKey]);
}

#[test]
fn an_event_listed_twice_loses_hooks() {
    let event = r#""Stop": [{"hooks": [{"command": "echo '\"Stop\": 1'"}]}]"#;
    let once = declarations(&format!("{{\"hooks\": {{{event}}}}}"));
    assert_eq!(defects(&once), []);

    let twice = declarations(&format!("{{\"hooks\": {{{event}, {event}}}}}"));
    assert_eq!(
        defects(&twice),
        [DefectKind::EventListedTwice("Stop".into())]
    );
    assert!(twice.defects[0].loses_hooks());
}

#[test]
fn a_matcher_that_is_a_list_is_exact_and_any_other_is_a_pattern() {
    assert_eq!(selected_tools("Edit|Write"), ["Edit"]);
    assert_eq!(selected_tools("Edit$"), ["Edit", "NotebookEdit"]);
    assert_eq!(selected_tools("*"), ["Bash", "Edit", "NotebookEdit"]);
    assert!(selected_tools("Bash(touch *)").is_empty());
    assert!(selected_tools("bash").is_empty());
}

#[test]
fn a_matcher_that_looks_around_is_not_called_broken() {
    assert!(matcher::is_broken("Bash("));
    assert!(!matcher::is_broken("^(?!Read)"));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn text_before_a_refusal_never_reads_as_one(before in "[a-zé{\"]\\PC{0,8}") {
        let answer = answer("PreToolUse", 0, &format!("{before}{DENY}"));
        prop_assert_eq!(answer.refusal, None);
        prop_assert!(!answer.flaws.is_empty());
    }

    #[test]
    fn any_edit_leaves_lines_inside_the_file(
        place in '\u{feff}'.len_utf8()..HOOKS_FILE.len(),
        inserted in "[\\[\\]{}\",:a-z]{0,3}",
    ) {
        let mut edited = HOOKS_FILE.to_owned();
        edited.replace_range(place..=place, &inserted);
        let found = declarations(&edited);
        prop_assert!(found.hooks.iter().all(|hook| hook.line <= 4));
        prop_assert!(found.defects.iter().all(|defect| defect.line <= 4));
    }
}
