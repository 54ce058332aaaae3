//! Tolerant reading of the JSON that clients and hooks send: what is missing reads as empty.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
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

/// The value's text, unless it is blank or no text.
pub fn filled_text(value: &Value) -> Option<String> {
    let text = value.text();
    (!text.trim().is_empty()).then(|| text.into())
}

/// The value, or null where the text is not JSON.
pub fn parse(text: &str) -> Value {
    serde_json::from_str(without_bom(text)).unwrap_or_default()
}

/// One line of a client's protocol, or null where it is not JSON.
pub fn parse_frame(text: &str) -> Value {
    serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(text)))
        .unwrap_or_default()
}

/// JavaScript writes and reads the escape of half a character, as when a string is cut inside an
/// emoji. A Rust string cannot hold one, so each becomes U+FFFD.
pub fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    // An escaped backslash and a whole pair are matched too, so that they are stepped over.
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}";
        let half = r"\\u[dD][89a-fA-F][[:xdigit:]]{2}";
        Regex::new(&format!(r"\\\\|{pair}|({half})")).expect("the pattern is valid")
    });
    if !json.contains("\\ud") && !json.contains("\\uD") {
        return json.into();
    }
    ESCAPES.replace_all(json, |found: &Captures<'_>| match found.get(1) {
        Some(_) => r"\ufffd".to_owned(),
        None => found[0].to_owned(),
    })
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
