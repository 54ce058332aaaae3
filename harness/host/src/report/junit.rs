//! JUnit XML: a suite for each client, and a case for each run and each row of its guard tables.

use std::collections::BTreeMap;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use tenterhook_core::advice::guard_rows::{of_difference, quoted};
use tenterhook_core::report::RowLine;
use tenterhook_core::rules::{Severity, Verdict};

use super::batch::{Batch, Broken, cell_of};
use super::behaviour::{self, Observation};
use super::escape::legible;
use super::notes::in_words;
use crate::error::{Error, Result};
use crate::run::Judged;

/// How every such file begins.
pub const SIGN: &str =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tenterhook\"";

pub fn xml(batch: &Batch) -> Result<String> {
    let mut suites = Suites::default();
    for judged in &batch.judged {
        let cell = cell_of(judged);
        suites.add(&cell.client, case_of_run(judged));
        // Bad evidence shows nothing of a row, and the run's own case says so.
        if judged.report.verdict != Verdict::Rejected {
            for row in &judged.report.guard_rows {
                suites.add(&cell.client, case_of_row(&cell.title, row));
            }
        }
    }
    for broken in &batch.broken {
        let client = broken
            .cell
            .as_ref()
            .map_or("tenterhook", |cell| &cell.client);
        suites.add(client, case_of_error(broken));
    }
    let mut report = Report::new("tenterhook");
    report.add_test_suites(suites.0.into_values());
    report.to_string().map_err(Error::internal)
}

/// By client.
#[derive(Default)]
struct Suites(BTreeMap<String, TestSuite>);

impl Suites {
    fn add(&mut self, client: &str, mut case: TestCase) {
        let client = legible(client);
        case.set_classname(&client);
        self.0
            .entry(client.clone())
            .or_insert_with(|| TestSuite::new(client))
            .add_test_case(case);
    }
}

fn case_of_run(judged: &Judged) -> TestCase {
    let mut output = String::new();
    for Observation { name, value } in behaviour::outline(&judged.report) {
        output += &format!("{name}: {value}\n");
    }
    if let Some(path) = &judged.receipt {
        output += &format!("receipt: {}\n", path.display());
    }
    output += &findings_in_words(judged, Severity::Warning);

    let mut case = TestCase::new(legible(&cell_of(judged).title), status_of(judged));
    case.set_time(Duration::from_millis(judged.duration_ms));
    case.set_system_out(legible(&output));
    case
}

fn case_of_row(title: &str, row: &RowLine) -> TestCase {
    let input = quoted(&row.input);
    let mut status = TestCaseStatus::success();
    if row.is_missed() {
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type(row.observed.word());
        status.set_message(legible(&of_difference(&input, row.expected, row.observed)));
    }
    let name = format!(
        "{title}: {} {} {input}",
        row.expected.word(),
        row.tool.word()
    );
    let mut case = TestCase::new(legible(&name), status);
    if let Some(reason) = &row.reason {
        case.set_system_out(legible(reason));
    }
    case
}

fn status_of(judged: &Judged) -> TestCaseStatus {
    let report = &judged.report;
    let mut status = match report.verdict {
        Verdict::Pass => return TestCaseStatus::success(),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        // `unsupported` is an error and not a skip, since CI systems count a skip as a success.
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    if let Some(gravest) = report.findings.first() {
        status.set_type(report.verdict.word());
        status.set_message(legible(&format!("{}: {}", gravest.rule, gravest.message)));
        status.set_description(legible(&findings_in_words(judged, Severity::Error)));
    }
    status
}

fn findings_in_words(judged: &Judged, severity: Severity) -> String {
    let findings = judged
        .report
        .findings
        .iter()
        .filter(|finding| finding.severity == severity);
    findings
        .map(|finding| in_words(finding, judged) + "\n")
        .collect()
}

fn case_of_error(Broken { cell, error }: &Broken) -> TestCase {
    let cause = error.to_string();
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_type("error");
    status.set_message(legible(&cause));
    status.set_description(legible(error.remedy()));
    TestCase::new(
        legible(cell.as_ref().map_or(&cause, |cell| &cell.title)),
        status,
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const AWKWARD_TEXT: &str =
        r#"a([\x00-\x1f<>&"'\]\u{7f}-\u{9f}\u{fffe}\u{ffff}]|\]\]>|.){0,30}z"#;

    fn is_legal_in_xml(c: char) -> bool {
        matches!(c, '\n' | ' '..='\u{fffd}' | '\u{10000}'..)
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn any_text_is_legal_xml_and_reads_back(text in AWKWARD_TEXT) {
            let broken = vec![Broken { cell: None, error: Error::input(&text, &text) }];
            let written = xml(&Batch { broken, ..Batch::default() }).unwrap();
            prop_assert!(written.starts_with(SIGN) && written.chars().all(is_legal_in_xml));

            let read = Report::deserialize_from_str(&written).unwrap();
            let status = &read.test_suites[0].test_cases[0].status;
            let TestCaseStatus::NonSuccess { description, .. } = status else {
                panic!("an error is no success")
            };
            prop_assert_eq!(description.as_ref().unwrap().as_str(), legible(&text));
        }
    }
}
