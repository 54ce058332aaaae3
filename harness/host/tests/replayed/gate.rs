//! `gate`: the controls that it tries on a receipt, and how it reports them.
//!
//! The core's unit tests show that every control applies to some stored receipt.

use crate::support::{Control, Exit, Ran, Verdict, run_in_repository};

fn controls(ran: &Ran) -> Vec<Control> {
    ran.report().controls.unwrap()
}

fn outcome_of<'a>(controls: &'a [Control], name: &str) -> &'a str {
    let control = controls.iter().find(|control| control.name == name);
    &control.unwrap().outcome
}

#[test]
fn no_control_is_missed_on_the_published_receipts() {
    let ran = run_in_repository("gate receipts --json").exits(Exit::Pass);
    assert!(ran.reports().len() >= 3);
    for report in ran.reports() {
        for control in report.controls.unwrap() {
            assert_ne!(control.outcome, "missed", "{control:?}");
        }
    }
}

/// A corruption that all witnesses tell alike is a finding about the plugin, not bad evidence.
#[test]
fn a_control_on_an_expectation_fails_the_run() {
    let ran = run_in_repository("gate fixtures/redacted/project-codex --json").exits(Exit::Pass);
    let mut controls = controls(&ran);
    controls.retain(|control| control.rule.starts_with("expect-") && control.outcome == "caught");
    assert!(!controls.is_empty());
    for control in controls {
        assert_eq!(control.verdict, Some(Verdict::Fail), "{control:?}");
    }
}

#[test]
fn a_receipt_that_fails_keeps_its_exit_code_and_still_gets_its_controls() {
    let ran = run_in_repository("gate fixtures/format-1/vary-spaces-codex --json");
    let controls = controls(&ran.exits(Exit::Fail));
    assert_eq!(outcome_of(&controls, "result-deleted"), "caught");
    assert_eq!(
        outcome_of(&controls, "guard-never-refused"),
        "not-applicable"
    );
}

#[test]
fn a_rejected_receipt_gets_no_controls() {
    let ran = run_in_repository("gate fixtures/format-1/edited-network --json");
    assert!(controls(&ran.exits(Exit::Rejected)).is_empty());
}

#[test]
fn a_replay_applies_one_control_of_its_own() {
    let ran = run_in_repository("replay receipts/lifecycle-embedded --json");
    let control = ran.report().control.unwrap();
    assert_eq!(control.name, "result-with-one-model-turn");
    assert_eq!(control.rule, "no-model-use");
    assert!(control.caught);
}

#[test]
fn gate_verifies_a_signature_as_replay_does() {
    let ran = run_in_repository(
        "gate fixtures/format-1/signed-claude-code --json \
        --signers fixtures/format-1/allowed_signers",
    );
    assert!(ran.exits(Exit::Pass).report().signed_by.is_some());
}

mod wording {
    use super::*;

    /// Not a snapshot, since the table gains a line with each new control.
    #[test]
    fn the_table_counts_only_the_controls_that_apply() {
        let controls = controls(&run_in_repository("gate receipts/flag-lane --json"));
        let caught = controls.iter().filter(|it| it.outcome == "caught").count();
        assert!(caught < controls.len());
        run_in_repository("gate receipts/flag-lane")
            .names(&format!("Controls: {caught} of {caught} caught"))
            .names("expect-denied");
    }

    #[test]
    fn of_a_rejected_receipt() {
        let ran = run_in_repository("gate fixtures/format-1/edited-network");
        insta::assert_snapshot!(ran.output());
    }
}
