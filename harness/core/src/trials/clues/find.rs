//! From the hooks' files to their clues.

use std::collections::{BTreeMap, BTreeSet};

use super::hook_code::HookCode;
use super::script::{Hit, Script};
use super::{fields, imports, portability, undeclared, variables};
use crate::client::{Profile, RunSpec};
use crate::format::clue::{Clue, ClueKind};
use crate::hook::HookForm;
use crate::util::path::folder_of;

/// A larger script is a bundle, with other people's code in it.
const MAX_SCRIPT_BYTES: usize = 256 << 10;

/// Gives the text of a file of the build.
pub type ReadFile<'r> = &'r dyn Fn(&str) -> Option<String>;

pub fn find(spec: &RunSpec<'_>, hooks: &[HookCode<'_, '_>], read: ReadFile<'_>) -> Vec<Clue> {
    let paths = BTreeSet::from_iter(hooks.iter().flat_map(|code| code.files.iter().copied()));
    let mut by_path = BTreeMap::new();
    for path in paths.into_iter().filter(|it| !it.contains("node_modules/")) {
        let text = read(path).filter(|text| text.len() <= MAX_SCRIPT_BYTES);
        by_path.extend(text.and_then(|text| Some((path, Script::of_file(path, &text)?))));
    }

    let mut clues = Vec::new();
    for code in hooks.iter().filter(|code| code.works) {
        let command = (code.hook.form == HookForm::Shell).then(|| Script::of_command(code.hook));
        let mut scripts = Vec::from_iter(&command);
        scripts.extend(code.files.iter().filter_map(|path| by_path.get(path)));
        // A hook is told once of each thing.
        let mut told = BTreeSet::new();
        for script in &scripts {
            for hit in hits_in(script, &scripts, &code.hook.command, spec.client) {
                let is_known_right = matches!(hit.kind, ClueKind::Field { .. })
                    && is_sent_to_some_user(&hit.name, script, code, hooks);
                if !is_known_right && told.insert(hit.name.clone()) {
                    clues.push(Clue {
                        hook: code.hook.key(),
                        file: script.path.clone(),
                        line: script.line_at(hit.offset),
                        name: hit.name,
                        kind: hit.kind,
                    });
                }
            }
        }
    }
    // A project may keep hooks for each of its members to choose from.
    if !spec.is_project() {
        clues.extend(undeclared_scripts(spec, hooks, &by_path, read));
    }
    clues
}

/// Looks in each folder that has a script which a working hook's command names.
fn undeclared_scripts(
    spec: &RunSpec<'_>,
    hooks: &[HookCode<'_, '_>],
    by_path: &BTreeMap<&str, Script>,
    read: ReadFile<'_>,
) -> Vec<Clue> {
    let commands = Vec::from_iter(hooks.iter().map(|code| Script::of_command(code.hook)));
    let in_use = Vec::from_iter(commands.iter().chain(by_path.values()));
    let mut folders = BTreeSet::new();
    let mut clues = Vec::new();
    for code in hooks.iter().filter(|code| code.works) {
        for path in code
            .files
            .iter()
            .filter(|it| code.hook.command.contains(*it))
        {
            if folders.insert(folder_of(path)) {
                let key = code.hook.key();
                clues.extend(undeclared::beside(spec, &key, path, &in_use, read));
            }
        }
    }
    clues
}

/// `all` are the scripts of the hook with this command, of which this is one.
pub(super) fn hits_in(
    script: &Script,
    all: &[&Script],
    command: &str,
    client: &Profile,
) -> Vec<Hit> {
    let mut hits = fields::misread(script, all);
    hits.extend(fields::renamed(script, all, client));
    hits.extend(variables::made_up(
        script,
        all,
        client.variables.project_dir,
    ));
    hits.extend(imports::swallowed(script));
    hits.extend(portability::unportable(script, all, command));
    hits
}

/// A script may serve several hooks, and read the field for one that is sent it, or was not fired.
fn is_sent_to_some_user(
    field: &str,
    script: &Script,
    own: &HookCode<'_, '_>,
    all: &[HookCode<'_, '_>],
) -> bool {
    let mut users = all
        .iter()
        .filter(|it| it.files.contains(script.path.as_str()));
    own.is_sent(field) || users.any(|user| user.is_sent(field) || user.runs.is_empty())
}
