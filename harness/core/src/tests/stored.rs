//! The stored receipts, as they are.

use serde_json::json;

use crate::gate::REVISION;
use crate::replay;
use crate::rules::Verdict;
use crate::testing::{Stored, built_ins, judge, stored_in};

/// The plan is derived, not stored, so this is what shows that a change has left it as it was.
#[test]
fn every_stored_run_with_model_turns_still_passes() {
    assert!(stored_in("fixtures/redacted").count() >= 12);
    for stored in stored_in("fixtures/redacted") {
        let judgement = judge(&stored.receipt);
        assert_eq!(
            judgement.verdict(),
            Verdict::Pass,
            "{}: {judgement:#?}",
            stored.name
        );
    }
}

fn is_of_this_revision(stored: &Stored) -> bool {
    stored.receipt.stored_report.as_ref().unwrap()["gate_revision"] == REVISION
}

/// A change to any of these fields is a new revision of the gate.
#[test]
fn a_replay_tells_each_step_as_the_run_did() {
    let mut all: Vec<&Stored> = stored_in("receipts")
        .chain(stored_in("fixtures/redacted"))
        .collect();
    all.retain(|stored| is_of_this_revision(stored));
    assert!(
        all.iter()
            .any(|stored| stored.name.starts_with("every-step")),
        "record receipts with this revision"
    );

    for stored in all {
        let now = json!(replay::report(&stored.receipt, built_ins()));
        let then = stored.receipt.stored_report.as_ref().unwrap();
        for field in [
            "steps",
            "hooks",
            "builds",
            "discovered",
            "control",
            "gate_revision",
        ] {
            assert!(
                now[field] == then[field],
                "{}: `{field}` is now {:#}",
                stored.name,
                now[field]
            );
        }
        // The limits are sentences, and may be reworded.
        assert_eq!(
            now["limits"].as_array().map(Vec::len),
            then["limits"].as_array().map(Vec::len),
            "{}",
            stored.name
        );
    }
}
