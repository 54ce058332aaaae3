//! `diff`: what differs in behaviour between two receipts, and nothing else.

use serde_json::{Value, json};

use crate::support::{Exit, run_in_repository};

/// Two runs that differ in sandbox, times, process ids and session ids.
const SAME: &str = "diff receipts/lifecycle-docker receipts/lifecycle-embedded";
/// A client that keeps a disabled plugin running, and the release that mends that.
const DIFFERENT: &str = "diff fixtures/format-1/lifecycle-claude-code-2.1.143 \
    fixtures/format-1/lifecycle-claude-code-2.1.144";
const SEVERAL: &str = "diff receipts/flag-lane fixtures/redacted";
const REJECTED: &str = "diff receipts/flag-lane fixtures/format-1/edited-network";

fn comparison(command: &str, exit: Exit) -> Value {
    let ran = run_in_repository(&format!("{command} --json")).exits(exit);
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
fn two_runs_that_behave_alike_do_not_differ() {
    let expected = json!({ "same": true, "differences": [] });
    assert_eq!(comparison(SAME, Exit::Pass), expected);
}

#[test]
fn the_verdict_comes_first_and_then_each_probe_hook_run_and_finding() {
    let compared = comparison(DIFFERENT, Exit::Fail);
    assert_eq!(compared["same"], false);
    let differences = compared["differences"].as_array().unwrap();
    let verdict = json!({ "what": "verdict", "old": "fail", "new": "pass" });
    assert_eq!(differences[0], verdict);

    let hook = "step restart: SessionStart hook /opt/tenterhook/mark v2 of synthetic";
    let finding = "finding expect-build at probe restarted-disabled";
    for expected in [
        json!({ "what": "probe restarted-disabled", "old": "v2", "new": "absent" }),
        json!({ "what": hook, "old": "exit 0, left its marker", "new": null }),
        json!({ "what": finding, "old": "error", "new": null }),
    ] {
        assert!(differences.contains(&expected), "{expected} {compared:#}");
    }
}

#[test]
fn a_folder_of_several_receipts_is_bad_input() {
    run_in_repository(SEVERAL).exits(Exit::BadInput);
}

#[test]
fn a_rejected_receipt_is_not_compared() {
    assert_eq!(comparison(REJECTED, Exit::Rejected)["verdict"], "rejected");
}

mod wording {
    use regex::Regex;

    use super::*;

    #[test]
    fn of_each_outcome() {
        let mut text = String::new();
        for command in [SAME, DIFFERENT, SEVERAL, REJECTED] {
            text += &format!("$ {command}\n{}\n", run_in_repository(command).output());
        }
        // The folder gains receipts.
        let count = Regex::new(r"holds \d+").unwrap();
        insta::assert_snapshot!(count.replace(&text, "holds [count]"));
    }
}
