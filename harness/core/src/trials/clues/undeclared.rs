//! A script that was written as a hook, and that nothing declares or starts.

use super::find::ReadFile;
use super::script::Script;
use crate::client::RunSpec;
use crate::format::clue::{Clue, ClueKind};
use crate::util::path::{folder_of, name_of};

/// A script says what it is for within this many lines.
const HEAD_LINES: usize = 5;

/// Those beside `neighbour`, which is a script of the hook with this key. `in_use` are the commands
/// and scripts of all the hooks.
pub fn beside(
    spec: &RunSpec<'_>,
    hook: &str,
    neighbour: &str,
    in_use: &[&Script],
    read: ReadFile<'_>,
) -> Vec<Clue> {
    let mut clues = Vec::new();
    for path in spec.inputs.builds[0].files.keys() {
        if folder_of(path) != folder_of(neighbour) || is_used(path, in_use) {
            continue;
        }
        let text = read(path).filter(|text| Script::of_file(path, text).is_some());
        if let Some((event, line)) = text.and_then(|text| event_claimed(spec, &text))
            && spec.subject_hooks().all(|hook| hook.event != event)
        {
            clues.push(Clue {
                hook: hook.into(),
                file: path.clone(),
                line,
                name: event.into(),
                kind: ClueKind::Undeclared,
            });
        }
    }
    clues
}

/// Whether it is one of these scripts, or one of them has its name, with or without the extension.
fn is_used(path: &str, in_use: &[&Script]) -> bool {
    let name = name_of(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    in_use
        .iter()
        .any(|script| script.path == path || script.text.contains(stem))
}

/// The event that the script's head names, and its line. A name of one word could be prose.
fn event_claimed(spec: &RunSpec<'_>, text: &str) -> Option<(&'static str, usize)> {
    for (line, number) in text.lines().take(HEAD_LINES).zip(1..) {
        let words = Vec::from_iter(line.split(|c: char| !c.is_alphanumeric()));
        for event in spec.client.events.events {
            let is_prose = event.name.matches(char::is_uppercase).count() == 1
                && !line.contains(&format!("{} hook", event.name));
            if words.contains(&event.name) && !is_prose {
                return Some((event.name, number));
            }
        }
    }
    None
}
