//! `init`: registers the rules hook in a project, and starts its rules file.

use std::path::Path;

use super::registry::{self, Registry};
use super::{events, file};
use crate::client::ClaudeOrCodex;
use crate::error::Result;
use crate::{config, files};

const STARTER: &str = include_str!("../../templates/rules.toml");

/// Returns what was done, a line at a time.
pub fn run(client: ClaudeOrCodex, project: &Path, executable: &Path) -> Result<Vec<String>> {
    let registry = Registry::open(client, project)?;
    let shown = registry.path.display();
    let wanted: Vec<&str> = events::of(client)
        .filter(|event| {
            registry
                .entry(event)
                .is_none_or(|entry| entry.missing_program().is_some())
        })
        .collect();
    let mut done = Vec::new();
    if wanted.is_empty() && !registry.has_mark() {
        done.push(format!(
            "{shown} already runs the rules hook on all {} events",
            events::of(client).count()
        ));
    } else {
        registry.register(&wanted, &registry::command(client, executable)?)?;
        done.push(format!(
            "wrote {shown}: registered {} of {} events",
            wanted.len(),
            events::of(client).count()
        ));
    }

    // An empty file here would hide the rules of a folder above.
    let rules_in = |folder: &Path| config::path_in(folder, file::NAME);
    if !config::folders_up_to_repository_root(project).any(|folder| rules_in(folder).exists()) {
        let rules = rules_in(project);
        files::create_parent(&rules)?;
        files::create_if_absent(&rules, STARTER.as_bytes())?;
        done.push(format!("wrote {}: add your rules there", rules.display()));
    }
    if client == ClaudeOrCodex::Codex {
        done.push(
            "Codex skips hooks until you trust the project and approve them; then run `tenterhook-hooks doctor`".into(),
        );
    }
    Ok(done)
}
