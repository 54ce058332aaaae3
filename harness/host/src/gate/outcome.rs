//! The gate's result: `report.json`, and each line that `--json` prints.

use schemars::JsonSchema;
use serde::Serialize;

use crate::rules::{Finding, Verdict};

/// The verdict on one run, and all that is derived from its evidence.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Report {
    /// Only `pass` opens a gate.
    pub verdict: Verdict,
    /// The scenario's name.
    pub scenario: String,
    /// The variation, such as `spaces`.
    pub variation: Option<String>,
    /// The client that ran.
    pub client: ClientId,
    /// Requests to the model API, whether the stand-in or the tripwire got them.
    pub model_requests: usize,
    /// Whose hook code ran at each probe or named step.
    pub probes: Vec<Probe>,
    /// Everything that a rule found, the gravest first.
    pub findings: Vec<Finding>,
    /// Whether the scenario is one that tenterhook ships.
    pub(crate) built_in: bool,
    /// The principal whose signature was checked. Null means that nothing shows who made the receipt.
    pub(crate) signed_by: Option<String>,
    /// The revision of the gate that wrote this.
    pub(crate) gate_revision: u32,
    /// The run's own negative control.
    pub(crate) control: Option<OwnControl>,
    pub(crate) builds: Vec<BuildSummary>,
    /// Each declared hook, as `check` found it.
    pub(crate) hooks: Vec<HookLine>,
    pub(crate) steps: Vec<StepSummary>,
    /// The plugin's skills and commands that the client listed. Supplementary: a listing shows no activation.
    pub(crate) discovered: Vec<String>,
    /// What this receipt does not prove.
    pub(crate) limits: Vec<String>,
}

/// A client at one version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ClientId {
    /// `claude-code` or `codex`.
    pub name: String,
    /// The pinned version.
    pub version: String,
}

/// One observation.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Probe {
    /// As the scenario names it.
    pub name: String,
    /// A build's name, `absent`, `refused`, `crashed`, `mixed` or `unattributed`.
    pub observed: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct OwnControl {
    pub name: &'static str,
    pub rule: &'static str,
    pub caught: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct BuildSummary {
    pub name: String,
    pub sha256: String,
    /// What its manifest says, which need not be what runs.
    pub declared_version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct HookLine {
    pub file: String,
    pub line: usize,
    pub event: String,
    pub matcher: String,
    pub command: String,
    /// Null where the client cannot list its hooks and this one did not run.
    pub loaded: Option<bool>,
    pub ran: bool,
    pub state: HookState,
    /// What came of its answer.
    pub effect: String,
    /// The worst thing found against it.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum HookState {
    Sound,
    Warning,
    NotExercised,
    Faulty,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct StepSummary {
    pub label: String,
    /// The client process at the step's end.
    pub process: Option<String>,
    /// The step's first row.
    pub row: usize,
    /// Its line in the scenario.
    pub line: Option<usize>,
    /// Its entry among the probes.
    pub probe: Option<Probe>,
    /// The version of the plugin that the client listed.
    pub listed_version: Option<String>,
    /// What the client did, in words.
    pub effects: Vec<String>,
    pub hook_runs: Vec<RunSummary>,
}

/// One run of one hook, as far as it could be observed.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct RunSummary {
    pub event: String,
    /// The plugin or project under test, another plugin, `settings`, `tenterhook` or `unattributed`.
    pub owner: String,
    pub under_test: bool,
    /// `FILE:LINE`.
    pub declared_at: Option<String>,
    pub command: String,
    pub command_sha256: String,
    /// The builds that hold this declaration.
    pub declared_by: Vec<String>,
    /// The build whose files were in place, and their digest.
    pub files_of: Option<String>,
    pub files_sha256: Option<String>,
    pub input: Option<String>,
    pub stdout: String,
    pub stderr: String,
    pub exit: Option<i32>,
    pub duration_ms: Option<u64>,
    /// What it answered and what came of that, in words.
    pub effect: String,
    /// With only one, the claim rests on it alone.
    pub witnesses: Vec<&'static str>,
    pub rows: Vec<usize>,
}

impl ClientId {
    pub(crate) fn label(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }
}

impl Report {
    /// The scenario with its variation: the row of a matrix that this run is in.
    pub(crate) fn title(&self) -> String {
        title(&self.scenario, self.variation.as_deref())
    }
}

pub fn title(scenario: &str, variation: Option<&str>) -> String {
    variation.map_or_else(
        || scenario.into(),
        |variation| format!("{scenario} [{variation}]"),
    )
}

impl HookLine {
    pub fn key(&self) -> String {
        format!(
            "{}:{}:{}:{}",
            self.file, self.line, self.event, self.command
        )
    }
}
