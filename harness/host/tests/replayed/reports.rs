//! `report` on receipts of every verdict: the grid, missing cells, JUnit, Markdown and Actions.

use crate::support::{Exit, Ran, Scratch, Verdict, run_in_repository};

/// One cell of a matrix of two. The other's receipt is not stored.
const ONE_OF_TWO: &str = "fixtures/redacted/project-codex";

/// A folder whose `all` holds a pass, a failure, a rejection and an unsupported run.
fn every_verdict() -> Scratch {
    let scratch = Scratch::new();
    for (copy, receipt) in [
        ("1", "lifecycle-claude-code-2.1.144"),
        ("2", "lifecycle-claude-code-2.1.143"),
        ("3", "edited-network"),
        ("4", "unsupported-event-claude-code"),
    ] {
        let receipt = format!("fixtures/format-1/{receipt}");
        scratch.copy(&receipt, &format!("all/{copy}"));
    }
    scratch
}

fn lost_shard() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(ONE_OF_TWO, "shards/one");
    scratch
}

fn report_under_actions(scratch: &Scratch) -> Ran {
    let mut command = scratch.command("report all --json");
    command.env("GITHUB_ACTIONS", "true");
    command.env("GITHUB_STEP_SUMMARY", scratch.path("summary.md"));
    Ran::of(&mut command)
}

#[test]
fn each_receipt_keeps_its_verdict_and_the_largest_exit_code_wins() {
    use Verdict::{Fail, Pass, Rejected, Unsupported};
    let ran = every_verdict().run("report all --json");
    assert_eq!(ran.verdicts(), [Pass, Fail, Rejected, Unsupported]);
    ran.exits(Exit::CannotRun);
}

#[test]
fn junit_tells_a_failure_from_a_run_that_proves_nothing() {
    let scratch = every_verdict();
    scratch.run("report all --junit junit.xml");
    let junit = scratch.junit("junit.xml");
    assert_eq!(junit.tests, 4);
    assert_eq!(junit.failures, 1);
    assert_eq!(junit.errors, 2);
}

#[test]
fn a_lost_shard_is_incomplete_evidence() {
    let ran = lost_shard().run("report shards --json");
    assert_eq!(ran.verdicts(), [Verdict::Pass, Verdict::Rejected]);
    let missing = ran.exits(Exit::Rejected).reports().remove(1);
    assert_eq!(missing.title(), "project");
    assert_eq!(missing.rules(), ["receipt-sealed"]);
    assert_eq!(missing.receipt, None);
}

#[test]
fn a_receipt_named_alone_is_not_held_to_its_matrix() {
    run_in_repository(&format!("report {ONE_OF_TWO}")).exits(Exit::Pass);
}

#[test]
fn under_actions_the_summary_gains_the_markdown_report() {
    let scratch = every_verdict();
    scratch.write("summary.md", "an earlier step\n");
    report_under_actions(&scratch);
    scratch.run("report all --markdown report.md");
    let expected = format!("an earlier step\n\n{}", scratch.read("report.md"));
    assert_eq!(scratch.read("summary.md"), expected);
}

mod wording {
    use insta::assert_snapshot;

    use super::*;

    #[test]
    fn of_every_verdict() {
        let scratch = every_verdict();
        let ran = scratch.run("report all --markdown report.md --junit junit.xml");
        assert_snapshot!("terminal", ran.output());
        assert_snapshot!("markdown", scratch.read("report.md"));
        assert_snapshot!("junit", scratch.read("junit.xml"));
        assert_snapshot!("annotations", report_under_actions(&scratch).stderr);
    }

    #[test]
    fn of_a_lost_shard() {
        assert_snapshot!(lost_shard().run("report shards").output());
    }

    #[test]
    fn of_a_receipt_named_alone() {
        assert_snapshot!(lost_shard().run("report shards/one").stderr);
    }
}
