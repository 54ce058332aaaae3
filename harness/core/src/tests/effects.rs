//! What a hook's answer came to, judged by what the client did next.

use serde_json::json;

use super::sketch::{Sketch, SketchedRun, ran};
use crate::client::CallEnd;
use crate::format::frozen::Effect;
use crate::format::journal::{Entry, Reply, RequestClass};
use crate::verdict::{RunOutcome, outcome_of};

const HALT: &str = r#"{"continue": false}"#;

fn hook(event: &str) -> SketchedRun {
    ran(event, "hook")
}

fn guard() -> SketchedRun {
    hook("PreToolUse")
}

/// A step with one call, just after this run.
fn after(run: SketchedRun) -> Sketch {
    let mut sketch = Sketch::of(&[]);
    sketch.expect("allowed = true").run(run);
    sketch
}

fn after_refusal(event: &str) -> Sketch {
    after(hook(event).refuses("no"))
}

#[track_caller]
fn assert_effect(sketch: &Sketch, effect: Effect) {
    assert_eq!(
        sketch.inspect_first_run(outcome_of),
        RunOutcome::Effect(effect)
    );
}

#[test]
fn a_guards_refusal_takes_effect_only_if_the_tool_does_not_run() {
    assert_effect(
        after_refusal("PreToolUse").call(CallEnd::Refused),
        Effect::RefusedCall,
    );
    assert_effect(
        after_refusal("PreToolUse").call(CallEnd::Ran),
        Effect::RefusedButToolRan,
    );
}

#[test]
fn a_silent_guard_lets_a_call_through_only_if_the_tool_runs() {
    assert_effect(after(guard()).call(CallEnd::Ran), Effect::LetCallThrough);
    assert_effect(after(guard()).call(CallEnd::Refused), Effect::NoObjection);
}

#[test]
fn a_call_is_sent_to_the_user_only_if_both_the_hook_and_the_client_say_so() {
    let asks = guard().answers(json!({ "permissionDecision": "ask" }));
    assert_effect(after(asks.clone()).call_after_asking(), Effect::AskedUser);
    assert_effect(after(asks).call(CallEnd::Ran), Effect::LetCallThrough);
    assert_effect(after(guard()).call_after_asking(), Effect::LetCallThrough);
}

#[test]
fn a_guards_other_answers_outrank_letting_the_call_through() {
    for (run, effect) in [
        (
            guard().answers(json!({ "updatedInput": {} })),
            Effect::RewroteInput,
        ),
        (guard().prints(HALT), Effect::AskedToHalt),
        (
            guard().prints(r#"{"systemMessage": "hi"}"#),
            Effect::MessagedUser,
        ),
    ] {
        assert_effect(after(run).call(CallEnd::Ran), effect);
    }
}

#[test]
fn a_refusal_after_the_tool_has_run_is_only_an_objection() {
    assert_effect(
        after_refusal("PostToolUse").call(CallEnd::Ran),
        Effect::Objected,
    );
}

#[test]
fn a_turn_goes_on_only_if_the_model_is_asked_again() {
    let mut sketch = after_refusal("Stop");
    assert_effect(sketch.model_ends(), Effect::TurnEndedAnyway);
    assert_effect(sketch.model_ends(), Effect::ContinuedTurn);
}

#[test]
fn a_subagent_goes_on_if_its_own_model_is_asked_again() {
    let mut sketch = after_refusal("SubagentStop");
    sketch.request(RequestClass::Subagent, Reply::Done, "");
    sketch.request(RequestClass::Subagent, Reply::Done, "");
    assert_effect(&sketch, Effect::ContinuedTurn);
}

#[test]
fn a_prompt_is_stopped_by_a_refusal_or_a_halt_unless_it_reaches_the_model() {
    let event = "UserPromptSubmit";
    assert_effect(&after_refusal(event), Effect::StoppedPrompt);
    assert_effect(&after(hook(event).prints(HALT)), Effect::StoppedPrompt);
    assert_effect(
        after_refusal(event).model_ends(),
        Effect::RefusedButPromptSent,
    );
    assert_effect(after(hook(event)).model_ends(), Effect::NoObjection);
}

#[test]
fn a_compaction_is_stopped_by_a_refusal_unless_it_happens() {
    let event = "PreCompact";
    assert_effect(&after_refusal(event), Effect::StoppedCompaction);
    assert_effect(after_refusal(event).compact(), Effect::RefusedButCompacted);
    assert_effect(after(hook(event)).compact(), Effect::NoObjection);
}

#[test]
fn a_fault_that_is_not_certain_leaves_the_effect_as_it_is() {
    let run = hook("Stop").exits(0, "sh: 1: jq: not found");
    assert_effect(after(run).model_ends(), Effect::NoObjection);
}

#[test]
fn a_hook_with_no_recorded_end_is_still_running() {
    assert_effect(
        Sketch::of(&[]).record_start(hook("Stop")),
        Effect::StillRunning,
    );
}

#[test]
fn a_marker_is_its_hooks_only_effect() {
    let marker = Entry::Marker {
        build: "blocker".into(),
        raw: "{}".into(),
    };
    assert_effect(Sketch::of(&[]).row(marker), Effect::LeftMarker);
}
