//! The lines of Claude Code's debug log that speak of hooks. Only they name a hook's plugin and
//! command.

use crate::client::{HookName, LoggedRun};
use crate::format::journal::RowIndex;

const TIMED_OUT: &str = " timed out after";
/// What a line may say of a hook, after its command.
const ENDINGS: [&str; 6] = [
    " finished with status",
    " completed with status",
    TIMED_OUT,
    " failed to start",
    " moved to the background",
    " cancelled",
];
/// Where a line's level begins, after its time.
const LEVEL_COLUMN: usize = "2000-01-01T00:00:00.000Z ".len();
const ROUTINE_LEVELS: [&str; 3] = ["[DEBUG]", "[INFO]", "[VERBOSE]"];

/// Whether the line is a log entry that is neither a warning nor an error.
pub fn is_routine(line: &str) -> bool {
    let entry = line.get(LEVEL_COLUMN..).unwrap_or_default();
    ROUTINE_LEVELS.iter().any(|level| entry.starts_with(level))
}

/// The hook's name, if the line says that one went to the background.
pub fn backgrounded_hook(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("Hooks: Registering async hook ")?;
    let (_id, rest) = rest.split_once(" (")?;
    let (name, _timeout) = rest.rsplit_once(") with timeout")?;
    Some(name)
}

/// Reads `Hooks: NAME [COMMAND] (plugin ID) finished with status N (Tms)` and its kin, or, for an
/// event with no frames, `NAME [COMMAND] completed with status N`.
pub fn logged_run(row: RowIndex, line: &str) -> Option<LoggedRun> {
    let (_time_and_level, message) = line.split_once("] ")?;
    let unquoted = unquote(message);
    let message = unquoted.as_deref().unwrap_or(message);
    let message = message.strip_prefix("Hooks: ").unwrap_or(message);

    let (name, rest) = message.split_once(" [")?;
    let event = name.split(':').next()?;
    if !event.chars().all(|c| c.is_ascii_alphabetic()) {
        return None;
    }
    // The command may itself hold the words of an ending, so the last one counts.
    let ending = ENDINGS
        .into_iter()
        .max_by_key(|ending| rest.rfind(ending))?;
    let (hook, details) = rest.rsplit_once(ending)?;
    let (command, owner) = hook.rsplit_once(']')?;

    let status = leading_number(details).filter(|_| ending.ends_with("status"));
    Some(LoggedRun {
        row,
        event: event.into(),
        name: HookName {
            command: command.into(),
            plugin: plugin_name(owner),
        },
        exit: status.and_then(|status| status.try_into().ok()),
        timed_out: ending == TIMED_OUT,
        duration_ms: details
            .rsplit_once('(')
            .and_then(|(_, time)| leading_number(time)),
    })
}

/// The client writes some messages as a JSON string.
fn unquote(message: &str) -> Option<String> {
    if !message.starts_with('"') {
        return None;
    }
    serde_json::from_str(message).ok()
}

/// Reads ` (plugin NAME@SOURCE)`.
fn plugin_name(owner: &str) -> Option<String> {
    let id = owner.strip_prefix(" (plugin ")?;
    let (name, _source) = id.rsplit_once('@')?;
    Some(name.into())
}

fn leading_number(text: &str) -> Option<u64> {
    let digits = text
        .trim_start()
        .split(|c: char| !c.is_ascii_digit())
        .next()?;
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_is_line_of_the_hooks_plugin_and_command() {
        let line = "T [DEBUG] Hooks: PreToolUse:Bash [[ -f a ] && b] (plugin p@inline) \
                    finished with status 2 (59ms)";
        let run = logged_run(0, line).unwrap();
        assert_eq!(run.event, "PreToolUse");
        assert_eq!(run.name.command, "[ -f a ] && b");
        assert_eq!(run.name.plugin.as_deref(), Some("p"));
        assert_eq!(run.exit, Some(2));
        assert_eq!(run.duration_ms, Some(59));
    }

    #[test]
    fn the_line_for_an_event_with_no_frames_names_no_plugin() {
        let line = "T [DEBUG] PreCompact:manual [true] completed with status 0";
        let run = logged_run(0, line).unwrap();
        assert_eq!(run.event, "PreCompact");
        assert_eq!(run.name.plugin, None);
        assert_eq!(run.exit, Some(0));
        assert!(!run.timed_out);
    }

    #[test]
    fn a_hook_that_timed_out_has_no_exit_code() {
        let run = logged_run(0, "T [DEBUG] Hooks: Stop [sleep 9] timed out after 1000ms").unwrap();
        assert!(run.timed_out);
        assert_eq!(run.exit, None);
    }

    #[test]
    fn other_talk_of_hooks_is_no_run() {
        assert!(logged_run(0, "T [DEBUG] Hooks: Found 0 total hooks in registry").is_none());
    }
}
