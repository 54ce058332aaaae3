//! What a hook's matcher selects.
//!
//! This picks the action that should fire a hook, and explains one that never fired. Whether a
//! hook did fire is only ever taken from the client.

use regex::Regex;

pub fn selects_all(matcher: &str) -> bool {
    matches!(matcher, "" | "*" | ".*")
}

pub fn selects(matcher: &str, value: &str) -> bool {
    selects_any(matcher, [value])
}

pub fn selects_any(matcher: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    let mut values = values.into_iter();
    if selects_all(matcher) {
        return values.next().is_some();
    }
    if let Some(names) = exact_names(matcher) {
        return values.any(|value| names.contains(&value.as_ref()));
    }
    match Regex::new(matcher) {
        Ok(pattern) => values.any(|value| pattern.is_match(value.as_ref())),
        // Clients know look-around and this engine does not, so such a matcher may select anything.
        Err(_) => looks_around(matcher) && values.next().is_some(),
    }
}

/// Whether no client could read it as a regular expression.
pub fn is_broken(matcher: &str) -> bool {
    !selects_all(matcher) && !looks_around(matcher) && Regex::new(matcher).is_err()
}

/// The names in a matcher that is a plain list, which clients compare exactly.
pub fn exact_names(matcher: &str) -> Option<Vec<&str>> {
    let is_plain = matcher
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_|,- ".contains(c));
    is_plain.then(|| matcher.split(['|', ',']).map(str::trim).collect())
}

fn looks_around(matcher: &str) -> bool {
    ["(?!", "(?=", "(?<!", "(?<="]
        .iter()
        .any(|opening| matcher.contains(opening))
}
