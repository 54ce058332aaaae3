//! Where in a scenario's text a key stands.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub struct Spans<'a>(Option<Spanned<DeValue<'a>>>);

impl<'a> Spans<'a> {
    pub fn new(text: &'a str) -> Self {
        Self(
            DeTable::parse(text)
                .ok()
                .map(|table| Spanned::new(0..0, DeValue::Table(table.into_inner()))),
        )
    }

    /// From the key to the end of its value. A number in `path` picks an element of a list, and is skipped where a
    /// single value stands for the list. A path that leaves the document gives the last place that it reached.
    pub fn of(&self, path: &[&str]) -> Range<usize> {
        let (key, value) = self.find(path);
        key.start.min(value.start)..key.end.max(value.end)
    }

    /// The value alone.
    pub fn of_value(&self, path: &[&str]) -> Range<usize> {
        self.find(path).1
    }

    fn find(&self, path: &[&str]) -> (Range<usize>, Range<usize>) {
        let Some(mut value) = self.0.as_ref() else {
            return (0..0, 0..0);
        };
        let mut key = 0..0;
        for part in path {
            let next = match value.get_ref() {
                DeValue::Array(items) => part
                    .parse()
                    .ok()
                    .and_then(|index: usize| items.get(index))
                    .map(|item| (item.span(), item)),
                DeValue::Table(table) => table
                    .iter()
                    .find(|(name, _)| name.get_ref() == part)
                    .map(|(name, item)| (name.span(), item)),
                _ => None,
            };
            match next {
                Some(found) => (key, value) = found,
                None if *part == "0" => {}
                None => break,
            }
        }
        (key, value.span())
    }
}
