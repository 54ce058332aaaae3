//! The `rules` hook: applies a project's `.tenterhook/rules.toml` to an event.
//!
//! [`file`] loads the rules and finds those that match. [`events`] says what an answer can do at
//! each event on each client, and [`render`] puts the matching rules into that form.

pub mod events;
mod fields;
pub mod file;
mod render;

use serde_json::{Value, json};

use crate::client::ClaudeOrCodex;
use crate::error::Result;
use crate::event::Event;
use events::{Audience, EventKind};
use file::{MatchedRule, RulesFile};

/// What the hook prints, if anything. Every refusal has a JSON form, so the exit code is always 0.
pub fn answer(client: ClaudeOrCodex, event: &Event) -> Option<Value> {
    let kind = EventKind::from_name(&event.name().text()?)?;
    if !kind.exists_on(client) || is_end_of_compaction(client, kind, event) {
        return None;
    }

    let mut rules = match matching_rules(client, kind, event) {
        Ok(rules) => rules,
        Err(_) if kind.audience() == Audience::Nobody => return None,
        Err(error) => {
            let message = format!("No project rule applies until this is fixed: {error}");
            return Some(json!({ "systemMessage": message }));
        }
    };

    // Blocking a stop that a block already put off would go round for ever: Codex sets no limit.
    if kind.is_stop() && event.get("stop_hook_active").is_true() {
        rules.retain(|rule| !rule.block);
    }
    render::answer(client, kind, &rules)
}

/// Claude Code ends every compaction with a SubagentStop that belongs to no subagent.
fn is_end_of_compaction(client: ClaudeOrCodex, kind: EventKind, event: &Event) -> bool {
    client == ClaudeOrCodex::ClaudeCode
        && kind == EventKind::SubagentStop
        && event.get("agent_type").is("")
}

fn matching_rules(
    client: ClaudeOrCodex,
    kind: EventKind,
    event: &Event,
) -> Result<Vec<MatchedRule>> {
    match RulesFile::load(&event.project_dir(client.into()))? {
        Some(file) => file.matching(kind, event),
        None => Ok(Vec::new()),
    }
}
