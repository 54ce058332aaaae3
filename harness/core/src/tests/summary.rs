//! What a report holds besides the words of its findings.

use serde_json::json;

use super::sketch::{Sketch, ran};
use crate::client::CallEnd;
use crate::format::frozen::StepEffect;
use crate::rules::Verdict;

fn effects(sketch: &Sketch) -> Vec<StepEffect> {
    sketch.report().steps[1].effects.clone()
}

#[test]
fn a_steps_effects_say_what_became_of_its_call() {
    let mut sketch = Sketch::of(&[]);
    sketch.expect("allowed = true").turn().sent = 1;
    assert_eq!(effects(&sketch), [StepEffect::PromptNotSent]);
    assert_eq!(
        effects(sketch.call(CallEnd::Dropped)),
        [StepEffect::CallDropped]
    );
}

#[test]
fn a_steps_effects_say_that_its_turn_went_on() {
    let mut sketch = Sketch::of(&[]);
    sketch.model_ends().model_ends();
    assert_eq!(
        effects(&sketch),
        [StepEffect::PromptSent, StepEffect::TurnContinued]
    );
}

#[test]
fn a_steps_effects_say_that_its_compaction_did_not_happen() {
    let mut sketch = Sketch::of(&[]);
    sketch.steps(&["do = 'compact'\nexpect = { compacted = true }"]);
    sketch.turn().compacted = false;
    assert_eq!(effects(&sketch), [StepEffect::NotCompacted]);
}

#[test]
fn a_rule_is_told_a_hundred_times_at_most_and_the_gravest_come_first() {
    let mut sketch = Sketch::of(&[]);
    sketch.expect("file = 'a'");
    for _ in 0..101 {
        sketch.record(ran("Stop", "hook"));
    }
    let findings = sketch.report().findings;
    let verdicts: Vec<Verdict> = findings.iter().map(|finding| finding.verdict).collect();
    assert_eq!(
        verdicts,
        [vec![Verdict::Rejected; 100], vec![Verdict::Fail]].concat()
    );
}

#[test]
fn only_a_finding_that_lets_the_run_pass_is_a_warning() {
    let mut sketch = Sketch::of(&[]);
    sketch.expect("file = 'a'");
    sketch
        .run(ran("Stop", "a").exits(1, ""))
        .run(ran("Stop", "b").exits(1, ""));

    let findings = json!(sketch.report().findings);
    assert_eq!(findings.as_array().unwrap().len(), 2);
    assert_eq!(findings[0]["severity"], "error");
    assert_eq!(findings[1]["severity"], "warning");
}
