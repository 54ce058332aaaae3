//! The report's fields. Their names and values in JSON are released, and so are the fields that
//! the `tenterhook` library documents. Those marked `doc(hidden)` are public only for the host.

use std::fmt;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::audit::AuditSummary;
use super::cost::Costs;
use super::guard_rows::RowLine;
use super::story::StepOrRow;
use crate::format::audit::Behaviour;
use crate::format::build::{Commit, FetchedFrom};
use crate::format::frozen::{Effect, StepEffect, Witness};
use crate::format::inputs::{FolderIndex, hook_key};
use crate::format::sandbox::ToolboxOrigin;
use crate::format::trial::Target;
use crate::gate::Probe;
use crate::rules::{Severity, Verdict};
use crate::verdict::HookState;

/// The verdict on one run, and all that is derived from its evidence.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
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
    pub findings: Vec<ReportedFinding>,
    /// How many findings `--allow` and `allow_rules` dropped.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "is_zero")]
    pub dropped_findings: usize,
    /// Whether the scenario is one that tenterhook ships.
    #[doc(hidden)]
    pub built_in: bool,
    /// The principal whose signature was checked. Null means that nothing shows who made the
    /// receipt.
    #[doc(hidden)]
    pub signed_by: Option<String>,
    /// The revision of the gate that wrote this.
    #[doc(hidden)]
    pub gate_revision: u32,
    /// The run's own negative control.
    #[doc(hidden)]
    pub control: Option<OwnControl>,
    /// Where the sandbox's programs came from. Null where no sandbox ran.
    #[doc(hidden)]
    pub toolbox: Option<ToolboxOrigin>,
    #[doc(hidden)]
    pub builds: Vec<BuildSummary>,
    /// Each declared hook, as `check` found it.
    #[doc(hidden)]
    pub hooks: Vec<HookLine>,
    /// What came of each trial that this run fired directly.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trials: Vec<TrialLine>,
    /// What the hooks add to a session, as `check`'s first run found.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Costs>,
    /// From an audit: all that the plugin was seen to do.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behaviour: Option<Behaviour>,
    /// The same by hook and server, and against an old build.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<AuditSummary>,
    /// Each row of the scenario's guard tables.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guard_rows: Vec<RowLine>,
    #[doc(hidden)]
    pub steps: Vec<StepSummary>,
    /// The plugin's skills and commands that the client listed. Supplementary: a listing shows no
    /// activation.
    #[doc(hidden)]
    pub discovered: Vec<String>,
    /// What this receipt does not prove.
    #[doc(hidden)]
    pub limits: Vec<String>,
}

/// One thing that a rule found.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Finding")]
#[non_exhaustive]
pub struct ReportedFinding {
    /// The rule's stable id, as `tenterhook explain` takes it.
    pub rule: &'static str,
    /// Whether it decides the verdict.
    pub severity: Severity,
    /// What happened.
    pub message: String,
    /// The `seq` of the journal rows that show it.
    pub rows: Vec<usize>,
    /// The file at fault, relative to the plugin or project.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The other lines with the same cause.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_at: Vec<FileLine>,
    /// The scenario's line that was missed.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario_line: Option<usize>,
    /// What is wrong with that declaration, where the message is about an expectation.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// What the hook or the client said.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// The part of a scenario that shows it again, as TOML.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reproduction: Option<String>,
    /// The verdict on a run with only this finding.
    #[doc(hidden)]
    #[serde(skip)]
    pub verdict: Verdict,
    /// The bytes of the scenario's text that were missed.
    #[doc(hidden)]
    #[serde(skip)]
    pub span: Option<Range<usize>>,
    /// The folder that `file` is in.
    #[doc(hidden)]
    #[serde(skip)]
    pub folder: FolderIndex,
    /// The commands of the hooks at fault.
    #[doc(hidden)]
    #[serde(skip)]
    pub hooks_at: Vec<FileLine>,
    /// A line for each case, where the message stands for several.
    #[doc(hidden)]
    #[serde(skip)]
    pub alike: Vec<String>,
    /// Where `show` finds it.
    #[doc(hidden)]
    #[serde(skip)]
    pub step_or_row: Option<StepOrRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct FileLine {
    pub file: String,
    pub line: usize,
}

/// A client at one version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ClientId {
    /// As `--client` takes it.
    pub name: String,
    /// The pinned version.
    pub version: String,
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
    /// Absent where no git commit holds its folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    /// Absent unless tenterhook fetched or unpacked it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<FetchedFrom>,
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
    #[schemars(with = "String")]
    pub effect: OutcomeSummary,
    /// The worst thing found against it.
    pub problem: Option<String>,
    /// Whether the finding on that problem was dropped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allowed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct TrialLine {
    pub name: String,
    /// Whether it was made on some hook, and none did worse.
    pub is_passed: bool,
    /// Whether any did worse.
    pub is_failed: bool,
    /// The hooks that did as well as without its change.
    pub held: Vec<Target>,
    /// Those that did not, and that a further run gives to the client itself.
    pub suspects: Vec<Target>,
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
    /// What the client did.
    pub effects: Vec<StepEffect>,
    pub hook_runs: Vec<RunSummary>,
    /// Whether what it expects did not hold. The report's findings cannot say, as they are capped.
    #[serde(skip)]
    pub is_missed: bool,
    /// Its place in the scenario, from 1.
    #[serde(skip)]
    pub number: Option<usize>,
}

/// One run of one hook, as far as it could be observed.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct RunSummary {
    pub event: String,
    /// The plugin or project under test, another plugin, `settings`, `tenterhook` or
    /// `unattributed`.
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
    /// What it answered and what came of that.
    #[schemars(with = "String")]
    pub effect: OutcomeSummary,
    /// With only one, the claim rests on it alone.
    pub witnesses: Vec<Witness>,
    pub rows: Vec<usize>,
}

/// What came of a hook. In JSON it is one string.
#[derive(Clone, Debug, PartialEq)]
pub enum OutcomeSummary {
    NeverRan,
    Effect(Effect),
    /// A fault, in words that may change.
    Fault(String),
}

impl OutcomeSummary {
    pub fn as_str(&self) -> &str {
        match self {
            Self::NeverRan => "",
            Self::Effect(effect) => effect.as_str(),
            Self::Fault(words) => words,
        }
    }

    pub fn is(&self, effect: Effect) -> bool {
        *self == Self::Effect(effect)
    }
}

impl fmt::Display for OutcomeSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl Serialize for OutcomeSummary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl ClientId {
    /// `NAME@VERSION`.
    #[doc(hidden)]
    pub fn label(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }
}

impl Report {
    /// The row of a matrix that this run is in.
    #[doc(hidden)]
    pub fn title(&self) -> String {
        title(&self.scenario, self.variation.as_deref())
    }
}

/// A scenario's name with its variation in brackets, as a receipt's `Matrix` stores it.
pub fn title(scenario: &str, variation: Option<&str>) -> String {
    match variation {
        Some(variation) => format!("{scenario} [{variation}]"),
        None => scenario.into(),
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl HookLine {
    /// The same as its declaration's.
    pub fn key(&self) -> String {
        hook_key(&self.file, self.line, &self.event, &self.command)
    }
}
