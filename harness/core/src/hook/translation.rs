//! Hooks that are written in TOML or YAML, as JSON that remembers the lines it came from. So one
//! reader serves all three.

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::front_matter::Section;
use crate::util::text::LineIndex;

#[derive(Default)]
pub struct Translation {
    pub json: String,
    /// For each line of the JSON, in order, the line of the original.
    pub original_lines: Vec<usize>,
    /// The lists and objects that are still open, from the outermost.
    open: Vec<Container>,
}

struct Container {
    is_object: bool,
    /// In an object, keys and values both count.
    items: usize,
}

impl Translation {
    /// Starts a new line of the JSON with a key, a value or an opening bracket.
    fn write(&mut self, token: &str, original_line: usize) {
        if let Some(container) = self.open.last_mut() {
            if container.is_object && container.items % 2 == 1 {
                self.json.push(':');
            } else if container.items > 0 {
                self.json.push(',');
            }
            container.items += 1;
            self.json.push('\n');
        }
        self.json.push_str(token);
        self.original_lines.push(original_line);
    }

    fn write_value(&mut self, value: impl Into<Value>, original_line: usize) {
        self.write(&value.into().to_string(), original_line);
    }

    fn begin(&mut self, is_object: bool, original_line: usize) {
        self.write(if is_object { "{" } else { "[" }, original_line);
        self.open.push(Container {
            is_object,
            items: 0,
        });
    }

    fn end(&mut self) {
        if let Some(container) = self.open.pop() {
            self.json.push(if container.is_object { '}' } else { ']' });
        }
    }

    fn expects_key(&self) -> bool {
        let innermost = self.open.last();
        innermost.is_some_and(|container| container.is_object && container.items % 2 == 0)
    }

    fn write_toml(&mut self, value: &Spanned<DeValue<'_>>, lines: &LineIndex) {
        let line = lines.line_at(value.span().start);
        match value.get_ref() {
            DeValue::String(text) => self.write_value(text.as_ref(), line),
            DeValue::Integer(number) => self.write_value(number_or_text(number.as_str()), line),
            DeValue::Float(number) => self.write_value(number_or_text(number.as_str()), line),
            DeValue::Boolean(flag) => self.write_value(*flag, line),
            DeValue::Datetime(time) => self.write_value(time.to_string(), line),
            DeValue::Array(items) => {
                self.begin(false, line);
                for item in items.iter() {
                    self.write_toml(item, lines);
                }
                self.end();
            }
            DeValue::Table(table) => self.write_table(table, line, lines),
        }
    }

    fn write_table(&mut self, table: &DeTable<'_>, line: usize, lines: &LineIndex) {
        self.begin(true, line);
        for (key, value) in table.iter() {
            self.write_value(key.get_ref().as_ref(), line);
            self.write_toml(value, lines);
        }
        self.end();
    }
}

pub fn of_toml(text: &str) -> Result<Translation, toml::de::Error> {
    let table = DeTable::parse(text)?;
    let mut translation = Translation::default();
    translation.write_table(table.get_ref(), 1, &LineIndex::of(text));
    Ok(translation)
}

/// `None` for what is not valid YAML, or has an alias, or a list or a mapping as a key.
pub fn of_yaml(section: &Section) -> Option<Translation> {
    let mut translation = Translation::default();
    for parsed in Parser::new_from_str(&section.yaml) {
        let (event, span) = parsed.ok()?;
        let line = section.line + span.start.line().saturating_sub(1);
        let is_key = translation.expects_key();
        match event {
            Event::Scalar(text, ScalarStyle::Plain, ..) if !is_key => {
                translation.write_value(plain_scalar(&text), line);
            }
            Event::Scalar(text, ..) => translation.write_value(text.as_ref(), line),
            Event::SequenceStart(..) if !is_key => translation.begin(false, line),
            Event::MappingStart(..) if !is_key => translation.begin(true, line),
            Event::SequenceStart(..) | Event::MappingStart(..) | Event::Alias(_) => return None,
            Event::SequenceEnd | Event::MappingEnd => translation.end(),
            Event::DocumentEnd | Event::StreamEnd => break,
            Event::Nothing | Event::StreamStart | Event::DocumentStart(_) => {}
        }
    }
    Some(translation)
}

fn plain_scalar(text: &str) -> Value {
    match text {
        "" | "~" | "null" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => number_or_text(text),
    }
}

fn number_or_text(text: &str) -> Value {
    text.parse().map_or_else(|_| text.into(), Value::Number)
}
