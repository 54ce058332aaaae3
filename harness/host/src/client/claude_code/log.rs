//! The lines of the client's debug log that speak of hooks. Only they name a hook's plugin and command.

use crate::client::facts::{Logged, Named};

/// The hook's name in the log line that says it went to the background.
pub fn backgrounded(line: &str) -> Option<&str> {
    line.split_once("Hooks: Registering async hook ")?
        .1
        .split_once(" (")?
        .1
        .rsplit_once(") with timeout")
        .map(|(name, _)| name)
}

/// Reads `Hooks: NAME [COMMAND] (plugin ID) finished with status N (Tms)` and its kin, or, for an event with no
/// frames, `NAME [COMMAND] completed with status N`.
pub fn logged_hook(row: usize, line: &str) -> Option<Logged> {
    const ENDINGS: [&str; 6] = [
        "finished with status",
        "completed with status",
        "timed out after",
        "failed to start",
        "moved to the background",
        "cancelled",
    ];
    let line = line.split_once("] ")?.1;
    let unquoted: Option<String> = line
        .starts_with('"')
        .then(|| serde_json::from_str(line).ok())
        .flatten();
    let line = unquoted.as_deref().unwrap_or(line);
    let (name, rest) = line
        .strip_prefix("Hooks: ")
        .unwrap_or(line)
        .split_once(" [")?;
    let event = name
        .split(':')
        .next()
        .filter(|event| event.chars().all(|c| c.is_ascii_alphabetic()))?;
    let (at, ending) = ENDINGS
        .iter()
        .filter_map(|ending| Some((rest.rfind(&format!(" {ending}"))?, *ending)))
        .max()?;
    let (command, owner) = rest[..at].rsplit_once(']')?;
    let number = |text: &str| {
        text.trim_start()
            .split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse::<u64>()
            .ok()
    };
    let tail = &rest[at + 1 + ending.len()..];
    let plugin = owner
        .strip_prefix(" (plugin ")
        .and_then(|id| id.rsplit_once('@'))
        .map(|(plugin, _)| plugin.to_owned());
    Some(Logged {
        row,
        event: event.into(),
        named: Named {
            command: command.into(),
            plugin,
        },
        exit: number(tail)
            .filter(|_| ending.ends_with("status"))
            .and_then(|exit| exit.try_into().ok()),
        timed_out: ending == "timed out after",
        duration_ms: tail.rsplit_once('(').and_then(|(_, time)| number(time)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_log_line_name_the_hook() {
        let line = "T [DEBUG] Hooks: PreToolUse:Bash [[ -f a ] && b] (plugin p@inline) finished with status 2 (59ms)";
        let hook = logged_hook(0, line).unwrap();
        assert_eq!(
            hook.named,
            Named {
                command: "[ -f a ] && b".into(),
                plugin: Some("p".into())
            }
        );
        assert_eq!(
            (hook.event.as_str(), hook.exit, hook.duration_ms),
            ("PreToolUse", Some(2), Some(59))
        );
        let hook = logged_hook(
            0,
            "T [DEBUG] PreCompact:manual [true] completed with status 0",
        )
        .unwrap();
        assert_eq!(
            (
                hook.event.as_str(),
                hook.named.plugin,
                hook.exit,
                hook.timed_out
            ),
            ("PreCompact", None, Some(0), false)
        );
        let hook =
            logged_hook(0, "T [DEBUG] Hooks: Stop [sleep 9] timed out after 1000ms").unwrap();
        assert_eq!((hook.timed_out, hook.exit), (true, None));
        assert!(logged_hook(0, "T [DEBUG] Hooks: Found 0 total hooks in registry").is_none());
    }
}
