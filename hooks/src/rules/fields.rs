//! The fields that the clients send with each event, by which `doctor` finds a misspelt `field`.
//!
//! The hook itself never asks here: a later client, or an MCP tool, may send any field.

use super::events::EventKind;

const OF_EVERY_EVENT: &str = "session_id transcript_path cwd workspace_cwd hook_event_name model \
    turn_id prompt_id permission_mode effort context_window agent_id agent_type";

/// What the clients' own tools take.
const OF_TOOL_INPUT: &str = "command description timeout run_in_background file_path content \
    old_string new_string replace_all edits offset limit pattern path glob url query prompt \
    subagent_type skill args notebook_path new_source plan todos message";

/// What speaks against a rule's `field`.
pub enum FieldDoubt {
    /// The rule will never apply.
    Mistake(String),
    /// It is none that is known, but it may exist.
    Unknown(String),
}

fn own_fields(kind: EventKind) -> &'static str {
    match kind {
        EventKind::SessionStart => "source seconds_since_last_response",
        EventKind::UserPromptSubmit => "prompt",
        EventKind::PreModelRequest => "kind request_id attempt_number thread_id",
        EventKind::PostModelRequest => {
            "kind request_id attempt_number thread_id status error token_usage response_id"
        }
        EventKind::PreToolUse => "tool_name tool_input tool_use_id parent_tool_use_id",
        EventKind::PermissionRequest => "tool_name tool_input permission_suggestions",
        EventKind::PostToolUse => {
            "tool_name tool_input tool_use_id parent_tool_use_id tool_response duration_ms"
        }
        EventKind::PreCompact => "trigger custom_instructions",
        EventKind::PostCompact => "trigger compact_summary",
        EventKind::SubagentStart | EventKind::Interrupt => "",
        EventKind::SubagentStop => {
            "stop_hook_active last_assistant_message background_tasks session_crons \
             agent_transcript_path"
        }
        EventKind::Stop => "stop_hook_active last_assistant_message background_tasks session_crons",
        EventKind::SessionEnd => "reason",
    }
}

/// `field` is a dotted path, such as `tool_input.command`.
pub fn doubt_about(field: &str, kind: EventKind) -> Option<FieldDoubt> {
    let event = kind.name();
    let mut known: Vec<&str> = own_fields(kind).split_whitespace().collect();
    known.extend(OF_EVERY_EVENT.split_whitespace());
    let inputs: Vec<&str> = OF_TOOL_INPUT.split_whitespace().collect();
    let keys: Vec<&str> = field.split('.').collect();

    let remedy = match keys[..] {
        _ if keys.contains(&"") => Some("write names with one dot between them".to_owned()),
        ["tool_input", key, ..] if known.contains(&"tool_input") && !inputs.contains(&key) => {
            // An MCP tool may well take `commands` or `patterns`.
            near_miss(key, &inputs)
                .filter(|meant| key.strip_suffix('s') != Some(*meant))
                .map(|meant| format!("write \"tool_input.{meant}\""))
        }
        [key, ..] if !known.contains(&key) => {
            if known.contains(&"tool_input") && inputs.contains(&key) {
                Some(format!("write \"tool_input.{field}\""))
            } else if let Some(meant) = near_miss(key, &known) {
                Some(format!("write {meant:?} for {key:?}"))
            } else {
                is_of_any_event(key).then(|| format!("use one of {}", known.join(", ")))
            }
        }
        _ => return None,
    };
    Some(match remedy {
        Some(remedy) => FieldDoubt::Mistake(format!(
            "{event} has no field {field:?}, so the rule never applies; {remedy}"
        )),
        None => FieldDoubt::Unknown(format!(
            "{field:?} is no known field of {event}; the rule applies only where it is sent"
        )),
    })
}

fn is_of_any_event(key: &str) -> bool {
    let lists = EventKind::ALL.into_iter().map(own_fields);
    lists
        .flat_map(str::split_whitespace)
        .any(|field| field == key)
}

/// The name that is one typo away, leaving case and underscores aside. Short names are too often
/// that close to another word, so they must have the same letters.
fn near_miss<'a>(written: &str, names: &[&'a str]) -> Option<&'a str> {
    let letters = |name: &str| name.replace(['_', '-', ' '], "").to_lowercase();
    names.iter().copied().find(|name| {
        let typos_allowed = usize::from(name.len() > 5);
        strsim::osa_distance(&letters(written), &letters(name)) <= typos_allowed
    })
}
