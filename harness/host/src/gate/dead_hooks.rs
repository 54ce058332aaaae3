//! Diagnosis of a declaration that can never fire: an event or a matcher that the client does not have.

use super::Case;
use super::faults::{Fault, fault};
use crate::json::Lenient;
use crate::rules;
use crate::subject::declared::{Declaration, TOOL_EVENTS};
use crate::subject::matcher;
use crate::text::near_miss;

/// Why a declaration can never fire on this client, by the client's own lists. Returns the line at fault too.
pub fn diagnose(case: &Case<'_>, hook: &Declaration) -> Option<(usize, Fault)> {
    let (client, listed) = (case.brief.client, &case.reading.catalogue);
    let catalogue: Vec<&str> = if listed.is_empty() {
        client.events().into()
    } else {
        listed.iter().map(String::as_str).collect()
    };
    let unsure = |what: String, fix: &str| {
        Some(Fault {
            certain: false,
            ..fault(&rules::HOOK_EXERCISED, what, fix)?
        })
    };
    if !catalogue.contains(&hook.event.as_str()) {
        let is_anothers = crate::client::ALL
            .iter()
            .any(|other| other.events().contains(&hook.event.as_str()));
        let found = match near_miss(&hook.event, catalogue).filter(|_| !is_anothers) {
            Some(meant) => fault(
                &rules::EVENT_KNOWN,
                format!(
                    "there is no event `{}`, so the hook is dropped in silence",
                    hook.event
                ),
                format!("write `{meant}`"),
            ),
            None => unsure(
                format!(
                    "{} does not know the event `{}`, and drops it",
                    client.name(),
                    hook.event
                ),
                "keep it only if another client or version has it",
            ),
        };
        return Some((hook.event_line, found?));
    }
    let on_tools = TOOL_EVENTS.contains(&hook.event.as_str());
    let values: Vec<&str> = if on_tools {
        case.reading.tools.iter().map(String::as_str).collect()
    } else {
        client.matcher_values(&hook.event).into()
    };
    let condition = hook.handler["if"]
        .text()
        .split('(')
        .next()
        .filter(|tool| on_tools && !values.contains(tool));
    if let Some(meant) = condition.and_then(|tool| near_miss(tool, values.iter().copied())) {
        return Some((
            hook.line,
            fault(
                &rules::MATCHER_MATCHES,
                "its `if` never matches: names are exact, and case counts",
                format!("write `{meant}`"),
            )?,
        ));
    }
    if values.is_empty() || !matcher::select(&hook.matcher, values.iter().copied()).is_empty() {
        return None;
    }
    let (written, never) = (&hook.matcher, |why: String, fix: String| {
        fault(
            &rules::MATCHER_MATCHES,
            format!("the matcher `{}` never matches: {why}", hook.matcher),
            fix,
        )
    });
    let is_mcp = written.contains("mcp_");
    let words = || {
        written
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
    };
    let named: Vec<&str> = words().filter(|word| values.contains(word)).collect();
    // An event's own values are few, so there a word that begins one is a slip too.
    let begun = |word: &str| {
        values
            .iter()
            .copied()
            .find(|value| !on_tools && word.len() > 3 && value.starts_with(word))
    };
    let found = match (
        named.first(),
        words().find_map(|word| near_miss(word, values.iter().copied()).or(begun(word))),
    ) {
        (Some(tool), _) if written.contains(&format!("{tool}(")) => never(
            "a matcher selects a tool by name, and is not a permission rule".into(),
            format!("write \"matcher\": \"{tool}\", and test the input in the hook or with \"if\""),
        ),
        _ if matcher::is_broken(written) => never(
            "it is not a valid regular expression".into(),
            "write exact names joined by |, or mend the expression".into(),
        ),
        (Some(_), _) if !is_mcp => never(
            "it is neither exact names nor an expression that fits one".into(),
            format!("write \"{}\"", named.join("|")),
        ),
        (None, Some(meant)) if !is_mcp => never(
            "names are exact, and case counts".into(),
            format!("write `{meant}`"),
        ),
        _ if on_tools => unsure(
            format!(
                "`{written}` matches no tool that {} has here",
                client.name()
            ),
            if is_mcp {
                "call it in a scenario, with a `tool` step"
            } else {
                "keep it only if another client or version has it"
            },
        ),
        _ => unsure(
            format!("nothing that `check` does matches `{written}`"),
            "fire it in a scenario",
        ),
    };
    Some((hook.matcher_line, found?))
}
