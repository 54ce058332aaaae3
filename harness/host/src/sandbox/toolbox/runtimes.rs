//! What git, perl, python and node need besides their executables.
//!
//! Each is asked where its own files are, which also sees through a version manager's shim.

use std::fs;
use std::path::{Path, PathBuf};

use tenterhook_core::util::path::folder_of;

use super::machine::ask;
use super::plan::{Missing, Plan, program_path};
use super::unix_files;
use crate::folder::{base_name, children};
use crate::sandbox::paths::under_usr;

const GIT: &str = "/usr/bin/git";
const GIT_TEMPLATES: &str = "share/git-core/templates";
/// Parts of the names of git's servers, bridges and graphical tools, which no hook can use.
const UNUSED_GIT_HELPERS: &[&str] = &[
    "daemon",
    "http-",
    "imap",
    "ftp",
    "cvs",
    "svn",
    "p4",
    "scalar",
    "git-shell",
    "instaweb",
    "gui",
];

/// Prints perl's executable, then its module folders but for those of locally installed modules.
const PERL_QUESTION: &str = r#"use Config; print "$_\n" for $^X,
    grep { $_ ne $Config{sitelibexp} && $_ ne $Config{sitearchexp} } @INC"#;

/// Prints python's executable, then the folder of its standard library.
const PYTHON_QUESTION: &str = "import os, sys; print(os.path.realpath(sys.executable)); \
                               print(os.path.dirname(os.__file__))";
const UNUSED_PYTHON_NAMES: &[&str] = &[
    "site-packages",
    "dist-packages",
    "sitecustomize.py",
    "test",
    "tests",
    "idlelib",
    "tkinter",
    "turtledemo",
    "ensurepip",
];
const UNUSED_PYTHON_PREFIXES: &[&str] = &["config-3", "_tkinter", "_test"];

/// Where distributions keep parts of node itself, and npm's dependencies.
const DISTRIBUTION_NODE_FOLDERS: &[&str] = &[
    "/usr/share/nodejs",
    "/usr/lib/node_modules/cjs-module-lexer",
    "/usr/lib/node_modules/undici",
];

/// Adds git with its helpers and templates.
pub fn add_git(plan: &mut Plan, found: &Path) -> Result<(), Missing> {
    let helpers = ask_for_path(found, &["--exec-path"]).ok_or("git")?;
    let prefix = helpers.parent().and_then(Path::parent).ok_or("git")?;
    // Git looks for its files where it was built to, or beside itself if it was built to be moved.
    let new_prefix = prefix.to_str().and_then(under_usr).unwrap_or("/usr".into());
    let helpers_in_prefix = helpers.strip_prefix(prefix).map_err(|_| "git")?;
    let helpers_path = format!("{new_prefix}/{}", helpers_in_prefix.display());

    let mut git = helpers.join("git");
    if !git.is_file() {
        git = found.into();
    }
    plan.add_file(&git, GIT)?;
    // Most helpers are git itself under another name.
    for helper in children(&helpers) {
        if inode(&helper) == inode(&git) {
            plan.add_link(&format!("{helpers_path}/{}", base_name(&helper)), GIT);
        }
    }
    plan.add_support_folder("git", &helpers, &helpers_path, is_unused_git_helper);
    let templates_path = format!("{new_prefix}/{GIT_TEMPLATES}");
    plan.add_support_folder("git", &prefix.join(GIT_TEMPLATES), &templates_path, |_| {
        false
    });
    Ok(())
}

fn is_unused_git_helper(name: &str) -> bool {
    UNUSED_GIT_HELPERS.iter().any(|part| name.contains(part))
}

fn inode(path: &Path) -> Option<u64> {
    unix_files::inode(&fs::metadata(path).ok()?)
}

/// Adds perl with its modules. Their folders are compiled in, so only a perl that is installed
/// under `/usr` can be taken.
pub fn add_perl(plan: &mut Plan, found: &Path) -> Result<(), Missing> {
    let lines = ask(found, &["-e", PERL_QUESTION]).unwrap_or_default();
    let (perl, module_folders) = match lines.split_first() {
        Some((perl, folders)) if under_usr(perl).is_some() => (perl, folders),
        _ => return Err("a perl under /usr".into()),
    };
    plan.add_file(Path::new(perl), "/usr/bin/perl")?;
    for folder in module_folders {
        if let Some(path) = under_usr(folder) {
            plan.add_support_folder("perl", Path::new(folder), &path, is_perl_manual_or_headers);
        }
    }
    Ok(())
}

fn is_perl_manual_or_headers(name: &str) -> bool {
    name.ends_with(".pod") || name == "CORE"
}

/// Adds python with its standard library. It finds that relative to its executable, so both can
/// move under `/usr`.
pub fn add_python(plan: &mut Plan, found: &Path) -> Result<(), Missing> {
    let lines = ask(found, &["-I", "-S", "-c", PYTHON_QUESTION]).unwrap_or_default();
    let [python, library] = lines.as_slice() else {
        return Err("a python3 that runs".into());
    };
    // The library's folder ends in something like `lib/python3.11` or `lib64/python3.12`.
    let versioned_name = base_name(Path::new(library));
    let lib = base_name(Path::new(folder_of(library)));

    let path = program_path(&versioned_name);
    plan.add_file(Path::new(python), &path)?;
    plan.add_link("/usr/bin/python3", &path);
    let library_path = format!("/usr/{lib}/{versioned_name}");
    plan.add_support_folder(
        "python3",
        Path::new(library),
        &library_path,
        is_unused_in_python,
    );
    Ok(())
}

fn is_unused_in_python(name: &str) -> bool {
    UNUSED_PYTHON_NAMES.contains(&name)
        || UNUSED_PYTHON_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
        || name.contains(".opt-")
}

/// Adds node, and gives the place of its real executable on the machine.
pub fn add_node(plan: &mut Plan, found: &Path) -> Result<PathBuf, Missing> {
    let node = ask_for_path(found, &["-p", "process.execPath"]).ok_or("node")?;
    plan.add_file(&node, "/usr/bin/node")?;
    if node.starts_with("/usr/bin") {
        for folder in DISTRIBUTION_NODE_FOLDERS {
            plan.add_support_folder("node", Path::new(folder), folder, |name| name == "@types");
        }
    }
    Ok(node)
}

/// The path in the last line that a program prints.
fn ask_for_path(program: &Path, arguments: &[&str]) -> Option<PathBuf> {
    ask(program, arguments)?.pop().map(PathBuf::from)
}
