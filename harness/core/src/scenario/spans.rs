//! Finds where a key stands in a scenario's text, so that an error or a finding can underline it.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::project::PROJECT;

/// A scenario's text, parsed with the position of everything in it.
pub struct Spans<'a> {
    /// `None` where the text is not TOML. Every span is then empty.
    document: Option<Spanned<DeValue<'a>>>,
}

/// A value with the span of its key. An element of a list is its own key.
struct Entry<'s, 'a> {
    key: Range<usize>,
    value: &'s Spanned<DeValue<'a>>,
}

impl<'a> Spans<'a> {
    pub fn new(text: &'a str) -> Self {
        let table = DeTable::parse(text).ok().map(Spanned::into_inner);
        Self {
            document: table.map(|table| Spanned::new(0..0, DeValue::Table(table))),
        }
    }

    /// From the key to the end of its value.
    ///
    /// A number in `path` picks an element of a list, and `0` is skipped where a single value
    /// stands for the list. A path that leaves the document gives the last place that it reached.
    /// A key that the file only inherits is found in its `[project]` table.
    pub fn of(&self, path: &[&str]) -> Range<usize> {
        let Some(Entry { key, value }) = self.find(path) else {
            return 0..0;
        };
        let value = value.span();
        key.start.min(value.start)..key.end.max(value.end)
    }

    /// The value alone.
    pub fn of_value(&self, path: &[&str]) -> Range<usize> {
        self.find(path).map_or(0..0, |entry| entry.value.span())
    }

    fn find(&self, path: &[&str]) -> Option<Entry<'_, 'a>> {
        let document = self.document.as_ref()?;
        let own = follow(document, path);
        if !own.is_whole
            && let Some(project) = child(document.get_ref(), PROJECT)
        {
            let inherited = follow(project.value, path);
            if inherited.is_whole {
                return Some(inherited.entry);
            }
        }
        Some(own.entry)
    }
}

/// How far a path could be followed.
struct Reached<'s, 'a> {
    entry: Entry<'s, 'a>,
    is_whole: bool,
}

fn follow<'s, 'a>(table: &'s Spanned<DeValue<'a>>, path: &[&str]) -> Reached<'s, 'a> {
    let mut entry = Entry {
        key: 0..0,
        value: table,
    };
    let mut is_whole = true;
    for part in path {
        match child(entry.value.get_ref(), part) {
            Some(found) => entry = found,
            None if *part == "0" => {}
            None => {
                is_whole = false;
                break;
            }
        }
    }
    Reached { entry, is_whole }
}

fn child<'s, 'a>(parent: &'s DeValue<'a>, part: &str) -> Option<Entry<'s, 'a>> {
    if let DeValue::Array(items) = parent {
        let index: usize = part.parse().ok()?;
        let value = items.get(index)?;
        return Some(Entry {
            key: value.span(),
            value,
        });
    }
    let (key, value) = parent.as_table()?.get_key_value(part)?;
    Some(Entry {
        key: key.span(),
        value,
    })
}
