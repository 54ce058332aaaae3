//! Why a scenario is refused, and the place in its text that is at fault.

use std::ops::Range;

use super::spans::Spans;

/// What is wrong with a scenario, and where.
#[derive(Clone, Debug)]
pub struct ScenarioError {
    /// Bytes of the scenario's text. It is empty where the fault has no one place.
    pub span: Range<usize>,
    pub cause: String,
    pub remedy: String,
}

/// A key of a scenario's text that is being checked, such as `step.2.expect`.
///
/// Finding a key's span means reading the text again, so that is put off until there is an error.
#[derive(Clone)]
pub struct Key<'a> {
    text: &'a str,
    path: Vec<String>,
}

impl<'a> Key<'a> {
    /// The document as a whole.
    pub fn root(text: &'a str) -> Self {
        Self {
            text,
            path: Vec::new(),
        }
    }

    /// The key of this name, or the element of this index, within this key's value.
    pub fn child(&self, part: impl ToString) -> Self {
        let mut child = self.clone();
        child.path.push(part.to_string());
        child
    }

    /// An error that underlines this key and its value.
    pub fn error(&self, cause: impl Into<String>, remedy: impl Into<String>) -> ScenarioError {
        let path: Vec<&str> = self.path.iter().map(String::as_str).collect();
        ScenarioError {
            span: Spans::new(self.text).of(&path),
            cause: cause.into(),
            remedy: remedy.into(),
        }
    }
}
