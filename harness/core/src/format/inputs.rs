//! `inputs.json`: all that a run was asked to do.
//!
//! The guest and the gate each derive the same plan from it, so the plan is never stored.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::audit::AuditRequest;
use super::build::{Build, SubjectKind};
use super::built_ins::BuiltIns;
use super::clue::Clue;
use super::guard::GuardRow;
use super::package::Package;
use super::pin::{Origin, Pin};
use super::trial::{Trial, TrialSet};

/// A place in [`Inputs::folders`]. The subject's builds come first, so for one of them it is also
/// its place in [`Inputs::builds`].
pub type FolderIndex = usize;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inputs {
    pub format: u32,
    pub tenterhook: Harness,
    /// Random, and part of every probe and request id, so that no row fits another run. From
    /// format 2 on, it begins with the format's number.
    pub nonce: String,
    pub pin: Pin,
    pub pinned: Origin,
    pub scenario: ScenarioText,
    pub variation: Option<String>,
    pub purpose: Purpose,
    pub subject: SubjectKind,
    /// The name of a plugin whose manifest gives none.
    pub folder_name: String,
    pub builds: Vec<Build>,
    pub alongside: Vec<Build>,
    pub dependencies: Vec<Build>,
    /// Programs of the machine that were copied in because the hooks look for them.
    pub added: BTreeSet<String>,
    /// The programs and keys that the subject's own documentation names, which its users would have.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub documented: BTreeSet<String>,
    /// What the sandbox's registry offers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<Package>,
    /// Those of the scenario's guard tables that this run takes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guard_rows: Vec<GuardRow>,
    /// The run takes only the steps and rows that hold this text, and the steps that they need.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only: Option<String>,
    /// Set when the run is one of several.
    pub matrix: Option<Matrix>,
}

/// The tenterhook that made the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Harness {
    pub version: String,
    /// Of the executable that was sent into the sandbox.
    pub sha256: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScenarioText {
    pub name: String,
    pub built_in: bool,
    pub text: String,
}

/// The command that made the run, which decides what counts as a fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "command", rename_all = "lowercase", deny_unknown_fields)]
pub enum Purpose {
    // serde refuses unknown fields only in a variant with braces.
    Run {},
    Try {},
    Check {
        part: CheckPart,
        strict: bool,
        /// The findings that are dropped, each as `RULE` or `RULE:EVENT`.
        allow: BTreeSet<String>,
    },
    Audit {
        request: AuditRequest,
    },
    Conformance {},
}

/// One of the runs that `check` makes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum CheckPart {
    /// Fires each hook, then disables, enables and uninstalls.
    Hooks,
    /// Fires them again from paths with spaces. It holds the effect that each sound hook had in
    /// the first part, by the hook's key.
    Spaces(BTreeMap<String, String>),
    /// The same, on the oldest node that the subject allows.
    #[serde(rename = "older-node")]
    OlderNode(BTreeMap<String, String>),
    /// The same, without the files that an install from git would lack.
    Published(Publication),
    /// Fires each hook that worked once more, and then directly under each of these trials.
    Trials(TrialSet),
    /// Makes one trial's change for the client itself. Its targets failed it when fired directly.
    Confirm(Trial),
    /// Updates an open session from an older build.
    Update,
}

/// How the build of a run differs from the folder that `check` was given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Publication {
    /// As in [`CheckPart::Spaces`].
    pub effects: BTreeMap<String, String>,
    /// The first of the files left out that a hook had used.
    pub lacking: String,
    /// That hook's key.
    pub used_by: String,
    /// Whether git ignores those files. If not, they are merely not added yet.
    pub is_ignored: bool,
}

impl CheckPart {
    /// In a run that repeats the first with one thing changed: the effect that each hook had there.
    pub fn first_effects(&self) -> Option<&BTreeMap<String, String>> {
        match self {
            Self::Spaces(effects) | Self::OlderNode(effects) => Some(effects),
            Self::Published(publication) => Some(&publication.effects),
            Self::Hooks | Self::Trials(_) | Self::Confirm(_) | Self::Update => None,
        }
    }
}

/// Every cell of the command that made this run, in all its shards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Matrix {
    /// This run's client as it was asked for, which may be `NAME@latest`.
    pub asked: String,
    /// The row and client of each cell that its client cannot run, and which leaves no receipt.
    #[schemars(with = "BTreeSet<(String, String)>")]
    pub unsupported: BTreeSet<CellName>,
    /// Scenario names, each with its variation in brackets.
    pub rows: Vec<String>,
    /// `NAME@VERSION`.
    pub clients: Vec<String>,
    /// The runs of `check`, which fill no grid. Each title is as [`Self::listed_title`] gives it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    #[schemars(with = "BTreeSet<(String, String)>")]
    pub listed: BTreeSet<CellName>,
    /// Where this run's plugin is within the folder that was checked.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub folder: String,
}

impl Matrix {
    /// Two plugins may have one name, so the title of a plugin's run is listed with its folder.
    pub fn listed_title(folder: &str, title: &str) -> String {
        if folder.is_empty() {
            title.into()
        } else {
            format!("{folder}: {title}")
        }
    }
}

/// A cell's place in a [`Matrix`], and in the grid of a report. It is stored as a pair.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "(String, String)", into = "(String, String)")]
pub struct CellName {
    /// The scenario's name, with its variation in brackets.
    pub title: String,
    /// `NAME@VERSION`.
    pub client: String,
}

impl From<(String, String)> for CellName {
    fn from((title, client): (String, String)) -> Self {
        Self { title, client }
    }
}

impl From<CellName> for (String, String) {
    fn from(cell: CellName) -> Self {
        (cell.title, cell.client)
    }
}

impl fmt::Display for CellName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} on {}", self.title, self.client)
    }
}

/// The first line of the guest's stdin. A tar of [`Inputs::folders`] follows it.
#[derive(Debug, Serialize, Deserialize)]
pub struct GuestJob {
    pub inputs: Inputs,
    pub built_ins: BuiltIns,
    /// Whether the journal is to be followed by [`END_OF_JOURNAL`] and a tar of the workspace.
    pub sends_workspace: bool,
}

/// No JSON holds this byte.
pub const END_OF_JOURNAL: u8 = 0;

/// A hook's key in [`CheckPart::Spaces`].
pub fn hook_key(file: &str, line: usize, event: &str, command: &str) -> String {
    format!("{file}:{line}:{event}:{command}")
}

impl Inputs {
    /// Whether the plugin under test is tenterhook's own, whose hooks leave markers.
    pub fn is_synthetic(&self, built_ins: &BuiltIns) -> bool {
        self.alongside.is_empty() && self.builds.iter().all(|build| built_ins.has_build(build))
    }

    /// Every folder that the guest receives, in the order of the archive.
    pub fn folders(&self) -> impl Iterator<Item = &Build> {
        self.builds
            .iter()
            .chain(&self.alongside)
            .chain(&self.dependencies)
    }

    pub fn folder(&self, index: FolderIndex) -> Option<&Build> {
        self.folders().nth(index)
    }

    /// The subject's build of this name.
    pub fn build_index(&self, name: &str) -> Option<FolderIndex> {
        self.builds.iter().position(|build| build.name == name)
    }

    /// Those that the guest fires directly.
    pub fn trials(&self) -> &[Trial] {
        match self.check_part() {
            Some(CheckPart::Trials(set)) => &set.trials,
            Some(_) | None => &[],
        }
    }

    pub fn clues(&self) -> &[Clue] {
        match self.check_part() {
            Some(CheckPart::Trials(set)) => &set.clues,
            Some(_) | None => &[],
        }
    }

    /// Which of `check`'s runs this is, if it is one.
    pub fn check_part(&self) -> Option<&CheckPart> {
        match &self.purpose {
            Purpose::Check { part, .. } => Some(part),
            Purpose::Run {} | Purpose::Try {} | Purpose::Audit { .. } | Purpose::Conformance {} => {
                None
            }
        }
    }

    pub fn audit(&self) -> Option<&AuditRequest> {
        match &self.purpose {
            Purpose::Audit { request } => Some(request),
            Purpose::Run {} | Purpose::Try {} | Purpose::Check { .. } | Purpose::Conformance {} => {
                None
            }
        }
    }

    /// In `check` and `audit`, a fault counts whatever else could not be shown.
    pub fn has_findings_that_stand_alone(&self) -> bool {
        self.audit().is_some() || self.check_part().is_some()
    }

    /// Whether the run takes a plugin from its install to its removal, and looks at what is left.
    pub fn surveys_a_whole_life(&self) -> bool {
        self.audit().is_some() || self.check_part() == Some(&CheckPart::Hooks)
    }
}
