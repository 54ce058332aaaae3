//! Tolerant reading of the JSON that clients and hooks send: what is missing reads as empty.

use serde_json::{Map, Value};

use super::text::without_bom;

pub trait Lenient {
    /// The string, or "".
    fn text(&self) -> &str;
    /// The elements of a list, or none.
    fn items(&self) -> &[Value];
    /// The fields of an object, or none.
    fn fields(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// Every string at any depth, in order.
    fn strings(&self) -> Vec<&str>;
    /// Whether any number at any depth is not zero.
    fn counts_something(&self) -> bool;
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn strings(&self) -> Vec<&str> {
        match self {
            Value::String(text) => vec![text],
            Value::Array(items) => items.iter().flat_map(Value::strings).collect(),
            Value::Object(fields) => fields.values().flat_map(Value::strings).collect(),
            Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
        }
    }

    fn counts_something(&self) -> bool {
        match self {
            Value::Number(number) => number.as_f64() != Some(0.0),
            Value::Array(items) => items.iter().any(Value::counts_something),
            Value::Object(fields) => fields.values().any(Value::counts_something),
            Value::Null | Value::Bool(_) | Value::String(_) => false,
        }
    }
}

/// The value, or null where the text is not JSON.
pub fn parse(text: &str) -> Value {
    serde_json::from_str(without_bom(text)).unwrap_or_default()
}

/// A settings file as JSON, whether its name says JSON or TOML; null where it cannot be read.
pub fn parse_settings(path: &str, text: &str) -> Value {
    if path.ends_with(".toml") {
        toml::from_str(text).unwrap_or_default()
    } else {
        parse(text)
    }
}

/// Sets a nested key, making objects on the way.
pub fn set(value: &mut Value, key: &[String], new: Value) {
    let mut place = value;
    for part in key {
        if !place.is_object() {
            *place = Value::Object(Map::new());
        }
        place = &mut place[part];
    }
    *place = new;
}
