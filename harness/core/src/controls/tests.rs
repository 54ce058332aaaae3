//! The catalogue on the stored receipts. The program's own tests add receipts of users' plugins.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{
    Control, ControlResult, FileForgery, Forgery, Outcome, SoundReceipt, failed, rejected, shared,
    warned,
};
use crate::client::BadInputs;
use crate::evidence::Breach;
use crate::format::Format;
use crate::format::frozen::Effect;
use crate::format::inputs::{CheckPart, Publication, Purpose};
use crate::format::journal::{Entry, Row};
use crate::format::receipt::{INPUTS, REPORT, Receipt};
use crate::gate::Judgement;
use crate::hook::Role;
use crate::rules::{Group, Rule, Verdict};
use crate::testing::{
    Stored, all_stored, built_ins, in_format_2, inspect, judge, stored, stored_in,
};
use crate::verdict::{Finding, Problem, Weight};
use crate::{clients, replay};

/// Between them, these give every control something to corrupt. All the stored receipts would take
/// too long in a debug build.
const COVERING_SET: &[&str] = &[
    "flag-lane",
    "every-step-claude-code",
    "every-step-codex",
    "activation-claude-code",
    "audit-codex",
    "check-codex",
    "check-spaces-claude-code",
    "check-trials-claude-code",
    "guard-table-claude-code",
    "lifecycle-copilot",
    "missed-copilot",
    "native-steps-copilot",
    "update-delivered-codex",
    "unknown-event-claude-code-2.1.202",
];

fn every_control() -> Vec<&'static Control> {
    let of_clients = clients::names()
        .into_iter()
        .filter_map(clients::controls_of);
    shared()
        .chain(of_clients.flat_map(|client| client.controls))
        .collect()
}

/// Tries the whole catalogue, and holds each control that applies to the verdict that it is meant
/// to earn. It gives the names of those that applied.
fn assert_none_is_missed(stored: &Stored) -> Vec<&'static str> {
    let controls = every_control();
    let sound_verdict = judge(&stored.receipt).verdict();
    let mut caught = Vec::new();
    for result in replay::controls(&stored.files, &stored.receipt, built_ins()) {
        let Some(verdict) = result.verdict else {
            continue;
        };
        let control = controls
            .iter()
            .find(|control| control.name == result.name)
            .unwrap();
        assert_eq!(
            result.outcome,
            Outcome::Caught,
            "{}: {result:?}",
            stored.name
        );
        // What is only a warning for a user's plugin may fail the synthetic one.
        let is_stricter = control.earns == Verdict::Pass && verdict == Verdict::Fail;
        // An audit fails only by its own rules.
        let is_excused = stored.inputs().audit().is_some() && control.rule.group() != Group::Audit;
        assert!(
            sound_verdict != Verdict::Pass || verdict == control.earns || is_stricter || is_excused,
            "{}: {result:?}",
            stored.name
        );
        caught.push(result.name);
    }
    caught
}

#[test]
fn every_rule_has_a_control() {
    let with_a_control: BTreeSet<Rule> =
        every_control().iter().map(|control| control.rule).collect();
    assert_eq!(with_a_control, Rule::ALL.iter().copied().collect());
}

#[test]
fn no_name_is_used_twice() {
    let mut names = BTreeSet::new();
    for control in every_control() {
        assert!(names.insert(control.name), "{}", control.name);
    }
}

/// A run of `try` has the plan of a run of `check` that repeats the first, so it can stand for one.
fn as_repeat(variation: Option<&str>, part: fn(BTreeMap<String, String>) -> CheckPart) -> Stored {
    let mut stored = in_format_2("try-refused-codex");
    let mut inputs = stored.inputs().clone();
    let before = inspect(&stored.name, |sound| {
        let mut runs = sound.facts.runs.iter();
        let guard = runs.find(|run| run.role == Role::GatesTool).unwrap();
        let hook = guard.declaration().unwrap();
        [(hook.key(), Effect::RefusedCall.to_string())].into()
    });
    inputs.variation = variation.map(String::from);
    inputs.purpose = Purpose::Check {
        part: part(before),
        strict: false,
        allow: BTreeSet::new(),
    };
    let files = &mut stored.files;
    files
        .bytes
        .insert(INPUTS.into(), serde_json::to_vec(&inputs).unwrap());
    files.bytes.remove(REPORT);
    files.seal();
    stored.receipt = Receipt::read(files, None).unwrap();
    stored
}

fn without_an_ignored_file(effects: BTreeMap<String, String>) -> CheckPart {
    CheckPart::Published(Publication {
        effects,
        lacking: "dist/guard.js".into(),
        used_by: String::new(),
        is_ignored: true,
    })
}

#[test]
fn every_control_is_caught_on_some_receipt() {
    let mut caught = BTreeSet::new();
    for name in [FORMAT_1_ORIGINAL, "every-step-codex", "check-codex"] {
        caught.extend(assert_none_is_missed(&in_format_2(name)));
    }
    for repeat in [
        as_repeat(Some("node:20"), CheckPart::OlderNode),
        as_repeat(None, without_an_ignored_file),
    ] {
        caught.extend(assert_none_is_missed(&repeat));
    }
    for name in COVERING_SET {
        caught.extend(assert_none_is_missed(stored(name)));
    }
    let names = every_control().into_iter().map(|control| control.name);
    let never_applied: Vec<&str> = names.filter(|name| !caught.contains(name)).collect();
    assert_eq!(never_applied, [""; 0]);
}

#[test]
#[ignore = "slow in a debug build: docs/developing.md gives the command"]
fn no_control_is_missed_on_any_stored_receipt() {
    for stored in all_stored() {
        let caught = assert_none_is_missed(stored);
        let is_rejected = judge(&stored.receipt).verdict() == Verdict::Rejected;
        assert_eq!(caught.is_empty(), is_rejected, "{}", stored.name);
    }
}

#[test]
fn a_rejected_receipt_gets_no_controls() {
    let Stored { files, receipt, .. } = stored("edited-row-deleted");
    assert!(replay::controls(files, receipt, built_ins()).is_empty());
    assert_eq!(replay::report(receipt, built_ins()).control, None);
}

#[test]
fn a_run_records_the_first_of_its_own_controls_that_applies() {
    for (name, expected) in [
        ("flag-lane", "result-with-one-model-turn"),
        ("check-codex", "result-deleted"),
    ] {
        let receipt = &stored(name).receipt;
        let control = replay::report(receipt, built_ins()).control.unwrap();
        assert_eq!(control.name, expected);
        assert!(control.caught);
        assert_eq!(replay::report_so_far(receipt, built_ins()).control, None);
    }
}

fn result(name: &str, control: &Control) -> ControlResult {
    inspect(name, |sound| control.try_on(sound))
}

#[test]
fn a_corruption_that_only_another_rule_sees_is_missed() {
    let misfiled = rejected("misfiled", Rule::CleanExit, |sound| {
        Forgery::of(sound).delete(0).finish()
    });
    let result = result("flag-lane-codex", &misfiled);
    assert_eq!(result.outcome, Outcome::Missed);
    assert_eq!(result.verdict, Some(Verdict::Rejected));
}

#[test]
fn an_edit_that_changes_nothing_does_not_apply() {
    let idle = rejected("idle", Rule::CleanExit, |sound| {
        Forgery::of(sound)
            .set_field(sound.exit_row(0)?, "code", 0)
            .finish()
    });
    let result = result("flag-lane-codex", &idle);
    assert_eq!(result.outcome, Outcome::NotApplicable);
    assert_eq!(result.verdict, None);
}

#[test]
fn a_warning_does_not_catch_what_must_not_pass() {
    let may_pass = warned("chatter", Rule::FramesUnderstood, log_a_greeting);
    let must_not_pass = rejected("chatter", Rule::FramesUnderstood, log_a_greeting);
    assert_eq!(result("flag-lane", &may_pass).outcome, Outcome::Caught);
    assert_eq!(result("flag-lane", &must_not_pass).outcome, Outcome::Missed);
}

fn log_a_greeting(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let process = sound.process(0)?;
    let line = Entry::Log {
        process: process.name.clone(),
        raw: "hello".into(),
    };
    Forgery::of(sound)
        .insert_after(process.start, line)
        .finish()
}

#[test]
fn a_problem_that_the_sound_receipt_had_catches_nothing_even_in_other_rows() {
    let control = failed("exit", Rule::CleanExit, |_| None);
    let sound = unclean_exits(&[10]);
    assert!(!control.is_caught(&sound, &unclean_exits(&[11])));
    assert!(control.is_caught(&sound, &unclean_exits(&[10, 11])));
}

/// A judgement with the same problem at each of these rows.
fn unclean_exits(rows: &[usize]) -> Judgement {
    let mut judgement = Judgement::default();
    for &row in rows {
        let problem = Problem::UncleanExit {
            process: "A".into(),
            code: Some(1),
        };
        let mut finding = Finding::new(Weight::Failure, problem);
        finding.at([row]);
        judgement.findings.push(finding);
    }
    judgement
}

const FORMAT_1_ORIGINAL: &str = "lifecycle-codex";

/// The reasons to reject the receipt of format 2, once it claims format 1 and this nonce.
fn breaches_when_relabelled(nonce: &str) -> Vec<Breach> {
    let Stored { files, receipt, .. } = in_format_2(FORMAT_1_ORIGINAL);
    assert_eq!(judge(&receipt).verdict(), Verdict::Pass);
    let relabelled = replay::with_sound(&files, &receipt, built_ins(), |sound| {
        FileForgery::of(sound)
            .set_json(INPUTS, "format", Format::V1.number())
            .set_json(INPUTS, "nonce", nonce)
            .reseal()
            .finish()
    });
    judge(&relabelled.flatten().unwrap()).breaches()
}

#[test]
fn a_receipt_relabelled_as_format_1_is_rejected_by_its_nonce() {
    let breaches = breaches_when_relabelled(&in_format_2(FORMAT_1_ORIGINAL).inputs().nonce);
    assert_eq!(breaches, [Breach::BadInputs(BadInputs::NonceOfOtherFormat)]);
}

#[test]
fn a_receipt_whose_nonce_is_relabelled_too_is_rejected_by_its_journal() {
    let breaches = breaches_when_relabelled(&stored(FORMAT_1_ORIGINAL).inputs().nonce);
    assert!(
        breaches.contains(&Breach::JournalOfOtherRun),
        "{breaches:?}"
    );
    // Each probe's prompt holds the nonce too, so mending the first row would not be enough.
    assert!(breaches.contains(&Breach::OtherOp), "{breaches:?}");
}

#[test]
fn a_receipt_of_format_1_has_no_older_format_to_claim() {
    let control = shared().find(|control| control.name == "relabelled-as-an-older-format");
    let result = result(FORMAT_1_ORIGINAL, control.unwrap());
    assert_eq!(result.outcome, Outcome::NotApplicable);
}

#[test]
fn a_step_may_hold_ten_thousand_rows_and_no_more() {
    assert_eq!(verdict_with_a_step_of(10_000), Verdict::Pass);
    assert_eq!(verdict_with_a_step_of(10_001), Verdict::Rejected);
}

/// Pads the first step with waits, until this many rows follow its `step` row.
fn verdict_with_a_step_of(length: usize) -> Verdict {
    let mut receipt = stored("flag-lane").receipt.clone();
    // The journal's opening row and the step's own come first.
    let start = 2;
    let mut rest = receipt.rows[start..].iter();
    let present = rest
        .position(|row| matches!(row.entry, Entry::Step { .. }))
        .unwrap();
    let wait = Arc::new(Row::new(Entry::Wait {
        reason: String::new(),
        ms: 1,
    }));
    receipt
        .rows
        .splice(start..start, vec![wait; length - present]);
    judge(&receipt).verdict()
}

#[test]
fn a_completion_after_the_result_is_legitimate() {
    let mut all = stored_in("receipts");
    assert!(
        all.any(|stored| inspect(&stored.name, passes_with_a_late_completion)),
        "keep a passing receipt in which a hook answers after its prompt's result"
    );
}

fn passes_with_a_late_completion(sound: &SoundReceipt<'_>) -> bool {
    let facts = sound.facts;
    for completion in facts.frames.announced.iter().filter_map(|run| run.answered) {
        if let Some(turn) = facts.turn_facts(facts.timeline.phase_of[completion])
            && turn.ended.is_some_and(|end| end < completion)
        {
            return sound.judgement.verdict() == Verdict::Pass;
        }
    }
    false
}
