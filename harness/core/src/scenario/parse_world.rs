//! Checks the keys that furnish the sandbox. A scenario may hold them, and so may `[project]`.

use std::collections::BTreeMap;
use std::time::Duration;

use super::checked::is_plain_name;
use super::duration::parse_duration;
use super::error::{Key, ScenarioError};
use super::file::File;
use super::world::{Limits, Runtime, parse_limits, parse_runtimes};

const DEFAULT_HOOK_LIMIT: Duration = Duration::from_secs(60);

/// The values of the keys that are not used as they are written.
pub(super) struct World {
    pub hook_limit: Duration,
    pub runtimes: BTreeMap<Runtime, String>,
    pub limits: Limits,
}

/// `table` is the one in which the keys stand.
pub(super) fn parse_world(file: &File, table: &Key<'_>) -> Result<World, ScenarioError> {
    check_surroundings(file, table)?;
    Ok(World {
        hook_limit: match &file.timeout {
            Some(timeout) => parse_duration(timeout, &table.child("timeout"))?,
            None => DEFAULT_HOOK_LIMIT,
        },
        runtimes: parse_runtimes(&file.runtimes, &table.child("runtimes"))?,
        limits: parse_limits(&file.limits, &table.child("limits"))?,
    })
}

/// Checks `files`, `home`, `tools`, `dependencies` and `env`.
fn check_surroundings(file: &File, root: &Key<'_>) -> Result<(), ScenarioError> {
    for path in file.files.keys() {
        check_workspace_path(path, &root.child("files").child(path))?;
    }
    for path in file.home.keys() {
        check_home_path(path, &root.child("home").child(path))?;
    }
    for tool in &file.tools {
        check_plain_name(tool, &root.child("tools"))?;
    }
    for dependency in file.dependencies.keys() {
        check_plain_name(dependency, &root.child("dependencies"))?;
    }
    for (name, value) in &file.env {
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            let key = root.child("env").child(name);
            let cause = format!("`{name}` cannot be a variable");
            return Err(key.error(cause, "remove the `=` or NUL"));
        }
    }
    Ok(())
}

pub(super) fn check_workspace_path(path: &str, key: &Key<'_>) -> Result<(), ScenarioError> {
    let leaves_workspace = path.starts_with('/') || path.split('/').any(|part| part == "..");
    if leaves_workspace || path.is_empty() || path.contains('\0') {
        return Err(key.error(
            format!("`{path}` is not a path in the workspace"),
            "give a path relative to the workspace, without `..`",
        ));
    }
    Ok(())
}

fn check_home_path(path: &str, key: &Key<'_>) -> Result<(), ScenarioError> {
    let names_a_file = !matches!(path.rsplit('/').next(), Some("" | "."));
    if names_a_file && !path.starts_with('~') && check_workspace_path(path, key).is_ok() {
        return Ok(());
    }
    Err(key.error(
        format!("`{path}` is not the path of a file in the home"),
        "give a path relative to the home, without `~` or `..`, such as `.config/tool.json`",
    ))
}

fn check_plain_name(name: &str, key: &Key<'_>) -> Result<(), ScenarioError> {
    if is_plain_name(name) {
        return Ok(());
    }
    let cause = format!("`{name}` is not a plain name");
    Err(key.error(cause, "give a name, not a path"))
}
