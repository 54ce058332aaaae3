//! The stored receipts, as they are.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::clients;
use crate::format::frozen::Effect;
use crate::replay;
use crate::rules::{Rule, Verdict};
use crate::testing::{built_ins, judge, stored_in};
use crate::util::json::Lenient;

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

/// A change to any of these fields is a new revision of the gate. None so far has changed them for
/// these receipts.
#[test]
fn a_replay_tells_each_step_as_the_run_did() {
    for stored in stored_in("receipts").chain(stored_in("fixtures/redacted")) {
        let now = without_sentences(json!(replay::report(&stored.receipt, built_ins())));
        let then = without_sentences(stored.receipt.stored_report.clone().unwrap());
        for field in [
            "steps",
            "hooks",
            "builds",
            "discovered",
            "limits",
            "control",
        ] {
            assert!(
                now[field] == then[field],
                "{}: `{field}` is now {:#}",
                stored.name,
                now[field]
            );
        }
    }
}

/// A mismatch here is a break in compatibility: mend the program, and leave the receipts as they are.
#[test]
fn each_receipt_of_format_2_gets_the_report_that_was_sealed_with_it() {
    let mut verdicts = BTreeSet::new();
    for stored in stored_in("fixtures/format-2") {
        let now = without_sentences(json!(replay::report(&stored.receipt, built_ins())));
        let then = without_sentences(stored.receipt.stored_report.clone().unwrap());
        for (field, value) in then.fields().filter(|(field, _)| *field != "gate_revision") {
            assert_eq!(now[field], *value, "`{field}` of {}", stored.name);
        }
        verdicts.insert((
            stored.inputs().pin.client.as_str(),
            then["verdict"] == "pass",
        ));
    }
    assert_eq!(verdicts.len(), 2 * clients::ALL.len());
}

#[test]
fn an_older_revisions_verdict_may_differ_only_if_its_own_findings_bear_it_out() {
    let mut receipt = stored_in("receipts").next().unwrap().receipt.clone();
    let report = receipt.stored_report.as_mut().unwrap();
    report["gate_revision"] = json!(1);
    report["verdict"] = json!("fail");
    assert_eq!(judge(&receipt).verdict(), Verdict::Rejected);

    receipt.stored_report.as_mut().unwrap()["findings"] = json!([{ "severity": "error" }]);
    let judgement = judge(&receipt);
    assert_eq!(judgement.verdict(), Verdict::Pass);
    assert!(judgement.breaks(Rule::ReportAgrees));
}

/// A report with one placeholder for each limit and each fault, since those may be reworded.
fn without_sentences(mut report: Value) -> Value {
    for limit in items(&mut report["limits"]) {
        mask_sentence(limit);
    }
    for finding in items(&mut report["findings"]) {
        for field in ["message", "cause", "evidence", "fix"] {
            if let Some(sentence) = finding.get_mut(field) {
                mask_sentence(sentence);
            }
        }
    }
    for hook in items(&mut report["hooks"]) {
        mask_sentence(&mut hook["effect"]);
        mask_sentence(&mut hook["problem"]);
    }
    for step in items(&mut report["steps"]) {
        for run in items(&mut step["hook_runs"]) {
            mask_sentence(&mut run["effect"]);
        }
    }
    report
}

fn items(list: &mut Value) -> &mut [Value] {
    list.as_array_mut().unwrap()
}

/// An effect's words are frozen, and so are kept.
fn mask_sentence(value: &mut Value) {
    let text = value.text();
    if !text.is_empty() && Effect::parse(text).is_none() {
        *value = "a sentence".into();
    }
}
