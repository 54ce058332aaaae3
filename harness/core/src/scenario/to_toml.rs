//! Writes a [`File`] as TOML, laid out as a person would write it.
//!
//! A receipt stores its scenario as text, and `init` leaves one for the user to edit. So each step
//! is a `[[step]]` with one line a key, `[files]` is a table, and all else is inline.

use toml_edit::visit_mut::VisitMut;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Formatted, Item, Value};
use toml_writer::{ToTomlValue, TomlStringBuilder};

use super::error::ScenarioError;
use super::file::File;
use super::project::PROJECT;

/// Comments to put around a scenario, as plain text without `#`. The default is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Comments<'a> {
    pub before: &'a str,
    pub after: &'a str,
}

/// The text that reads back as `file`. It fails only on a value that TOML lacks, such as a JSON
/// null in a tool's input.
pub fn to_toml(file: &File, comments: Comments<'_>) -> Result<String, ScenarioError> {
    let mut document = toml_edit::ser::to_document(file).map_err(|error| ScenarioError {
        span: 0..0,
        cause: format!("the scenario cannot be written as TOML: {error}"),
        remedy: "leave that value out".into(),
    })?;
    OneLineStrings.visit_document_mut(&mut document);
    expand_tables(&mut document);

    let mut text = comment_lines(comments.before);
    text.push_str(&document.to_string());
    if !comments.after.is_empty() {
        text.push('\n');
        text.push_str(&comment_lines(comments.after));
    }
    Ok(text)
}

/// The serializer writes everything inline. This gives `project`, `files`, each step and each
/// guard table a header.
fn expand_tables(document: &mut DocumentMut) {
    for key in [PROJECT, "files"] {
        if let Some(item) = document.remove(key) {
            document[key] = match item.into_table() {
                Ok(table) => Item::Table(table),
                Err(unchanged) => unchanged,
            };
        }
    }
    for key in ["step", "guard"] {
        if let Some(item) = document.remove(key) {
            document[key] = match item.into_array_of_tables() {
                Ok(tables) => Item::ArrayOfTables(tables),
                Err(unchanged) => unchanged,
            };
        }
    }
    let guards = document
        .get_mut("guard")
        .and_then(Item::as_array_of_tables_mut);
    for guard in guards.into_iter().flat_map(ArrayOfTables::iter_mut) {
        let lists = guard.iter_mut().filter_map(|(_, item)| item.as_array_mut());
        lists.for_each(put_each_on_a_line);
    }
}

fn put_each_on_a_line(rows: &mut Array) {
    for row in rows.iter_mut() {
        row.decor_mut().set_prefix("\n  ");
    }
    rows.set_trailing_comma(true);
    rows.set_trailing("\n");
}

fn comment_lines(comment: &str) -> String {
    comment.lines().map(|line| format!("# {line}\n")).collect()
}

/// Spells a line feed as `\n`. A multi-line string is hard to read within an inline table.
struct OneLineStrings;

impl VisitMut for OneLineStrings {
    fn visit_string_mut(&mut self, string: &mut Formatted<String>) {
        if !string.value().contains('\n') {
            return;
        }
        let escaped = TomlStringBuilder::new(string.value()).as_basic();
        if let Ok(Value::String(one_line)) = escaped.to_toml_value().parse() {
            *string = one_line;
        }
    }
}
