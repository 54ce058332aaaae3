//! Faults of hooks in a scenario's run, or in `try`.
//!
//! In a scenario the expectations decide, so a fault that they let pass is a warning. `try` has
//! none, so there a certain fault fails. A turn that never ends always does.

use std::collections::BTreeSet;

use crate::evidence::{Facts, HookRun};
use crate::format::inputs::Purpose;
use crate::format::journal::RowIndex;
use crate::verdict::diagnosis::fault_or_loop;
use crate::verdict::fault::Fault;
use crate::verdict::finding::{Findings, HookTitle, Problem, Weight};

/// Each hook is reported once for a loop, and once for any other fault.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Reported<'f> {
    event: &'f str,
    command: &'f str,
    is_loop: bool,
}

impl<'f> Reported<'f> {
    fn new(run: &'f HookRun<'_>, is_loop: bool) -> Self {
        Self {
            event: &run.event,
            command: &run.command,
            is_loop,
        }
    }
}

pub fn note_faults(facts: &Facts<'_>, findings: &mut Findings) {
    if facts.spec.is_synthetic {
        return;
    }
    let runs: Vec<_> = facts
        .runs
        .iter()
        .filter(|run| run.is_under_test() && run.marker.is_none())
        .collect();

    // A hook that some finding cites has had its fault explained there.
    let cited: BTreeSet<RowIndex> = findings
        .0
        .iter()
        .flat_map(|finding| finding.rows.clone())
        .collect();
    let cited_runs = runs.iter().filter(|run| cited.contains(&run.first_row()));
    let mut reported: BTreeSet<Reported<'_>> =
        cited_runs.map(|run| Reported::new(run, false)).collect();

    let is_try = facts.spec.inputs.purpose == Purpose::Try {};
    for run in runs {
        let Some(fault) = fault_or_loop(facts, run) else {
            continue;
        };
        let is_loop = matches!(fault, Fault::NeverLetsGo { .. });
        if reported.insert(Reported::new(run, is_loop)) {
            let weight = Weight::failure_if(is_loop || (is_try && fault.is_certain()));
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
