//! Faults of hooks in a scenario's run, or in `try`.
//!
//! In a scenario the expectations decide, so a fault that they let pass is a warning. `try` has
//! none, so there a certain fault fails. A turn that never ends always does.

use std::collections::BTreeSet;

use crate::evidence::{Facts, HookRun};
use crate::format::inputs::Purpose;
use crate::verdict::diagnosis::fault_or_loop;
use crate::verdict::fault::Fault;
use crate::verdict::finding::{Findings, HookTitle, Problem, Weight};

/// Each hook is reported once for a loop, and once for any other fault.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Reported<'f> {
    event: &'f str,
    command: &'f str,
    topic: Topic,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Loop,
    OtherFault,
}

impl<'f> Reported<'f> {
    fn new(run: &'f HookRun<'_>, topic: Topic) -> Self {
        Self {
            event: &run.event,
            command: &run.command,
            topic,
        }
    }
}

pub fn note_faults(facts: &Facts<'_>, findings: &mut Findings) {
    // The hooks of `conformance` give wrong answers on purpose.
    if facts.spec.is_synthetic || facts.spec.inputs.purpose == (Purpose::Conformance {}) {
        return;
    }
    let runs: Vec<_> = facts
        .runs
        .iter()
        .filter(|run| run.is_under_test() && run.marker.is_none())
        .collect();

    // A hook that some finding cites has had its fault explained there.
    let cited = findings.cited_rows();
    let mut reported = BTreeSet::new();
    for run in &runs {
        if cited.contains(&run.first_row()) {
            reported.insert(Reported::new(run, Topic::OtherFault));
        }
    }

    let is_try = facts.spec.inputs.purpose == Purpose::Try {};
    for run in runs {
        let Some(fault) = fault_or_loop(facts, run) else {
            continue;
        };
        let is_loop = matches!(fault, Fault::NeverLetsGo { .. });
        let topic = if is_loop {
            Topic::Loop
        } else {
            Topic::OtherFault
        };
        if reported.insert(Reported::new(run, topic)) {
            let weight = if is_loop || is_try {
                Weight::of_fault(&fault)
            } else {
                Weight::Warning
            };
            let hook = HookTitle {
                event: run.event.clone(),
                matcher: String::new(),
            };
            findings
                .add(weight, Problem::HookFault { hook, fault })
                .about(run.declaration())
                .shown_by(run);
        }
    }
}
