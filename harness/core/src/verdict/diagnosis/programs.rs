//! Questions about the programs that a process tree started or missed.

use std::collections::BTreeSet;

use crate::format::observation::{Activity, Connection, Obstacle};

/// The programs that fetch a plugin's packages.
const PACKAGE_MANAGERS: [&str; 10] = [
    "npm", "npx", "bun", "bunx", "pnpm", "yarn", "uv", "uvx", "pip", "pip3",
];
/// Each is given a script as its first operand. A version may follow the name.
const INTERPRETERS: [&str; 12] = [
    "bash", "bun", "dash", "deno", "node", "perl", "python", "ruby", "sh", "tsx", "uv", "zsh",
];
/// A path into any other folder is right only on its author's machine.
const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];

/// The programs that were sought on the search path, or in a system's folder, and are not there.
pub fn programs_not_found(activity: &Activity) -> BTreeSet<String> {
    let mut programs = activity.missing_programs.clone();
    for start in &activity.failed_starts {
        let path = match &start.obstacle {
            Obstacle::Missing => &start.program.path,
            Obstacle::InterpreterMissing(interpreter) => interpreter,
            Obstacle::NotExecutable
            | Obstacle::NoInterpreterLine
            | Obstacle::ForeignBinary
            | Obstacle::ArgumentsTooLong => continue,
        };
        programs.extend(system_program(path).map(String::from));
    }
    programs
}

/// The name of the program at this path, if that is where a system would install it.
pub fn system_program(path: &str) -> Option<&str> {
    let (folder, name) = path.rsplit_once('/')?;
    SYSTEM_FOLDERS.contains(&folder).then_some(name)
}

/// The script in a command, if its program is an interpreter and runs no code from its arguments.
pub fn script_of(argv: &[String]) -> Option<&str> {
    let (program, arguments) = argv.split_first()?;
    let name = program.rsplit('/').next()?;
    let without_version = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if !INTERPRETERS.contains(&without_version) {
        return None;
    }
    arguments
        .iter()
        .map(String::as_str)
        .take_while(|word| !["-c", "-e", "-m", "-p"].contains(word))
        .find(|word| !word.starts_with('-') && *word != "run")
}

pub fn has_started(activity: &Activity, name: &str) -> bool {
    let mut programs = activity.programs.iter();
    programs.any(|program| program.name() == name)
}

pub fn has_used_registry(activity: &Activity) -> bool {
    activity.connections.contains(&Connection::Registry)
}

pub fn has_used_package_manager(activity: &Activity) -> bool {
    has_used_registry(activity)
        || PACKAGE_MANAGERS
            .iter()
            .any(|name| has_started(activity, name))
}
