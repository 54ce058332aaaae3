//! A run that is stopped from outside, after any row, is rejected, and invents no finding.

use crate::format::sandbox::Ending;
use crate::rules::Rule;
use crate::testing::{judge, stored_in};

#[test]
fn a_sound_run_that_breaks_off_anywhere_has_no_finding() {
    for stored in stored_in("fixtures/redacted") {
        let whole = judge(&stored.receipt).findings;
        // A prime stride, so that the cuts fall on rows of every kind.
        for length in (1..stored.receipt.rows.len()).step_by(37) {
            let mut receipt = stored.receipt.clone();
            receipt.rows.truncate(length);
            receipt.stored_report = None;
            receipt.sandbox.as_mut().unwrap().execution.ending = Ending::Interrupted;

            let judgement = judge(&receipt);
            let rejections = judgement.rejections.iter();
            let rules: Vec<Rule> = rejections.map(|it| it.breach.rule()).collect();
            let place = format!("{}, after {length} rows", stored.name);
            assert!(rules.contains(&Rule::RunFinished), "{place}");
            for finding in judgement.findings {
                let is_real = whole.iter().any(|it| it.problem == finding.problem);
                assert!(is_real, "{place}: {finding:?}");
            }
        }
    }
}
