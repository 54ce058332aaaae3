//! Where Codex keeps things, and what it calls a plugin.

use crate::format::layout::MARKET_NAME;

pub const MANIFEST: &str = ".codex-plugin/plugin.json";
/// A plugin in Claude Code's format loads too, unless it also has [`MANIFEST`].
pub const CLAUDE_MANIFEST: &str = ".claude-plugin/plugin.json";
pub const MARKETPLACE: &str = ".agents/plugins/marketplace.json";
/// A project's hooks in its folder, and the user's in the home.
pub const HOOKS_FILE: &str = ".codex/hooks.json";
/// A project's settings in its folder, and the user's in the home.
pub const CONFIG: &str = ".codex/config.toml";

/// `NAME@MARKETPLACE`, as in settings and frames.
pub fn plugin_id(plugin: &str) -> String {
    format!("{plugin}@{MARKET_NAME}")
}
