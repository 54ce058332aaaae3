//! What an answer came to, and how much of a hook's context the model got.

use serde_json::json;

use super::sketch::{Ran, Sketch, build, ran, shell, specific, with};
use crate::client::facts::CallEnd;
use crate::gate::effects::Reach;
use crate::journal::{Class, Entry, Reply};

const PROMPT: &str = "prompt = 'hi'\nexpect = { not_ran = 'PostCompact' }";
const HALT: &str = r#"{"continue": false}"#;

fn refuses(event: &str) -> Ran {
    ran(event, "hook").exits(2, "no")
}

fn prints(event: &str, stdout: &str) -> Ran {
    ran(event, "hook").prints(stdout)
}

#[test]
fn an_effect_is_what_the_client_did_next() {
    type Then = fn(&mut Sketch);
    let (nothing, runs, refused): (Then, Then, Then) = (
        |_| {},
        |s| _ = s.call(CallEnd::Ran),
        |s| _ = s.call(CallEnd::Refused),
    );
    let (shown, twice): (Then, Then) = (|s| _ = s.shown(""), |s| _ = s.shown("").shown(""));
    let asks = || {
        prints(
            "PreToolUse",
            &specific("PreToolUse", json!({ "permissionDecision": "ask" })),
        )
    };
    let asked: Then = |s| s.call(CallEnd::Ran).own_call().asked_by_hook = true;
    let compacted: Then = |s| s.turn().compacted = true;
    let subagent_twice: Then = |s| {
        _ = s
            .request(Class::Subagent, Reply::Done, "")
            .request(Class::Subagent, Reply::Done, "")
    };
    for (run, then, expected) in [
        (refuses("PreToolUse"), refused, "refused the call"),
        (refuses("PreToolUse"), runs, "refused, but the tool ran"),
        (prints("PreToolUse", ""), runs, "let the call through"),
        (prints("PreToolUse", ""), refused, "had no objection"),
        (prints("PreToolUse", ""), asked, "let the call through"),
        (asks(), asked, "sent the call to the user"),
        (asks(), runs, "let the call through"),
        (
            prints(
                "PreToolUse",
                &specific("PreToolUse", json!({ "updatedInput": {} })),
            ),
            runs,
            "gave the call new input",
        ),
        (prints("PreToolUse", HALT), runs, "asked to stop the turn"),
        (
            prints("PreToolUse", r#"{"systemMessage": "hi"}"#),
            runs,
            "gave the user a message",
        ),
        (refuses("PostToolUse"), runs, "objected"),
        (refuses("Stop"), twice, "made the turn go on"),
        (refuses("Stop"), shown, "asked to go on, but the turn ended"),
        (
            refuses("SubagentStop"),
            subagent_twice,
            "made the turn go on",
        ),
        (refuses("UserPromptSubmit"), nothing, "stopped the prompt"),
        (
            prints("UserPromptSubmit", HALT),
            nothing,
            "stopped the prompt",
        ),
        (
            refuses("UserPromptSubmit"),
            shown,
            "refused, but the prompt reached the model",
        ),
        (prints("UserPromptSubmit", ""), shown, "had no objection"),
        (refuses("PreCompact"), nothing, "stopped the compaction"),
        (
            refuses("PreCompact"),
            compacted,
            "refused, but the compaction ran",
        ),
        (prints("PreCompact", ""), compacted, "had no objection"),
        (
            prints("Stop", "").exits(0, "sh: 1: jq: not found"),
            shown,
            "had no objection",
        ),
    ] {
        let mut sketch = Sketch::of(&[]);
        then(sketch.expect("allowed = true").run(run));
        assert_eq!(sketch.case(|case| case.effect_of(&case.runs[0])), expected);
    }
}

#[test]
fn a_marker_and_a_hook_in_the_background_have_no_other_effect() {
    let effect = |sketch: &mut Sketch| sketch.case(|case| case.effect_of(&case.runs[0]));
    assert_eq!(
        effect(Sketch::of(&[]).begin(ran("Stop", "hook"))),
        "was still running"
    );
    assert_eq!(
        effect(Sketch::of(&[]).row(Entry::Marker {
            build: "blocker".into(),
            raw: "{}".into()
        })),
        "left its marker"
    );
}

fn reach(sketch: &mut Sketch) -> Reach {
    sketch.case(|case| case.context_reach(&case.runs[0]))
}

fn giving_context(event: &str, steps: &[&str]) -> Sketch {
    let mut sketch = Sketch::of(&[shell(event, "hook")]);
    sketch.steps(steps).shown("house rules").run(prints(
        event,
        &specific(event, json!({ "additionalContext": "house rules" })),
    ));
    sketch
}

#[test]
fn context_is_lost_only_where_a_request_was_due_to_hold_it() {
    let given = |event| giving_context(event, &[PROMPT; 2]);
    assert_eq!(reach(&mut given("PostToolUse")), Reach::Unknown);
    assert_eq!(reach(given("PostToolUse").shown("other")), Reach::Nothing);
    assert_eq!(
        reach(given("PostToolUse").shown("other").shown("house rules")),
        Reach::Whole
    );
    assert_eq!(
        reach(given("PostToolUse").next_step().shown("house rules")),
        Reach::Whole
    );
    assert_eq!(
        reach(given("PostToolUse").next_step().shown("other")),
        Reach::Unknown
    );
    assert_eq!(
        reach(given("SessionStart").next_step().shown("other")),
        Reach::Nothing
    );

    let mut in_the_background =
        Sketch::of(&[with(shell("UserPromptSubmit", "hook"), "async", true)]);
    assert_eq!(
        reach(
            in_the_background
                .run(prints("UserPromptSubmit", "house rules"))
                .shown("other")
        ),
        Reach::Unknown
    );
    assert_eq!(reach(in_the_background.shown("house rules")), Reach::Whole);
}

#[test]
fn another_session_or_a_hooks_own_question_does_not_carry_context() {
    let given = |steps| giving_context("PostToolUse", steps);
    assert_eq!(
        reach(given(&[PROMPT]).request(Class::Hook, Reply::Done, "house rules")),
        Reach::Unknown
    );
    assert_eq!(
        reach(given(&[PROMPT]).restart().shown("house rules")),
        Reach::Unknown
    );
    let cleared = [PROMPT, "do = 'clear'", PROMPT];
    assert_eq!(
        reach(given(&cleared).next_step().next_step().shown("house rules")),
        Reach::Unknown
    );
    let mut at_the_clear = giving_context("SessionStart", &cleared[1..]);
    assert_eq!(
        reach(at_the_clear.next_step().shown("house rules")),
        Reach::Whole
    );
}

#[test]
fn the_turn_that_moves_to_a_subfolder_counts_only_for_the_sessions_opening_texts() {
    let saw = |run: Ran, shown: &str, text: &str| {
        let mut sketch = Sketch::at_startup(vec![build("plugin", "demo", &[], &[])]);
        sketch
            .vary("cd")
            .next_step()
            .run(run)
            .shown(shown)
            .next_step()
            .case(|case| case.model_saw(2, text))
    };
    let escaped = specific("UserPromptSubmit", json!({ "additionalContext": "a\nb" }));
    assert!(saw(prints("SessionStart", "rules"), "rules", "rules"));
    assert!(saw(prints("UserPromptSubmit", "other"), "rules", "rules"));
    assert!(!saw(prints("PreToolUse", "rules"), "rules", "rules"));
    assert!(!saw(prints("UserPromptSubmit", &escaped), "a\nb", "a\nb"));
    assert!(
        saw(prints("SessionStart", ""), "&lt;rules>", "<rules>")
            && !saw(prints("SessionStart", ""), "&lt;", "rules")
    );
}
