//! The result of a command that has ended, and ways to read it.

use std::fmt::Write;
use std::process::{Command, Output};

use super::json::{Report, Verdict};

/// The exit codes that the manual promises.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    Pass = 0,
    Fail = 1,
    BadInput = 2,
    Rejected = 3,
    CannotRun = 4,
    Interrupted = 130,
}

#[derive(Debug)]
pub struct Ran {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Ran {
    /// Runs the command to its end.
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, expected: Exit) -> Self {
        assert_eq!(self.code, Some(expected as i32), "\n{}", self.digest());
        self
    }

    /// Both streams.
    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// Asserts that either stream holds a value, such as a path. Sentences belong in `wording`.
    #[track_caller]
    pub fn names(self, value: &str) -> Self {
        let output = self.output();
        assert!(output.contains(value), "no {value:?} in\n{output}");
        self
    }

    /// Each line of `--json`.
    #[track_caller]
    pub fn reports(&self) -> Vec<Report> {
        let mut reports = Vec::new();
        for line in self.stdout.lines() {
            reports.push(serde_json::from_str(line).unwrap());
        }
        reports
    }

    /// The only line of `--json`.
    #[track_caller]
    pub fn report(&self) -> Report {
        let mut reports = self.reports();
        assert_eq!(reports.len(), 1, "\n{}", self.digest());
        reports.remove(0)
    }

    pub fn verdicts(&self) -> Vec<Verdict> {
        self.reports().iter().map(|report| report.verdict).collect()
    }

    /// The rule of each finding of each run, in order.
    pub fn rules(&self) -> Vec<String> {
        let findings = self.reports().into_iter().flat_map(|it| it.findings);
        findings.map(|finding| finding.rule).collect()
    }

    /// Asserts that the command passed, with no warning.
    #[track_caller]
    pub fn passes_cleanly(self) -> Self {
        assert!(self.rules().is_empty(), "\n{}", self.digest());
        self.exits(Exit::Pass)
    }

    /// What each probe of each run observed, joined by spaces.
    pub fn observed(&self) -> String {
        let probes = self.reports().into_iter().flat_map(|it| it.probes);
        let observed: Vec<String> = probes.map(|probe| probe.observed).collect();
        observed.join(" ")
    }

    /// The sentences of each run's findings, for a snapshot.
    pub fn findings_as_text(&self) -> String {
        let mut text = String::new();
        for report in self.reports() {
            for finding in &report.findings {
                writeln!(text, "{}: {}", finding.rule, finding.message).unwrap();
                if let Some(cause) = &finding.cause {
                    writeln!(text, "  cause: {cause}").unwrap();
                }
                if let Some(fix) = &finding.fix {
                    writeln!(text, "  fix: {fix}").unwrap();
                }
            }
        }
        text
    }

    /// The output for a failed assertion to show. Of a long line of `--json`, only the findings.
    fn digest(&self) -> String {
        let mut text = String::new();
        for line in self.stdout.lines() {
            match serde_json::from_str::<Report>(line) {
                Ok(report) => writeln!(text, "{}: {:#?}", report.title(), report.findings),
                Err(_) => writeln!(text, "{line}"),
            }
            .unwrap();
        }
        text + &self.stderr
    }
}
