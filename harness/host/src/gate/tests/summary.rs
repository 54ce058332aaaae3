//! What the report says besides its findings.

use serde_json::json;

use super::sketch::{Sketch, ran, shell};
use crate::client::facts::CallEnd;
use crate::gate::controls::tests::{forged, redacted, stored};
use crate::gate::{REVISION, judge};
use crate::pin::Origin;

/// A change to any of this is a new revision of the gate.
#[test]
fn a_replay_tells_each_step_as_the_run_did() {
    let mut all = [stored(), redacted()].concat();
    all.retain(|(.., evidence)| {
        evidence.stored_report.as_ref().unwrap()["gate_revision"] == REVISION
    });
    assert!(
        all.iter().any(|(name, ..)| name.starts_with("every-step")),
        "record receipts with this revision"
    );
    for (name, _, evidence) in all {
        let (now, then) = (json!(judge(&evidence)), evidence.stored_report.unwrap());
        for field in [
            "steps",
            "hooks",
            "builds",
            "discovered",
            "limits",
            "control",
            "gate_revision",
        ] {
            assert!(
                now[field] == then[field],
                "{name}: `{field}` is now {:#}",
                now[field]
            );
        }
    }
}

#[test]
fn a_steps_effects_say_what_became_of_its_prompt_and_its_call() {
    let effects = |sketch: &mut Sketch| sketch.report().steps[1].effects.join(", ");
    let calling = || {
        let mut sketch = Sketch::of(&[]);
        sketch.expect("allowed = true").turn().sent = 1;
        sketch
    };
    assert_eq!(
        effects(&mut calling()),
        "the prompt did not reach the model"
    );
    assert_eq!(
        effects(calling().call(CallEnd::NotRun)),
        "the client did not run the call"
    );
    assert_eq!(
        effects(Sketch::of(&[]).shown("").shown("")),
        "the prompt reached the model, the turn went on"
    );
    let mut compacting = Sketch::of(&[]);
    compacting
        .steps(&["do = 'compact'\nexpect = { compacted = true }"])
        .turn()
        .compacted = false;
    assert_eq!(effects(&mut compacting), "not compacted");
}

#[test]
fn a_run_with_one_witness_and_a_pin_on_first_use_are_among_the_limits() {
    let mut sketch = Sketch::of(&[shell("SessionEnd", "hook")]);
    let limits = sketch
        .run(ran("Stop", "hook"))
        .run(ran("SessionEnd", "hook"))
        .report()
        .limits;
    assert!(
        limits.contains(&"Some runs rest on one witness: SessionEnd.".into()),
        "{limits:?}"
    );
    let first_use = forged("flag-lane", |f| {
        f.edit_inputs(|inputs| inputs.pinned = Origin::FirstUse)
    });
    assert!(
        first_use
            .limits
            .iter()
            .any(|limit| limit.contains("pinned on first use"))
    );
}

#[test]
fn a_rule_is_told_a_hundred_times_at_most_and_the_gravest_come_first() {
    let mut sketch = Sketch::of(&[]);
    (0..101).for_each(|_| _ = sketch.record(ran("Stop", "hook")));
    let lines = sketch.expect("file = 'a'").report().lines();
    assert!(
        lines.len() == 101 && lines[99].starts_with("rejected") && lines[100].starts_with("fail"),
        "{lines:#?}"
    );
}

#[test]
fn only_a_finding_that_lets_the_run_pass_is_a_warning() {
    let report = Sketch::of(&[])
        .expect("file = 'a'")
        .run(ran("Stop", "a").exits(1, ""))
        .run(ran("Stop", "b").exits(1, ""))
        .report();
    let severities = Vec::from_iter(
        report
            .findings
            .iter()
            .map(|finding| json!(finding)["severity"].clone()),
    );
    assert_eq!(severities, ["error", "warning"]);
}
