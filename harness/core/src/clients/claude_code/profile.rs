//! The facts about Claude Code that hold for every run.

use std::collections::BTreeMap;

use super::dialect::ClaudeDialect;
use super::events::EVENTS;
use super::harmless_calls::harmless_calls;
use super::paths::{
    MANIFEST, MARKETPLACE, PROJECT_AGENTS, PROJECT_COMMANDS, PROJECT_SKILLS, SETTINGS,
    config_folder, inline_root,
};
use crate::client::{
    ClientSetup, Conventions, Footprint, HookVariables, InputHabits, PackageInstaller, Places,
    Profile, Releases, WrongPlace,
};
use crate::format::layout::{HOOK_SIGN, PORT};
use crate::hook::HookForm;
use crate::scenario::Install;

pub static PROFILE: Profile = Profile {
    name: "claude-code",
    default_version: "2.1.296",
    oldest_version: "2.1.143",
    releases: Releases {
        index: "@anthropic-ai/claude-code",
        package: |version, platform| format!("@anthropic-ai/claude-code-{platform}@{version}"),
        member: |_platform| "package/claude".into(),
    },
    conventions: Conventions {
        manifests: &[MANIFEST],
        plain_manifest: None,
        marketplaces: &[MARKETPLACE],
        project_files: &[SETTINGS],
        project_extras: &[PROJECT_SKILLS, PROJECT_COMMANDS, PROJECT_AGENTS],
        private_files: &[".claude/settings.local.json", ".claude/.credentials.json"],
        wrong_places: &[
            WrongPlace::in_plugin(".claude-plugin/hooks.json"),
            WrongPlace::in_plugin(".claude-plugin/hooks/hooks.json"),
            WrongPlace::in_project(".claude/hooks.json", SETTINGS),
            WrongPlace::in_project(".claude/hooks/hooks.json", SETTINGS),
        ],
    },
    events: &EVENTS,
    hook_forms: &[
        HookForm::Shell,
        HookForm::Exec,
        HookForm::Http,
        HookForm::Model,
        HookForm::McpTool,
    ],
    asks_for_trust: false,
    has_async_hooks: true,
    runs_hooks_in_turn: false,
    package_installers: &[
        PackageInstaller {
            lock_file: "bun.lock",
            program: "bun",
        },
        PackageInstaller {
            lock_file: "npm-shrinkwrap.json",
            program: "npm",
        },
        PackageInstaller {
            lock_file: "package-lock.json",
            program: "npm",
        },
    ],
    variables: HookVariables {
        plugin_root: "CLAUDE_PLUGIN_ROOT",
        plugin_data: "CLAUDE_PLUGIN_DATA",
        project_dir: "CLAUDE_PROJECT_DIR",
        own_sign: None,
    },
    inputs: InputHabits {
        names_the_call: true,
        names_the_mode: true,
        renamed_fields: &[],
    },
    context_field: "hookSpecificOutput.additionalContext",
    needs_unix_tools: false,
    dialect: &ClaudeDialect,
    footprint: Footprint {
        owns_file,
        settings_file: SETTINGS,
        settings_keys: &["enabledPlugins", "extraKnownMarketplaces"],
        hosts: &["api.anthropic.com", "downloads.claude.ai"],
        network_tools: &["Web*"],
    },
    harmless_calls,
    setup,
};

/// How the paths of its own files begin, under `~/.claude`.
const OWN_FILES: &[&str] = &[
    ".claude.json",
    ".credentials.json",
    ".last-cleanup",
    "backups/",
    "cache/",
    "debug/",
    "file-history/",
    "history.jsonl",
    "mcp-needs-auth-cache.json",
    "plans/",
    "plugins/",
    "projects/",
    "session-env/",
    "sessions/",
    "shell-snapshots/",
    "state/",
    "tasks/",
    "todos/",
];

fn owns_file(path: &str) -> bool {
    match path.strip_prefix(".claude/") {
        Some(inner) => OWN_FILES.iter().any(|own| inner.starts_with(own)),
        None => path.starts_with(".cache/claude"),
    }
}

fn setup(places: &Places, market: &str, plugin: &str, install: Install) -> ClientSetup {
    let root = match install {
        Install::Inline => inline_root(places, plugin),
        Install::Marketplace => cached_roots(places, market, plugin),
    };
    let origin = match install {
        Install::Inline => "inline",
        Install::Marketplace => market,
    };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let data_name = format!("{plugin}-{origin}").replace(|c| !is_plain(c), "-");
    ClientSetup {
        plugin_data: format!("{}/.claude/plugins/data/{data_name}", places.home),
        environment: environment(places),
        image_files: Vec::new(),
        plugin_roots: vec![root],
    }
}

fn environment(places: &Places) -> BTreeMap<String, String> {
    let config = config_folder(places);
    let stand_in = format!("http://127.0.0.1:{PORT}");
    let variables = [
        ("ANTHROPIC_API_KEY", "fake-offline-key"),
        ("ANTHROPIC_BASE_URL", &stand_in),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("CLAUDE_CODE_DISABLE_BUNDLED_SKILLS", "1"),
        ("CLAUDE_CODE_GATEWAY_HINT_HEADERS", "1"),
        ("CLAUDE_CONFIG_DIR", &config),
        ("DISABLE_AUTOUPDATER", "1"),
        ("ENABLE_TOOL_SEARCH", "false"),
        (HOOK_SIGN, "CLAUDE_PROJECT_DIR"),
    ];
    variables
        .map(|(name, value)| (name.into(), value.into()))
        .into()
}

/// A pattern for the plugin's folders in the cache, which has one for each version.
fn cached_roots(places: &Places, market: &str, plugin: &str) -> String {
    let config = config_folder(places);
    format!(
        "{config}/plugins/cache/{}/{}/*",
        cached_name(market),
        cached_name(plugin)
    )
}

/// The cache spells a name's other characters in its own way.
fn cached_name(name: &str) -> String {
    name.replace(
        |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_',
        "*",
    )
}
