//! A hook's launch, with a trial's change made to it.
//!
//! The input is edited as text where that will do, so that all else stays as the client wrote it.

use serde_json::Value;
use tenterhook_core::format::layout::SUBFOLDER;
use tenterhook_core::format::trial::{Change, PLACEHOLDER};
use tenterhook_core::hook::{EventTable, HookInput, Trigger};
use tenterhook_core::scenario::filler;
use tenterhook_core::util::json;

use crate::hook_socket::HookStart;

/// `serial` tells this direct run from the run's others.
pub fn changed(
    mut launch: HookStart,
    change: Option<&Change>,
    serial: usize,
    events: &EventTable,
) -> HookStart {
    let input = json::parse(&launch.raw);

    // Many hooks act only once in a session, so each direct run has a new one.
    if !matches!(change, Some(Change::Repeat | Change::Compaction))
        && let Some(session) = HookInput(&input).session()
    {
        let new_session = format!("00000000-0000-4000-8000-{serial:012}");
        launch.raw = launch.raw.replace(&quoted(session), &quoted(&new_session));
    }
    match change {
        Some(Change::Text(text)) => launch.raw = with_text(&launch.raw, text),
        Some(Change::Padding(bytes)) => {
            launch.raw = with_text(&launch.raw, &format!("{PLACEHOLDER}{}", filler(*bytes)));
        }
        Some(Change::Fields(fields)) => {
            let field = HookInput(&input).tool_input_field();
            let mut input = json::parse(&launch.raw);
            if let Some(Value::Object(call)) = input.get_mut(field) {
                call.extend(fields.clone());
            }
            launch.raw = format!("{input}\n");
        }
        Some(Change::Subfolder) => move_to_subfolder(&mut launch, HookInput(&input).cwd()),
        Some(Change::Environment(variables)) => {
            launch.surroundings.environment.extend(variables.clone());
        }
        Some(Change::Compaction) => {
            let input = HookInput(&input);
            let event = events.get(&launch.event);
            let source = event
                .matched_value_on(Trigger::Compaction)
                .unwrap_or_default();
            launch.raw = launch
                .raw
                .replace(&quoted(input.matched_value()), &quoted(source));
        }
        Some(Change::Setup { .. } | Change::Repeat) | None => {}
    }
    launch
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

fn with_text(raw: &str, text: &str) -> String {
    let quoted = quoted(text);
    raw.replace(PLACEHOLDER, &quoted[1..quoted.len() - 1])
}

fn move_to_subfolder(launch: &mut HookStart, cwd: &str) {
    let subfolder = format!("{cwd}/{SUBFOLDER}");
    let field = |folder| format!("\"cwd\":{}", quoted(folder));
    launch.raw = launch.raw.replace(&field(cwd), &field(&subfolder));
    // Some clients run a plugin's hooks in its own folder, wherever the session is.
    if launch.surroundings.folder == cwd {
        launch.surroundings.environment.remove("PWD");
        launch.surroundings.folder = subfolder;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenterhook_core::clients;

    use super::*;

    fn input_under(change: Change) -> Value {
        let input = json!({
            "session_id": "one",
            "hook_event_name": "SessionStart",
            "source": "startup",
            "transcript_path": "/one.jsonl",
            "cwd": "/project",
            "tool_input": { "command": format!("echo {PLACEHOLDER}") },
        });
        let launch = HookStart {
            raw: input.to_string(),
            event: "SessionStart".into(),
            ..HookStart::default()
        };
        let events = clients::ALL[0].profile().events;
        json::parse(&changed(launch, Some(&change), 7, events).raw)
    }

    #[test]
    fn any_text_takes_the_placeholders_place_and_leaves_valid_json() {
        let text = "\"one\"\n\\ é";
        let input = input_under(Change::Text(text.into()));
        assert_eq!(input["tool_input"]["command"], format!("echo {text}"));
    }

    #[test]
    fn a_compaction_comes_in_the_same_session() {
        let input = input_under(Change::Compaction);
        assert_eq!([&input["session_id"], &input["source"]], ["one", "compact"]);
    }

    #[test]
    fn a_repeat_keeps_its_session_and_a_move_only_its_transcript() {
        assert_eq!(input_under(Change::Repeat)["session_id"], "one");
        let moved = input_under(Change::Subfolder);
        assert_ne!(moved["session_id"], "one");
        assert_eq!(moved["transcript_path"], "/one.jsonl");
        assert_eq!(moved["cwd"], "/project/sub");
    }
}
