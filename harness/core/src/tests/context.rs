//! Which model requests count towards a hook's context, and towards what the model saw in a step.

use serde_json::json;

use super::sketch::{PROMPT_STEP, Sketch, SketchedRun, build, ran, shell, with};
use crate::format::journal::{Reply, RequestClass};
use crate::verdict::{Reach, context_reach};

const CONTEXT: &str = "house rules";
const CLEAR_STEP: &str = "do = 'clear'";

/// In the first of two prompts, a hook gives its context. A request before it held the same words.
fn after_context_on(event: &str) -> Sketch {
    let run = ran(event, "hook").answers(json!({ "additionalContext": CONTEXT }));
    let mut sketch = Sketch::of(&[shell(event, "hook")]);
    sketch.steps(&[PROMPT_STEP; 2]).model_sees(CONTEXT).run(run);
    sketch
}

fn after_context() -> Sketch {
    after_context_on("PostToolUse")
}

fn reach(sketch: &Sketch) -> Reach {
    sketch.inspect_first_run(context_reach)
}

#[test]
fn context_is_lost_once_a_request_of_its_step_lacks_it_and_until_another_holds_it() {
    let mut sketch = after_context();
    assert_eq!(reach(&sketch), Reach::Unknown);
    assert_eq!(reach(sketch.model_sees("other")), Reach::Nothing);
    assert_eq!(reach(sketch.model_sees(CONTEXT)), Reach::Whole);
}

#[test]
fn a_later_step_may_carry_context_and_need_not() {
    assert_eq!(
        reach(after_context().next_step().model_sees(CONTEXT)),
        Reach::Whole
    );
    assert_eq!(
        reach(after_context().next_step().model_sees("other")),
        Reach::Unknown
    );
}

#[test]
fn a_sessions_opening_context_is_due_in_its_next_request() {
    let mut sketch = after_context_on("SessionStart");
    assert_eq!(
        reach(sketch.next_step().model_sees("other")),
        Reach::Nothing
    );
}

#[test]
fn an_async_hooks_context_is_never_due() {
    let mut sketch = Sketch::of(&[with(shell("UserPromptSubmit", "hook"), "async", true)]);
    sketch.run(ran("UserPromptSubmit", "hook").prints(CONTEXT));
    assert_eq!(reach(sketch.model_sees("other")), Reach::Unknown);
    assert_eq!(reach(sketch.model_sees(CONTEXT)), Reach::Whole);
}

#[test]
fn a_hooks_own_question_to_a_model_carries_no_context() {
    let mut sketch = after_context();
    sketch.request(RequestClass::Hook, Reply::Done, CONTEXT);
    assert_eq!(reach(&sketch), Reach::Unknown);
}

#[test]
fn a_later_process_or_session_carries_no_context() {
    let mut restarted = after_context();
    assert_eq!(
        reach(restarted.start_process().model_sees(CONTEXT)),
        Reach::Unknown
    );

    let mut cleared = after_context();
    cleared.steps(&[PROMPT_STEP, CLEAR_STEP, PROMPT_STEP]);
    assert_eq!(
        reach(cleared.next_step().next_step().model_sees(CONTEXT)),
        Reach::Unknown
    );
}

#[test]
fn context_that_is_given_during_a_clear_belongs_to_the_new_session() {
    let mut sketch = after_context_on("SessionStart");
    sketch.steps(&[CLEAR_STEP, PROMPT_STEP]);
    assert_eq!(reach(sketch.next_step().model_sees(CONTEXT)), Reach::Whole);
}

/// The first step begins. The hidden turn that moved to a subfolder had this run and this request.
fn after_hidden_turn(run: SketchedRun, shown: &str) -> Sketch {
    let mut sketch = Sketch::at_startup(vec![build("plugin", &[], &[])]);
    sketch
        .vary("cd")
        .next_step()
        .run(run)
        .model_sees(shown)
        .next_step();
    sketch
}

fn first_step_saw(sketch: &Sketch, text: &str) -> bool {
    sketch.inspect(|facts| facts.model_saw(2, text))
}

#[test]
fn the_sessions_opening_texts_count_to_the_step_after_the_hidden_turn() {
    for run in [
        ran("SessionStart", "hook").prints("rules"),
        ran("UserPromptSubmit", "hook").prints("other"),
    ] {
        assert!(first_step_saw(&after_hidden_turn(run, "rules"), "rules"));
    }
}

#[test]
fn what_the_hidden_turns_own_hooks_said_does_not_count_to_the_next_step() {
    let printed = ran("PreToolUse", "hook").prints("rules");
    assert!(!first_step_saw(
        &after_hidden_turn(printed, "rules"),
        "rules"
    ));

    let escaped = ran("UserPromptSubmit", "hook").answers(json!({ "additionalContext": "a\nb" }));
    assert!(!first_step_saw(&after_hidden_turn(escaped, "a\nb"), "a\nb"));
}

#[test]
fn the_model_reads_through_the_clients_escaping() {
    let sketch = after_hidden_turn(ran("SessionStart", "hook"), "&lt;rules>");
    assert!(first_step_saw(&sketch, "<rules>"));
    assert!(!first_step_saw(&sketch, "other"));
}
