//! JUnit XML: a suite for each client, and a case for each run.

use std::collections::BTreeMap;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::grid::{Batch, Broken, cell_of};
use super::{behaviour, in_words, legible};
use crate::error::{Error, Result};
use crate::rules::{Severity, Verdict};
use crate::run::Judged;

/// How every such file begins.
pub const SIGN: &str =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tenterhook\"";

pub fn xml(batch: &Batch) -> Result<String> {
    let mut suites = BTreeMap::new();
    for (client, mut case) in batch
        .judged
        .iter()
        .map(judged)
        .chain(batch.broken.iter().map(broken))
    {
        let client = legible(&client);
        case.set_classname(&client);
        suites
            .entry(client.clone())
            .or_insert_with(|| TestSuite::new(client))
            .add_test_case(case);
    }
    let mut report = Report::new("tenterhook");
    report.add_test_suites(suites.into_values());
    report.to_string().map_err(Error::internal)
}

fn judged(judged: &Judged) -> (String, TestCase) {
    let (report, (title, client)) = (&judged.report, cell_of(judged));
    let described = |severity| -> String {
        let findings = report
            .findings
            .iter()
            .filter(|finding| finding.severity == severity);
        findings
            .map(|finding| in_words(finding, judged) + "\n")
            .collect()
    };
    // `unsupported` is an error and not a skip, since CI systems count a skipped case as a success.
    let mut status = match report.verdict {
        Verdict::Pass => TestCaseStatus::success(),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Rejected | Verdict::Unsupported => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
    };
    if let Some(first) = report
        .findings
        .iter()
        .find(|finding| finding.severity == Severity::Error)
    {
        status
            .set_type(report.verdict.word())
            .set_message(legible(&format!("{}: {}", first.rule, first.message)));
        status.set_description(legible(&described(Severity::Error)));
    }
    let mut told: String = behaviour::outline(report)
        .iter()
        .map(|(what, value)| format!("{what}: {value}\n"))
        .collect();
    told.extend(
        judged
            .receipt
            .iter()
            .map(|path| format!("receipt: {}\n", path.display())),
    );
    let mut case = TestCase::new(legible(&title), status);
    case.set_time(Duration::from_millis(judged.duration_ms));
    case.set_system_out(legible(&(told + &described(Severity::Warning))));
    (client, case)
}

fn broken(Broken { cell, error }: &Broken) -> (String, TestCase) {
    let (title, client) = cell
        .clone()
        .unwrap_or_else(|| (error.to_string(), "tenterhook".into()));
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status
        .set_type("error")
        .set_message(legible(&error.to_string()))
        .set_description(legible(error.remedy()));
    (client, TestCase::new(legible(&title), status))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn any_text_is_legal_xml_and_reads_back(text in r#"a([\x00-\x1f<>&"'\]\u{7f}-\u{9f}\u{fffe}\u{ffff}]|\]\]>|.){0,30}z"#) {
            let error = Error::input(text.clone(), text.clone());
            let written = xml(&Batch { broken: vec![Broken { cell: None, error }], ..Batch::default() }).unwrap();
            let is_legal = |c: char| matches!(c, '\n' | ' '..='\u{fffd}' | '\u{10000}'..);
            prop_assert!(written.starts_with(SIGN) && written.chars().all(is_legal));
            let read = Report::deserialize_from_str(&written).unwrap();
            let TestCaseStatus::NonSuccess { description, .. } = &read.test_suites[0].test_cases[0].status else {
                panic!("an error is no success")
            };
            prop_assert_eq!(description.as_ref().unwrap().as_str(), legible(&text));
        }
    }
}
