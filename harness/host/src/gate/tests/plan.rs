//! Edits of what the harness did, in real receipts.

use serde_json::json;

use crate::gate::controls::tests::{forged, redacted};
use crate::gate::judge;
use crate::journal::Entry;
use crate::rules::Verdict;

const LIFECYCLE: &str = "lifecycle-embedded";
const EVERY_STEP: &str = "every-step-claude-code";
const OTHER: &str =
    "rejected steps-as-planned: the harness did something other than the scenario implies";

/// The plan is derived, not stored, so this is what shows that a change has left it as it was.
#[test]
fn every_stored_run_with_model_turns_still_passes() {
    let all = redacted();
    assert!(all.len() >= 12);
    for (name, _, evidence) in all {
        let report = judge(&evidence);
        assert_eq!(
            report.verdict,
            Verdict::Pass,
            "{name}: {:#?}",
            report.lines()
        );
    }
}

#[test]
fn a_step_holds_all_that_its_plan_does_and_nothing_else() {
    forged(EVERY_STEP, |f| f.delete(f.find(&["\"look\"", "dangerous"])))
        .finds("lacks part of what the scenario implies");
    forged(EVERY_STEP, |f| f.delete(f.find(&["\"backdate\""]))).finds_only("was not back-dated");
    forged(EVERY_STEP, |f| {
        f.set_field(f.find(&["\"look\"", "dangerous"])?, "found", json!({}))
    })
    .finds_only(OTHER);
    let survey = || Entry::Survey {
        files: Default::default(),
        settings: String::new(),
    };
    forged(LIFECYCLE, |f| {
        let copies = f.find(&["\"copies\""])?;
        f.delete([copies]).and(f.insert_after(copies, survey()))
    })
    .finds("the harness did something that the scenario does not hold");
}

#[test]
fn a_switch_is_set_in_its_own_file_and_alone() {
    let disabling = ["\"write\"", "false"];
    forged(LIFECYCLE, |f| {
        f.set_field(f.find(&disabling)?, "path", "/sandbox/other.json")
    })
    .finds(OTHER);
    forged(LIFECYCLE, |f| {
        f.set_field(f.find(&disabling)?, "text", "{}")
    })
    .finds(OTHER);
}

#[test]
fn an_inline_plugin_has_one_copy_which_is_the_build_last_staged() {
    let twice = forged(LIFECYCLE, |f| {
        let row = f.find(&["\"copies\""])?;
        f.set_field(row, "copies/+", json!(f.entry(row))["copies"][0].clone())
    });
    twice.finds_only("files-as-built");
    forged(LIFECYCLE, |f| {
        f.set_field(
            f.find(&["\"copies\""])?,
            "copies/0/digest",
            &*f.brief.inputs.builds[1].digest,
        )
    })
    .finds_only("files-as-built");
}

#[test]
fn a_run_that_gave_up_says_so_and_is_not_blamed_for_its_last_step() {
    let report = forged(LIFECYCLE, |f| {
        let (last_probe, close) = (
            *f.find_all(&["\"step\"", "probe"]).last()?,
            f.find(&["\"close\""])?,
        );
        f.delete(last_probe + 1..close)
            .and(f.set_field(close, "stopped", "it gave up"))
    });
    report
        .lacks("journal-whole")
        .lacks("expect-build")
        .finds("run-finished: the run is incomplete: it gave up");
    assert_eq!(report.probes.len(), 7);
}

#[test]
fn the_tripwires_rows_do_not_count_to_a_steps_limit() {
    let attempt = Entry::Tripwire {
        line: "CONNECT example.invalid:443".into(),
        model: false,
    };
    let report = forged(EVERY_STEP, |f| {
        let prompt = f.plain_turn()?.sent;
        (0..10_001).try_for_each(|_| f.insert_after(prompt, attempt.clone()))
    });
    assert_eq!(
        report
            .lacks("journal-whole")
            .finds("10001 times")
            .rows
            .len(),
        20
    );
}
