//! Reads the form of answer that several clients share: exit 2 to refuse, or a JSON object with
//! `hookSpecificOutput`. A client's `Dialect` calls this, and adds what only it holds against one.

use serde_json::Value;

use super::types::{Answer, AnswerFlaw, EXIT_REFUSE, HookOutput, ReadingHabits, Unseen};
use crate::format::layout::KEPT_OUTPUT_BYTES;
use crate::hook::event::{Capabilities, Event, Role};
use crate::util::json::{self, Lenient, filled_text};
use crate::util::text::{near_miss, without_bom};

const TOP_FIELDS: [&str; 8] = [
    "hookSpecificOutput",
    "systemMessage",
    "decision",
    "reason",
    "continue",
    "stopReason",
    "terminalSequence",
    "rewakeSummary",
];
const NESTED_FIELDS: [&str; 5] = [
    "additionalContext",
    "permissionDecision",
    "permissionDecisionReason",
    "updatedInput",
    "hookEventName",
];
/// The nested fields that people put at the top level.
const OFTEN_MISPLACED: [Spellings; 3] = [
    Spellings {
        field: "additionalContext",
        snake_case: "additional_context",
    },
    Spellings {
        field: "permissionDecision",
        snake_case: "permission_decision",
    },
    Spellings {
        field: "updatedInput",
        snake_case: "updated_input",
    },
];
/// How many opening braces of a plain text are tried as the start of an answer.
const MAX_OPENINGS: usize = 64;
/// A client may cut a replacement of this length, so the model's requests need not hold it.
const LONG_REPLACEMENT: usize = 2000;

struct Spellings {
    field: &'static str,
    snake_case: &'static str,
}

/// What the output means on this event. If it is a JSON object, `own_flaws` is given that object,
/// and adds what only one client holds against it.
pub fn read(
    output: HookOutput<'_>,
    event: &Event,
    habits: ReadingHabits,
    own_flaws: impl FnOnce(&Value) -> Vec<AnswerFlaw>,
) -> Answer {
    let after_detaching = text_after_detaching(output.stdout.trim());
    let stdout = after_detaching.unwrap_or(output.stdout).trim();
    let mut reader = Reader {
        event_name: output.event,
        role: event.role,
        can: event.capabilities,
        answer: Answer {
            is_detached: after_detaching.is_some(),
            ..Answer::default()
        },
    };

    let json = if habits.takes_lone_surrogates {
        json::without_lone_surrogates(stdout)
    } else {
        stdout.into()
    };
    let reads_json = output.exit == 0 || habits.reads_json_on_any_exit;
    if reads_json && let Ok(object @ Value::Object(_)) = serde_json::from_str(&json) {
        reader.read_object(&object);
        reader.answer.flaws.extend(own_flaws(&object));
    } else if output.exit == 0 && !stdout.is_empty() && !is_cut_json(output.stdout) {
        reader.read_text(stdout);
    }

    if output.exit != 0 && !reader.answer.flaws.is_empty() {
        // The client drops such JSON, and goes by the exit code.
        reader.answer = Answer {
            is_detached: reader.answer.is_detached,
            ..Answer::default()
        };
    }
    // A refusal in JSON has its own reason, and stderr then goes nowhere.
    if output.exit == EXIT_REFUSE && reader.answer.refusal.is_none() {
        reader.read_exit_2(stdout, output.stderr.trim());
    }
    reader.answer
}

/// The client read all of it, so it is not called invalid for ending where the journal's copy does.
fn is_cut_json(stdout: &str) -> bool {
    stdout.len() >= KEPT_OUTPUT_BYTES && stdout.trim_start().starts_with('{')
}

/// What follows a first line of `{"async": true}`, if there is one.
fn text_after_detaching(stdout: &str) -> Option<&str> {
    let (first_line, rest) = stdout.split_once('\n').unwrap_or((stdout, ""));
    let detaches = first_line.contains("\"async\"") && json::parse(first_line)["async"] == true;
    detaches.then_some(rest)
}

struct Reader<'a> {
    event_name: &'a str,
    role: Role,
    can: Capabilities,
    answer: Answer,
}

impl Reader<'_> {
    fn flaw(&mut self, flaw: AnswerFlaw) {
        self.answer.flaws.push(flaw);
    }

    fn read_exit_2(&mut self, stdout: &str, stderr: &str) {
        // Plain output is lost with exit 2, so a hook that has some did not mean only a message.
        let loses_output = !stdout.is_empty() && !stdout.starts_with('{');
        if self.can.exit_2_is_message && !stderr.is_empty() && !loses_output {
            self.answer.message = Some(stderr.into());
        } else if !self.can.exit_2 {
            self.flaw(AnswerFlaw::Exit2Ignored);
        } else if stderr.is_empty() && !self.can.silent_exit_2 {
            self.flaw(AnswerFlaw::Exit2WithoutReason);
        } else {
            self.answer.refusal = Some(stderr.into());
        }
    }

    fn read_text(&mut self, stdout: &str) {
        if let Some(flaw) = flaw_in_text(stdout, self.can.plain_is_context) {
            self.flaw(flaw);
        } else if self.can.plain_is_context {
            self.answer.context = Some(stdout.into());
        } else if !self.can.plain_is_data {
            self.answer.unseen = Some(Unseen::PlainOutput);
        }
    }

    fn read_object(&mut self, object: &Value) {
        let nested = &object["hookSpecificOutput"];
        self.find_misplaced_fields(object, nested);
        self.find_misspelt_fields(object, &TOP_FIELDS);
        self.find_misspelt_fields(nested, &NESTED_FIELDS);
        if nested.is_object() && nested["hookEventName"] != self.event_name {
            let named = nested["hookEventName"].as_str().map(String::from);
            self.flaw(AnswerFlaw::WrongEventName(named));
        }
        self.read_decision(object);
        self.read_permission(object, nested);
        self.read_changes_to_the_call(nested);
        self.read_context(nested);
        self.read_halt(object);
        self.read_message(object);
    }

    fn find_misplaced_fields(&mut self, object: &Value, nested: &Value) {
        for Spellings { field, snake_case } in OFTEN_MISPLACED {
            // A hook for several clients may give each one's form, or a refusal in two forms.
            if nested.get(field).is_some() || object["decision"] == "block" {
                continue;
            }
            let misplaced = [field, snake_case]
                .into_iter()
                .find(|name| is_given(object, name));
            if let Some(written) = misplaced {
                self.flaw(AnswerFlaw::FieldAtTopLevel { written, field });
            }
        }
    }

    fn find_misspelt_fields(&mut self, object: &Value, known: &[&'static str]) {
        for (key, _) in object.fields() {
            if let Some(meant) = near_miss(key, known.iter().copied())
                && object.get(meant).is_none()
            {
                self.flaw(AnswerFlaw::MisspeltField {
                    written: key.clone(),
                    meant,
                });
            }
        }
    }

    fn read_decision(&mut self, object: &Value) {
        match object["decision"].as_str() {
            Some("block") if self.can.block => {
                self.answer.refusal = Some(object["reason"].text().into());
            }
            Some("block") => self.flaw(AnswerFlaw::BlockIgnored),
            Some("approve") | None => {}
            Some(other) => self.flaw(AnswerFlaw::UnknownDecision(other.into())),
        }
    }

    fn read_permission(&mut self, object: &Value, nested: &Value) {
        if self.role == Role::GatesTool {
            self.answer.asks_user = nested["permissionDecision"] == "ask";
            let reason = filled_text(&nested["permissionDecisionReason"]);
            self.answer.reason_to_ask = reason.clone().filter(|_| self.answer.asks_user);
            self.answer.approves =
                nested["permissionDecision"] == "allow" || object["decision"] == "approve";
            if nested["permissionDecision"] == "deny" {
                self.answer.refusal = reason.or_else(|| Some(object["reason"].text().into()));
            }
        }
        if self.role == Role::AnswersApproval {
            let decision = &nested["decision"];
            self.answer.approves = decision["behavior"] == "allow";
            if decision["behavior"] == "deny" {
                self.answer.refusal = Some(decision["message"].text().into());
            }
        }
    }

    fn read_changes_to_the_call(&mut self, nested: &Value) {
        let rewrite = nested
            .get("updatedInput")
            .or(nested["decision"].get("updatedInput"));
        self.answer.rewrite = rewrite.cloned();

        let texts = nested["updatedToolOutput"].strings();
        if let Some(longest) = texts.into_iter().max_by_key(|text| text.len())
            && !longest.trim().is_empty()
            && longest.len() < LONG_REPLACEMENT
        {
            self.answer.replacement = Some(longest.into());
        }
    }

    fn read_context(&mut self, nested: &Value) {
        match filled_text(&nested["additionalContext"]) {
            Some(_) if !self.can.context => self.flaw(AnswerFlaw::ContextIgnored),
            context => self.answer.context = context,
        }
    }

    fn read_halt(&mut self, object: &Value) {
        if object["continue"] != false {
            return;
        }
        if self.can.halt {
            self.answer.halt = Some(object["stopReason"].text().into());
        } else {
            self.flaw(AnswerFlaw::HaltIgnored);
        }
    }

    fn read_message(&mut self, object: &Value) {
        match filled_text(&object["systemMessage"]) {
            Some(_) if !self.can.message => self.answer.unseen = Some(Unseen::SystemMessage),
            message => self.answer.message = message,
        }
        // Text in an object with no known field was meant for somebody.
        if !has_any(object, &TOP_FIELDS)
            && let Some((key, _)) = object
                .fields()
                .find(|(_, value)| filled_text(value).is_some())
        {
            self.answer.unseen = Some(Unseen::UnknownField(key.clone()));
        }
    }
}

/// What is wrong with output that is no JSON object, if it was meant as one. It `may_be_prose` on
/// an event where plain output is for the model.
pub fn flaw_in_text(stdout: &str, may_be_prose: bool) -> Option<AnswerFlaw> {
    if has_answer_within(stdout, may_be_prose) {
        return Some(AnswerFlaw::TextAroundJson);
    }
    let names_a_field = TOP_FIELDS.iter().any(|field| stdout.contains(field));
    if !stdout.starts_with('{') || !names_a_field {
        return None;
    }
    let error = serde_json::from_str::<Value>(stdout).err()?;
    Some(AnswerFlaw::InvalidJson(error.to_string()))
}

fn has_answer_within(stdout: &str, may_be_prose: bool) -> bool {
    for (start, _) in stdout.match_indices('{').take(MAX_OPENINGS) {
        let (before, rest) = stdout.split_at(start);
        // Prose for the model may quote an answer. There, an object counts only if it comes first,
        // or last on lines of its own.
        let stands_alone =
            without_bom(before).is_empty() || (before.ends_with('\n') && rest.ends_with('}'));
        if (stands_alone || !may_be_prose) && begins_with_an_answer(rest) {
            return true;
        }
    }
    false
}

fn begins_with_an_answer(text: &str) -> bool {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let Some(Ok(first)) = values.next() else {
        return false;
    };
    has_any(&first, &TOP_FIELDS) || has_any(&first, &NESTED_FIELDS)
}

fn has_any(object: &Value, fields: &[&str]) -> bool {
    fields.iter().any(|field| object.get(field).is_some())
}

fn is_given(object: &Value, field: &str) -> bool {
    object.get(field).is_some_and(|value| value != "")
}
