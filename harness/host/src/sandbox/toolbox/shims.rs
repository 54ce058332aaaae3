//! Sees through the shims of version managers, such as pyenv, to the programs that they run.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use super::machine::{ask, is_executable};

/// The program behind a shim of pyenv, rbenv, asdf, mise and their like. Any other is itself.
pub fn behind_shim(program: &Path) -> Option<PathBuf> {
    let Some(home) = manager_home(program) else {
        return Some(program.into());
    };
    let manager_name = home.file_name()?.to_str()?.trim_start_matches('.');
    let mut manager = home.join("bin").join(manager_name);
    if !is_executable(&manager) {
        manager = manager_name.into();
    }
    let lines = ask(&manager, &["which", program.file_name()?.to_str()?])?;
    lines.first().map(PathBuf::from)
}

/// The files that decide which version a shim runs. Any other program has none.
pub fn version_files(program: &Path) -> Vec<PathBuf> {
    let Some(manager) = manager_home(program) else {
        return Vec::new();
    };
    let home = env::home_dir().unwrap_or_default();
    vec![
        manager.join("version"),
        home.join(".tool-versions"),
        home.join(".config/mise/config.toml"),
    ]
}

/// The variables that decide which version a shim runs, such as `PYENV_VERSION`.
pub fn version_variables() -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for (name, value) in env::vars_os() {
        if let Ok(name) = name.into_string()
            && selects_a_version(&name)
        {
            variables.insert(name, value.to_string_lossy().into_owned());
        }
    }
    variables
}

fn selects_a_version(variable: &str) -> bool {
    let is_asdf_or_mise = variable.starts_with("ASDF_") || variable.starts_with("MISE_");
    variable.ends_with("ENV_VERSION") || (is_asdf_or_mise && variable.ends_with("_VERSION"))
}

/// The home of a version manager, such as `~/.pyenv`, if this program is one of its shims.
fn manager_home(program: &Path) -> Option<&Path> {
    let folder = program.parent()?;
    if !folder.ends_with("shims") {
        return None;
    }
    folder.parent()
}
