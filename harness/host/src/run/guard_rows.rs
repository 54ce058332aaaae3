//! Gathers the rows of a scenario's guard tables: those written in it, those in its files, and the
//! other spellings.

use std::collections::HashMap;
use std::path::Path;

use tenterhook_core::advice::guard_rows::quoted;
use tenterhook_core::format::guard::{Decision, GuardRow};
use tenterhook_core::scenario::file::{Guard, WrittenRow};
use tenterhook_core::scenario::{Key, written_rows};

use super::respell::spellings;
use super::scenario_file::read_text;
use super::source::refusal;
use crate::error::{Error, Place, Result};

/// Of all the tables together, spellings included.
const MAX_ROWS: usize = 50_000;

/// `path` and `text` are the scenario's.
pub fn gather(tables: &[Guard], path: Option<&Path>, text: &str) -> Result<Vec<GuardRow>> {
    let refuse = |row: &GuardRow, cause: &str, remedy: &str| {
        refusal(row.key(&Key::root(text)).error(cause, remedy), path, text)
    };
    let mut rows = Vec::new();
    let mut lists = HashMap::new();
    for (item, written) in written_rows(tables) {
        let of_item = match written {
            WrittenRow::Inline(_) => vec![item.clone()],
            WrittenRow::File { file } => {
                let folder = path.and_then(Path::parent).unwrap_or(Path::new(""));
                rows_in(&folder.join(file), &item).map_err(|error| match error.place() {
                    Some(_) => error,
                    None => refuse(&item, error.cause(), error.remedy()),
                })?
            }
        };
        let table = &tables[item.table];
        for row in of_item {
            let call = (&table.client, row.tool, row.input.clone());
            let list = *lists.entry(call).or_insert(row.expected);
            if list != row.expected {
                let (one, other) = (list.word(), row.expected.word());
                let cause = format!("{} is under both `{one}` and `{other}`", quoted(&row.input));
                return Err(refuse(&row, &cause, "keep it under one of them"));
            }
            rows.push(row.clone());
            if table.respell && row.expected == Decision::Deny {
                rows.extend(respelt(&row));
            }
            if rows.len() > MAX_ROWS {
                let cause =
                    format!("this takes the scenario past {MAX_ROWS} rows, with any spellings");
                return Err(refuse(&row, &cause, "split it"));
            }
        }
    }
    Ok(rows)
}

fn respelt(row: &GuardRow) -> impl Iterator<Item = GuardRow> {
    spellings(&row.input).into_iter().map(|input| GuardRow {
        input,
        spelling_of: Some(row.input.clone()),
        ..row.clone()
    })
}

/// One for each line that is neither blank nor a comment.
fn rows_in(path: &Path, item: &GuardRow) -> Result<Vec<GuardRow>> {
    let text = read_text(path)?;
    let mut rows = Vec::new();
    let mut start = 0;
    for (line, number) in text.split('\n').zip(1..) {
        let span = start..start + line.len();
        start = span.end + 1;
        let input = line.trim();
        if input.is_empty() || input.starts_with('#') {
            continue;
        }
        let row = GuardRow {
            input: input.into(),
            line: Some(number),
            ..item.clone()
        };
        if let Some(defect) = defect_of_line(&row) {
            let remedy = "give one command or path a line, in UTF-8, with LF or CRLF line ends";
            return Err(
                Error::input(format!("this row {defect}"), remedy).at(Place {
                    path: path.display().to_string(),
                    text: text.clone(),
                    span,
                }),
            );
        }
        rows.push(row);
    }
    if rows.is_empty() {
        let cause = format!("{} has no row", path.display());
        return Err(Error::input(cause, "give one command or path a line"));
    }
    Ok(rows)
}

fn defect_of_line(row: &GuardRow) -> Option<String> {
    match row.defect() {
        // A lone carriage return would make one row of many.
        None if row.input.contains('\r') => Some("holds a carriage return".into()),
        defect => defect,
    }
}
#[cfg(test)]
mod tests {
    use std::fs;

    use tenterhook_core::scenario;

    use super::*;

    const FROM_A_FILE: &str =
        "[[guard]]\ndeny = ['inline', { file = 'my rows é.txt' }]\nallow = 'ls'";

    fn gathered(text: &str, rows: &str) -> Result<Vec<GuardRow>> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("my rows é.txt"), rows).unwrap();
        let tables = scenario::parse(text).unwrap().file.guard;
        gather(&tables, Some(&folder.path().join("s.toml")), text)
    }

    #[test]
    fn a_file_of_rows_is_read_however_it_was_saved() {
        let rows = gathered(
            FROM_A_FILE,
            "\u{feff}# Why.\r\n\r\n  rm é # all  \r\nsecond",
        )
        .unwrap();
        let read = Vec::from_iter(rows.iter().map(|row| (row.input.as_str(), row.line)));
        assert_eq!(
            read,
            [
                ("inline", None),
                ("rm é # all", Some(3)),
                ("second", Some(4)),
                ("ls", None)
            ]
        );
    }

    #[test]
    fn a_bad_file_of_rows_is_refused_at_its_place() {
        let too_many = String::from_iter((0..MAX_ROWS).map(|row| format!("{row}\n")));
        for (rows, cause, underlined) in [
            ("# Nothing.\n", "has no row", "{ file = 'my rows é.txt' }"),
            ("a\nb\0\nc", "holds a NUL", "b\0"),
            ("a\rb", "carriage return", "a\rb"),
            (
                "ls",
                "`ls` is under both `deny` and `allow`",
                "allow = 'ls'",
            ),
            (&too_many, "past 50000 rows", "{ file = 'my rows é.txt' }"),
        ] {
            let error = gathered(FROM_A_FILE, rows).unwrap_err();
            assert!(error.cause().contains(cause), "{error}");
            let place = error.place().unwrap();
            assert_eq!(&place.text[place.span.clone()], underlined);
        }
    }

    #[test]
    fn only_a_refused_command_is_respelt() {
        let rows = gathered("[[guard]]\ndeny = 'rm a'\nallow = 'ls'\nrespell = true", "").unwrap();
        let respelt = Vec::from_iter(rows.iter().filter_map(|row| row.spelling_of.as_deref()));
        assert_eq!(respelt, vec!["rm a"; rows.len() - 2]);
        assert!(respelt.len() > 20);
    }
}
