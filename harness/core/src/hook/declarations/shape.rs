//! Whether a piece of JSON has the shape that belongs in its place among the hooks.

use serde_json::Value;
use serde_json::value::RawValue;

use super::json_file::{elements, fields};
use crate::util::json::{self, Lenient};

/// An object with one of these keys is meant as a hook.
const HANDLER_KEYS: [&str; 5] = ["command", "event", "matcher", "prompt", "type"];

/// Whether it holds nothing, as with `null`, `""`, `[]` or `{}`.
pub fn is_blank(raw: &RawValue) -> bool {
    is_blank_value(&json::parse(raw.get()))
}

pub fn is_blank_value(value: &Value) -> bool {
    let is_flag_or_number = value.is_boolean() || value.is_number();
    !is_flag_or_number
        && value.text().is_empty()
        && value.items().is_empty()
        && value.fields().next().is_none()
}

/// False for a list, a text, or one handler by itself.
pub fn is_table_of_events(raw: &RawValue) -> bool {
    let keys = fields(raw);
    let is_handler = HANDLER_KEYS.iter().any(|key| keys.contains_key(*key));
    is_blank(raw) || (!keys.is_empty() && !is_handler)
}

/// What stands under an event and is neither a group nor a handler, if anything does.
pub fn malformed_group<'r>(
    event: &str,
    value: &'r RawValue,
    takes_bare_handlers: bool,
) -> Option<&'r RawValue> {
    // Other keys hold comments and settings.
    if !event.starts_with(char::is_uppercase) || is_blank(value) {
        return None;
    }
    let groups = elements(value);
    if groups.is_empty() {
        return Some(value);
    }
    groups
        .into_iter()
        .filter(|group| !(takes_bare_handlers && is_handler(group)))
        .find(|group| is_malformed_group(group))
}

/// Whether it is an object that is no group of handlers.
pub fn is_handler(raw: &RawValue) -> bool {
    let keys = fields(raw);
    !keys.is_empty() && !keys.contains_key("hooks")
}

fn is_malformed_group(group: &RawValue) -> bool {
    let keys = fields(group);
    match keys.get("hooks") {
        Some(handlers) => !is_blank(handlers) && elements(handlers).is_empty(),
        None if keys.is_empty() => !is_blank(group),
        // A handler with a command is read all the same, and has a defect of its own.
        None if keys.contains_key("command") => false,
        None => HANDLER_KEYS.iter().any(|key| keys.contains_key(*key)),
    }
}
