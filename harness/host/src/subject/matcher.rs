//! What a hook's matcher selects. This picks the action that should fire a hook; whether it fired is for the client.

use regex::Regex;

pub fn matches_all(matcher: &str) -> bool {
    matches!(matcher, "" | "*" | ".*")
}

/// The names of a matcher that is a plain list, which clients compare exactly.
pub fn names(matcher: &str) -> Option<Vec<&str>> {
    let plain = matcher
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_|,- ".contains(c));
    plain.then(|| matcher.split(['|', ',']).map(str::trim).collect())
}

/// The values that the matcher selects.
pub fn select<'a>(matcher: &str, values: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let values = values.into_iter();
    if matches_all(matcher) {
        return values.collect();
    }
    match (names(matcher), Regex::new(matcher)) {
        (Some(names), _) => values.filter(|value| names.contains(value)).collect(),
        (None, Ok(pattern)) => values.filter(|value| pattern.is_match(value)).collect(),
        // Clients know look-around and this engine does not, so such a matcher may select anything.
        (None, Err(_)) if looks_around(matcher) => values.collect(),
        (None, Err(_)) => Vec::new(),
    }
}

pub fn is_broken(matcher: &str) -> bool {
    !matches_all(matcher) && !looks_around(matcher) && Regex::new(matcher).is_err()
}

fn looks_around(matcher: &str) -> bool {
    ["(?!", "(?=", "(?<!", "(?<="]
        .iter()
        .any(|opening| matcher.contains(opening))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_exact_and_anything_else_is_a_pattern() {
        let tools = ["Bash", "Edit", "NotebookEdit"];
        assert_eq!(select("Edit|Write", tools), ["Edit"]);
        assert_eq!(select("Edit$", tools), ["Edit", "NotebookEdit"]);
        assert_eq!(select("*", tools), tools);
        assert!(select("Bash(touch *)", tools).is_empty() && select("bash", tools).is_empty());
        assert!(is_broken("Bash(") && !is_broken("^(?!Read)"));
    }
}
