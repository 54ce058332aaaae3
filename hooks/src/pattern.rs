//! A user's regular expression, applied to JSON: `matches` in a rule, and `shared` in afk.toml.
//!
//! An error here is only the cause and the remedy. The caller adds the file, line and key.

use regex::Regex;

use crate::json::Json;

pub struct Pattern(Regex);

impl Pattern {
    /// Finds a syntax error for a fraction of what compiling costs.
    pub fn check_syntax(source: &str) -> Result<(), String> {
        // The kind alone is one line, where the full error draws the pattern over several.
        let cause = match regex_syntax::parse(source) {
            Ok(_) => return Ok(()),
            Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
            Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
            Err(error) => error.to_string(),
        };
        Err(format!(
            "not a regular expression ({cause}); \
             put a backslash before punctuation that is meant literally"
        ))
    }

    /// Compiles a source that has passed [`Self::check_syntax`]. It may still be too large.
    pub fn compile(source: &str) -> Result<Self, String> {
        match Regex::new(source) {
            Ok(regex) => Ok(Self(regex)),
            Err(error) => Err(format!("{error} Simplify the regular expression")),
        }
    }

    pub fn matches_empty_text(&self) -> bool {
        self.0.is_match("")
    }

    /// Tries the JSON as written, then each string in it. `null`, a missing value, never matches.
    ///
    /// In the decoded strings `^`, `"` and `\s` mean what a person expects.
    pub fn matches_json(&self, json: Json) -> bool {
        if json.is_null() {
            return false;
        }
        if !json.is_string() && self.0.is_match(json.raw()) {
            return true;
        }
        json.strings().any(|text| self.0.is_match(&text))
    }
}
