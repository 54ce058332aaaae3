//! [`Text`]: what an expectation looks for, letter for letter or by a regular expression.

use std::collections::BTreeSet;
use std::fmt;

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Key, ScenarioError};

/// Of the different texts that one expression matches, this many are looked into.
const MAX_MATCHES: usize = 100;

/// A text, or `{ regex = "…" }`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a text, or a table with only `regex`"
)]
pub enum Text {
    Plain(String),
    Pattern { regex: String },
}

impl Text {
    pub fn is_in(&self, held: &str) -> bool {
        match self {
            Self::Plain(text) => held.contains(text),
            Self::Pattern { .. } => !self.plain_texts([held]).is_empty(),
        }
    }

    /// The plain texts that it stands for: itself, or what it matches in any of these.
    pub fn plain_texts(
        &self,
        among: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> BTreeSet<String> {
        let pattern = match self {
            Self::Plain(text) => return [text.clone()].into(),
            Self::Pattern { regex } => compiled(regex),
        };
        let mut found = BTreeSet::new();
        for held in among {
            let matches = pattern.iter().flat_map(|it| it.find_iter(held.as_ref()));
            for matched in matches.filter(|it| !it.is_empty()) {
                if found.len() < MAX_MATCHES {
                    found.insert(matched.as_str().into());
                }
            }
        }
        found
    }

    pub fn as_plain(&self) -> Option<&String> {
        match self {
            Self::Plain(text) => Some(text),
            Self::Pattern { .. } => None,
        }
    }

    pub(super) fn check_pattern(&self, key: &Key<'_>) -> Result<(), ScenarioError> {
        let Self::Pattern { regex } = self else {
            return Ok(());
        };
        match compiled(regex) {
            Ok(pattern) if pattern.is_match("") => Err(key.error(
                format!("{self} matches an empty text, so it would prove nothing"),
                "make it need at least one character",
            )),
            Ok(_) => Ok(()),
            Err(error) => {
                // The lines before the last draw the expression again.
                let said = error.to_string();
                let why = said.lines().next_back().unwrap_or_default();
                let why = why.trim_start_matches("error: ");
                Err(key.error(
                    format!("{self} is no regular expression: {why}"),
                    "put a backslash before a sign that is meant as itself, or give a plain text",
                ))
            }
        }
    }
}

/// Most texts end in a line feed, so `^` and `$` stand for the ends of any line.
fn compiled(regex: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(regex).multi_line(true).build()
}

impl<T: Into<String>> From<T> for Text {
    fn from(text: T) -> Self {
        Self::Plain(text.into())
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(text) => write!(formatter, "{text:?}"),
            Self::Pattern { regex } => write!(formatter, "/{regex}/"),
        }
    }
}
