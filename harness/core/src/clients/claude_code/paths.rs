//! Where Claude Code keeps things, and what it calls a plugin.

use crate::client::{Places, RunSpec};
use crate::util::text::file_name;

pub const MANIFEST: &str = ".claude-plugin/plugin.json";
pub const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
/// A project's settings in its folder, and the user's in the home.
pub const SETTINGS: &str = ".claude/settings.json";
pub const PROJECT_SKILLS: &str = ".claude/skills";
pub const PROJECT_COMMANDS: &str = ".claude/commands";
pub const PROJECT_AGENTS: &str = ".claude/agents";
/// What the client remembers of each workspace, in the home.
pub const USER_STATE: &str = ".claude/.claude.json";

pub fn config_folder(places: &Places) -> String {
    format!("{}/.claude", places.home)
}

pub fn user_settings(places: &Places) -> String {
    format!("{}/{SETTINGS}", places.home)
}

/// The folder from which an inline plugin is loaded.
pub fn inline_root(places: &Places, plugin: &str) -> String {
    format!("{}/{}", places.plugins, file_name(plugin))
}

/// `NAME@SOURCE`, as in settings and frames.
pub fn plugin_id(spec: &RunSpec<'_>, plugin: &str) -> String {
    let source = if spec.is_inline() {
        "inline"
    } else {
        &spec.market_name
    };
    format!("{plugin}@{source}")
}

pub fn subject_id(spec: &RunSpec<'_>) -> String {
    plugin_id(spec, &spec.subject.name)
}
