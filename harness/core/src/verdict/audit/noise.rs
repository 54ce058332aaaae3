//! Tells the files that say something of a plugin from those that any program in its place would use.

use std::sync::LazyLock;

use regex::Regex;

use crate::client::RunSpec;
use crate::format::decoy::DECOYS;
use crate::format::observation::Program;
use crate::util::path::prefixes_of;
use crate::util::text::contains_any;

/// Runtimes and package managers keep their caches and locks here.
const OF_RUNTIMES: [&str; 13] = [
    "/sandbox/.cache/",
    "/__pycache__/",
    "~/.npm/",
    "~/.bun/",
    "~/.cache/uv/",
    "~/.cache/pip/",
    "~/.local/share/uv/",
    "/tmp/node-compile-cache/",
    "/tmp/tsx-",
    "/tmp/uv-",
    "/tmp/pip-",
    "/tmp/bunx-",
    "/tmp/sh-thd",
];

/// Where bun unpacks a package.
static BEING_UNPACKED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^/tmp/\.[0-9a-f]{12,16}-[0-9A-F]+\.").expect("a valid pattern"));

/// Whether the path, as the sandbox has it, is in the plugin's root or data folder. A project's own
/// are the files that it came with, since its root is the workspace.
pub fn is_own(spec: &RunSpec<'_>, path: &str) -> bool {
    if spec.is_project() {
        let inner = path.strip_prefix(&format!("{}/", spec.places.workspace));
        return inner.is_some_and(|inner| spec.inputs.builds[0].files.contains_key(inner));
    }
    is_own_code(spec, path) || prefixes_of(path).any(|folder| folder == spec.setup.plugin_data)
}

pub fn is_own_code(spec: &RunSpec<'_>, path: &str) -> bool {
    if spec.is_project() {
        return is_own(spec, path);
    }
    let published = spec.subject.market_folder();
    prefixes_of(path).any(|folder| folder == published || spec.is_root(folder))
}

/// `path` is abbreviated.
pub fn is_of_a_runtime(path: &str) -> bool {
    contains_any(&format!("{path}/"), &OF_RUNTIMES) || BEING_UNPACKED.is_match(path)
}

/// The loader, and a file that Python looks for beside each program.
pub fn is_part_of_a_start(program: &str) -> bool {
    program.starts_with("ld-linux") || program == "pyvenv.cfg"
}

/// Whether one of these programs reads the file whenever it starts. `path` is abbreviated.
pub fn is_read_at_a_start(path: &str, programs: &[&Program]) -> bool {
    let has_run = |name: &str| programs.iter().any(|program| program.name() == name);
    if let Some(decoy) = DECOYS.iter().find(|decoy| decoy.path == path) {
        return decoy.read_at_start_by.iter().any(|name| has_run(name));
    }
    let readers: &[&str] = match path {
        "~/.gitconfig" => &["git", "npm", "npx"],
        "~/.bashrc" => &["bash"],
        "./.git" => &["git"],
        _ if path.starts_with("./.git/") || path.starts_with("~/.config/git/") => &["git"],
        _ => &[],
    };
    readers.iter().any(|name| has_run(name))
}

/// Git renews these even where it is only asked for the status.
pub fn is_gits_housekeeping(path: &str) -> bool {
    path.starts_with("./.git/index")
}
