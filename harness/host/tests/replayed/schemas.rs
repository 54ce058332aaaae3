//! The published JSON Schemas fit real files, in the eyes of an outside validator.

use std::process::Command;

use serde_json::{Deserializer, Value, json};

use crate::support::{Ran, Scratch, has, manual};

/// Prints each way in which the instances in `job.json` miss their schemas.
const VALIDATE: &str = r#"
import json, jsonschema
for job in json.load(open("job.json", encoding="utf-8")):
    validator = jsonschema.Draft202012Validator(job["schema"])
    for instance in job["instances"]:
        for error in validator.iter_errors(instance):
            print(job["name"], error.json_path, error.validator)
"#;

const RECEIPT_FILES: [&str; 7] = [
    "container.json",
    "execution.json",
    "image.json",
    "inputs.json",
    "journal.jsonl",
    "readback.json",
    "report.json",
];

/// The system's Python, which is the one that has the system's packages.
const PYTHON: &str = "/usr/bin/python3";

fn has_validator() -> bool {
    let import = Command::new(PYTHON)
        .args(["-c", "import jsonschema"])
        .output();
    let is_present = import.is_ok_and(|output| output.status.success());
    has("the package python3-jsonschema", is_present)
}

/// Instances to hold against `schemas/NAME.json`.
fn job(name: &str, instances: &[Value]) -> Value {
    let text = manual::page(&format!("schemas/{name}.json"));
    let schema: Value = serde_json::from_str(&text).unwrap();
    json!({ "name": name, "schema": schema, "instances": instances })
}

/// One line for each miss: the schema, the place and the keyword.
fn misses(jobs: &[Value]) -> String {
    let scratch = Scratch::new();
    scratch.write("job.json", &json!(jobs).to_string());
    let mut python = Command::new(PYTHON);
    let ran = Ran::of(python.args(["-c", VALIDATE]).current_dir(scratch.root()));
    assert!(ran.succeeded(), "{}", ran.stderr);
    ran.stdout
}

#[test]
fn stored_receipts_fit_the_schemas() {
    if !has_validator() {
        return;
    }
    let mut jobs = Vec::new();
    for file in RECEIPT_FILES {
        let mut instances = Vec::new();
        for receipt in ["lifecycle-docker", "lifecycle-codex", "marketplace"] {
            let text = manual::page(&format!("receipts/{receipt}/{file}"));
            for value in Deserializer::from_str(&text).into_iter() {
                instances.push(value.unwrap());
            }
        }
        let (name, _) = file.split_once('.').unwrap();
        jobs.push(job(name, &instances));
    }
    assert_eq!(misses(&jobs), "");
}

#[test]
fn a_stored_measurement_fits_its_schema_and_an_unknown_effect_does_not() {
    if !has_validator() {
        return;
    }
    let text = manual::page("fixtures/conformance/codex.json");
    let stored = serde_json::from_str(&text).unwrap();
    assert_eq!(misses(&[job("conformance", &[stored])]), "");

    let edited = serde_json::from_str(&text.replace("call-stopped", "other")).unwrap();
    assert_ne!(misses(&[job("conformance", &[edited])]), "");
}

#[test]
fn the_scenario_schema_fits_the_manuals_examples_and_no_misspelt_key() {
    if !has_validator() {
        return;
    }
    let mut examples = Vec::new();
    for text in manual::scenarios() {
        examples.push(toml::from_str(&text).unwrap());
    }
    assert_eq!(misses(&[job("scenario", &examples)]), "");

    let misspelt = json!({ "step": [{ "bassh": "ls" }] });
    assert_ne!(misses(&[job("scenario", &[misspelt])]), "");
}
