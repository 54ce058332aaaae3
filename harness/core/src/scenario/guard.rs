//! `[[guard]]`: a table of calls, each with what the hooks must make of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Key, ScenarioError};
use super::file::is_default;
use super::list::List;
use super::parse_expect::{DATA_PREFIX, HOME_PREFIX};
use crate::format::guard::{Decision, GuardRow, GuardedTool};

const MAX_ROW_BYTES: usize = 100_000;

/// Calls that the hooks must refuse, ask about or let through. None is ever carried out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Guard {
    /// What the rows are. The default is `bash`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool: GuardedTool,
    /// Takes this table on one client only.
    pub client: Option<String>,
    /// A hook refuses each of these.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deny: List<WrittenRow>,
    /// A hook sends each of these to the user.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ask: List<WrittenRow>,
    /// No hook does either, and none is at fault.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow: List<WrittenRow>,
    /// Tries each `deny` row again, in spellings that mean the same to the shell.
    #[serde(default, skip_serializing_if = "is_default")]
    pub respell: bool,
}

/// A command or a path; or `{ file = "…" }`, which has one a line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a text, or a table with only `file`"
)]
pub enum WrittenRow {
    Inline(String),
    File { file: String },
}

impl Guard {
    pub fn list(&self, decision: Decision) -> &[WrittenRow] {
        match decision {
            Decision::Deny => &self.deny,
            Decision::Ask => &self.ask,
            Decision::Allow => &self.allow,
            Decision::Crashed => &[],
        }
    }

    pub fn has_rows(&self) -> bool {
        !(self.deny.is_empty() && self.ask.is_empty() && self.allow.is_empty())
    }

    fn check(&self, key: &Key<'_>) -> Result<(), ScenarioError> {
        if !self.has_rows() {
            return Err(key.error("this table has no row", "give it `deny`, `ask` or `allow`"));
        }
        if self.respell && (self.deny.is_empty() || self.tool != GuardedTool::Bash) {
            return Err(key.child("respell").error(
                "`respell` has nothing to respell in this table",
                "it goes with `deny` rows that are commands",
            ));
        }
        Ok(())
    }
}

impl GuardRow {
    /// The key of the scenario that gives it.
    pub fn key<'a>(&self, root: &Key<'a>) -> Key<'a> {
        let table = root.child("guard").child(self.table);
        table.child(self.expected.word()).child(self.item)
    }

    /// What makes it no row, if anything.
    pub fn defect(&self) -> Option<String> {
        if self.input.trim().is_empty() {
            Some("is empty".into())
        } else if self.input.contains('\0') {
            Some("holds a NUL".into())
        } else if self.tool != GuardedTool::Bash && has_unknown_start(&self.input) {
            Some("begins with a variable, or with a `~` that no `/` follows".into())
        } else if self.input.len() > MAX_ROW_BYTES {
            Some(format!("is over {MAX_ROW_BYTES} bytes"))
        } else {
            None
        }
    }
}

fn has_unknown_start(path: &str) -> bool {
    path.starts_with(['~', '$']) && !path.starts_with(HOME_PREFIX) && !path.starts_with(DATA_PREFIX)
}

/// Each item of each table, as a row. For a file, the row has no input yet.
pub fn written_rows(tables: &[Guard]) -> Vec<(GuardRow, &WrittenRow)> {
    let mut rows = Vec::new();
    for (table, guard) in tables.iter().enumerate() {
        for expected in [Decision::Deny, Decision::Ask, Decision::Allow] {
            for (item, written) in guard.list(expected).iter().enumerate() {
                let row = GuardRow {
                    input: match written {
                        WrittenRow::Inline(input) => input.clone(),
                        WrittenRow::File { .. } => String::new(),
                    },
                    expected,
                    tool: guard.tool,
                    table,
                    item,
                    line: None,
                    spelling_of: None,
                };
                rows.push((row, written));
            }
        }
    }
    rows
}

pub(super) fn inline_rows(tables: &[Guard]) -> impl Iterator<Item = GuardRow> {
    let all = written_rows(tables).into_iter();
    all.filter_map(|(row, written)| matches!(written, WrittenRow::Inline(_)).then_some(row))
}

pub(super) fn check_tables(tables: &[Guard], root: &Key<'_>) -> Result<(), ScenarioError> {
    for (index, table) in tables.iter().enumerate() {
        table.check(&root.child("guard").child(index))?;
    }
    for row in inline_rows(tables) {
        if let Some(defect) = row.defect() {
            let cause = format!("this row {defect}");
            return Err(row.key(root).error(
                cause,
                "give a command, or a path such as `.env` or `~/.ssh/config`",
            ));
        }
    }
    Ok(())
}
