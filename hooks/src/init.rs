//! The `init` command: registers the rules hook in a project, and starts its rules file.
//!
//! It adds only what is missing, so it is safe to repeat.

use std::path::{Path, PathBuf};

use crate::client::ClaudeOrCodex;
use crate::error::Result;
use crate::registration::command;
use crate::registration::hooks_file::HooksFile;
use crate::rules::events::EventKind;
use crate::{config, files, rules};

const STARTER_RULES: &str = include_str!("../templates/rules.toml");

const CODEX_REMINDER: &str = "Codex skips hooks until you trust the project and approve them; \
    then run `tenterhook-hooks doctor`";

/// Returns the lines that tell the user what was done.
pub fn run(client: ClaudeOrCodex, project: &Path, executable: &Path) -> Result<Vec<String>> {
    let mut report = vec![register_hook(client, project, executable)?];
    if let Some(path) = create_starter_rules(project)? {
        report.push(format!("wrote {}: add your rules there", path.display()));
    }
    if client == ClaudeOrCodex::Codex {
        report.push(CODEX_REMINDER.to_owned());
    }
    Ok(report)
}

/// Returns its line of the report.
fn register_hook(client: ClaudeOrCodex, project: &Path, executable: &Path) -> Result<String> {
    let file = HooksFile::open(client, project)?;
    let path = file.path.display();
    let mut events = EventKind::all_on(client);
    let total = events.len();
    events.retain(|&event| needs_registering(&file, event));

    // Saving drops a byte-order mark, so a file with one is saved even if it lacks no event.
    if events.is_empty() && !file.has_byte_order_mark() {
        return Ok(format!(
            "{path} already runs the rules hook on all {total} events"
        ));
    }
    file.register(&events, &command::for_executable(client, executable)?)?;
    Ok(format!(
        "wrote {path}: registered {} of {total} events",
        events.len()
    ))
}

fn needs_registering(file: &HooksFile, event: EventKind) -> bool {
    match file.rules_handler(event) {
        Some(handler) => command::missing_program(handler.command).is_some(),
        None => true,
    }
}

/// Returns the new file's path, or `None` if the project already has rules.
fn create_starter_rules(project: &Path) -> Result<Option<PathBuf>> {
    // A new file here would hide the rules of a folder above.
    for folder in config::folders_up_to_repository_root(project) {
        if config::path_in(folder, rules::file::FILE_NAME).exists() {
            return Ok(None);
        }
    }
    let path = config::path_in(project, rules::file::FILE_NAME);
    files::create_parent(&path)?;
    files::create_if_absent(&path, STARTER_RULES.as_bytes())?;
    Ok(Some(path))
}
