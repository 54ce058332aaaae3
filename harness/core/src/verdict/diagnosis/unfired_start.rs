//! Whether a hook that nothing fired could start at all, from its command and its build's files.
//!
//! Only a plain command is judged. One with `||` or `;` may have a way to do without its script.

use super::programs::{has_started, has_used_package_manager, script_of};
use crate::evidence::Facts;
use crate::format::build::{Build, FileMode};
use crate::hook::{Declaration, HookForm};
use crate::util::json::Lenient;
use crate::verdict::fault::StartFailure;

const SHELL_OPERATORS: [char; 6] = [';', '|', '&', '(', '`', '\n'];

pub fn foreseen_start_failure(facts: &Facts<'_>, hook: &Declaration) -> Option<StartFailure> {
    let argv = argv_of(hook)?;
    let interpreted = script_of(&argv);
    let script = own_path(facts, hook, interpreted.unwrap_or(argv.first()?))?;
    let build = facts.spec.inputs.folder(hook.folder)?;
    if may_have_been_prepared(facts, script) {
        return None;
    }
    let Some(file) = build.files.get(script) else {
        return (!may_lead_to_a_file(build, script)).then_some(StartFailure::ScriptMissing);
    };
    if interpreted.is_some() {
        None
    } else if file.mode == FileMode::File {
        Some(StartFailure::NotExecutable(script.into()))
    } else if build.crlf.iter().any(|path| path == script) {
        Some(StartFailure::CrlfLineEnds(script.into()))
    } else {
        None
    }
}

fn argv_of(hook: &Declaration) -> Option<Vec<String>> {
    match hook.form {
        HookForm::Shell if !hook.command.contains(SHELL_OPERATORS) => shlex::split(&hook.command),
        HookForm::Exec => {
            let mut argv = vec![hook.program().to_owned()];
            argv.extend(hook.arguments().iter().map(|word| word.text().to_owned()));
            Some(argv)
        }
        HookForm::Shell | HookForm::Http | HookForm::Model | HookForm::McpTool => None,
    }
}

/// The path within the build, where the word is the build's folder and a plain path after it.
fn own_path<'w>(facts: &Facts<'_>, hook: &Declaration, word: &'w str) -> Option<&'w str> {
    let (variable, path) = word.strip_prefix('$')?.split_once('/')?;
    let variable = variable.trim_matches(['{', '}']);
    let is_own_folder = if facts.spec.is_project() {
        variable == facts.spec.client.variables.project_dir
    } else {
        hook.root_variables.contains(&variable)
    };
    let is_plain = !path.contains(['$', '*', '?', '\\']) && !path.contains("./");
    (is_own_folder && is_plain).then_some(path)
}

/// Through a link to a folder, or with an ending that the interpreter adds.
fn may_lead_to_a_file(build: &Build, script: &str) -> bool {
    build.files.iter().any(|(path, file)| {
        path.starts_with(script) || (file.mode == FileMode::Link && script.starts_with(path))
    })
}

/// Another hook, or the installer, may have made the script or changed its mode.
fn may_have_been_prepared(facts: &Facts<'_>, script: &str) -> bool {
    let hooks = facts.runs.iter().filter_map(|run| run.tree);
    let trees = hooks.chain(facts.other_trees.iter().copied());
    trees.flat_map(|tree| tree.activities()).any(|activity| {
        activity
            .files_written
            .iter()
            .any(|path| path.ends_with(script))
            || has_started(activity, "chmod")
            || has_used_package_manager(activity)
    })
}
