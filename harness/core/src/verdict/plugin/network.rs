//! Attempts to reach the network, as the tripwire saw them.

use std::collections::BTreeMap;

use crate::client::Timeline;
use crate::evidence::{Facts, HookRun, MAX_CITED_ROWS};
use crate::format::journal::{Entry, RowIndex};
use crate::hook::Declaration;
use crate::scenario::Action;
use crate::util::text::{contains_any, fits_pattern};
use crate::verdict::finding::{Findings, Problem, Weight};

pub fn check_network(facts: &Facts<'_>, findings: &mut Findings) {
    // A run of the synthetic plugin has no reason to try, so there any attempt fails.
    let is_synthetic = facts.spec.is_synthetic;
    let mut rows_by_request: BTreeMap<&str, Vec<RowIndex>> = BTreeMap::new();
    for attempt in attempts(&facts.timeline) {
        let has_its_own_rule =
            attempt.is_for_model && facts.is_probe(facts.timeline.phase_of[attempt.row]);
        if !has_its_own_rule && (is_synthetic || !is_expected(facts, &attempt)) {
            rows_by_request
                .entry(attempt.request)
                .or_default()
                .push(attempt.row);
        }
    }
    for (request, rows) in rows_by_request {
        let problem = Problem::NetworkTried {
            request: request.into(),
            times: rows.len(),
        };
        findings
            .add(Weight::failure_if(is_synthetic), problem)
            .about(run_around(facts, rows[0]).and_then(HookRun::declaration))
            .at(rows.into_iter().take(MAX_CITED_ROWS));
    }
}

struct Attempt<'a> {
    row: RowIndex,
    /// The HTTP method and target.
    request: &'a str,
    is_for_model: bool,
    /// It came from a command that the guest ran, such as the installer fetching npm packages.
    is_of_a_command: bool,
}

/// In the journal's order.
fn attempts<'a>(timeline: &Timeline<'a>) -> Vec<Attempt<'a>> {
    let mut found = Vec::new();
    let mut is_of_a_command = false;
    // A command's row follows all that it did, so the journal is read backwards.
    for (row, entry) in timeline.entries().rev() {
        if let Entry::Tripwire { line, model, .. } = entry {
            found.push(Attempt {
                row,
                request: line,
                is_for_model: *model,
                is_of_a_command,
            });
        } else {
            is_of_a_command = matches!(entry, Entry::Exec { .. });
        }
    }
    found.reverse();
    found
}

/// Whether the client, the step or an `http` hook's own address accounts for it.
fn is_expected(facts: &Facts<'_>, attempt: &Attempt<'_>) -> bool {
    let spec = facts.spec;
    let turn = facts.turn(facts.timeline.phase_of[attempt.row]);
    attempt.is_of_a_command
        || (attempt.is_for_model && turn.is_some_and(|turn| turn.outage.is_some()))
        || calls_a_network_tool(facts, attempt.row)
        || contains_any(attempt.request, spec.client.footprint.hosts)
        || spec
            .all_hooks()
            .any(|hook| attempt.request.ends_with(&format!(" {}", hook.command)))
        || spec
            .all_hooks()
            .filter_map(Declaration::server)
            .any(|server| attempt.request.strip_prefix("CONNECT ") == Some(&server))
}

fn calls_a_network_tool(facts: &Facts<'_>, row: RowIndex) -> bool {
    let step = facts.step(facts.timeline.phase_of[row]);
    let Some(Action::Tool(tool)) = step.map(|step| &step.action) else {
        return false;
    };
    let mut patterns = facts.spec.client.footprint.network_tools.iter();
    patterns.any(|pattern| fits_pattern(pattern, &tool.name))
}

/// A run under test that had begun, and not ended, at this row.
fn run_around<'f, 'a>(facts: &'f Facts<'a>, row: RowIndex) -> Option<&'f HookRun<'a>> {
    let mut runs = facts.runs_in(facts.timeline.phase_of[row]).iter();
    runs.find(|run| {
        run.is_under_test() && run.first_row() < row && run.rows.iter().any(|own| *own > row)
    })
}
