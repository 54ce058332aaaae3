//! The one description of each plugin, and the manifest, hooks and marketplace that each client gets from it.

use clap::ValueEnum;
use serde_json::{Value, json};

use super::{Tree, VERSION};
use crate::client::{ClaudeOrCodex, Client, WINDOWS_LAUNCHER};
use crate::rules::events::EventKind;

const PUBLISHER: &str = "tenterhook";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Hook {
    Afk,
    UiFlag,
    Rules,
}

impl Hook {
    pub fn name(self) -> &'static str {
        match self {
            Self::Afk => "afk",
            Self::UiFlag => "ui-flag",
            Self::Rules => "rules",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Afk => {
                "Asks the agent for a short hand-off when it stops after you have been away"
            }
            Self::UiFlag => {
                "Notes the UI files that each session changes, in .cyclaudes/pending-ui"
            }
            Self::Rules => {
                "Adds context or blocks, by the rules in the project's .tenterhook/rules.toml"
            }
        }
    }

    /// None for a client that the hook does not support.
    fn events(self, client: Client) -> Vec<&'static str> {
        match (self, client) {
            (Self::Afk, Client::Cursor) => vec!["beforeSubmitPrompt", "stop"],
            (Self::Afk, _) => vec!["Stop"],
            (_, Client::Cursor) => Vec::new(),
            (Self::UiFlag, _) => vec!["PostToolUse"],
            (Self::Rules, Client::ClaudeCode) => EventKind::all_on(ClaudeOrCodex::ClaudeCode)
                .into_iter()
                .map(EventKind::name)
                .collect(),
            (Self::Rules, Client::Codex) => EventKind::all_on(ClaudeOrCodex::Codex)
                .into_iter()
                .map(EventKind::name)
                .collect(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Unix,
    Windows,
}

impl Platform {
    /// By the magic number of PE, ELF, Mach-O or a universal Mach-O, or a script's `#!`.
    pub fn of(program: &[u8]) -> Option<Self> {
        let unix: [&[u8]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"#!"];
        if program.starts_with(b"MZ") {
            return Some(Self::Windows);
        }
        unix.iter()
            .any(|magic| program.starts_with(magic))
            .then_some(Self::Unix)
    }

    pub fn executable(self) -> &'static str {
        match self {
            Self::Unix => "bin/tenterhook-hooks",
            Self::Windows => "bin/tenterhook-hooks.exe",
        }
    }
}

/// Where a client looks for a plugin's parts.
struct Layout {
    manifest: &'static str,
    hooks: &'static str,
    marketplace: &'static str,
    root_variable: &'static str,
}

/// Claude Code adds a manifest's hooks to the default file, where the others replace it. So the default is its own.
const DEFAULT_HOOKS: &str = "hooks/hooks.json";

fn layout(client: Client) -> Layout {
    match client {
        Client::ClaudeCode => Layout {
            manifest: ".claude-plugin/plugin.json",
            hooks: DEFAULT_HOOKS,
            marketplace: ".claude-plugin/marketplace.json",
            root_variable: "CLAUDE_PLUGIN_ROOT",
        },
        Client::Codex => Layout {
            manifest: ".codex-plugin/plugin.json",
            hooks: "hooks/codex.json",
            marketplace: ".agents/plugins/marketplace.json",
            root_variable: "PLUGIN_ROOT",
        },
        Client::Cursor => Layout {
            manifest: ".cursor-plugin/plugin.json",
            hooks: "hooks/cursor.json",
            marketplace: ".cursor-plugin/marketplace.json",
            root_variable: "CURSOR_PLUGIN_ROOT",
        },
    }
}

/// Every file of the plugin but its executable.
pub fn tree(hook: Hook, platform: Platform, servers: Option<Value>) -> Tree {
    let mut tree = Tree::new();
    let mut add = |path: &str, mut content: Value| {
        content.sort_all_objects();
        tree.insert(path.into(), format!("{content:#}\n").into_bytes());
    };
    for &client in Client::value_variants()
        .iter()
        .filter(|&&client| !hook.events(client).is_empty())
    {
        let layout = layout(client);
        add(layout.manifest, manifest(hook, client, servers.is_some()));
        add(layout.hooks, declaration(hook, client, platform));
        add(layout.marketplace, marketplace(hook, client));
    }
    if let Some(servers) = servers {
        add(".mcp.json", json!({ "mcpServers": servers }));
    }
    if hook == Hook::Afk {
        // A checkout with CRLF line ends must give the same archive.
        let skill = include_str!("../../templates/hand-off.md").replace("\r\n", "\n");
        tree.insert("skills/hand-off/SKILL.md".into(), skill.into_bytes());
    }
    tree
}

fn manifest(hook: Hook, client: Client, has_servers: bool) -> Value {
    let mut manifest = json!({
        "name": hook.name(),
        "version": VERSION,
        "description": hook.description(),
        "author": { "name": PUBLISHER },
        "license": env!("CARGO_PKG_LICENSE"),
    });
    // Claude Code finds each part in its default place.
    if client != Client::ClaudeCode {
        manifest["hooks"] = json!(format!("./{}", layout(client).hooks));
        if hook == Hook::Afk {
            manifest["skills"] = json!("./skills/");
        }
        if has_servers {
            manifest["mcpServers"] = json!("./.mcp.json");
        }
    }
    manifest
}

/// Each plugin is its own marketplace, under a name of its own so that all three can be added.
fn marketplace(hook: Hook, client: Client) -> Value {
    let name = format!("{PUBLISHER}-{}", hook.name());
    if client == Client::Codex {
        let source = json!({ "source": "local", "path": "./" });
        return json!({ "name": name, "plugins": [{ "name": hook.name(), "source": source }] });
    }
    json!({
        "name": name,
        "owner": { "name": PUBLISHER },
        "metadata": { "description": hook.description() },
        "plugins": [{ "name": hook.name(), "source": "./", "description": hook.description() }],
    })
}

fn declaration(hook: Hook, client: Client, platform: Platform) -> Value {
    let program = format!(
        "${{{}}}/{}",
        layout(client).root_variable,
        platform.executable()
    );
    let arguments = [hook.name(), "--client", client.name()];
    let mut handler = match (platform, client) {
        (Platform::Unix, _) => {
            json!({ "command": format!("\"{program}\" {}", arguments.join(" ")) })
        }
        // With `args` it needs no shell, and so no Git Bash.
        (Platform::Windows, Client::ClaudeCode) => json!({ "command": program, "args": arguments }),
        (Platform::Windows, _) => {
            let program = program.replace('/', "\\");
            json!({ "command": format!("{WINDOWS_LAUNCHER}\"{program}\" {}", arguments.join(" ")) })
        }
    };
    // A guard that times out lets the action through, so rules keeps the client's long default.
    if hook != Hook::Rules {
        handler["timeout"] = json!(30);
    }
    let (mut declaration, mut entry) = if client == Client::Cursor {
        (json!({ "version": 1 }), handler)
    } else {
        handler["type"] = json!("command");
        (json!({}), json!({ "hooks": [handler] }))
    };
    if hook == Hook::UiFlag {
        entry["matcher"] = json!("Edit|Write");
    }
    for event in hook.events(client) {
        declaration["hooks"][event] = json!([entry]);
    }
    declaration
}
