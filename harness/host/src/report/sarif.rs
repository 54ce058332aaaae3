//! SARIF 2.1.0, which code scanning services read: one result for each finding.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tenterhook_core::report::ReportedFinding;
use tenterhook_core::rules::Rule;

use super::batch::{Batch, cell_of};
use super::json::json_text;
use super::notes::{file_of, in_words, severity_word};
use crate::folder::stored_path;
use crate::run::Judged;

/// How every such file begins.
pub const SIGN: &str = r#"{"version":"2.1.0","properties":{"by":"tenterhook"},"#;
const ESCAPED_IN_A_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// `locate` gives a path of this machine as its repository spells it.
pub fn log(batch: &Batch, locate: impl Fn(&Path) -> Option<String>) -> String {
    let mut rules = BTreeSet::new();
    let mut results = Vec::new();
    for judged in &batch.judged {
        for finding in &judged.report.findings {
            rules.extend(Rule::from_id(finding.rule));
            results.push(result(finding, judged, &locate));
        }
    }
    let errors = batch.broken.iter().map(|broken| {
        let text = format!("{}; {}", broken.error, broken.error.remedy());
        json!({ "level": "error", "message": message(&text) })
    });
    let run = json!({
        "tool": { "driver": {
            "name": "tenterhook",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": Value::from_iter(rules.into_iter().map(descriptor)),
        } },
        "invocations": [{
            "executionSuccessful": batch.broken.is_empty(),
            "toolExecutionNotifications": Value::from_iter(errors),
        }],
        "results": results,
    });
    format!("{SIGN}\"runs\":[{}]}}\n", json_text(&run))
}

fn descriptor(rule: Rule) -> Value {
    json!({
        "id": rule.id(),
        "shortDescription": { "text": rule.claim() },
        "fullDescription": { "text": format!("{} {}", rule.claim(), rule.note()) },
        "help": { "text": rule.note() },
    })
}

fn result(
    finding: &ReportedFinding,
    judged: &Judged,
    locate: impl Fn(&Path) -> Option<String>,
) -> Value {
    let location = place_of(finding, judged).map(|(path, line)| {
        let spelt = locate(&path).unwrap_or_else(|| outside_repository(&path));
        json!({ "physicalLocation": {
            "artifactLocation": { "uri": utf8_percent_encode(&spelt, ESCAPED_IN_A_URI).to_string() },
            "region": { "startLine": line.max(1) },
        } })
    });
    json!({
        "ruleId": finding.rule,
        "level": severity_word(finding),
        "message": message(&format!("{}\nrun: {}", in_words(finding, judged), cell_of(judged))),
        "locations": Value::from_iter(location),
    })
}

fn outside_repository(path: &Path) -> String {
    if path.has_root() {
        return stored_path(path).replacen("//", "/", 1);
    }
    stored_path(path)
}

/// GitHub takes no result that has no place, so one about the whole plugin gets its manifest.
fn place_of(finding: &ReportedFinding, judged: &Judged) -> Option<(PathBuf, usize)> {
    if let Some(path) = file_of(finding, judged) {
        return Some((path, finding.line.unwrap_or(1)));
    }
    if let Some(path) = &judged.scenario_path {
        return Some((path.clone(), finding.scenario_line.unwrap_or(1)));
    }
    let manifest = judged.inputs.as_ref()?.builds.last()?.texts.keys().next()?;
    let folder = judged.build_paths.last().cloned().flatten();
    Some((folder.unwrap_or_default().join(manifest), 1))
}

/// In a message, brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '[' | ']' | '\\' => escaped.extend(['\\', c]),
            '{' | '}' => escaped.extend([c, c]),
            _ => escaped.push(c),
        }
    }
    json!({ "text": escaped })
}
