//! `inputs.json`: all that a run was asked to do. The guest and the gate each derive the same plan from it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builtin;
use crate::pin::{Origin, Pin};
use crate::subject::{Build, Kind};

/// The receipt format that this release writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inputs {
    pub format: u32,
    pub tenterhook: Harness,
    /// Random, and part of every probe and request id, so that no row fits another run.
    pub nonce: String,
    pub pin: Pin,
    pub pinned: Origin,
    pub scenario: ScenarioText,
    pub variation: Option<String>,
    pub purpose: Purpose,
    pub subject: Kind,
    /// The name of a plugin whose manifest gives none.
    pub folder_name: String,
    pub builds: Vec<Build>,
    pub alongside: Vec<Build>,
    pub dependencies: Vec<Build>,
    /// Programs of the machine that were copied in because the hooks look for them.
    pub added: BTreeSet<String>,
    /// Set when the run is one of several.
    pub matrix: Option<Matrix>,
}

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
    Run {},
    Try {},
    Check {
        part: CheckPart,
        strict: bool,
        /// Ids of rules whose findings are dropped.
        allow: BTreeSet<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum CheckPart {
    /// Fires each hook, then disables, enables and uninstalls.
    Hooks,
    /// Fires them again from paths with spaces. It holds what each sound hook did in the first part, by its key.
    Spaces(BTreeMap<String, String>),
    /// Updates an open session from an older build.
    Update,
}

/// Every cell of the command that made this run, in all its shards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Matrix {
    /// This run's client as it was asked for, which may be `NAME@latest`.
    pub asked: String,
    /// The row and client of each cell that its client cannot run, and which therefore leaves no receipt.
    pub unsupported: BTreeSet<(String, String)>,
    /// Scenario names, each with its variation in brackets.
    pub rows: Vec<String>,
    /// `NAME@VERSION`.
    pub clients: Vec<String>,
}

impl Inputs {
    /// Whether the plugin under test is tenterhook's own, whose hooks leave markers.
    pub fn is_synthetic(&self) -> bool {
        self.alongside.is_empty()
            && self
                .builds
                .iter()
                .all(|build| builtin::is_released_build(&build.name, &build.digest))
    }

    /// Every folder that the guest receives, in the order of the archive.
    pub fn folders(&self) -> impl Iterator<Item = &Build> {
        self.builds
            .iter()
            .chain(&self.alongside)
            .chain(&self.dependencies)
    }
}
