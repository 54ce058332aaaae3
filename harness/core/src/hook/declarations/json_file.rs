//! A JSON file whose values stay pieces of its text, so that each can be traced to its line.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::util::text::LineIndex;

pub struct JsonFile<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub root: &'a RawValue,
    lines: LineIndex,
    /// Empty unless the text is a translation from another syntax.
    pub original_lines: &'a [usize],
}

impl<'a> JsonFile<'a> {
    pub fn parse(path: &'a str, text: &'a str) -> serde_json::Result<Self> {
        Ok(Self {
            path,
            text,
            root: serde_json::from_str(text)?,
            lines: LineIndex::of(text),
            original_lines: &[],
        })
    }

    /// A raw value borrows from the file's text, so its address gives its place.
    pub fn line_of(&self, value: &RawValue) -> usize {
        let offset = value.get().as_ptr().addr() - self.text.as_ptr().addr();
        let line = self.lines.line_at(offset);
        self.original_lines.get(line - 1).copied().unwrap_or(line)
    }
}

/// A parser keeps only the last of two equal keys, so this counts them in the text.
pub fn times_as_key(object: &RawValue, key: &str) -> usize {
    let quoted = format!("\"{key}\"");
    let after_each = object.get().split(&quoted).skip(1);
    after_each
        .filter(|rest| rest.trim_start().starts_with(':'))
        .count()
}

/// An object's fields, or none.
pub fn fields(value: &RawValue) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(value.get()).unwrap_or_default()
}

/// A list's elements, or none.
pub fn elements(value: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(value.get()).unwrap_or_default()
}
