//! Words for why a client ignores a hook's answer, or shows it to nobody.

use super::words::Diagnosis;
use crate::client::Profile;
use crate::hook::Role;
use crate::hook::answer::{AnswerFlaw, SchemaProblem, Unseen};
use crate::util::text::excerpt;

const SEE_THE_TABLE: &str = "see docs/clients.md";

pub fn of_flaw(flaw: &AnswerFlaw, event: &str, client: &Profile) -> Diagnosis {
    let name = client.name;
    match flaw {
        AnswerFlaw::Exit2Ignored => Diagnosis::new(
            format!("exit 2 refuses nothing on {event}"),
            format!("exit 0, and answer in the JSON form that this event has; {SEE_THE_TABLE}"),
        ),
        AnswerFlaw::Exit2WithoutReason => Diagnosis::new(
            format!("{name} ignores exit 2 when stderr is empty"),
            "print the reason to stderr before `exit 2`",
        ),
        AnswerFlaw::TextAroundJson => Diagnosis::new(
            "there is text around the JSON, so the client reads none of it as an answer",
            "print the JSON object and nothing else on stdout; send other text to stderr",
        ),
        AnswerFlaw::InvalidJson(error) => Diagnosis::new(
            format!("the answer is not valid JSON ({error})"),
            "build the answer with a JSON library, so that quotes and line ends are escaped",
        ),
        AnswerFlaw::FieldAtTopLevel { written, field } => {
            let nested = format!(r#"{{"hookEventName": "{event}", "{field}": …}}"#);
            Diagnosis::new(
                format!("`{written}` stands at the top level, where the client does not look"),
                format!(r#"print {{"hookSpecificOutput": {nested}}}"#),
            )
        }
        AnswerFlaw::FieldNested(field) => Diagnosis::new(
            format!("`{field}` stands inside `hookSpecificOutput`, where the client does not look"),
            "move it to the top level",
        ),
        AnswerFlaw::OnlyAtTopLevel(field) => Diagnosis::new(
            format!("{name} drops `{field}` inside `hookSpecificOutput` on {event}"),
            format!("on {name}, give `{field}` at the top level of the answer"),
        ),
        AnswerFlaw::PlainContextIgnored => Diagnosis::new(
            format!("{name} gives the model no plain output"),
            format!("on {name}, print {}", client.context_answer(event, "…")),
        ),
        AnswerFlaw::PlainOutputRefuses => Diagnosis::new(
            format!("{name} refuses the call when output on {event} is no JSON"),
            "print nothing on stdout, or one JSON object; send other text to stderr",
        ),
        AnswerFlaw::MisspeltField { written, meant } => Diagnosis::new(
            format!("the client has no field `{written}`"),
            format!("write `{meant}`"),
        ),
        AnswerFlaw::WrongEventName(named) => {
            let what = match named {
                Some(other) => format!("`hookEventName` is \"{other}\" in an answer to {event}"),
                None => "`hookSpecificOutput` has no `hookEventName`".into(),
            };
            Diagnosis::new(what, format!("set \"hookEventName\": \"{event}\""))
        }
        AnswerFlaw::BlockIgnored => Diagnosis::new(
            format!("`decision: \"block\"` refuses nothing on {event}"),
            SEE_THE_TABLE,
        ),
        AnswerFlaw::UnknownDecision(decision) => Diagnosis::new(
            format!("`decision` cannot be \"{decision}\""),
            "write \"block\" to refuse, or leave it out",
        ),
        AnswerFlaw::PermissionDecisionIgnored => {
            let gates = events_with(client, &[Role::GatesTool]);
            Diagnosis::new(
                format!("`permissionDecision` counts only on {gates}, not on {event}"),
                format!("use this event's own form; {SEE_THE_TABLE}"),
            )
        }
        AnswerFlaw::UnknownPermissionDecision(decision) => Diagnosis::new(
            format!("`permissionDecision` cannot be {decision}"),
            "write \"allow\", \"deny\" or \"ask\"",
        ),
        AnswerFlaw::ContextIgnored => {
            let better = events_with(client, &[Role::OpensSession, Role::GatesPrompt]);
            Diagnosis::new(
                format!("{event} cannot add context"),
                format!("add the context on {better}"),
            )
        }
        AnswerFlaw::HaltIgnored => Diagnosis::new(
            format!("`continue: false` stops nothing on {event}"),
            SEE_THE_TABLE,
        ),
        AnswerFlaw::AgainstSchema { path, problem } => {
            let place = if path.is_empty() {
                String::new()
            } else {
                format!(" at `{}`", path.join("."))
            };
            let problem = of_schema_problem(problem);
            Diagnosis::new(
                format!("{name}'s schema for {event} refuses the whole answer{place}: {problem}"),
                format!("remove or correct that field when the hook runs on {name}"),
            )
        }
        AnswerFlaw::ClientComplained(complaint) => {
            let fix = if complaint.contains("null") {
                "leave the field out, in place of null".into()
            } else {
                format!("answer in a form that this event accepts; {SEE_THE_TABLE}")
            };
            Diagnosis::new(format!("{name} says: {}", excerpt(complaint)), fix)
        }
        AnswerFlaw::ReplacementIgnored => Diagnosis::new(
            "the model got the tool's own output, and not the replacement",
            "give `updatedToolOutput` the shape of the `tool_response` in the hook's input",
        ),
    }
}

fn of_schema_problem(problem: &SchemaProblem) -> String {
    match problem {
        SchemaProblem::UnknownField(field) => format!("it has no field `{field}`"),
        SchemaProblem::MissingField(field) => format!("it needs the field `{field}`"),
        SchemaProblem::WrongType(types) => format!("that must be of type {}", types.join(" or ")),
        SchemaProblem::WrongValue(values) => {
            let values: Vec<String> = values.iter().map(ToString::to_string).collect();
            format!("that must be {}", values.join(" or "))
        }
    }
}

fn events_with(client: &Profile, roles: &[Role]) -> String {
    let names: Vec<&str> = roles
        .iter()
        .flat_map(|role| client.events.names_with(*role))
        .collect();
    names.join(" or ")
}

pub fn of_unseen(unseen: &Unseen, event: &str) -> Diagnosis {
    let output = match unseen {
        Unseen::ReasonOnStderr => {
            return Diagnosis::new(
                "neither the user nor the model sees the reason on stderr",
                "exit 0, and give the refusal with its reason in JSON",
            );
        }
        Unseen::PlainOutput => format!("plain output on {event}"),
        Unseen::SystemMessage => format!("a `systemMessage` on {event}"),
        Unseen::UnknownField(key) => format!("`{key}`, which is no field of an answer"),
    };
    Diagnosis::new(
        format!("neither the user nor the model sees {output}"),
        "use `systemMessage` for the user, `additionalContext` for the model, or stderr for a log",
    )
}
