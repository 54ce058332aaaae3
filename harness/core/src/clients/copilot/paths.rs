//! Where Copilot keeps things, and what it calls a plugin.

use crate::client::Places;
use crate::format::layout::MARKET_NAME;
use crate::util::text::file_name;

pub const ROOT_MANIFEST: &str = "plugin.json";
/// It reads the first that a plugin has.
pub const MANIFESTS: [&str; 4] = [
    ".plugin/plugin.json",
    ROOT_MANIFEST,
    ".github/plugin/plugin.json",
    ".claude-plugin/plugin.json",
];
/// It comes before `hooks/hooks.json`.
pub const ROOT_HOOKS_FILE: &str = "hooks.json";
/// The only hooks file of a plugin whose manifest names the Agent Plugins standard.
pub const STANDARD_HOOKS_FILE: &str = "com.github.copilot/hooks/hooks.json";
pub const MARKETPLACE: &str = ".github/plugin/marketplace.json";

/// Each JSON file under it declares hooks of the project.
pub const PROJECT_HOOKS_FOLDER: &str = ".github/hooks";
pub const PROJECT_SETTINGS: &str = ".github/copilot/settings.json";
pub const CLAUDE_SETTINGS: &str = ".claude/settings.json";

// These are relative to the home.
pub const USER_SETTINGS: &str = ".copilot/settings.json";
pub const HARNESS_HOOKS_FILE: &str = ".copilot/hooks/tenterhook.json";

/// A plugin is loaded from its place in a local marketplace, and is not copied.
pub fn plugin_root(places: &Places, plugin: &str) -> String {
    format!("{}/{}", places.plugins, file_name(plugin))
}

/// `NAME@MARKETPLACE`, as in settings and requests.
pub fn plugin_id(plugin: &str) -> String {
    format!("{plugin}@{MARKET_NAME}")
}
