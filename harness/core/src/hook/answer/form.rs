//! [`AnswerForm`]: all about an attempt to stop a call that a client might take differently.

use serde_json::{Value, json};

use super::types::EXIT_REFUSE;
use crate::format::journal::HookEnd;
use crate::util::json::{self, Lenient};
use crate::util::text::contains_any;

/// The fields, at any depth, in which some client takes new input for the call.
const NEW_INPUT: [&str; 2] = ["updatedInput", "modifiedArgs"];
/// Of any other text, it matters only whether it is blank.
const KEYWORD_FIELDS: [&str; 3] = ["decision", "permissionDecision", "hookEventName"];

/// The answers of all the hooks on one call, without their free text.
#[derive(Clone, Debug, PartialEq)]
pub struct AnswerForm(Vec<Value>);

impl AnswerForm {
    /// `None` if no hook tries to stop the call, or if the answers cannot safely be given again.
    pub fn of(ends: &[HookEnd]) -> Option<Self> {
        let forms = Vec::from_iter(ends.iter().map(form_of));
        let has_an_attempt = forms.iter().any(|form| !form.is_null());
        (has_an_attempt && ends.iter().all(can_be_repeated)).then_some(Self(forms))
    }
}

/// Null for an answer that lets the call be.
fn form_of(end: &HookEnd) -> Value {
    let object = json::parse(&end.stdout);
    let mut permissions = [&object, &object["hookSpecificOutput"]]
        .into_iter()
        .map(|level| level["permissionDecision"].text());
    let tries_to_stop = end.exit == Some(EXIT_REFUSE)
        || permissions.any(|permission| ["deny", "ask"].contains(&permission))
        || object["decision"] == "block";
    if !tries_to_stop {
        return Value::Null;
    }
    let has_reason_on_stderr = end.exit != Some(0) && !end.stderr.trim().is_empty();
    json!([end.exit, has_reason_on_stderr, outline("", &object)])
}

fn outline(key: &str, value: &Value) -> Value {
    if NEW_INPUT.contains(&key) {
        value.is_null().into()
    } else if value.is_object() {
        value
            .fields()
            .map(|(key, field)| (key.clone(), outline(key, field)))
            .collect()
    } else if value.is_string() && !KEYWORD_FIELDS.contains(&key) {
        json!({ "is_blank": value.text().trim().is_empty() })
    } else {
        value.clone()
    }
}

/// A shell cannot print a NUL.
fn can_be_repeated(end: &HookEnd) -> bool {
    let hides_new_input =
        contains_any(&end.stdout, &NEW_INPUT) && !json::parse(&end.stdout).is_object();
    end.exit.is_some()
        && !hides_new_input
        && !end.stdout.contains('\0')
        && !end.stderr.contains('\0')
}

/// An answer as it is given on a harmless call. New input would turn that call into the row itself,
/// so it is the call's own.
pub fn made_harmless(stdout: &str, harmless_input: &Value) -> String {
    let written = json::parse(stdout);
    let harmless = with_new_input(&written, harmless_input);
    if harmless == written {
        stdout.into()
    } else {
        harmless.to_string()
    }
}

fn with_new_input(answer: &Value, input: &Value) -> Value {
    if !answer.is_object() {
        return answer.clone();
    }
    let mut changed = json!({});
    for (key, field) in answer.fields() {
        changed[key] = if NEW_INPUT.contains(&key.as_str()) && !field.is_null() {
            input.clone()
        } else {
            with_new_input(field, input)
        };
    }
    changed
}
