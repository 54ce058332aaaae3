//! What each model request adds to its conversation, and whether the client heard the answers.

use serde_json::json;

use super::sketch::Sketch;
use crate::client::facts::{CallEnd, CallFacts};
use crate::gate::controls::tests::forged;
use crate::journal::{Class, Entry, ModelRequest, Reply, part_id};

const PROMPT: &str = "prompt = 'hi'\nexpect = { not_ran = 'PostCompact' }";
const INIT: &str = "\"subtype\":\"init\"";
const UNHEARD: &str = "rejected requests-whole: the client's frames do not show the answers";

/// A request that shares no message with the one before, and whose one message holds these texts.
fn rewritten<'a>(sketch: &'a mut Sketch, texts: &[&str], tool: &str) -> &'a mut Sketch {
    let message = json!({ "row": sketch.next_row(), "content": Vec::from_iter(texts.iter().map(|text| json!({ "text": text }))) });
    let [message, tools] = [message, json!([{ "name": tool }])].map(|part| {
        let (raw, id) = (part.to_string(), part_id(&part.to_string()));
        sketch.row(Entry::Part {
            id: id.clone(),
            raw,
        });
        id
    });
    let (line, conversation, fields) = (
        String::new(),
        "main".into(),
        [("tools".into(), tools)].into(),
    );
    let (class, reply) = (Class::Main, Reply::CutOff);
    sketch.row(Entry::ModelRequest(ModelRequest {
        line,
        class,
        conversation,
        fields,
        shared: 0,
        messages: vec![message],
        reply,
    }))
}

fn added_last(sketch: &Sketch) -> String {
    sketch.case(|case| case.sights.last().unwrap().texts.join(" "))
}

#[test]
fn a_rewritten_message_adds_only_what_it_did_not_hold_before() {
    let mut sketch = Sketch::of(&[]);
    assert_eq!(
        added_last(rewritten(&mut sketch, &["a", "b", "b"], "mcp__one")),
        "a b b mcp__one"
    );
    assert_eq!(
        added_last(rewritten(
            &mut sketch,
            &["a", "a", "b", "b", "c"],
            "mcp__one"
        )),
        "a c"
    );
    assert_eq!(
        added_last(rewritten(&mut sketch, &["a"], "mcp__two")),
        "mcp__two"
    );
}

#[test]
fn a_restart_a_compaction_or_a_clear_makes_the_whole_conversation_new() {
    type Between = fn(&mut Sketch);
    let (nothing, compaction, restart): (Between, Between, Between) =
        (|_| {}, |s| s.turn().compacted = true, |s| _ = s.restart());
    for (step, between, expected) in [
        (PROMPT, nothing, ""),
        ("do = 'compact'", nothing, ""),
        ("do = 'compact'", compaction, "a mcp__one"),
        ("do = 'clear'", nothing, "a mcp__one"),
        ("do = 'restart'", restart, "a mcp__one"),
    ] {
        let mut sketch = Sketch::of(&[]);
        between(rewritten(sketch.steps(&[PROMPT, step, PROMPT]), &["a"], "mcp__one").next_step());
        assert_eq!(
            added_last(rewritten(sketch.next_step(), &["a"], "mcp__one")),
            expected,
            "{step}"
        );
    }
}

#[test]
fn the_calls_in_the_frames_are_those_that_the_stand_in_made() {
    let calling = |edit: fn(&mut crate::client::facts::TurnFacts)| {
        let mut sketch = Sketch::of(&[]);
        edit(sketch.expect("not_ran = 'Stop'").call(CallEnd::Ran).turn());
        sketch.report()
    };
    calling(|_| {}).finds_only("");
    calling(|turn| turn.calls.clear()).finds_only(UNHEARD);
    calling(|turn| (turn.calls, turn.hides_dropped_calls) = (Default::default(), true))
        .finds_only("");
    calling(|turn| turn.calls = [("other".into(), CallFacts::default())].into())
        .finds_only(UNHEARD);
}

#[test]
fn a_built_in_run_with_model_turns_has_no_frame_or_request_to_spare() {
    let (claude, codex) = ("activation-claude-code", "activation-codex");
    forged(claude, |f| {
        f.duplicate(f.find(&["\"class\":\"subagent\""])?)
    })
    .finds_only(UNHEARD);
    forged(codex, |f| {
        f.delete(f.find(&["item/completed", "mcpToolCall"]))
    })
    .finds_only(UNHEARD);
    forged(claude, |f| {
        f.delete(f.find(&["\"tool_result\"", "\"frame\""]))
    })
    .finds_only("a call with no result");
    forged(claude, |f| f.delete(f.find(&[INIT]))).finds_only("rejected turns-complete");
    forged(claude, |f| f.replace(f.find(&[INIT]), "1.0.0", "2.0.0"))
        .finds_only("rejected loaded-state-fits");
}

#[test]
fn the_request_for_a_summary_still_belongs_to_the_old_conversation() {
    for step in ["do = 'compact'", "do = 'clear'"] {
        let mut sketch = Sketch::of(&[]);
        rewritten(sketch.steps(&[PROMPT, step]), &["a"], "mcp__one")
            .next_step()
            .turn()
            .compacted = true;
        assert_eq!(
            added_last(rewritten(&mut sketch, &["a", "b"], "mcp__one")),
            "b"
        );
    }
}
