//! Tolerant reading of the JSON that clients and hooks send: what is missing reads as empty.

use serde_json::Value;

pub trait Lenient {
    /// The string, or "".
    fn text(&self) -> &str;
    /// The elements, or none.
    fn items(&self) -> &[Value];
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

    fn strings(&self) -> Vec<&str> {
        match self {
            Value::String(text) => vec![text],
            Value::Array(items) => items.iter().flat_map(Value::strings).collect(),
            Value::Object(fields) => fields.values().flat_map(Value::strings).collect(),
            _ => Vec::new(),
        }
    }

    fn counts_something(&self) -> bool {
        match self {
            Value::Number(number) => number.as_f64() != Some(0.0),
            Value::Array(items) => items.iter().any(Value::counts_something),
            Value::Object(fields) => fields.values().any(Value::counts_something),
            _ => false,
        }
    }
}

/// The value, or null where the text is not JSON.
pub fn parse(text: &str) -> Value {
    serde_json::from_str(crate::util::text::without_bom(text)).unwrap_or_default()
}

/// A settings file as JSON, whether it is JSON or TOML; null where it is neither.
pub fn parse_settings(path: &str, text: &str) -> Value {
    if path.ends_with(".toml") {
        toml::from_str(text).unwrap_or_default()
    } else {
        parse(text)
    }
}

/// Sets a nested key, making objects on the way.
pub fn set(value: &mut Value, key: &[String], new: Value) {
    let place = key.iter().fold(value, |value, part| {
        if !value.is_object() {
            *value = Value::Null;
        }
        &mut value[part]
    });
    *place = new;
}
