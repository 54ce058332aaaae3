//! The promise for the built-in scenarios: no single edit, even renumbered and resealed, changes an observation and
//! still passes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::forgery::raw_mut;
use super::tests::{redacted, stored};
use crate::digest::sha256;
use crate::emitter::BLOCKER;
use crate::gate::evaluate;
use crate::gate::outcome::{Report, RunSummary, StepSummary};
use crate::journal::{Entry, Row};
use crate::receipt::Evidence;
use crate::rules::Verdict;

#[derive(Debug)]
enum Edit {
    Delete(usize),
    Duplicate(usize),
    /// With the row after it.
    Swap(usize),
    /// One of a row's own fields, by its JSON pointer.
    Field(usize, String, Value),
    /// A value inside its `raw`.
    Raw(usize, String, Value),
    Inputs(String, Value),
    /// The sandbox's four files.
    Record(String, Value),
}

/// Words for which a forger would put another of the same list.
fn synonyms(evidence: &Evidence) -> Vec<Vec<String>> {
    let brief = crate::brief::Brief::new(evidence.inputs.as_ref().unwrap()).unwrap();
    let builds = || brief.inputs.builds.iter();
    let words = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
    vec![
        builds()
            .map(|build| build.name.clone())
            .chain([BLOCKER.into()])
            .collect(),
        builds()
            .filter_map(|build| brief.declared_version(build))
            .collect(),
        builds().map(|build| build.digest.clone()).collect(),
        words(&["SessionStart", "UserPromptSubmit"]),
        words(&["sessionStart", "userPromptSubmit"]),
        words(&["to-client", "from-client"]),
        words(&["success", "error", "cancelled"]),
        words(&["completed", "blocked", "failed"]),
        words(&["untrusted", "trusted", "modified"]),
    ]
}

/// For each scalar, its pointer and every value that is tried in its place.
fn changes(
    value: &Value,
    pointer: &str,
    synonyms: &[Vec<String>],
    found: &mut Vec<(String, Value)>,
) {
    let mut inside = |key: &str, inner| {
        changes(
            inner,
            &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")),
            synonyms,
            found,
        )
    };
    let others = match value {
        Value::Array(items) => {
            return items
                .iter()
                .enumerate()
                .for_each(|(at, item)| inside(&at.to_string(), item));
        }
        Value::Object(fields) => return fields.iter().for_each(|(key, field)| inside(key, field)),
        Value::Null => vec![json!(1)],
        Value::Bool(flag) => vec![json!(!flag)],
        Value::Number(number) => vec![
            json!(number.as_u64().map_or(0, |number| number ^ 1)),
            Value::Null,
        ],
        Value::String(text) => {
            let pairs = synonyms.iter().flat_map(|list| {
                list.iter()
                    .flat_map(move |old| list.iter().map(move |new| (old, new)))
            });
            let relabelled = pairs
                .map(|(old, new)| text.replace(old, new))
                .filter(|changed| changed != text);
            relabelled
                .map(Value::from)
                .chain([json!(format!("{text}x")), Value::Null])
                .collect()
        }
    };
    found.extend(others.into_iter().map(|other| (pointer.to_owned(), other)));
}

fn edits(evidence: &Evidence) -> Vec<Edit> {
    let synonyms = synonyms(evidence);
    let of = |value: &Value| {
        let mut found = Vec::new();
        changes(value, "", &synonyms, &mut found);
        found.into_iter()
    };
    let mut edits: Vec<Edit> = of(&json!(evidence.inputs))
        .map(|(at, new)| Edit::Inputs(at, new))
        .collect();
    edits.extend(of(&json!(evidence.record)).map(|(at, new)| Edit::Record(at, new)));
    for (index, row) in evidence.rows.iter().enumerate() {
        edits.extend([Edit::Delete(index), Edit::Duplicate(index)]);
        edits.extend((index + 1 < evidence.rows.len()).then_some(Edit::Swap(index)));
        edits.extend(of(&json!(row.entry)).map(|(at, new)| Edit::Field(index, at, new)));
        edits.extend(
            of(row.json())
                .filter(|_| row.json().is_object())
                .map(|(at, new)| Edit::Raw(index, at, new)),
        );
    }
    edits
}

/// `None` where the file or row could no longer be read, which is rejected before any rule looks at it.
fn apply(sound: &Evidence, edit: &Edit) -> Option<Evidence> {
    fn with<T: serde::de::DeserializeOwned>(
        mut whole: Value,
        pointer: &str,
        new: &Value,
    ) -> Option<T> {
        *whole.pointer_mut(pointer).unwrap() = new.clone();
        serde_json::from_value(whole).ok()
    }
    let mut evidence = Evidence {
        stored_report: None,
        ..sound.clone()
    };
    let rows = &mut evidence.rows;
    match edit {
        Edit::Delete(row) => drop(rows.remove(*row)),
        Edit::Duplicate(row) => rows.insert(*row, rows[*row].clone()),
        Edit::Swap(row) => rows.swap(*row, row + 1),
        Edit::Field(row, at, new) => {
            rows[*row] = Arc::new(Row::new(with(json!(rows[*row].entry), at, new)?))
        }
        Edit::Raw(row, at, new) => {
            let mut entry: Entry = rows[*row].entry.clone();
            *raw_mut(&mut entry)? = with::<Value>(rows[*row].json().clone(), at, new)?.to_string();
            rows[*row] = Arc::new(Row::new(entry));
        }
        Edit::Inputs(at, new) => evidence.inputs = Some(with(json!(sound.inputs), at, new)?),
        Edit::Record(at, new) => evidence.record = Some(with(json!(sound.record), at, new)?),
    }
    Some(evidence)
}

/// More than the probes: all that the report says ran, in which step and process, on which client and builds.
fn observations(report: &Report) -> Value {
    let run = |run: &RunSummary| {
        json!([run.event, run.owner, run.command, run.exit, run.effect]).to_string()
    };
    let step = |step: &StepSummary| {
        let mut runs: Vec<String> = step.hook_runs.iter().map(run).collect();
        runs.sort();
        json!([
            step.label,
            step.process,
            step.probe,
            step.listed_version,
            step.effects,
            runs
        ])
    };
    let steps: Value = report.steps.iter().map(step).collect();
    json!([
        report.scenario,
        report.client,
        report.builds,
        report.model_requests,
        report.probes,
        steps
    ])
}

/// Tries the edits that `chosen` picks, on the built-ins whose name begins so. It gives how many were tried and how
/// many passed as harmless.
fn sweep(prefix: &str, chosen: impl Fn(&str, &Edit) -> bool) -> BTreeMap<String, (usize, usize)> {
    let (mut tally, mut broken) = (BTreeMap::<_, (usize, usize)>::new(), Vec::new());
    let all = stored()
        .into_iter()
        .chain(redacted())
        .filter(|(name, ..)| name.starts_with(prefix));
    for (name, _, sound) in
        all.filter(|(.., sound)| sound.inputs.as_ref().unwrap().scenario.built_in)
    {
        let report = evaluate(&sound);
        assert_eq!(report.verdict, Verdict::Pass, "{name}");
        let (observed, (tried, harmless)) = (
            observations(&report),
            tally.entry(name.clone()).or_default(),
        );
        for edit in edits(&sound).into_iter().filter(|edit| chosen(&name, edit)) {
            *tried += 1;
            match apply(&sound, &edit)
                .map(|edited| evaluate(&edited))
                .filter(|report| report.verdict == Verdict::Pass)
            {
                Some(report) if observations(&report) != observed => {
                    broken.push(format!("{name}: {edit:?}"))
                }
                Some(_) => *harmless += 1,
                None => {}
            }
        }
    }
    assert!(
        broken.is_empty(),
        "{} edits change an observation and pass:\n{}",
        broken.len(),
        broken.join("\n")
    );
    tally
}

#[test]
fn no_sampled_edit_changes_an_observation_and_passes() {
    // The digest is the seed: the same edits every time. Most scalars are in lists of commands, so fewer are taken.
    let tally = sweep("", |name, edit| {
        let one_in = if matches!(edit, Edit::Raw(..)) {
            256
        } else {
            64
        };
        usize::from_str_radix(&sha256(format!("{name} {edit:?}"))[..4], 16)
            .unwrap()
            .is_multiple_of(one_in)
    });
    assert!(
        tally.len() >= 8 && tally.values().all(|(tried, harmless)| tried > harmless),
        "{tally:?}"
    );
}

/// Stronger than the promise: these rows follow from the plan alone, so no edit of one is harmless.
#[test]
fn no_edit_of_what_the_harness_did_passes() {
    let (mut tried, mut passed) = (BTreeSet::new(), Vec::new());
    for (name, _, sound) in stored() {
        let (of_rows, client) = (edits(&sound), &sound.inputs.as_ref().unwrap().pin.client);
        for edit in &of_rows {
            let (row, place) = match edit {
                Edit::Delete(row) => (row, "deleted"),
                Edit::Duplicate(row) => (row, "duplicated"),
                Edit::Field(row, at, _)
                    if !at.starts_with("/env/") && !at.starts_with("/argv/1") =>
                {
                    (row, &**at)
                }
                _ => continue,
            };
            let entry = &sound.rows[*row].entry;
            let is_planned = match entry {
                Entry::Step { .. }
                | Entry::Stage { .. }
                | Entry::Write { .. }
                | Entry::Copies { .. } => true,
                Entry::Start { .. }
                | Entry::Hangup { .. }
                | Entry::Exit { .. }
                | Entry::Close { .. } => true,
                Entry::Exec { .. } => place != "/output",
                entry => matches!(entry, Entry::Frame { .. }) && !entry.is_from_client(),
            };
            // One edit of each field of each kind of row keeps this quick.
            let is_new = is_planned
                && tried.insert(format!(
                    "{client} {:?} {place}",
                    std::mem::discriminant(entry)
                ));
            if is_new
                && apply(&sound, edit)
                    .is_some_and(|edited| evaluate(&edited).verdict == Verdict::Pass)
            {
                passed.push(format!("{name}: {edit:?}"));
            }
        }
    }
    assert!(
        tried.len() > 100 && passed.is_empty(),
        "of {}: {passed:#?}",
        tried.len()
    );
}

#[test]
fn no_edit_of_a_listed_hooks_source_or_command_passes() {
    let is_listed = |at: &str| {
        at.starts_with("/result/data/") && (at.ends_with("/sourcePath") || at.ends_with("/command"))
    };
    let tally = sweep(
        "lifecycle-codex",
        |_, edit| matches!(edit, Edit::Raw(_, at, _) if is_listed(at)),
    );
    assert!(tally["lifecycle-codex"].0 > 50);
}

#[test]
#[ignore = "takes minutes: cargo test --release --lib sweep -- --ignored --nocapture"]
fn no_edit_at_all_changes_an_observation_and_passes() {
    for (name, (tried, harmless)) in sweep("", |_, _| true) {
        println!(
            "{name}: {tried} edits, of which {harmless} pass with every observation unchanged"
        );
        assert!(tried > harmless);
    }
}
