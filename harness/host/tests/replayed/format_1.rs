//! What release 0.1.0 said of each stored receipt, which every later release must still say.
//!
//! The data is in `fixtures/format-1`, whose README describes it. A mismatch here is a break in
//! compatibility: mend the program, and leave the data as it is.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tenterhook_core::format::frozen::Effect;
use tenterhook_core::util::json;

use crate::support::{repository, run_in_repository};

/// The folders, relative to the repository, that hold stored receipts.
const RECEIPT_FOLDERS: [&str; 3] = ["fixtures/format-1", "fixtures/redacted", "receipts"];
/// The folders in `fixtures/format-1` that are not receipts.
const OTHER_FOLDERS: [&str; 2] = ["golden", "released"];

/// In a golden, this stands for any text that is not empty.
const SENTENCE: &str = "<sentence>";
/// In a golden, this stands for a list of one or more such texts.
const SENTENCES: &str = "<sentences>";
/// In a golden, this stands for any revision of the gate.
const REVISION: &str = "<revision>";

/// What the release said of one receipt.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Golden {
    /// The receipt's folder, relative to the repository.
    receipt: String,
    runs: Vec<GoldenRun>,
}

/// One command on a receipt, and its result.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GoldenRun {
    /// The command and its options. The test adds the receipt and `--json`.
    arguments: Vec<String>,
    exit: i32,
    output: Value,
}

fn frozen(path: &str) -> PathBuf {
    repository("fixtures/format-1").join(path)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> T {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    serde_json::from_str(&text).unwrap_or_else(|error| panic!("{path:?}: {error}"))
}

fn names_in(folder: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}

/// Every golden, by the name of its file.
fn goldens() -> BTreeMap<String, Golden> {
    let mut goldens = BTreeMap::new();
    for name in names_in(&frozen("golden")) {
        let golden = read_json(&frozen("golden").join(&name));
        goldens.insert(name, golden);
    }
    goldens
}

/// How a golden holds a long text.
fn short_digest(text: &str) -> String {
    format!("<sha256 {}>", hex::encode(&Sha256::digest(text)[..8]))
}

fn is_sentence(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty())
}

fn scalar_fits(golden: &Value, actual: &Value) -> bool {
    match (golden.as_str(), actual) {
        (Some(SENTENCE), _) => is_sentence(actual),
        (Some(SENTENCES), Value::Array(list)) => !list.is_empty() && list.iter().all(is_sentence),
        (Some(REVISION), _) => actual.as_u64().is_some_and(|revision| revision >= 1),
        (Some(wanted), Value::String(text)) => wanted == text || wanted == short_digest(text),
        _ => golden == actual,
    }
}

/// Lists each place under `path` where `actual` lacks or changes what `golden` holds.
///
/// An object may gain fields, and `controls` may gain items. Any other array is compared whole.
fn mismatches(path: &str, golden: &Value, actual: &Value) -> Vec<String> {
    let mut found = Vec::new();
    match (golden, actual) {
        (Value::Object(wanted), Value::Object(fields)) => {
            for (key, value) in wanted {
                let path = format!("{path}.{key}");
                match fields.get(key) {
                    Some(field) => found.extend(mismatches(&path, value, field)),
                    None => found.push(format!("{path}: missing")),
                }
            }
        }
        (Value::Array(wanted), Value::Array(controls)) if path == "$.controls" => {
            for value in wanted {
                let path = format!("{path}[name={}]", value["name"]);
                let namesake = controls.iter().find(|it| it["name"] == value["name"]);
                match namesake {
                    Some(control) => found.extend(mismatches(&path, value, control)),
                    None => found.push(format!("{path}: missing")),
                }
            }
        }
        (Value::Array(wanted), Value::Array(items)) => {
            if wanted.len() != items.len() {
                found.push(format!(
                    "{path}: expected {} items, got {}",
                    wanted.len(),
                    items.len()
                ));
            }
            for (index, (value, item)) in wanted.iter().zip(items).enumerate() {
                found.extend(mismatches(&format!("{path}[{index}]"), value, item));
            }
        }
        _ if scalar_fits(golden, actual) => {}
        _ => found.push(format!("{path}: expected {golden}, got {actual}")),
    }
    found
}

/// Runs one golden command with the built executable, and lists what differs.
fn mismatches_of_run(receipt: &str, run: &GoldenRun) -> Vec<String> {
    let arguments = run.arguments.join(" ");
    let ran = run_in_repository(&format!("{arguments} {receipt} --json"));

    let mut found = Vec::new();
    if ran.code != Some(run.exit) {
        found.push(format!("exit: expected {}, got {:?}", run.exit, ran.code));
    }
    match serde_json::from_str(&ran.stdout) {
        Ok(output) => found.extend(mismatches("$", &run.output, &output)),
        Err(error) => found.push(format!(
            "stdout is not one JSON value ({error}): {}",
            ran.stderr
        )),
    }
    found
}

fn assert_goldens_hold(command: &str) {
    let mut runs = 0;
    let mut problems = Vec::new();
    for (name, golden) in goldens() {
        for run in golden.runs.iter().filter(|run| run.arguments[0] == command) {
            runs += 1;
            for mismatch in mismatches_of_run(&golden.receipt, run) {
                problems.push(format!("{name}, `{}`: {mismatch}", run.arguments.join(" ")));
            }
        }
    }
    assert!(runs > 0, "no golden runs `{command}`");
    assert!(
        problems.is_empty(),
        "format 1 is read differently:\n{}",
        problems.join("\n")
    );
}

#[test]
fn replay_says_what_the_release_said() {
    assert_goldens_hold("replay");
}

#[test]
fn each_released_control_keeps_its_rule_and_outcome() {
    assert_goldens_hold("gate");
}

#[test]
fn each_receipt_has_a_golden_and_each_golden_a_receipt() {
    let mut stored = BTreeSet::new();
    for folder in RECEIPT_FOLDERS {
        for name in names_in(&repository(folder)) {
            let receipt = format!("{folder}/{name}");
            let inputs = fs::read_to_string(repository(&receipt).join("inputs.json"));
            let is_of_later_format = inputs.is_ok_and(|text| json::parse(&text)["format"] == 2);
            let is_receipt = repository(&receipt).is_dir() && !OTHER_FOLDERS.contains(&&*name);
            if is_receipt && !is_of_later_format {
                stored.insert(receipt);
            }
        }
    }
    let mut replayed = BTreeSet::new();
    for golden in goldens().into_values() {
        if golden.runs.iter().any(|run| run.arguments == ["replay"]) {
            replayed.insert(golden.receipt);
        }
    }
    let without_golden: Vec<_> = stored.difference(&replayed).collect();
    let without_receipt: Vec<_> = replayed.difference(&stored).collect();
    assert!(
        without_golden.is_empty(),
        "receipts with no golden: {without_golden:?}"
    );
    assert!(
        without_receipt.is_empty(),
        "goldens with no receipt: {without_receipt:?}"
    );
}

#[test]
fn each_released_rule_on_expectations_and_hooks_is_in_a_golden() {
    let mut raised = BTreeSet::new();
    for run in goldens().into_values().flat_map(|golden| golden.runs) {
        for finding in run.output["findings"].as_array().into_iter().flatten() {
            raised.insert(finding["rule"].as_str().unwrap().to_owned());
        }
    }
    let rules: BTreeMap<String, BTreeSet<String>> = read_json(&frozen("released/rules.json"));
    for group in ["Expectations", "Hooks"] {
        let absent: Vec<_> = rules[group].difference(&raised).collect();
        assert!(
            absent.is_empty(),
            "no golden shows these rules under {group}: {absent:?}"
        );
    }
}

/// Adds each `effect` under `value` to `effects`.
fn collect_effects<'a>(value: &'a Value, effects: &mut BTreeSet<&'a str>) {
    if let Some(effect) = value["effect"].as_str() {
        effects.insert(effect);
    }
    for list in ["hooks", "steps", "hook_runs"] {
        for item in value[list].as_array().into_iter().flatten() {
            collect_effects(item, effects);
        }
    }
}

/// Any other `effect` describes a fault, and may be reworded.
#[test]
fn a_golden_holds_an_effect_as_a_value_only_if_it_is_empty_or_frozen() {
    let goldens = goldens();
    let mut effects = BTreeSet::new();
    for run in goldens.values().flat_map(|golden| &golden.runs) {
        collect_effects(&run.output, &mut effects);
    }
    effects.retain(|effect| Effect::parse(effect).is_none());
    assert_eq!(effects, BTreeSet::from(["", SENTENCE]));
}

#[test]
fn the_comparison_allows_only_new_fields_new_controls_and_new_wording() {
    let golden = json!({
        "findings": [{ "rule": "a", "fix": SENTENCE }],
        "controls": [{ "name": "one", "outcome": "caught" }],
        "limits": SENTENCES,
        "input": short_digest("long"),
    });
    let later = json!({
        "findings": [{ "rule": "a", "fix": "mend it", "added": 1 }],
        "controls": [{ "name": "added" }, { "name": "one", "outcome": "caught" }],
        "limits": ["one", "two"],
        "input": "long",
    });
    assert_eq!(mismatches("$", &golden, &later), Vec::<String>::new());

    let broken = json!({
        "findings": [{ "rule": "b", "fix": null }, { "rule": "a" }],
        "controls": [{ "name": "one", "outcome": "missed" }],
        "input": "other",
    });
    let found = mismatches("$", &golden, &broken);
    let paths: BTreeSet<_> = found
        .iter()
        .map(|line| line.split(':').next().unwrap())
        .collect();
    let expected = [
        "$.controls[name=\"one\"].outcome",
        "$.findings",
        "$.findings[0].fix",
        "$.findings[0].rule",
        "$.input",
        "$.limits",
    ];
    assert_eq!(paths, BTreeSet::from(expected));
}
