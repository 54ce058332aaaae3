//! The JSON Schemas for answers that Codex's executable carries. The client voids a whole answer
//! that does not fit, be it for one unknown field.

use std::io::Read;

use regex::bytes::Regex;
use serde_json::Value;

use super::schema_check;
use crate::format::journal::Schemas;
use crate::hook::answer::AnswerFlaw;
use crate::util::json::{self, Lenient};

/// How each schema begins in the executable.
const OPENING: &str = "{\n  \"$schema\"";
/// A schema's title is its event's name, in lower case with hyphens, and then this.
const TITLE_SUFFIX: &str = ".command.output";
/// How much of the executable is read at a time.
const CHUNK_BYTES: u64 = 1 << 20;
/// How much of a chunk is searched again with the next, for a schema that straddles the two.
const OVERLAP_BYTES: usize = 1 << 16;

pub fn extract(executable: &mut dyn Read) -> Schemas {
    let opening = Regex::new(&regex::escape(OPENING)).expect("an escaped text is a valid pattern");
    let mut schemas = Schemas::new();
    let mut window = Vec::new();
    while let Ok(1..) = executable.take(CHUNK_BYTES).read_to_end(&mut window) {
        let known = schemas.len();
        for found in opening.find_iter(&window) {
            let schema = leading_json(&window[found.start()..]);
            let title = schema["title"].text();
            if title.ends_with(TITLE_SUFFIX) {
                schemas.insert(title.into(), schema.to_string());
            }
        }
        // They stand together, so the search ends at the first chunk after them that has none.
        if known > 0 && schemas.len() == known {
            break;
        }
        window.drain(..window.len().saturating_sub(OVERLAP_BYTES));
    }
    schemas
}

/// What the event's schema holds against this answer.
pub fn flaws(event: &str, answer: &Value, schemas: &Schemas) -> Vec<AnswerFlaw> {
    match schemas.iter().find(|(title, _)| is_title_for(title, event)) {
        Some((_, schema)) => schema_check::flaws(&json::parse(schema), answer),
        None => Vec::new(),
    }
}

fn is_title_for(title: &str, event: &str) -> bool {
    let name = title.strip_suffix(TITLE_SUFFIX);
    name.is_some_and(|name| name.replace('-', "").eq_ignore_ascii_case(event))
}

/// The JSON value with which these bytes begin, or null.
fn leading_json(bytes: &[u8]) -> Value {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
    values.next().and_then(Result::ok).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::hook::answer::SchemaProblem;

    #[test]
    fn a_schema_that_straddles_two_reads_is_found_and_names_the_stray_field() {
        let schema = format!(
            "{OPENING}: \"http://json-schema.org/draft-07/schema#\", \
             \"additionalProperties\": false, \"title\": \"pre-compact{TITLE_SUFFIX}\"}}"
        );
        let mut executable = vec![0xff; CHUNK_BYTES as usize - 20];
        executable.extend(schema.bytes());
        executable.extend([0; 99]);

        let schemas = extract(&mut executable.as_slice());
        let answer = json!({ "stray": 1 });
        let expected = AnswerFlaw::AgainstSchema {
            path: Vec::new(),
            problem: SchemaProblem::UnknownField("stray".into()),
        };
        assert_eq!(flaws("PreCompact", &answer, &schemas), [expected]);
        assert_eq!(flaws("PostCompact", &answer, &schemas), []);
    }
}
