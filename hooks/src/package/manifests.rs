//! Generates the files through which a client installs and runs a plugin.
//!
//! Each client gets three: a manifest that describes the plugin, a hooks file that gives its
//! commands, and a marketplace that lists it. They lie at different paths, side by side.

use clap::ValueEnum;
use serde_json::{Value, json};

use super::hook::Hook;
use super::platform::Platform;
use super::{PluginFiles, VERSION};
use crate::client::{Client, WINDOWS_LAUNCHER};

const PUBLISHER: &str = "tenterhook";

const HAND_OFF_SKILL: &str = include_str!("../../templates/hand-off.md");

/// Where a client looks for a plugin's parts.
struct Layout {
    manifest: &'static str,
    hooks_file: &'static str,
    marketplace: &'static str,
    /// The variable that holds the installed plugin's folder.
    root_variable: &'static str,
}

impl Layout {
    fn of(client: Client) -> Self {
        match client {
            Client::ClaudeCode => Self {
                manifest: ".claude-plugin/plugin.json",
                // Claude Code always reads the default file, where the other clients let the
                // manifest name another in its place. So the default file is Claude Code's.
                hooks_file: "hooks/hooks.json",
                marketplace: ".claude-plugin/marketplace.json",
                root_variable: "CLAUDE_PLUGIN_ROOT",
            },
            Client::Codex => Self {
                manifest: ".codex-plugin/plugin.json",
                hooks_file: "hooks/codex.json",
                marketplace: ".agents/plugins/marketplace.json",
                root_variable: "PLUGIN_ROOT",
            },
            Client::Cursor => Self {
                manifest: ".cursor-plugin/plugin.json",
                hooks_file: "hooks/cursor.json",
                marketplace: ".cursor-plugin/marketplace.json",
                root_variable: "CURSOR_PLUGIN_ROOT",
            },
        }
    }
}

/// Every file of the plugin except its executable.
pub fn generate(hook: Hook, platform: Platform, mcp_servers: Option<Value>) -> PluginFiles {
    let mut plugin = PluginFiles::new();
    for &client in Client::value_variants() {
        if hook.event_names(client).is_empty() {
            continue;
        }
        let layout = Layout::of(client);
        add_json(
            &mut plugin,
            layout.manifest,
            manifest(hook, client, mcp_servers.as_ref()),
        );
        add_json(
            &mut plugin,
            layout.hooks_file,
            hooks_file(hook, client, platform),
        );
        add_json(&mut plugin, layout.marketplace, marketplace(hook, client));
    }
    if let Some(servers) = mcp_servers {
        add_json(&mut plugin, ".mcp.json", json!({ "mcpServers": servers }));
    }
    if hook == Hook::Afk {
        // A checkout with CRLF line ends must give the same archive.
        let skill = HAND_OFF_SKILL.replace("\r\n", "\n");
        plugin.insert("skills/hand-off/SKILL.md".to_owned(), skill.into_bytes());
    }
    plugin
}

fn add_json(plugin: &mut PluginFiles, path: &str, mut content: Value) {
    content.sort_all_objects();
    plugin.insert(path.to_owned(), format!("{content:#}\n").into_bytes());
}

fn manifest(hook: Hook, client: Client, mcp_servers: Option<&Value>) -> Value {
    let mut manifest = json!({
        "name": hook.name(),
        "version": VERSION,
        "description": hook.description(),
        "author": { "name": PUBLISHER },
        "license": env!("CARGO_PKG_LICENSE"),
    });
    // Claude Code finds each part in its default place. The others have to be told.
    if client == Client::ClaudeCode {
        return manifest;
    }
    manifest["hooks"] = json!(format!("./{}", Layout::of(client).hooks_file));
    if hook == Hook::Afk {
        manifest["skills"] = json!("./skills/");
    }
    if mcp_servers.is_some() {
        manifest["mcpServers"] = json!("./.mcp.json");
    }
    manifest
}

/// Each plugin is its own marketplace, under a name of its own so that all three can be added.
fn marketplace(hook: Hook, client: Client) -> Value {
    let name = format!("{PUBLISHER}-{}", hook.name());
    match client {
        Client::Codex => json!({
            "name": name,
            "plugins": [{ "name": hook.name(), "source": { "source": "local", "path": "./" } }],
        }),
        Client::ClaudeCode | Client::Cursor => json!({
            "name": name,
            "owner": { "name": PUBLISHER },
            "metadata": { "description": hook.description() },
            "plugins": [{ "name": hook.name(), "source": "./", "description": hook.description() }],
        }),
    }
}

fn hooks_file(hook: Hook, client: Client, platform: Platform) -> Value {
    let entry = event_entry(hook, client, platform);
    let mut file = json!({});
    for event in hook.event_names(client) {
        file["hooks"][event] = json!([entry]);
    }
    if client == Client::Cursor {
        file["version"] = json!(1);
    }
    file
}

/// What the hooks file lists under an event: a handler for Cursor, a group of one for the others.
fn event_entry(hook: Hook, client: Client, platform: Platform) -> Value {
    let mut handler = command_fields(hook, client, platform);
    if let Some(seconds) = hook.timeout_seconds() {
        handler["timeout"] = json!(seconds);
    }
    if client == Client::Cursor {
        return handler;
    }
    handler["type"] = json!("command");
    let mut group = json!({ "hooks": [handler] });
    if let Some(matcher) = hook.matcher() {
        group["matcher"] = json!(matcher);
    }
    group
}

/// The fields of a handler that say what to run.
fn command_fields(hook: Hook, client: Client, platform: Platform) -> Value {
    let root_variable = Layout::of(client).root_variable;
    let program = format!("${{{root_variable}}}/{}", platform.executable_path());
    let arguments = [hook.name(), "--client", client.name()];
    let quoted_program = match (platform, client) {
        (Platform::Unix, _) => format!("\"{program}\""),
        (Platform::Windows, Client::Codex | Client::Cursor) => {
            format!("{WINDOWS_LAUNCHER}\"{}\"", program.replace('/', "\\"))
        }
        // With `args` Claude Code needs no shell, and so no Git Bash.
        (Platform::Windows, Client::ClaudeCode) => {
            return json!({ "command": program, "args": arguments });
        }
    };
    json!({ "command": format!("{quoted_program} {}", arguments.join(" ")) })
}
