//! The fields that hooks look for in their input, and that a client may not send.

use super::reads::{self, Read};
use super::script::{Hit, Script};
use crate::client::Profile;
use crate::format::clue::ClueKind;

/// A field that clients send, and what authors take it to be called.
struct Field {
    /// With a dot before an inner one.
    name: &'static str,
    /// These mean little else, so any use of one as a field counts.
    anywhere: &'static [&'static str],
    /// These count only where they are plainly read from the input.
    in_its_place: &'static [&'static str],
}

static FIELDS: &[Field] = &[
    Field {
        name: "tool_response",
        anywhere: &["tool_result", "tool_output", "toolResult", "toolResponse"],
        in_its_place: &["output", "result", "response", "stdout", "toolOutput"],
    },
    Field {
        name: "tool_input",
        anywhere: &["toolInput", "tool_args", "tool_parameters", "tool_params"],
        in_its_place: &[
            "command",
            "file_path",
            "input",
            "parameters",
            "params",
            "arguments",
        ],
    },
    Field {
        name: "tool_input.file_path",
        anywhere: &[],
        in_its_place: &["path", "file", "filePath", "filepath", "filename"],
    },
    Field {
        name: "tool_input.command",
        anywhere: &[],
        in_its_place: &["cmd", "script"],
    },
    Field {
        name: "tool_response.stdout",
        anywhere: &[],
        in_its_place: &["output", "result"],
    },
    Field {
        name: "tool_name",
        anywhere: &[],
        in_its_place: &["tool", "toolName"],
    },
    Field {
        name: "prompt",
        anywhere: &["user_prompt", "userPrompt"],
        in_its_place: &[
            "message",
            "user_message",
            "user_input",
            "text",
            "query",
            "input",
        ],
    },
    Field {
        name: "last_assistant_message",
        anywhere: &[],
        in_its_place: &["last_message", "assistant_message", "assistant_response"],
    },
    Field {
        name: "session_id",
        anywhere: &[],
        in_its_place: &["sessionId"],
    },
    Field {
        name: "transcript_path",
        anywhere: &[],
        in_its_place: &["transcript", "transcriptPath"],
    },
    Field {
        name: "hook_event_name",
        anywhere: &[],
        in_its_place: &["event_name", "hook_event", "hookEventName"],
    },
    Field {
        name: "source",
        anywhere: &[],
        in_its_place: &["session_type", "matcher"],
    },
];

const TOOL_INPUT: &str = "tool_input";

/// Only some events have these.
const OF_SOME_EVENTS: [&str; 4] = [
    "tool_response",
    "tool_input",
    "prompt",
    "last_assistant_message",
];

/// No client sends a command's exit code: a call that fails has an event of its own.
const EXIT_CODES: [&str; 4] = ["exit_code", "exitCode", "exit_status", "returncode"];

/// `all` are the hook's scripts.
pub fn misread(script: &Script, all: &[&Script]) -> Vec<Hit> {
    let mut hits = Vec::new();
    // Such a script may be written for more events than this subject gives it.
    let tells_events_apart = names_field(all, "hook_event_name");
    for read in reads::all_in(script) {
        for field in FIELDS {
            let (outer, own_name) = field.name.split_once('.').unwrap_or(("", field.name));
            let is_mistaken = field.anywhere.contains(&read.name)
                || (read.within == Some(outer) && field.in_its_place.contains(&read.name));
            if is_mistaken && !names_field(all, own_name) {
                hits.push(hit(outer, &read, Some(field.name)));
            }
        }
        let may_be_unsent = match read.within {
            Some("") => OF_SOME_EVENTS.contains(&read.name) && !tells_events_apart,
            Some("tool_response") => EXIT_CODES.contains(&read.name),
            Some(_) | None => false,
        };
        if may_be_unsent {
            hits.push(hit(read.within.unwrap_or_default(), &read, None));
        }
    }
    hits
}

/// The reads of a tool's input by a name that this client spells otherwise.
pub fn renamed(script: &Script, all: &[&Script], client: &Profile) -> Vec<Hit> {
    let mut hits = Vec::new();
    for read in reads::all_in(script) {
        let mut renamed = client.inputs.renamed_fields.iter();
        let Some((_, own_name)) = renamed.find(|(usual, _)| *usual == read.name) else {
            continue;
        };
        // A name such as `path` is in most scripts, so only a plain read of it counts.
        let reads_both = all.iter().any(|script| {
            let mut others = reads::all_in(script).into_iter();
            others.any(|other| other.name == *own_name && other.within == Some(TOOL_INPUT))
        });
        if read.within == Some(TOOL_INPUT) && !reads_both {
            hits.push(hit(
                TOOL_INPUT,
                &read,
                Some(&format!("{TOOL_INPUT}.{own_name}")),
            ));
        }
    }
    hits
}

/// Whether any of the scripts has the name where a field's might stand.
pub fn names_field(scripts: &[&Script], field: &str) -> bool {
    scripts.iter().any(|script| {
        script.text.match_indices(field).any(|(at, _)| {
            let before = &script.text[..at];
            let after = &script.text[at + field.len()..];
            let is_whole = !after.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            // Only a name with no underscore could be a word of prose.
            let is_marked = field.contains('_')
                || before.ends_with(['.', '"', '\''])
                || before.trim_end().ends_with(['{', ',']);
            is_whole && is_marked
        })
    })
}

fn hit(outer: &str, read: &Read<'_>, meant: Option<&str>) -> Hit {
    let path = format!("{outer}.{}", read.name);
    let meant = meant.map(String::from);
    Hit {
        offset: read.offset,
        name: path.trim_start_matches('.').into(),
        kind: ClueKind::Field { meant },
    }
}
