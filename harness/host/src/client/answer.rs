//! What a hook meant by its exit code and output, and whether a client acts on that form.
//!
//! This reads intent only. Whether an answer took effect is judged from what the client then did.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Client;
use crate::json::Lenient;

/// The answers that a client acts on, for one event.
#[derive(Clone, Copy, Debug, Default)]
pub struct Powers {
    /// Plain stdout reaches the model.
    pub plain: bool,
    /// `hookSpecificOutput.additionalContext` does.
    pub context: bool,
    /// Exit 2 refuses.
    pub exit_2: bool,
    /// Exit 2 refuses even with nothing on stderr.
    pub silent_exit_2: bool,
    /// `decision: "block"` refuses.
    pub block: bool,
    /// `continue: false` stops something.
    pub halt: bool,
    /// The user sees a `systemMessage`.
    pub message: bool,
    /// Plain stdout is the answer itself, such as a path.
    pub plain_is_data: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// The reason given for a refusal, in a form that counts.
    pub refusal: Option<String>,
    pub halt: Option<String>,
    pub asks: bool,
    pub rewrite: Option<Value>,
    /// The longest text of what it puts in place of a tool's output.
    pub replacement: Option<String>,
    pub context: Option<String>,
    pub message: Option<String>,
    /// Output that nobody sees.
    pub unseen: Option<String>,
    pub flaws: Vec<Flaw>,
    /// Its first line asked the client not to wait for it.
    pub detached: bool,
}

/// Why a client ignores an answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Flaw {
    pub what: String,
    pub fix: String,
}

impl Flaw {
    pub fn new(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            fix: fix.into(),
        }
    }
}

/// Fields that count only inside `hookSpecificOutput`, and how each is misspelt outside it.
const NESTED: [(&str, &[&str]); 3] = [
    (
        "additionalContext",
        &["additionalContext", "additional_context"],
    ),
    (
        "permissionDecision",
        &["permissionDecision", "permission_decision"],
    ),
    ("updatedInput", &["updatedInput", "updated_input"]),
];
const NESTED_FIELDS: [&str; 5] = [
    "additionalContext",
    "permissionDecision",
    "permissionDecisionReason",
    "updatedInput",
    "hookEventName",
];
const TOP_FIELDS: [&str; 6] = [
    "hookSpecificOutput",
    "systemMessage",
    "decision",
    "reason",
    "continue",
    "stopReason",
];

pub struct Said<'a> {
    pub event: &'a str,
    pub exit: i32,
    pub stdout: &'a str,
    pub stderr: &'a str,
}

pub fn read(client: &dyn Client, said: &Said<'_>, schemas: &BTreeMap<String, String>) -> Answer {
    let (event, stdout, powers) = (said.event, said.stdout.trim(), client.powers(said.event));
    let mut answer = Answer::default();
    let (first_line, rest) = stdout.split_once('\n').unwrap_or((stdout, ""));
    answer.detached =
        first_line.contains("\"async\"") && crate::json::parse(first_line)["async"] == true;
    let stdout = if answer.detached { rest.trim() } else { stdout };
    match (said.exit, serde_json::from_str::<Value>(stdout)) {
        (2, _) if !powers.exit_2 => {
            let fix =
                "exit 0, and answer in the JSON form that this event has; see docs/clients.md";
            answer
                .flaws
                .push(Flaw::new(format!("exit 2 refuses nothing on {event}"), fix));
        }
        (2, _) if said.stderr.trim().is_empty() && !powers.silent_exit_2 => {
            let what = format!("{} ignores exit 2 when stderr is empty", client.name());
            answer.flaws.push(Flaw::new(
                what,
                "print the reason to stderr before `exit 2`",
            ));
        }
        (2, _) => answer.refusal = Some(said.stderr.trim().into()),
        (_, Ok(output)) if output.is_object() => {
            answer.flaws = client.flaws(event, &output, schemas);
            read_object(&mut answer, event, &output, powers);
        }
        (0, _) => read_text(&mut answer, event, stdout, powers),
        _ => {}
    }
    answer
}

fn read_text(answer: &mut Answer, event: &str, stdout: &str, powers: Powers) {
    let is_answer = |value: Value| {
        TOP_FIELDS
            .iter()
            .chain(&NESTED_FIELDS)
            .any(|field| value.get(field).is_some())
    };
    let mut openings = stdout.match_indices('{').take(64);
    let first_value = |at: usize| {
        serde_json::Deserializer::from_str(&stdout[at..])
            .into_iter::<Value>()
            .next()
    };
    // Prose for the model may quote an answer, so there only an object on lines of its own counts.
    let stands_alone = |at: usize| {
        let first = stdout[..at].trim_start_matches('\u{feff}').is_empty();
        first || (stdout[..at].ends_with('\n') && stdout.ends_with('}'))
    };
    let embedded = |(at, _): (usize, &str)| {
        (!powers.plain || stands_alone(at))
            && first_value(at).is_some_and(|value| value.is_ok_and(is_answer))
    };
    if openings.any(embedded) {
        let fix = "print the JSON object and nothing else on stdout; send other text to stderr";
        answer.flaws.push(Flaw::new(
            "there is text around the JSON, so the client reads none of it as an answer",
            fix,
        ));
    } else if stdout.starts_with('{') && TOP_FIELDS.iter().any(|field| stdout.contains(field)) {
        let error = serde_json::from_str::<Value>(stdout)
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default();
        let fix = "build the answer with a JSON library, so that quotes and line ends are escaped";
        answer.flaws.push(Flaw::new(
            format!("the answer is not valid JSON ({error})"),
            fix,
        ));
    } else if powers.plain && !stdout.is_empty() {
        answer.context = Some(stdout.into());
    } else if !stdout.is_empty() && !powers.plain_is_data {
        answer.unseen = Some(format!("plain output on {event}"));
    }
}

fn read_object(answer: &mut Answer, event: &str, output: &Value, powers: Powers) {
    let nested = &output["hookSpecificOutput"];
    let filled = |value: &Value| {
        value
            .as_str()
            .filter(|text| !text.trim().is_empty())
            .map(String::from)
    };
    let wrap = |field: &str| {
        format!(
            "print {{\"hookSpecificOutput\": {{\"hookEventName\": \"{event}\", \"{field}\": …}}}}"
        )
    };
    let mut flaws = Vec::new();

    for (field, spellings) in NESTED {
        let stray = spellings
            .iter()
            .find(|spelling| output.get(spelling).is_some_and(|value| value != ""));
        // A hook for several clients may give each form, or a refusal in two.
        if let Some(stray) =
            stray.filter(|_| nested.get(field).is_none() && output["decision"] != "block")
        {
            flaws.push(Flaw::new(
                format!("`{stray}` stands at the top level, where the client does not look"),
                wrap(field),
            ));
        }
    }
    for (object, known) in [(output, &TOP_FIELDS[..]), (nested, &NESTED_FIELDS[..])] {
        for key in object
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.keys())
        {
            let meant = crate::text::near_miss(key, known.iter().copied())
                .filter(|meant| object.get(meant).is_none());
            flaws.extend(meant.map(|meant| {
                Flaw::new(
                    format!("the client has no field `{key}`"),
                    format!("write `{meant}`"),
                )
            }));
        }
    }
    if nested.is_object() && nested["hookEventName"] != event {
        let what = match nested["hookEventName"].as_str() {
            Some(other) => format!("`hookEventName` is \"{other}\" in an answer to {event}"),
            None => "`hookSpecificOutput` has no `hookEventName`".into(),
        };
        flaws.push(Flaw::new(
            what,
            format!("set \"hookEventName\": \"{event}\""),
        ));
    }
    match output["decision"].as_str() {
        Some("block") if powers.block => answer.refusal = Some(output["reason"].text().into()),
        Some("block") => flaws.push(Flaw::new(
            format!("`decision: \"block\"` refuses nothing on {event}"),
            "see docs/clients.md",
        )),
        Some("approve") | None => {}
        Some(other) => flaws.push(Flaw::new(
            format!("`decision` cannot be \"{other}\""),
            "write \"block\" to refuse, or leave it out",
        )),
    }
    if event == "PreToolUse" {
        match nested["permissionDecision"].text() {
            "deny" => answer.refusal = Some(nested["permissionDecisionReason"].text().into()),
            "ask" => answer.asks = true,
            _ => {}
        }
    }
    if event == "PermissionRequest" && nested["decision"]["behavior"] == "deny" {
        answer.refusal = Some(nested["decision"]["message"].text().into());
    }
    answer.rewrite = nested
        .get("updatedInput")
        .or(nested["decision"].get("updatedInput"))
        .cloned();
    let replacement = nested["updatedToolOutput"]
        .strings()
        .into_iter()
        .max_by_key(|text| text.len());
    answer.replacement = replacement
        .filter(|text| !text.trim().is_empty() && text.len() < 2000)
        .map(String::from);
    let is_understood = TOP_FIELDS.iter().any(|field| output.get(field).is_some());
    let stray = output
        .as_object()
        .into_iter()
        .flatten()
        .find(|(_, value)| !is_understood && filled(value).is_some());
    answer.unseen = stray.map(|(key, _)| format!("`{key}`, which is no field of an answer"));
    match filled(&nested["additionalContext"]) {
        Some(_) if !powers.context => {
            let fix = "add the context on SessionStart or UserPromptSubmit";
            flaws.push(Flaw::new(format!("{event} cannot add context"), fix));
        }
        context => answer.context = context,
    }
    match output["continue"] == false {
        true if powers.halt => answer.halt = Some(output["stopReason"].text().into()),
        true => flaws.push(Flaw::new(
            format!("`continue: false` stops nothing on {event}"),
            "see docs/clients.md",
        )),
        false => {}
    }
    match filled(&output["systemMessage"]) {
        Some(_) if !powers.message => answer.unseen = Some(format!("a `systemMessage` on {event}")),
        message => answer.message = message,
    }
    flaws.append(&mut answer.flaws);
    answer.flaws = flaws;
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const DENY: &str =
        r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny"}}"#;

    fn answer(event: &str, exit: i32, stdout: &str) -> Answer {
        read(
            crate::client::ALL[0],
            &Said {
                event,
                exit,
                stdout,
                stderr: "",
            },
            &BTreeMap::new(),
        )
    }

    #[test]
    fn each_wrong_form_is_named() {
        for (stdout, named) in [
            (format!("checking\n{DENY}"), "text around"),
            (format!("{DENY}\nbye"), "text around"),
            (format!("{{}}\n{DENY}"), "text around"),
            (DENY[..DENY.len() - 2].into(), "not valid JSON"),
            (
                DENY.replace("PreToolUse", "PostToolUse"),
                "\"PostToolUse\" in an answer",
            ),
            (DENY.replace("hookEventName", "x"), "no `hookEventName`"),
            (
                DENY.replace("permissionDecision", "permission_decision"),
                "no field `permission_decision`",
            ),
            (r#"{"permissionDecision":"deny"}"#.into(), "top level"),
            (r#"{"decision":"deny"}"#.into(), "cannot be \"deny\""),
        ] {
            let flaws = answer("PreToolUse", 0, &stdout).flaws;
            assert!(
                flaws.iter().any(|flaw| flaw.what.contains(named)),
                "{stdout}: {flaws:?}"
            );
        }
    }

    #[test]
    fn sound_answers_have_no_flaw() {
        let for_two_clients = r#"{"additional_context":"x","hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"x"}}"#;
        let prose = r#"To refuse, print {"decision": "block"} and exit."#;
        for (event, stdout) in [
            ("PreToolUse", DENY),
            ("Stop", "{}"),
            ("SessionStart", for_two_clients),
            ("SessionStart", prose),
        ] {
            assert_eq!(answer(event, 0, stdout).flaws, [], "{stdout}");
        }
        assert!(
            answer("PreToolUse", 0, DENY).refusal.is_some()
                && answer("PreToolUse", 1, "").refusal.is_none()
        );
    }

    #[test]
    fn an_answer_that_its_event_has_no_use_for_is_a_flaw() {
        let context =
            r#"{"hookSpecificOutput":{"hookEventName":"SessionEnd","additionalContext":"x"}}"#;
        for (exit, stdout, named) in [
            (2, "", "exit 2 refuses nothing"),
            (
                0,
                r#"{"decision":"block"}"#,
                "`decision: \"block\"` refuses nothing",
            ),
            (0, r#"{"continue":false}"#, "stops nothing"),
            (0, context, "cannot add context"),
        ] {
            let read = answer("SessionEnd", exit, stdout);
            assert!(read.flaws[0].what.contains(named), "{:?}", read.flaws);
            assert_eq!((read.refusal, read.halt, read.context), (None, None, None));
        }
    }

    #[test]
    fn a_message_or_a_permissions_denial_counts_only_on_an_event_that_has_it() {
        let seen = |event| {
            let read = answer(event, 0, r#"{"systemMessage":"hi"}"#);
            (read.message.is_some(), read.unseen.is_some())
        };
        assert_eq!(
            [seen("Stop"), seen("SessionEnd")],
            [(true, false), (false, true)]
        );
        let decides = |event, behavior| {
            let nested =
                serde_json::json!({ "hookEventName": event, "decision": { "behavior": behavior } });
            answer(event, 0, &format!("{{\"hookSpecificOutput\":{nested}}}"))
                .refusal
                .is_some()
        };
        assert!(
            decides("PermissionRequest", "deny")
                && !decides("PermissionRequest", "allow")
                && !decides("Stop", "deny")
        );
    }

    #[test]
    fn only_a_first_line_that_says_so_detaches_a_hook() {
        let read = answer("SessionStart", 0, "{\"async\": true}\nrules");
        assert_eq!(
            (read.detached, read.context.as_deref()),
            (true, Some("rules"))
        );
        assert!(!answer("SessionStart", 0, "{\"async\": false}").detached);
    }

    #[test]
    fn where_prose_is_context_only_an_object_on_lines_of_its_own_is_a_lost_answer() {
        let block = r#"{"decision":"block"}"#;
        for (stdout, is_lost) in [
            (format!("{block} said the hook"), true),
            (format!("checking\n{block}"), true),
            (format!("To refuse:\n{block}\nand exit."), false),
            (format!("To refuse, print {block}"), false),
            ("42".into(), false),
        ] {
            let read = answer("UserPromptSubmit", 0, &stdout);
            assert_eq!(
                (!read.flaws.is_empty(), read.context.is_none()),
                (is_lost, is_lost),
                "{stdout}"
            );
        }
    }

    #[test]
    fn a_replacement_that_a_client_may_drop_or_cut_is_not_looked_for() {
        let is_sought = |text: &str| {
            let output = serde_json::json!({ "hookSpecificOutput": { "updatedToolOutput": text } });
            answer("PostToolUse", 0, &output.to_string())
                .replacement
                .is_some()
        };
        assert!(is_sought(&"x".repeat(1999)) && !is_sought(&"x".repeat(2000)) && !is_sought(" "));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn text_before_a_refusal_never_reads_as_one(before in "[a-zé{\"]\\PC{0,8}") {
            let read = answer("PreToolUse", 0, &format!("{before}{DENY}"));
            prop_assert!(read.refusal.is_none() && !read.flaws.is_empty());
        }
    }
}
