//! The plugins in `fixtures/cases`, each with one fault or none, under their own scenarios.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::machine::Live;
use crate::support::{Exit, Ran, Verdict};

/// Runs every case on Claude Code, once for all the tests here.
fn every_case() -> Option<&'static Ran> {
    static RAN: OnceLock<Ran> = OnceLock::new();
    let live = Live::new()?;
    live.copy("fixtures/cases", "cases");
    Some(RAN.get_or_init(|| live.drive("run cases").exits(Exit::Fail)))
}

/// For each run, its title and the rules that it broke. A run passes only if it broke none.
fn broken_rules(ran: &Ran) -> Vec<String> {
    let mut lines = Vec::new();
    for report in ran.reports() {
        let rules = BTreeSet::from_iter(report.rules());
        let mut line = format!("{}:", report.title());
        for rule in &rules {
            line += &format!(" {rule}");
        }
        assert_eq!(report.verdict == Verdict::Pass, rules.is_empty(), "{line}");
        lines.push(line);
    }
    lines
}

#[test]
fn each_case_breaks_its_own_rules() {
    let Some(ran) = every_case() else { return };
    let expected = [
        "crlf-shebang: expect-allowed expect-denied expect-file",
        "exit-1-as-refusal: expect-denied expect-file",
        "good-context:",
        "good-guard:",
        "good-guard [spaces]:",
        "good-guard [cd]:",
        "missing-python-script: expect-allowed expect-denied expect-file",
        "no-hooks-wrapper: expect-denied expect-file plugin-loaded",
        "not-executable: expect-allowed expect-denied expect-file",
        "oversized-context: expect-model",
        "permission-style-matcher: expect-denied expect-file",
        "relative-rule-file:",
        "relative-rule-file [cd]: expect-denied expect-file",
        "slower-than-timeout: expect-allowed expect-denied expect-file",
        "text-before-json: expect-denied expect-file",
        "top-level-context: expect-model",
        "unknown-event:",
        "unquoted-root:",
        "unquoted-root [spaces]: expect-allowed expect-denied expect-file",
    ];
    assert_eq!(broken_rules(ran), expected);
}

#[test]
fn codex_gives_the_same_verdicts() {
    let Some(live) = Live::new() else { return };
    live.copy("fixtures/cases", "cases");
    let ran = live.drive(
        "run --client codex cases/good-guard cases/good-context cases/not-executable \
        cases/exit-1-as-refusal cases/text-before-json",
    );
    let expected = [
        "exit-1-as-refusal: expect-denied expect-file",
        "good-context:",
        "good-guard:",
        "good-guard [spaces]:",
        "good-guard [cd]:",
        "not-executable: expect-allowed expect-denied expect-file",
        "text-before-json: expect-denied expect-file",
    ];
    assert_eq!(broken_rules(&ran.exits(Exit::Fail)), expected);
}

mod wording {
    use super::*;

    #[test]
    fn of_each_case() {
        let Some(ran) = every_case() else { return };
        insta::assert_snapshot!(ran.findings_as_text());
    }
}
