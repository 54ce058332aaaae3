//! The `ui-flag` hook: notes, for each session, the UI files that its edits touched.
//!
//! [`record`] takes the edited files from a PostToolUse event. [`paths`] makes them relative to the
//! project, [`globs`] picks those that are UI, and [`state`] adds them to the session's file.

pub mod globs;
mod paths;
mod state;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::event::Event;
use globs::UiGlobs;

/// How the lines of a Codex patch that name a file begin.
///
/// Content lines begin with `+`, `-` or a space, so none can pass for one of these.
const PATCH_HEADERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

/// Records the event's UI files, and returns a warning for each bad line in the project's globs.
pub fn record(client: Client, event: &Event) -> Result<Vec<Error>> {
    let session_id = event.get("session_id").text().unwrap_or_default();
    if session_id.is_empty() {
        return Ok(Vec::new());
    }

    let project = event.project_dir(client);
    let cwd = event.path("cwd").unwrap_or_else(|| project.clone());
    let mut touched: Vec<String> = edited_files(event)
        .iter()
        .filter_map(|file| paths::project_relative(&project, &cwd, file))
        .collect();
    if touched.is_empty() || !project.is_dir() {
        return Ok(Vec::new());
    }

    let globs = UiGlobs::load(&project)?;
    touched.retain(|path| globs.matches(path));
    if !touched.is_empty() {
        state::add_paths(&project, &session_id, touched)?;
    }
    Ok(globs.bad_lines)
}

/// The files that the event's tool call changed, as the call spelled them.
///
/// An event that leaves out its own name or the tool's is taken for an edit.
fn edited_files(event: &Event) -> Vec<String> {
    if !event.name().is_null() && !event.name().is("PostToolUse") {
        return Vec::new();
    }
    let input = event.get("tool_input");
    match event.get("tool_name").text().as_deref() {
        None | Some("Edit" | "Write" | "MultiEdit") => match input.get("file_path").text() {
            Some(file) => vec![file.into_owned()],
            None => Vec::new(),
        },
        Some("apply_patch") => files_in_patch(&input.get("command").text().unwrap_or_default()),
        Some(_) => Vec::new(),
    }
}

fn files_in_patch(patch: &str) -> Vec<String> {
    let mut files = Vec::new();
    for line in patch.lines() {
        for header in PATCH_HEADERS {
            if let Some(file) = line.strip_prefix(header) {
                files.push(file.trim().to_owned());
            }
        }
    }
    files
}
