//! `--sarif`: each finding is a result with a rule and a place.

use serde_json::Value;

use crate::support::{Exit, Scratch};

#[test]
fn each_finding_is_a_result_with_a_listed_rule_and_a_later_log_replaces_it() {
    let scratch = Scratch::new();
    scratch.link("fixtures");
    let command = "replay fixtures/format-1/answer-ignored-claude-code --json --sarif log.sarif";
    let findings = scratch.run(command).exits(Exit::Fail).report().findings;
    scratch.run(command).exits(Exit::Fail);

    let log: Value = serde_json::from_str(&scratch.read("log.sarif")).unwrap();
    assert_eq!(log["version"], "2.1.0");
    let run = &log["runs"][0];
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    let results = run["results"].as_array().unwrap();
    assert_eq!(results.len(), findings.len());
    for (result, finding) in results.iter().zip(findings) {
        assert_eq!(result["ruleId"], finding.rule);
        assert!(rules.iter().any(|rule| rule["id"] == finding.rule));
        let place = &result["locations"][0]["physicalLocation"];
        assert_eq!(place["artifactLocation"]["uri"], finding.file.unwrap());
        assert_eq!(place["region"]["startLine"], finding.line.unwrap());
    }
}

#[test]
fn an_error_is_in_the_log_and_another_file_is_never_replaced() {
    let scratch = Scratch::new();
    scratch
        .run("check nowhere --sarif log.sarif")
        .exits(Exit::BadInput);
    let log: Value = serde_json::from_str(&scratch.read("log.sarif")).unwrap();
    assert_eq!(
        log["runs"][0]["invocations"][0]["executionSuccessful"],
        false
    );

    scratch.write("notes.json", "{}");
    scratch
        .run("check . --sarif notes.json")
        .exits(Exit::BadInput);
    assert_eq!(scratch.read("notes.json"), "{}");
}
