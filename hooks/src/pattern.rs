//! A user's regular expression over JSON: `matches` in a rule, `shared` in afk.toml.

use regex::Regex;

use crate::json::Json;

pub struct Pattern(Regex);

impl Pattern {
    /// Finds a syntax error for a fraction of what compiling costs.
    pub fn check(source: &str) -> Result<(), String> {
        let cause = match regex_syntax::parse(source) {
            Ok(_) => return Ok(()),
            Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
            Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
            Err(error) => error.to_string(),
        };
        Err(format!("not a regular expression ({cause}); put a backslash before punctuation that is meant literally"))
    }

    pub fn compile(source: &str) -> Result<Self, String> {
        Regex::new(source).map(Self).map_err(|error| format!("{error} Simplify the regular expression"))
    }

    pub fn finds_in_text(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    /// Tries the JSON as written, then each string in it, where `^`, `"` and `\s` mean what a person expects.
    pub fn finds_in(&self, json: Json) -> bool {
        let structured = !json.raw().starts_with('"');
        (structured && self.0.is_match(json.raw())) || json.strings().any(|text| self.0.is_match(&text))
    }
}
