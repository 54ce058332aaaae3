//! Checks an answer against a JSON Schema, with only the keywords that Codex's schemas use.
//!
//! Those are `type`, `const`, `enum`, `properties`, `additionalProperties`, `required`, `allOf` and
//! a local `$ref`. Any other is ignored.
//!
//! A receipt's schema is outside input, and a few references can stand for more checks than would
//! ever end. So the work has a budget, and a schema that exceeds it is not used.

use serde_json::{Map, Value};

use crate::hook::answer::{AnswerFlaw, SchemaProblem};
use crate::util::json::Lenient;

/// A step is a visit to one part of the schema, or to one entry of a list in it.
const MAX_STEPS: usize = 10_000;
const MAX_DEPTH: usize = 64;
/// One flaw voids the answer, so more than a few add nothing.
const MAX_FLAWS: usize = 16;

pub fn flaws(schema: &Value, answer: &Value) -> Vec<AnswerFlaw> {
    let mut checker = Checker {
        root: schema,
        steps_left: MAX_STEPS,
        path: Vec::new(),
        flaws: Vec::new(),
    };
    match checker.check(schema, answer, 0) {
        Ok(()) => checker.flaws,
        Err(UnusableSchema) => Vec::new(),
    }
}

/// It exceeds the budget, or refers to something that it does not hold.
struct UnusableSchema;

type Checked = Result<(), UnusableSchema>;

struct Checker<'a> {
    root: &'a Value,
    steps_left: usize,
    /// The keys that lead from the answer to the value in hand.
    path: Vec<&'a str>,
    flaws: Vec<AnswerFlaw>,
}

impl<'a> Checker<'a> {
    fn check(&mut self, schema: &'a Value, value: &'a Value, depth: usize) -> Checked {
        self.spend(1)?;
        if depth > MAX_DEPTH {
            return Err(UnusableSchema);
        }
        // The client reads a null as a field left out, which its schemas do not say.
        if value.is_null() {
            return Ok(());
        }
        // In the draft that these schemas follow, a reference hides the keywords beside it.
        if let Some(reference) = schema["$ref"].as_str() {
            let pointer = reference.strip_prefix('#').ok_or(UnusableSchema)?;
            let target = self.root.pointer(pointer).ok_or(UnusableSchema)?;
            return self.check(target, value, depth + 1);
        }

        self.check_type(schema, value)?;
        self.check_allowed_values(schema, value)?;
        if let Some(fields) = value.as_object() {
            self.check_fields(schema, fields, depth)?;
        }
        for part in schema["allOf"].items() {
            self.check(part, value, depth + 1)?;
        }
        Ok(())
    }

    fn check_type(&mut self, schema: &Value, value: &Value) -> Checked {
        let declared = &schema["type"];
        let types = if declared.is_string() {
            std::slice::from_ref(declared)
        } else {
            declared.items()
        };
        self.spend(types.len())?;
        if !types.is_empty() && !types.iter().any(|name| has_type(value, name.text())) {
            let names = types.iter().map(|name| name.text().into()).collect();
            self.note(SchemaProblem::WrongType(names));
        }
        Ok(())
    }

    fn check_allowed_values(&mut self, schema: &Value, value: &Value) -> Checked {
        if let Some(only) = schema.get("const")
            && only != value
        {
            self.note(SchemaProblem::WrongValue(vec![only.clone()]));
        }
        if let Some(allowed) = schema["enum"].as_array() {
            self.spend(allowed.len())?;
            if !allowed.contains(value) {
                self.note(SchemaProblem::WrongValue(allowed.clone()));
            }
        }
        Ok(())
    }

    fn check_fields(
        &mut self,
        schema: &'a Value,
        fields: &'a Map<String, Value>,
        depth: usize,
    ) -> Checked {
        let required = schema["required"].items();
        self.spend(required.len())?;
        for key in required.iter().map(Value::text) {
            if !fields.contains_key(key) {
                self.note(SchemaProblem::MissingField(key.into()));
            }
        }

        let properties = &schema["properties"];
        let for_others = &schema["additionalProperties"];
        for (key, field) in fields {
            let field_schema = properties.get(key).unwrap_or(for_others);
            if field_schema.is_object() {
                self.path.push(key);
                self.check(field_schema, field, depth + 1)?;
                self.path.pop();
            }
        }
        if *for_others == false
            && let Some(unknown) = fields.keys().find(|key| properties.get(key).is_none())
        {
            self.note(SchemaProblem::UnknownField(unknown.clone()));
        }
        Ok(())
    }

    fn spend(&mut self, steps: usize) -> Checked {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(UnusableSchema)?;
        Ok(())
    }

    fn note(&mut self, problem: SchemaProblem) {
        if self.flaws.len() < MAX_FLAWS {
            let path = self.path.iter().map(ToString::to_string).collect();
            self.flaws.push(AnswerFlaw::AgainstSchema { path, problem });
        }
    }
}

fn has_type(value: &Value, name: &str) -> bool {
    match name {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema() -> Value {
        json!({
            "additionalProperties": false,
            "properties": {
                "continue": { "type": "boolean" },
                "nested": { "allOf": [{ "$ref": "#/definitions/Nested" }] },
            },
            "definitions": {
                "Nested": {
                    "properties": { "event": { "const": "Stop" }, "say": { "enum": ["a", "b"] } },
                    "required": ["event"],
                },
            },
        })
    }

    fn flaw(path: &[&str], problem: SchemaProblem) -> AnswerFlaw {
        let path = path.iter().map(ToString::to_string).collect();
        AnswerFlaw::AgainstSchema { path, problem }
    }

    #[test]
    fn each_keyword_names_its_problem_and_the_place() {
        use SchemaProblem::{MissingField, UnknownField, WrongType, WrongValue};

        let cases = [
            (
                json!({ "stray": 1 }),
                flaw(&[], UnknownField("stray".into())),
            ),
            (
                json!({ "continue": "no" }),
                flaw(&["continue"], WrongType(vec!["boolean".into()])),
            ),
            (
                json!({ "nested": {} }),
                flaw(&["nested"], MissingField("event".into())),
            ),
            (
                json!({ "nested": { "event": "Other" } }),
                flaw(&["nested", "event"], WrongValue(vec![json!("Stop")])),
            ),
            (
                json!({ "nested": { "event": "Stop", "say": "c" } }),
                flaw(&["nested", "say"], WrongValue(vec![json!("a"), json!("b")])),
            ),
        ];
        for (answer, expected) in cases {
            assert_eq!(flaws(&schema(), &answer), [expected], "{answer}");
        }
    }

    #[test]
    fn a_known_field_may_be_null() {
        let answer = json!({ "continue": null, "nested": { "event": "Stop", "say": null } });
        assert_eq!(flaws(&schema(), &answer), []);
    }

    #[test]
    fn a_schema_that_refers_to_itself_is_not_used() {
        let looped = json!({ "required": ["a"], "allOf": [{ "$ref": "#" }] });
        assert_eq!(flaws(&looped, &json!({})), []);
    }

    #[test]
    fn a_schema_whose_references_multiply_is_not_used() {
        let mut levels = Vec::new();
        for level in 1..=20 {
            let next = json!({ "$ref": format!("#/levels/{level}") });
            levels.push(json!({ "allOf": [next, next, next] }));
        }
        levels.push(json!({ "required": ["a"] }));
        let schema = json!({ "$ref": "#/levels/0", "levels": levels });
        assert_eq!(flaws(&schema, &json!({})), []);
    }
}
