//! A receipt with guard tables in `show` and in JUnit, and what `run`, `try` and `show` refuse.

use serde_json::json;

use crate::support::plugin::always;
use crate::support::{Exit, Scratch};

fn with_table() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("fixtures/redacted/guard-table-claude-code", "receipt");
    scratch
}

#[test]
fn each_row_is_a_junit_case() {
    let scratch = with_table();
    scratch
        .run("replay receipt --junit rows.xml")
        .exits(Exit::Pass);
    let cases = &scratch.junit("rows.xml").test_suites[0].test_cases;
    assert_eq!(cases.len(), 1 + 7);
    assert_eq!(cases[3].name.as_str(), "guarded: deny bash `rm -rf build`");
}

#[test]
fn show_tells_of_one_step_or_row() {
    let scratch = with_table();
    let step = scratch
        .run("show receipt --step 1")
        .exits(Exit::Pass)
        .stdout;
    for line in [
        "wrote   $DATA/log, ~/.last-words\n",
        "The user saw:\n    Logged 1 reply.\n",
        "The model was told:\n",
    ] {
        assert!(step.contains(line), "{line}: {step}");
    }
    assert!(!step.contains("PreToolUse"));

    let row = scratch.run("show receipt --row 3").exits(Exit::Pass).stdout;
    assert!(row.contains(r#""command":"rm -rf build""#) && row.contains("one file at a time"));
    scratch
        .run("show receipt --step 4")
        .exits(Exit::BadInput)
        .names("step 4");
}

#[test]
fn show_does_not_pass_off_bad_evidence() {
    let scratch = with_table();
    scratch.shell("sed -i s/Logged/Forged/ receipt/journal.jsonl");
    scratch.run("show receipt").exits(Exit::Rejected);
}

#[test]
fn bad_options_are_refused_before_any_sandbox_starts() {
    let scratch = Scratch::new();
    scratch
        .run("run")
        .exits(Exit::BadInput)
        .names("tenterhook init");
    scratch.write_plugin(".", &json!({ "PreToolUse": always("true") }));
    scratch.write("tenterhook.toml", "[[guard]]\nallow = 'ls'");
    scratch.write("full/mine", "");
    for (arguments, named) in [
        ("run --only absent", "`absent`"),
        ("run --keep full", "--keep"),
        ("run --keep new --out new/receipt", "--keep"),
        ("try --tool-call []", "--tool-call"),
        ("try --step bsh=1", "--step"),
        ("try --bash ls --read a", "--read"),
    ] {
        scratch.run(arguments).exits(Exit::BadInput).names(named);
    }
}
