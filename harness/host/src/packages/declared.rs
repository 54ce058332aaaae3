//! The groups that a subject's files declare, and those that a run is sure to need.

use tenterhook_core::hook::{Declaration, HookForm};
use tenterhook_core::util::json::{self, Lenient};
use tenterhook_core::util::path::name_of;

use super::commands::{self, Request};
use super::group::{Group, Target};
use super::npm::{self, LOCK_FILES, Manifest};
use super::python;
use crate::subject::load::Loaded;

const MANIFEST: &str = "package.json";
/// What lies in these folders was installed, and declares nothing of the subject's.
const INSTALLED: [&str; 3] = ["node_modules", "site-packages", ".venv"];

/// Every group that a build declares anywhere. Those nearer to its top come first.
pub fn all_in(loaded: &Loaded, target: Target) -> Vec<Group> {
    let mut paths: Vec<&String> = loaded.build.files.keys().collect();
    paths.retain(|path| !path.split('/').any(|part| INSTALLED.contains(&part)));
    paths.sort_by_key(|path| path.matches('/').count());
    let mut groups = Vec::new();
    for path in paths {
        groups.extend(groups_in(loaded, path, target).into_iter().flatten());
    }
    groups
}

/// A file's group for use, and its group for development.
fn groups_in(loaded: &Loaded, path: &str, target: Target) -> [Option<Group>; 2] {
    let name = name_of(path);
    let text = || loaded.text(path).unwrap_or_default();
    if name == MANIFEST {
        Manifest(&json::parse(&text())).groups()
    } else if LOCK_FILES.contains(&name) {
        npm::locked_groups(name, &lock_text_of(loaded, path), target.npm_processor())
    } else if let Some(folder) = path.strip_suffix("pyproject.toml") {
        python::project_groups(&text(), &lock_text_of(loaded, &format!("{folder}uv.lock")))
    } else if path.contains("requirements") && name.ends_with(".txt") {
        [python::requirements_group(&text()), None]
    } else if name.ends_with(".py") || !name.contains('.') {
        [python::script_group(&text()), None]
    } else {
        [None, None]
    }
}

fn lock_text_of(loaded: &Loaded, path: &str) -> String {
    let is_sent = loaded.build.files.contains_key(path);
    let text = is_sent.then(|| loaded.long_text(path)).flatten();
    text.unwrap_or_default()
}

/// All that a lock file names.
pub fn locked_by(loaded: &Loaded, lock_file: &str, target: Target) -> Vec<Group> {
    let groups = groups_in(loaded, lock_file, target);
    groups.into_iter().flatten().collect()
}

/// What a build's hooks, and the scripts that they name, plainly install or launch.
pub fn needed_by_hooks(loaded: &Loaded, hooks: &[Declaration], target: Target) -> Vec<Group> {
    let mut groups = Vec::new();
    let mut requests: Vec<Request> = hooks.iter().flat_map(requests_of).collect();
    for path in loaded.build.scripts() {
        let script = loaded.text(path).unwrap_or_default();
        groups.extend(python::script_group(&script));
        if is_shell_script(path, &script) {
            requests.extend(commands::in_shell_text(&script));
        }
    }
    for request in requests {
        match request {
            Request::Packages(group) => groups.push(group),
            Request::Manifest { with_development } => {
                let mut lock_files = LOCK_FILES.into_iter();
                let lock_file = lock_files.find(|path| loaded.build.files.contains_key(*path));
                let file = lock_file.unwrap_or(MANIFEST);
                let [for_use, for_development] = groups_in(loaded, file, target);
                groups.extend(for_use);
                groups.extend(for_development.filter(|_| with_development));
            }
        }
    }
    groups
}

fn requests_of(hook: &Declaration) -> Vec<Request> {
    match hook.form {
        HookForm::Shell => commands::in_shell_text(&hook.command),
        HookForm::Exec => {
            let mut words = vec![hook.program().to_owned()];
            words.extend(hook.arguments().iter().map(|word| word.text().to_owned()));
            Vec::from_iter(commands::in_words(&words))
        }
        HookForm::Http | HookForm::Model | HookForm::McpTool => Vec::new(),
    }
}

fn is_shell_script(path: &str, text: &str) -> bool {
    let first_line = text.lines().next().unwrap_or_default().trim_end();
    path.ends_with(".sh") || first_line.starts_with("#!") && first_line.ends_with("sh")
}
