//! What a rule has to say about one run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Rule;
use crate::subject::declared::Declaration;

/// Whether a finding decides the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The run does not pass.
    Error,
    /// Worth a look; the run may still pass.
    Warning,
}

/// What a run shows. The order is that of the exit codes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Every claim holds. Warnings are allowed.
    #[default]
    Pass,
    /// The witnesses agree that an expectation was missed, or that a hook is at fault.
    Fail,
    /// The evidence is incomplete, inconsistent or altered.
    Rejected,
    /// The client or the sandbox cannot do what the scenario asks.
    Unsupported,
}

/// One thing that a rule found.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Finding {
    /// The rule's stable id, as `tenterhook explain` takes it.
    pub rule: &'static str,
    /// Whether it decides the verdict.
    pub severity: Severity,
    /// What happened.
    pub message: String,
    /// The `seq` of the journal rows that show it.
    pub rows: Vec<usize>,
    /// The declaration at fault, relative to the plugin or project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<usize>,
    /// The scenario's line that was missed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) scenario_line: Option<usize>,
    /// What is wrong with that declaration, where the message is about an expectation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<String>,
    /// What the hook or the client said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) evidence: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fix: Option<String>,
    #[serde(skip)]
    pub(crate) verdict: Verdict,
    #[serde(skip)]
    pub(crate) span: Option<std::ops::Range<usize>>,
    /// Which build `file` is in.
    #[serde(skip)]
    pub(crate) build: usize,
}

#[derive(Debug, Default)]
pub struct Findings(pub Vec<Finding>);

impl Findings {
    /// The evidence is incomplete or at odds with itself.
    pub fn reject(&mut self, rule: &Rule, message: impl Into<String>) -> &mut Finding {
        self.add(rule, Verdict::Rejected, message)
    }

    /// The witnesses agree on something bad.
    pub fn fail(&mut self, rule: &Rule, message: impl Into<String>) -> &mut Finding {
        self.add(rule, Verdict::Fail, message)
    }

    pub fn warn(&mut self, rule: &Rule, message: impl Into<String>) -> &mut Finding {
        self.add(rule, Verdict::Pass, message)
    }

    pub fn add(
        &mut self,
        rule: &Rule,
        verdict: Verdict,
        message: impl Into<String>,
    ) -> &mut Finding {
        self.0.push_mut(Finding {
            rule: rule.id,
            severity: if verdict == Verdict::Pass {
                Severity::Warning
            } else {
                Severity::Error
            },
            message: message.into(),
            rows: Vec::new(),
            file: None,
            line: None,
            scenario_line: None,
            cause: None,
            evidence: None,
            fix: None,
            verdict,
            span: None,
            build: 0,
        })
    }

    /// Bad evidence outranks all else, since no other finding can then be relied on.
    pub fn verdict(&self) -> Verdict {
        let verdicts = self.0.iter().map(|finding| finding.verdict);
        verdicts
            .max_by_key(|verdict| (*verdict == Verdict::Rejected, *verdict))
            .unwrap_or_default()
    }
}

impl Finding {
    pub(crate) fn at(&mut self, rows: impl IntoIterator<Item = usize>) -> &mut Self {
        self.rows.extend(rows);
        self
    }

    pub(crate) fn in_file(&mut self, build: usize, file: &str, line: usize) -> &mut Self {
        (self.build, self.file, self.line) = (build, Some(file.into()), Some(line));
        self
    }

    pub(crate) fn about(&mut self, build: usize, hook: &Declaration) -> &mut Self {
        self.in_file(build, &hook.file, hook.line)
    }

    pub(crate) fn showing(&mut self, evidence: impl Into<String>) -> &mut Self {
        self.evidence = Some(evidence.into()).filter(|evidence| !evidence.is_empty());
        self
    }

    pub(crate) fn fix(&mut self, fix: impl Into<String>) -> &mut Self {
        self.fix = Some(fix.into());
        self
    }
}

impl Verdict {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Rejected => "rejected",
            Self::Unsupported => "unsupported",
        }
    }
}
