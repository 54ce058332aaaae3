//! What a hook's matcher selects.
//!
//! This picks the action that should fire a hook, and explains one that never fired. Whether a
//! hook did fire is only ever taken from the client.

use regex::Regex;

/// What a client allows in a matcher, besides names joined by `|` and a plain regular expression.
#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    /// A list may be joined by commas and hold spaces, as in `Edit, Write`.
    pub has_loose_lists: bool,
    pub has_look_around: bool,
    /// A `*` by itself selects everything, though it is no regular expression.
    pub has_star: bool,
    /// An expression may match a part of the value.
    pub matches_parts: bool,
}

pub fn selects_all(matcher: &str) -> bool {
    matches!(matcher, "" | "*" | ".*")
}

/// Whether any client would take the matcher to select the value.
pub fn selects(matcher: &str, value: &str) -> bool {
    selects_any(matcher, [value])
}

pub fn selects_any(matcher: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    Syntax::WIDEST.selects_any(matcher, values)
}

/// Whether no client could read it as a regular expression.
pub fn is_broken(matcher: &str) -> bool {
    !selects_all(matcher) && !looks_around(matcher) && Regex::new(matcher).is_err()
}

/// The names in a matcher that any client would take for a plain list.
pub fn exact_names(matcher: &str) -> Option<Vec<&str>> {
    Syntax::WIDEST.exact_names(matcher)
}

pub fn looks_around(matcher: &str) -> bool {
    ["(?!", "(?=", "(?<!", "(?<="]
        .iter()
        .any(|opening| matcher.contains(opening))
}

impl Syntax {
    pub const WIDEST: Self = Self {
        has_loose_lists: true,
        has_look_around: true,
        has_star: true,
        matches_parts: true,
    };

    pub fn selects_any(
        self,
        matcher: &str,
        values: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> bool {
        let mut values = values.into_iter();
        if selects_all(matcher) {
            return !self.lacks_star_for(matcher) && values.next().is_some();
        }
        if let Some(names) = self.exact_names(matcher) {
            return values.any(|value| names.contains(&value.as_ref()));
        }
        let expression = if self.matches_parts {
            Regex::new(matcher)
        } else {
            Regex::new(&format!("^(?:{matcher})$"))
        };
        match expression {
            Ok(pattern) => values.any(|value| pattern.is_match(value.as_ref())),
            // This engine has no look-around, so such a matcher may select anything.
            Err(_) => self.has_look_around && looks_around(matcher) && values.next().is_some(),
        }
    }

    pub fn lacks_star_for(self, matcher: &str) -> bool {
        matcher == "*" && !self.has_star
    }

    /// The names in a matcher that is a plain list, which clients compare exactly.
    pub fn exact_names(self, matcher: &str) -> Option<Vec<&str>> {
        let signs = if self.has_loose_lists { "_|,- " } else { "_|" };
        let is_plain = matcher
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || signs.contains(c));
        is_plain.then(|| matcher.split(['|', ',']).map(str::trim).collect())
    }
}
