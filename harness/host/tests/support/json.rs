//! The fields of `--json` that tests read.
//!
//! These types are written apart from the program's own, so a renamed field fails a test.

use serde::Deserialize;

/// One line of `--json`: the result of one run.
#[derive(Debug, Deserialize)]
pub struct Report {
    pub verdict: Verdict,
    pub scenario: String,
    pub variation: Option<String>,
    pub client: Client,
    pub model_requests: u32,
    pub probes: Vec<Probe>,
    pub findings: Vec<Finding>,
    pub built_in: bool,
    pub signed_by: Option<String>,
    pub control: Option<OwnControl>,
    pub hooks: Vec<Hook>,
    pub steps: Vec<Step>,
    pub limits: Vec<String>,
    pub receipt: Option<String>,
    /// Only `gate` prints these.
    pub controls: Option<Vec<Control>>,
}

impl Report {
    /// The run's row in a matrix, such as `guard [spaces]`.
    pub fn title(&self) -> String {
        match &self.variation {
            Some(variation) => format!("{} [{variation}]", self.scenario),
            None => self.scenario.clone(),
        }
    }

    /// The rule of each finding, in order.
    pub fn rules(&self) -> Vec<&str> {
        self.findings.iter().map(|it| it.rule.as_str()).collect()
    }

    pub fn hook_states(&self) -> Vec<HookState> {
        self.hooks.iter().map(|hook| hook.state).collect()
    }

    pub fn hook_runs(&self) -> Vec<&HookRun> {
        self.steps.iter().flat_map(|step| &step.hook_runs).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    Fail,
    Rejected,
    Unsupported,
}

#[derive(Debug, Deserialize)]
pub struct Client {
    pub version: String,
}

#[derive(Debug, Deserialize)]
pub struct Probe {
    pub observed: String,
}

#[derive(Debug, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
    pub cause: Option<String>,
    pub evidence: Option<String>,
    pub fix: Option<String>,
    pub reproduction: Option<String>,
}

/// One declared hook, as `check` sums it up.
#[derive(Debug, Deserialize)]
pub struct Hook {
    pub state: HookState,
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookState {
    Sound,
    Warning,
    Faulty,
    Unsupported,
    NotExercised,
}

#[derive(Debug, Deserialize)]
pub struct Step {
    pub hook_runs: Vec<HookRun>,
}

#[derive(Debug, Deserialize)]
pub struct HookRun {
    pub under_test: bool,
    pub input: Option<String>,
    pub stderr: Option<String>,
    pub exit: Option<i32>,
    pub effect: String,
    pub witnesses: Vec<String>,
}

/// The one control that every run and replay applies to its receipt.
#[derive(Debug, Deserialize)]
pub struct OwnControl {
    pub name: String,
    pub rule: String,
    pub caught: bool,
}

/// One corruption that `gate` tried.
#[derive(Debug, Deserialize)]
pub struct Control {
    pub name: String,
    pub rule: String,
    /// `caught`, `missed` or `not-applicable`.
    pub outcome: String,
    /// The verdict on the corrupted receipt.
    pub verdict: Option<Verdict>,
}
