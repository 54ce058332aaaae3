//! ui-flag: notes, for each session, the UI files that its edits touched.

pub mod globs;
mod paths;
mod state;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::event::Event;

/// The lines of a Codex patch that name a file. Content lines begin with `+`, `-` or a space, so none can pass for one.
const PATCH_HEADERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

/// Records the event's UI files, and returns warnings about the globs.
pub fn record(client: Client, event: &Event) -> Result<Vec<Error>> {
    let Some(session) = event.get("session_id").text().filter(|id| !id.is_empty()) else {
        return Ok(Vec::new());
    };
    let project = event.project_dir(client);
    let cwd = event.path("cwd").unwrap_or_else(|| project.clone());
    let mut touched: Vec<String> = edited_files(event)
        .iter()
        .filter_map(|file| paths::within(&project, &cwd, file))
        .collect();
    if touched.is_empty() || !project.is_dir() {
        return Ok(Vec::new());
    }
    let (globs, warnings) = globs::load(&project)?;
    touched.retain(|path| globs.is_match(path));
    if !touched.is_empty() {
        state::add(&project, &session, touched)?;
    }
    Ok(warnings)
}

fn edited_files(event: &Event) -> Vec<String> {
    if !event.name().is_null() && !event.name().is("PostToolUse") {
        return Vec::new();
    }
    let input = event.get("tool_input");
    match event.get("tool_name").text().as_deref() {
        None | Some("Edit" | "Write" | "MultiEdit") => input
            .get("file_path")
            .text()
            .map(String::from)
            .into_iter()
            .collect(),
        Some("apply_patch") => {
            let patch = input.get("command").text().unwrap_or_default();
            let named = patch.lines().filter_map(|line| {
                PATCH_HEADERS
                    .iter()
                    .find_map(|head| line.strip_prefix(head))
            });
            named.map(|file| file.trim().to_owned()).collect()
        }
        Some(_) => Vec::new(),
    }
}
