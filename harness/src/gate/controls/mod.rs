//! Negative controls: corruptions of a receipt, each of which one named rule must catch.

use std::sync::Arc;

use super::outcome::{OwnControl, Report};
use crate::journal::{Entry, Row};
use crate::receipt::Evidence;
use crate::rules::{self, Verdict};

/// The control that every run records: a probe's result is changed to one model turn, or else a turn loses its end.
pub fn own(evidence: &Evidence, report: &Report) -> Option<OwnControl> {
    let mut corrupted = Evidence { stored_report: None, ..evidence.clone() };
    let probe = report.steps.iter().find(|step| step.label.starts_with("probe ")).map(|step| step.row);
    let ends_a_turn = |row: &Arc<Row>| {
        row.entry.is_from_client() && (row.json()["type"] == "result" || row.json()["method"] == "turn/completed")
    };
    let at = (probe.unwrap_or(0)..evidence.rows.len())
        .find(|at| ends_a_turn(&evidence.rows[*at]))
        .filter(|_| report.verdict != Verdict::Rejected)?;
    let (name, rule) = match (&evidence.rows[at].entry, probe) {
        (Entry::Frame { process, dir, .. }, Some(_)) => {
            let mut frame = evidence.rows[at].json().clone();
            frame["num_turns"] = 1.into();
            frame["params"]["turn"]["status"] = "failed".into();
            corrupted.rows[at] =
                Arc::new(Row::new(Entry::Frame { process: process.clone(), dir: *dir, raw: frame.to_string() }));
            ("result-with-one-model-turn", &rules::NO_MODEL_USE)
        }
        _ => {
            corrupted.rows.remove(at);
            ("result-deleted", &rules::TURNS_COMPLETE)
        }
    };
    let judged = super::evaluate(&corrupted);
    Some(OwnControl {
        name,
        rule: rule.id,
        caught: judged.verdict != Verdict::Pass && judged.findings.iter().any(|finding| finding.rule == rule.id),
    })
}
