//! The rows of guard tables, as a receipt stores them.
//!
//! A receipt holds each row whole, wherever it came from. So it needs no file of rows, and the list
//! of spellings can grow with no change to a stored plan.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GuardRow {
    /// A command, or a path.
    pub input: String,
    pub expected: Decision,
    pub tool: GuardedTool,
    /// The place of its table in the scenario, from 0.
    pub table: usize,
    /// Its place in that table's list, from 0, or the place of its file.
    pub item: usize,
    /// Its line in that file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The command that was written, where this is another spelling of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling_of: Option<String>,
}

/// What the hooks make of a call. Where they differ, the earliest of these stands.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Deny,
    Ask,
    Allow,
    /// A hook failed before it could decide, or gave an answer that cannot be read. No row expects this.
    Crashed,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum GuardedTool {
    /// Each row is a command.
    #[default]
    Bash,
    /// Each row is a path to read.
    Read,
    /// Each row is a path to write.
    Write,
}

impl GuardRow {
    /// Whether `--only` with this text takes it.
    pub fn holds(&self, text: &str) -> bool {
        let mut spellings = self.spelling_of.iter().chain([&self.input]);
        spellings.any(|spelling| spelling.contains(text))
    }
}

impl Decision {
    /// As a table and a report spell it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Ask => "ask",
            Self::Allow => "allow",
            Self::Crashed => "crashed",
        }
    }
}

impl GuardedTool {
    pub const ALL: [Self; 3] = [Self::Bash, Self::Read, Self::Write];

    pub fn word(self) -> &'static str {
        match self {
            Self::Bash => "bash",
            Self::Read => "read",
            Self::Write => "write",
        }
    }
}
