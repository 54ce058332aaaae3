//! The variables that hooks expect, and that a client may not set.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::fields;
use super::script::{Hit, Language, Script, group, pattern};
use crate::format::clue::ClueKind;

const PROJECT_DIR: &str = "PROJECT_DIR";

/// How a variable's name ends, and the field of the input that has what it is taken to hold.
const GUESSES: &[(&str, &str)] = &[
    ("TOOL_FILE_PATH", "tool_input"),
    ("TOOL_COMMAND", "tool_input"),
    ("TOOL_ARGS", "tool_input"),
    ("COMMAND", "tool_input"),
    ("TOOL_RESPONSE", "tool_response"),
    ("USER_MESSAGE", "prompt"),
    ("TOOL_INPUT", "tool_input"),
    ("TOOL_INPUT_FILE_PATH", "tool_input"),
    ("TOOL_INPUT_COMMAND", "tool_input"),
    ("FILE_PATH", "tool_input"),
    ("FILE_PATHS", "tool_input"),
    ("TOOL_NAME", "tool_name"),
    ("TOOL_OUTPUT", "tool_response"),
    ("TOOL_RESULT", "tool_response"),
    ("USER_PROMPT", "prompt"),
    ("PROMPT", "prompt"),
    ("SESSION_ID", "session_id"),
    ("TRANSCRIPT_PATH", "transcript_path"),
    (PROJECT_DIR, "cwd"),
];

static USE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:(?:^|[^\\])\$\{?|environ\[["']|environ\.get\(["']|getenv\(["']|process\.env\.)(?<name>[A-Z_]+)\b"#,
    )
});

/// `project_dir` is the client's variable for that, whose prefix authors put before their guesses.
pub fn made_up(script: &Script, all: &[&Script], project_dir: &str) -> Vec<Hit> {
    let prefix = project_dir.trim_end_matches(PROJECT_DIR);
    let mut hits: Vec<Hit> = Vec::new();
    let mut seen = Vec::new();
    for found in script.matches(&USE) {
        let (name, offset) = group(&found, "name");
        // With no prefix, only a name that speaks of a tool is unlikely to be the author's own. In a
        // hook's command, nothing else could have set any.
        let needs_no_prefix = name.starts_with("TOOL_") || script.is_a_command();
        let ending = name
            .strip_prefix(prefix)
            .or(needs_no_prefix.then_some(name));
        let Some((_, meant)) = GUESSES.iter().find(|(it, _)| Some(*it) == ending) else {
            continue;
        };
        if seen.contains(&name) {
            continue;
        }
        seen.push(name);
        let copes = name == project_dir && has_default(script, name);
        if !copes && !fields::names_field(all, meant) && !all.iter().any(|it| may_set(it, name)) {
            let meant = meant.to_string();
            hits.push(Hit {
                offset,
                name: name.into(),
                kind: ClueKind::Variable { meant },
            });
        }
    }
    hits
}

/// The current folder is a sound default for the project's. Outside a shell, a variable is seldom
/// read without one.
fn has_default(script: &Script, name: &str) -> bool {
    let signs = [
        format!("{{{name}:"),
        format!("{{{name}-"),
        format!("-n \"${name}\""),
        format!("-z \"${name}\""),
        format!("-d \"${name}\""),
    ];
    let text = script
        .text
        .replace(&format!("${{{name}}}"), &format!("${name}"));
    script.language != Language::Shell || signs.iter().any(|sign| text.contains(sign))
}

/// In a shell, a name that is not being expanded is being set, as by `=`, `read` or `export`.
fn may_set(script: &Script, name: &str) -> bool {
    let mut uses = script.text.match_indices(name);
    uses.any(|(at, _)| {
        let after = &script.text[at + name.len()..];
        let is_assigned = after.starts_with('=') || after.starts_with(" = ");
        let is_bare_word = script.language == Language::Shell && script.text[..at].ends_with(' ');
        is_assigned || is_bare_word
    })
}
