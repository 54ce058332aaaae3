//! rules: applies a project's `.tenterhook/rules.toml` to an event.

mod answer;
pub mod doctor;
pub mod events;
mod file;
pub mod init;
mod registry;
mod trust;

use serde_json::Value;

use crate::client::ClaudeOrCodex;
use crate::event::Event;
use events::{Block, Channel};
use file::Rules;

/// What to print, if anything. The exit code is always 0: every refusal has a JSON form.
pub fn answer(client: ClaudeOrCodex, event: &Event) -> Option<Value> {
    let name = event.name().text()?;
    let abilities = events::abilities(client, &name)?;
    // Claude Code ends every compaction with a SubagentStop that belongs to no subagent.
    if client == ClaudeOrCodex::ClaudeCode
        && name == "SubagentStop"
        && event.get("agent_type").is("")
    {
        return None;
    }
    let matched = Rules::load(&event.project_dir(client.into()))
        .and_then(|rules| rules.map_or(Ok(Vec::new()), |rules| rules.matching(&name, event)));
    let mut matched = match matched {
        Ok(matched) => matched,
        Err(_) if abilities.channel == Channel::Nobody => return None,
        Err(error) => {
            return Some(answer::notice(format!(
                "No project rule applies until this is fixed: {error}"
            )));
        }
    };
    // Blocking a stop that a block already put off would go round for ever: Codex sets no limit.
    if abilities.block == Block::Continuation && event.get("stop_hook_active").is_true() {
        matched.retain(|rule| !rule.block);
    }
    answer::render(&name, abilities, &matched)
}
