//! The shell command with which a client runs the rules hook: writing it, recognising it, and
//! checking that its program still exists.

use std::env;
use std::path::Path;

use crate::client::{ClaudeOrCodex, WINDOWS_LAUNCHER};
use crate::error::{Error, Result};

/// The command that runs the rules hook from `executable` on this platform.
pub fn for_executable(client: ClaudeOrCodex, executable: &Path) -> Result<String> {
    let Some(program) = quote_program(client, executable) else {
        let message = "this path cannot go in a command; move the executable";
        return Err(Error::in_file(executable, message));
    };
    Ok(program + &arguments(client))
}

/// Goes by the arguments alone, because the user may have moved or renamed the program.
pub fn runs_rules_hook(command: &str, client: ClaudeOrCodex) -> bool {
    command.trim_end().ends_with(&arguments(client))
}

/// The program that a rules command names, if it is known not to exist.
///
/// A command of the user's own making, with variables or more words, is left to them.
pub fn missing_program(command: &str) -> Option<String> {
    let command = command.strip_prefix(WINDOWS_LAUNCHER).unwrap_or(command);
    let words = shlex::split(command)?;
    let [program, _rules, _client_flag, _client] = words.as_slice() else {
        return None;
    };
    let has_variable = program.contains(['$', '%']);
    if has_variable || may_exist(program) {
        return None;
    }
    Some(program.clone())
}

fn arguments(client: ClaudeOrCodex) -> String {
    format!(" rules --client {}", client.name())
}

fn quote_program(client: ClaudeOrCodex, executable: &Path) -> Option<String> {
    let path = executable.to_str()?;
    if !cfg!(windows) {
        return Some(shlex::try_quote(path).ok()?.into_owned());
    }
    match client {
        ClaudeOrCodex::Codex => Some(format!("{WINDOWS_LAUNCHER}\"{path}\"")),
        // Claude Code runs commands in Git Bash on Windows.
        ClaudeOrCodex::ClaudeCode => Some(format!("\"{}\"", path.replace('\\', "/"))),
    }
}

fn may_exist(program: &str) -> bool {
    if program.contains(['/', '\\']) {
        // A relative path depends on the folder in which the client runs the hook.
        let path = Path::new(program);
        return path.is_relative() || path.is_file();
    }
    let Some(search_path) = env::var_os("PATH") else {
        return true;
    };
    let with_suffix = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&search_path)
        .any(|folder| folder.join(program).is_file() || folder.join(&with_suffix).is_file())
}
