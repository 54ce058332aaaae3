//! What each model request adds to its conversation, and whether the client heard the replies.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::sketch::{PROMPT_STEP, Sketch};
use crate::client::{CallEnd, CallFacts};
use crate::evidence::Breach;
use crate::format::journal::{Entry, ModelRequest, Reply, RequestClass};

const TOOL: &str = "mcp__one";
const COMPACT_STEP: &str = "do = 'compact'";
const CLEAR_STEP: &str = "do = 'clear'";

/// Adds a request that shares no message with the one before. Its one message holds these texts,
/// and it offers this tool. Gives the texts that the gate takes to be new in it.
fn send(sketch: &mut Sketch, texts: &[&str], tool: &str) -> Vec<String> {
    let content: Vec<Value> = texts.iter().map(|text| json!({ "text": text })).collect();
    let message = sketch.part(json!({ "row": sketch.next_row(), "content": content }));
    let tools = sketch.part(json!([{ "name": tool }]));
    sketch.row(Entry::ModelRequest(ModelRequest {
        line: String::new(),
        class: RequestClass::Main,
        conversation: "main".into(),
        fields: BTreeMap::from([("tools".into(), tools)]),
        shared: 0,
        messages: vec![message],
        reply: Reply::CutOff,
    }));
    sketch.inspect(|facts| {
        let new_texts = &facts.requests.last().unwrap().new_texts;
        new_texts.iter().map(ToString::to_string).collect()
    })
}

#[test]
fn a_rewritten_message_adds_only_what_it_did_not_hold_before() {
    let mut sketch = Sketch::of(&[]);
    assert_eq!(
        send(&mut sketch, &["a", "b", "b"], TOOL),
        ["a", "b", "b", TOOL]
    );
    assert_eq!(
        send(&mut sketch, &["a", "a", "b", "b", "c"], TOOL),
        ["a", "c"]
    );
    assert_eq!(send(&mut sketch, &["a"], "mcp__two"), ["mcp__two"]);
}

/// This step has begun. It stands between two prompts, the first of which sent the text `a`.
fn in_middle_step(step: &str) -> Sketch {
    let mut sketch = Sketch::of(&[]);
    sketch.steps(&[PROMPT_STEP, step, PROMPT_STEP]);
    send(&mut sketch, &["a"], TOOL);
    sketch.next_step();
    sketch
}

fn new_when_sent_again(sketch: &mut Sketch) -> Vec<String> {
    send(sketch.next_step(), &["a"], TOOL)
}

#[test]
fn a_restart_a_compaction_or_a_clear_makes_the_whole_conversation_new() {
    let whole = ["a", TOOL];
    assert_eq!(
        new_when_sent_again(in_middle_step("do = 'restart'").start_process()),
        whole
    );
    assert_eq!(
        new_when_sent_again(in_middle_step(COMPACT_STEP).compact()),
        whole
    );
    assert_eq!(new_when_sent_again(&mut in_middle_step(CLEAR_STEP)), whole);
}

#[test]
fn a_prompt_or_a_compaction_that_did_not_happen_makes_nothing_new() {
    for step in [PROMPT_STEP, COMPACT_STEP] {
        assert!(
            new_when_sent_again(&mut in_middle_step(step)).is_empty(),
            "{step}"
        );
    }
}

#[test]
fn the_request_for_a_summary_still_belongs_to_the_old_conversation() {
    for step in [COMPACT_STEP, CLEAR_STEP] {
        assert_eq!(
            send(in_middle_step(step).compact(), &["a", "b"], TOOL),
            ["b"]
        );
    }
}

fn after_a_call() -> Sketch {
    let mut sketch = Sketch::of(&[]);
    sketch.expect("not_ran = 'Stop'").call(CallEnd::Ran);
    sketch
}

#[test]
fn each_call_of_the_stand_in_is_in_the_frames_unless_the_client_hides_dropped_calls() {
    let mut sketch = after_a_call();
    sketch.judge().assert_clean();

    sketch.turn().calls.clear();
    assert_eq!(sketch.judge().only_breaches(), [Breach::RepliesNotHeard]);

    sketch.turn().hides_dropped_calls = true;
    sketch.judge().assert_clean();
}

#[test]
fn a_call_in_the_frames_is_one_that_the_stand_in_made() {
    let mut sketch = after_a_call();
    sketch.turn().calls = BTreeMap::from([("other".into(), CallFacts::default())]);
    assert_eq!(sketch.judge().only_breaches(), [Breach::RepliesNotHeard]);
}
