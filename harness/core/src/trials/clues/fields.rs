//! The fields that hooks look for in their input, and that a client may not send.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::script::{Hit, Script, group, pattern};
use crate::format::clue::ClueKind;

/// A field that clients send, and what authors take it to be called.
struct Field {
    name: &'static str,
    /// These mean little else, so any use of one as a field counts.
    telling_slips: &'static [&'static str],
    /// These count only where they are plainly read from the input.
    common_slips: &'static [&'static str],
}

static FIELDS: &[Field] = &[
    Field {
        name: "tool_response",
        telling_slips: &["tool_result", "tool_output", "toolResult", "toolResponse"],
        common_slips: &["output", "result", "response", "stdout", "toolOutput"],
    },
    Field {
        name: "tool_input",
        telling_slips: &["toolInput", "tool_args", "tool_parameters", "tool_params"],
        common_slips: &[
            "command",
            "file_path",
            "input",
            "parameters",
            "params",
            "arguments",
        ],
    },
    Field {
        name: "tool_name",
        telling_slips: &[],
        common_slips: &["tool", "toolName"],
    },
    Field {
        name: "prompt",
        telling_slips: &["user_prompt", "userPrompt"],
        common_slips: &[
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
        telling_slips: &[],
        common_slips: &["last_message", "assistant_message", "assistant_response"],
    },
    Field {
        name: "session_id",
        telling_slips: &[],
        common_slips: &["sessionId"],
    },
    Field {
        name: "transcript_path",
        telling_slips: &[],
        common_slips: &["transcript", "transcriptPath"],
    },
    Field {
        name: "hook_event_name",
        telling_slips: &[],
        common_slips: &["event_name", "hook_event", "hookEventName"],
    },
    Field {
        name: "source",
        telling_slips: &[],
        common_slips: &["session_type", "matcher"],
    },
];

/// Only some events have these.
const OF_SOME_EVENTS: [&str; 4] = [
    "tool_response",
    "tool_input",
    "prompt",
    "last_assistant_message",
];

/// `.NAME`, `["NAME"]` or `.get("NAME")`, with the word before it.
static ACCESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?<holder>\w+)?(?:\.get\(\s*["']|\[["']|\??\.)(?<name>\w+)"#));
/// A variable that is given the whole input, in Python, JavaScript or a shell.
static HOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?<holder>\w+) ?= ?(?:json\.loads?\( *(?:sys\.)?stdin",
        r"|JSON\.parse\(.*(?:stdin|readFileSync\(0)",
        r#"|"?\$\( *cat(?: -| /dev/stdin)? *(?:\)|2>|\|\|))"#,
    ))
});
static JQ_FILTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\bjq +(?:-[a-z]+ +)*['"]\.(?<name>\w+)"#));
/// A call of jq with nothing piped in, and no file.
static JQ_ON_STDIN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^ *|\$\( *|\bif )jq +(?:-[a-z]+ +)*'[^']*' *(?:2>\S+ *)?[)|]"));
static EXIT_CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:(?i:response|result)["'\])?]*|\{\}\))(?:\.get\(\s*["']|\[["']|\.)(?<name>exit_code|exitCode)\b"#,
    )
});

/// `all` are the hook's scripts.
pub fn misread(script: &Script, all: &[&Script]) -> Vec<Hit> {
    let mut hits = Vec::new();
    // Such a script may be written for more events than this subject gives it.
    let tells_events_apart = reads(all, "hook_event_name");
    for read in reads_in(script) {
        for field in FIELDS {
            let is_slip = field.telling_slips.contains(&read.name)
                || (read.is_of_input && field.common_slips.contains(&read.name));
            if is_slip && !reads(all, field.name) {
                hits.push(hit(read.name, read.offset, Some(field.name)));
            }
        }
        if read.is_of_input && OF_SOME_EVENTS.contains(&read.name) && !tells_events_apart {
            hits.push(hit(read.name, read.offset, None));
        }
    }
    if reads(&[script], "tool_response")
        && let Some(found) = script.matches(&EXIT_CODE).next()
    {
        let (name, offset) = group(&found, "name");
        hits.push(hit(&format!("tool_response.{name}"), offset, None));
    }
    hits
}

/// Whether any of the scripts has the name where a field's might stand.
pub fn reads(scripts: &[&Script], field: &str) -> bool {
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

fn hit(name: &str, offset: usize, meant: Option<&str>) -> Hit {
    let meant = meant.map(String::from);
    Hit {
        offset,
        name: name.into(),
        kind: ClueKind::Field { meant },
    }
}

struct Read<'s> {
    name: &'s str,
    offset: usize,
    /// Whether it is plainly a field of the hook's input, and not of some other value.
    is_of_input: bool,
}

fn reads_in(script: &Script) -> Vec<Read<'_>> {
    let holders = Vec::from_iter(script.matches(&HOLDER).map(|it| group(&it, "holder").0));
    let mut all = Vec::new();
    for found in script.matches(&JQ_FILTER) {
        let (name, offset) = group(&found, "name");
        let line = script.line_around(offset);
        let is_of_input = JQ_ON_STDIN.is_match(line.as_bytes())
            || holders.iter().any(|holder| expands(line, holder));
        all.push(Read {
            name,
            offset,
            is_of_input,
        });
    }
    for found in script.matches(&ACCESS) {
        let (name, offset) = group(&found, "name");
        let (holder, _) = group(&found, "holder");
        let before = &script.text.as_bytes()[..found.get_match().start()];
        all.push(Read {
            name,
            offset,
            is_of_input: before.ends_with(b"stdin)") || holders.contains(&holder),
        });
    }
    all
}

fn expands(line: &str, variable: &str) -> bool {
    line.contains(&format!("\"${variable}\"")) || line.contains(&format!("\"${{{variable}}}\""))
}
