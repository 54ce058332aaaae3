//! Tests the promise for the built-in scenarios: no single edit, even renumbered and resealed,
//! changes an observation and still passes.

mod edits;
mod trees;

use std::collections::HashSet;
use std::mem::discriminant;

use serde_json::{Value, json};

use self::edits::{Edit, all_edits};
use crate::format::journal::{Direction, Entry};
use crate::format::receipt::Receipt;
use crate::replay::report_so_far;
use crate::report::StepSummary;
use crate::rules::Verdict;
use crate::testing::{Stored, built_ins, judge, stored, stored_in};
use crate::util::digest::sha256;

/// How many edits were tried, and how many passed with every observation unchanged.
#[derive(Debug, Default)]
struct Tally {
    tried: usize,
    harmless: usize,
}

/// A receipt of each built-in scenario on each client.
fn built_in_runs() -> Vec<&'static Stored> {
    let folders = ["receipts", "fixtures/redacted", "fixtures/format-2"];
    let all = folders.into_iter().flat_map(stored_in);
    all.filter(|stored| stored.inputs().scenario.built_in)
        .collect()
}

/// Tries the edits that `is_chosen` picks, and holds each to the promise.
fn sweep(stored: &Stored, is_chosen: impl Fn(&Edit) -> bool) -> Tally {
    assert!(passes(&stored.receipt), "{}", stored.name);
    let observed = observations(&stored.receipt);
    let mut tally = Tally::default();
    let mut misleading = Vec::new();
    for edit in all_edits(stored).into_iter().filter(is_chosen) {
        tally.tried += 1;
        let Some(edited) = edit.apply(&stored.receipt).filter(passes) else {
            continue;
        };
        if observations(&edited) == observed {
            tally.harmless += 1;
        } else {
            misleading.push(edit);
        }
    }
    assert!(misleading.is_empty(), "{}: {misleading:#?}", stored.name);
    tally
}

fn passes(receipt: &Receipt) -> bool {
    judge(receipt).verdict() == Verdict::Pass
}

/// More than the probes: all that the report says ran, in which step and process, on which client
/// and builds.
fn observations(receipt: &Receipt) -> Value {
    let report = report_so_far(receipt, built_ins());
    json!({
        "scenario": report.scenario,
        "client": report.client,
        "builds": report.builds,
        "model_requests": report.model_requests,
        "probes": report.probes,
        "steps": Value::from_iter(report.steps.iter().map(observations_of_step)),
    })
}

fn observations_of_step(step: &StepSummary) -> Value {
    let mut runs = Vec::new();
    for run in &step.hook_runs {
        runs.push(json!([run.event, run.owner, run.command, run.exit, run.effect]).to_string());
    }
    // Hooks on one event run side by side, so their order is no observation.
    runs.sort();
    json!({
        "label": step.label,
        "process": step.process,
        "probe": step.probe,
        "listed_version": step.listed_version,
        "effects": step.effects,
        "runs": runs,
    })
}

/// A digest decides, so the sample is the same every time.
fn is_in_sample(stored: &Stored, edit: &Edit) -> bool {
    // Most scalars are in the clients' long lists of commands, so fewer of those are taken.
    let one_in = if matches!(edit, Edit::Raw(..)) {
        256
    } else {
        64
    };
    let digest = sha256(format!("{} {edit:?}", stored.name));
    let number = u16::from_str_radix(&digest[..4], 16).unwrap();
    number.is_multiple_of(one_in)
}

#[test]
fn no_edit_of_the_version_that_copilot_lists_passes() {
    let tally = sweep(
        stored("lifecycle-copilot"),
        |edit| matches!(edit, Edit::Raw(_, change) if change.pointer == "/result/plugins/0/version"),
    );
    assert!(tally.tried > 0);
}

#[test]
fn no_sampled_edit_changes_an_observation_and_passes() {
    let runs = built_in_runs();
    assert!(runs.len() >= 8);
    for stored in runs {
        let tally = sweep(stored, |edit| is_in_sample(stored, edit));
        assert!(tally.tried > tally.harmless, "{}: {tally:?}", stored.name);
    }
}

#[test]
fn no_edit_of_a_listed_hooks_source_or_command_changes_an_observation_and_passes() {
    let tally = sweep(stored("lifecycle-codex"), is_of_a_listed_hook);
    assert!(tally.tried > 50, "{tally:?}");
}

fn is_of_a_listed_hook(edit: &Edit) -> bool {
    let Edit::Raw(_, change) = edit else {
        return false;
    };
    let pointer = &change.pointer;
    pointer.starts_with("/result/data/")
        && (pointer.ends_with("/sourcePath") || pointer.ends_with("/command"))
}

#[test]
#[ignore = "takes minutes: docs/developing.md gives the command"]
fn no_edit_at_all_changes_an_observation_and_passes() {
    for stored in built_in_runs() {
        let Tally { tried, harmless } = sweep(stored, |_| true);
        let name = &stored.name;
        println!("{name}: {tried} edits, of which {harmless} pass with no observation changed");
        assert!(tried > harmless);
    }
}

/// Stronger than the promise: these rows follow from the plan alone, so no edit of one is harmless.
/// The exception is the folder of a plugin's copy, which the client names: one that fits the
/// pattern and names no other build passes.
#[test]
fn no_edit_of_what_the_harness_did_passes() {
    let mut tried = HashSet::new();
    for stored in stored_in("receipts") {
        let client = &stored.inputs().pin.client;
        for edit in all_edits(stored) {
            let (row, part) = match &edit {
                Edit::Delete(row) => (*row, "deleted"),
                Edit::Duplicate(row) => (*row, "duplicated"),
                Edit::Field(row, change) => (*row, change.pointer.as_str()),
                Edit::SwapWithNext(_) | Edit::Raw(..) | Edit::Inputs(_) | Edit::Sandbox(_) => {
                    continue;
                }
            };
            // One edit of each field of each kind of row keeps this quick, as does leaving out
            // most of a launch's many variables and arguments.
            let entry = &stored.receipt.rows[row].entry;
            let is_one_of_many = part.starts_with("/env/") || part.starts_with("/argv/1");
            if follows_from_the_plan(entry, part)
                && !is_one_of_many
                && tried.insert((client, discriminant(entry), part.to_owned()))
                && let Some(edited) = edit.apply(&stored.receipt)
            {
                assert!(!passes(&edited), "{}: {edit:?}", stored.name);
            }
        }
    }
    assert!(tried.len() > 100, "{}", tried.len());
}

fn follows_from_the_plan(entry: &Entry, part: &str) -> bool {
    match entry {
        Entry::Step { .. }
        | Entry::Stage { .. }
        | Entry::Write { .. }
        | Entry::Copies { .. }
        | Entry::Start { .. }
        | Entry::Hangup { .. }
        | Entry::Exit { .. }
        | Entry::Close { .. } => true,
        Entry::Exec { .. } => part != "/output",
        Entry::Frame { dir, .. } => *dir == Direction::ToClient,
        Entry::Open { .. }
        | Entry::Look { .. }
        | Entry::Survey { .. }
        | Entry::Schemas { .. }
        | Entry::Log { .. }
        | Entry::Marker { .. }
        | Entry::HookStart { .. }
        | Entry::HookEnd(_)
        | Entry::Observation(_)
        | Entry::Aftermath(_)
        | Entry::Unobserved { .. }
        | Entry::Part { .. }
        | Entry::ModelRequest(_)
        | Entry::Served { .. }
        | Entry::NotOffered { .. }
        | Entry::Tripwire { .. }
        | Entry::Backdate { .. }
        | Entry::DirectRun(_)
        | Entry::RowRun { .. }
        | Entry::Echo { .. }
        | Entry::Wait { .. } => false,
    }
}
