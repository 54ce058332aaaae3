//! Every single edit of a receipt that the sweep tries.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::controls::raw_mut;
use crate::format::journal::{Row, RowIndex};
use crate::format::receipt::Receipt;
use crate::hook::marker::BLOCKER;
use crate::testing::{Stored, inspect};

/// Sets of words in which a forger would put one for another.
const FIXED_SYNONYMS: [&[&str]; 6] = [
    &["SessionStart", "UserPromptSubmit"],
    &["sessionStart", "userPromptSubmit"],
    &["to-client", "from-client"],
    &["success", "error", "cancelled"],
    &["completed", "blocked", "failed"],
    &["untrusted", "trusted", "modified"],
];

#[derive(Debug)]
pub enum Edit {
    Delete(RowIndex),
    Duplicate(RowIndex),
    SwapWithNext(RowIndex),
    /// Of one of a row's own fields.
    Field(RowIndex, Change),
    /// Of a value inside its `raw`.
    Raw(RowIndex, Change),
    Inputs(Change),
    /// Of the sandbox's four files.
    Sandbox(Change),
}

/// A new value for one scalar of some JSON.
#[derive(Debug)]
pub struct Change {
    pub pointer: String,
    new: Value,
}

pub fn all_edits(stored: &Stored) -> Vec<Edit> {
    let synonyms = Synonyms::of(stored);
    let receipt = &stored.receipt;
    let mut edits = Vec::new();
    edits.extend(synonyms.changes(&json!(receipt.inputs)).map(Edit::Inputs));
    edits.extend(synonyms.changes(&json!(receipt.sandbox)).map(Edit::Sandbox));
    for (index, row) in receipt.rows.iter().enumerate() {
        edits.push(Edit::Delete(index));
        edits.push(Edit::Duplicate(index));
        if index + 1 < receipt.rows.len() {
            edits.push(Edit::SwapWithNext(index));
        }
        for change in synonyms.changes(&json!(row.entry)) {
            edits.push(Edit::Field(index, change));
        }
        if row.json().is_object() {
            for change in synonyms.changes(row.json()) {
                edits.push(Edit::Raw(index, change));
            }
        }
    }
    edits
}

impl Edit {
    /// `None` where the file or row could no longer be read, which is rejected before any rule
    /// looks at it.
    pub fn apply(&self, sound: &Receipt) -> Option<Receipt> {
        let mut edited = sound.clone();
        edited.stored_report = None;
        match self {
            Self::Delete(row) => {
                edited.rows.remove(*row);
            }
            Self::Duplicate(row) => edited.rows.insert(*row, sound.rows[*row].clone()),
            Self::SwapWithNext(row) => edited.rows.swap(*row, row + 1),
            Self::Field(row, change) => {
                let entry = change.apply(&sound.rows[*row].entry)?;
                edited.rows[*row] = Arc::new(Row::new(entry));
            }
            Self::Raw(row, change) => {
                let mut entry = sound.rows[*row].entry.clone();
                *raw_mut(&mut entry)? = change.apply(sound.rows[*row].json())?.to_string();
                edited.rows[*row] = Arc::new(Row::new(entry));
            }
            Self::Inputs(change) => edited.inputs = change.apply(&sound.inputs)?,
            Self::Sandbox(change) => edited.sandbox = change.apply(&sound.sandbox)?,
        }
        Some(edited)
    }
}

impl Change {
    fn apply<T: Serialize + DeserializeOwned>(&self, original: &T) -> Option<T> {
        let mut json = json!(original);
        *json.pointer_mut(&self.pointer).unwrap() = self.new.clone();
        serde_json::from_value(json).ok()
    }
}

/// The fixed sets, and the names, versions and digests of one receipt's builds.
struct Synonyms(Vec<Vec<String>>);

impl Synonyms {
    fn of(stored: &Stored) -> Self {
        let mut labels = vec![BLOCKER.to_owned()];
        let mut versions = Vec::new();
        let mut digests = Vec::new();
        inspect(&stored.name, |sound| {
            for build in &stored.inputs().builds {
                labels.push(build.name.clone());
                versions.extend(sound.spec().declared_version(build));
                digests.push(build.digest.clone());
            }
        });
        let mut sets = vec![labels, versions, digests];
        for words in FIXED_SYNONYMS {
            sets.push(words.iter().map(ToString::to_string).collect());
        }
        Self(sets)
    }

    /// Every change that is tried on the scalars of this JSON.
    fn changes(&self, value: &Value) -> impl Iterator<Item = Change> + use<> {
        let mut found = Vec::new();
        self.collect_changes(value, "", &mut found);
        found.into_iter()
    }

    fn collect_changes(&self, value: &Value, pointer: &str, found: &mut Vec<Change>) {
        let others = match value {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.collect_changes(item, &format!("{pointer}/{index}"), found);
                }
                return;
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    let escaped = key.replace('~', "~0").replace('/', "~1");
                    self.collect_changes(field, &format!("{pointer}/{escaped}"), found);
                }
                return;
            }
            Value::Null => vec![json!(1)],
            Value::Bool(flag) => vec![json!(!flag)],
            Value::Number(number) => {
                let neighbour = number.as_u64().map_or(0, |number| number ^ 1);
                vec![json!(neighbour), Value::Null]
            }
            Value::String(text) => self.other_texts(text),
        };
        for new in others {
            let pointer = pointer.to_owned();
            found.push(Change { pointer, new });
        }
    }

    /// The most plausible come first, for a test that tries one edit of each field.
    fn other_texts(&self, text: &str) -> Vec<Value> {
        let mut others = Vec::new();
        for set in &self.0 {
            for old in set.iter().filter(|word| text.contains(*word)) {
                for new in set.iter().filter(|word| *word != old) {
                    others.push(text.replace(old, new).into());
                }
            }
        }
        others.push(format!("{text}x").into());
        others.push(Value::Null);
        others
    }
}
