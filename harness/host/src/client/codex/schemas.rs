//! The output schemas that Codex's executable carries: one unknown field voids a whole answer.

use std::collections::BTreeMap;
use std::io::Read;

use serde_json::Value;

use crate::client::answer::Flaw;
use crate::json::{self, Lenient};

const OPENING: &str = "{\n  \"$schema\"";
const SUFFIX: &str = ".command.output";
const WINDOW: u64 = 1 << 20;

/// They stand together, so the search ends at the first stretch after them that has none.
pub fn extract(executable: &mut dyn Read) -> BTreeMap<String, String> {
    let (mut schemas, mut window) = (BTreeMap::new(), Vec::new());
    let Ok(opening) = regex::bytes::Regex::new(&regex::escape(OPENING)) else {
        return schemas;
    };
    while executable
        .take(WINDOW)
        .read_to_end(&mut window)
        .is_ok_and(|count| count > 0)
    {
        let before = schemas.len();
        for found in opening.find_iter(&window) {
            let first = serde_json::Deserializer::from_slice(&window[found.start()..])
                .into_iter::<Value>()
                .next();
            if let Some(schema) = first
                .and_then(Result::ok)
                .filter(|schema| schema["title"].text().ends_with(SUFFIX))
            {
                schemas.insert(schema["title"].text().to_owned(), schema.to_string());
            }
        }
        if before > 0 && schemas.len() == before {
            break;
        }
        window.drain(..window.len().saturating_sub(1 << 16));
    }
    schemas
}

pub fn violations(event: &str, output: &Value, schemas: &BTreeMap<String, String>) -> Vec<Flaw> {
    let is_for_event = |title: &str| {
        title
            .strip_suffix(SUFFIX)
            .is_some_and(|name| name.replace('-', "").eq_ignore_ascii_case(event))
    };
    let schema = schemas
        .iter()
        .find(|(title, _)| is_for_event(title))
        .map(|(_, schema)| json::parse(schema));
    let Some(validator) = schema
        .filter(|schema| is_small(schema, schema, 0, &mut 10_000))
        .and_then(|schema| jsonschema::validator_for(&schema).ok())
    else {
        return Vec::new();
    };
    // The client reads a null as a field left out, which its schemas do not say.
    let errors = validator
        .iter_errors(output)
        .filter(|error| !error.instance().is_null());
    errors
        .map(|error| {
            let place = error.instance_path().to_string().replace('/', ".");
            let place = if place.is_empty() {
                String::new()
            } else {
                format!(" at `{}`", &place[1..])
            };
            let what =
                format!("codex's schema for {event} refuses the whole answer{place}: {error}");
            Flaw::new(
                what,
                "remove or correct that field when the hook runs on codex",
            )
        })
        .collect()
}

/// A receipt's schema is outside input, and a few references can stand for more checks than would ever end.
fn is_small(value: &Value, root: &Value, depth: usize, nodes: &mut usize) -> bool {
    *nodes = nodes.saturating_sub(1);
    let may_go_on = *nodes > 0 && depth < 64;
    let mut inside = |inner: &Value| is_small(inner, root, depth + 1, nodes);
    match value {
        _ if !may_go_on => false,
        Value::Array(items) => items.iter().all(inside),
        Value::Object(fields) => fields.iter().all(|(key, field)| match key.as_str() {
            "$ref" => field
                .text()
                .strip_prefix('#')
                .filter(|to| !to.contains('%'))
                .and_then(|to| root.pointer(to))
                .is_some_and(&mut inside),
            "$dynamicRef" | "$recursiveRef" | "$id" => false,
            _ => inside(field),
        }),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_that_refers_to_itself_is_not_used() {
        let looped = serde_json::json!({ "allOf": [{ "$ref": "#" }] });
        assert!(!is_small(&looped, &looped, 0, &mut 10_000));
    }

    #[test]
    fn a_schema_that_straddles_two_reads_is_found_and_names_the_stray_field() {
        let schema = format!(
            "{OPENING}: \"http://json-schema.org/draft-07/schema#\", \"additionalProperties\": false, \"title\": \"pre-compact{SUFFIX}\"}}"
        );
        let executable = [
            vec![0xff; WINDOW as usize - 20],
            schema.into_bytes(),
            vec![0; 99],
        ]
        .concat();
        let schemas = extract(&mut executable.as_slice());
        let flaws = violations("PreCompact", &serde_json::json!({ "stray": 1 }), &schemas);
        assert!(flaws[0].what.contains("'stray'"), "{flaws:?}");
    }
}
