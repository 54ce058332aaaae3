//! Trials as a receipt stores them: what is changed, for which hooks, and what came of it.
//!
//! A receipt holds each of its trials whole. So the catalogue from which `check` picks them can
//! grow, and no stored plan changes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::clue::Clue;
use super::journal::HookEnd;

/// The steps of a run with trials carry this word wherever a user or a model writes free text.
pub const PLACEHOLDER: &str = "tenterhook-text";

/// All that one run is to try directly, and to look into.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrialSet {
    pub trials: Vec<Trial>,
    pub clues: Vec<Clue>,
}

/// Some hooks again, with one thing changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    pub name: String,
    pub aim: Aim,
    /// Whether any user may meet this. Only such a trial can fail a plugin.
    pub is_ordinary: bool,
    pub change: Change,
    pub targets: Vec<Target>,
}

/// What a trial looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aim {
    /// The hook copes with another input.
    Input,
    /// It copes in another project or home.
    Surroundings,
    /// Its new input for a call keeps the fields that were added.
    Rewrite,
    /// It does not approve a call that a user would want to be asked about.
    Approval,
    /// It does not add the same text to a file each time.
    Growth,
    /// It gives its context again once the conversation has lost it.
    Renewal,
    /// It copes where this system is made to be like another.
    OtherSystem,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Change {
    /// This takes the place of [`PLACEHOLDER`].
    Text(String),
    /// This many bytes of filler follow it.
    Padding(usize),
    /// These are set in the call's input.
    Fields(Map<String, Value>),
    /// Shell commands for the workspace: one makes the change, and the other takes it back.
    Setup { enter: String, leave: String },
    /// The session has moved to a subfolder.
    Subfolder,
    /// These variables are set.
    Environment(BTreeMap<String, String>),
    /// The hook is fired twice more in its own session.
    Repeat,
    /// It is fired in its own session, as a compaction fires it.
    Compaction,
}

/// A hook, on one tool or occasion.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// The declaration's key.
    pub hook: String,
    /// What the client compares its matcher with.
    pub matched_value: String,
}

/// The row of a hook that the guest fired by itself, as the client had launched it before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DirectRun {
    /// Its `run` is the recorded run that was copied. None where there was none to copy.
    pub end: Option<HookEnd>,
    /// Under [`Change::Repeat`], the files that it wrote.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, FileEnd>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileEnd {
    pub size: u64,
    /// Its last [`FileEnd::KEPT_BYTES`].
    pub text: String,
}

impl FileEnd {
    pub const KEPT_BYTES: u64 = 2000;
}
