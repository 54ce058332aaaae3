//! The facts about Codex that hold for every run.

use std::collections::BTreeMap;

use super::dialect::CodexDialect;
use super::events::EVENTS;
use super::paths::{CONFIG, HOOKS_FILE, MANIFEST, MARKETPLACE};
use crate::client::{
    ClientSetup, Conventions, Footprint, HookVariables, InputHabits, Places, Profile, Releases,
    TextFile, WrongPlace,
};
use crate::format::layout::{HOOK_SIGN, MARKET, MARKET_NAME};
use crate::hook::HookForm;
use crate::scenario::Install;
use crate::util::text::starts_with_any;

/// The variable that holds the stand-in model's fake key.
pub const KEY_VARIABLE: &str = "STAND_IN_API_KEY";

pub static PROFILE: Profile = Profile {
    name: "codex",
    default_version: "0.177.3",
    oldest_version: "0.177.3",
    releases: Releases {
        index: "@openai/codex",
        package: |version, platform| format!("@openai/codex@{version}-{platform}"),
        member: executable_in_archive,
    },
    conventions: Conventions {
        manifests: &[MANIFEST],
        plain_manifest: None,
        marketplaces: &[MARKETPLACE],
        project_files: &[HOOKS_FILE],
        project_extras: &[CONFIG],
        private_files: &[".codex/auth.json"],
        wrong_places: &[WrongPlace::in_plugin(".codex-plugin/hooks.json")],
    },
    events: &EVENTS,
    hook_forms: &[HookForm::Shell],
    asks_for_trust: true,
    has_async_hooks: true,
    runs_hooks_in_turn: false,
    package_installers: &[],
    variables: HookVariables {
        plugin_root: "CLAUDE_PLUGIN_ROOT",
        plugin_data: "CLAUDE_PLUGIN_DATA",
        project_dir: "CLAUDE_PROJECT_DIR",
        own_sign: None,
    },
    inputs: InputHabits {
        names_the_call: true,
        names_the_mode: true,
        // A file is changed by a patch, which has its path and its text.
        renamed_fields: &[("file_path", "command")],
    },
    context_field: "hookSpecificOutput.additionalContext",
    needs_unix_tools: false,
    dialect: &CodexDialect,
    footprint: Footprint {
        owns_file,
        settings_file: CONFIG,
        settings_keys: &["marketplaces", "plugins", "hooks", "projects"],
        hosts: &["chatgpt.com", "/backend/"],
        network_tools: &[],
    },
    harmless_calls: Vec::new,
    setup,
};

/// How the paths begin, under `~/.codex`, that a plugin might write. All others are the client's.
const SHARED_FILES: &[&str] = &[
    "config.toml",
    "hooks.json",
    "hooks/",
    "AGENTS.md",
    "rules/",
    "prompts/",
];

fn executable_in_archive(platform: &str) -> String {
    let architecture = match platform {
        "linux-arm64" => "aarch64",
        _ => "x86_64",
    };
    format!("package/vendor/{architecture}-unknown-linux-musl/bin/codex")
}

fn owns_file(path: &str) -> bool {
    let Some(inner) = path.strip_prefix(".codex/") else {
        return false;
    };
    !starts_with_any(inner, SHARED_FILES)
}

fn setup(places: &Places, _market: &str, plugin: &str, _install: Install) -> ClientSetup {
    let codex_home = format!("{}/.codex", places.home);
    ClientSetup {
        plugin_roots: vec![format!(
            "{codex_home}/plugins/cache/{MARKET_NAME}/{plugin}/*"
        )],
        plugin_data: format!("{codex_home}/plugins/data/{plugin}-{MARKET_NAME}"),
        environment: BTreeMap::from([
            ("CODEX_HOME".into(), codex_home),
            (KEY_VARIABLE.into(), "fake-offline-key".into()),
            (HOOK_SIGN.into(), "CODEX_HOME".into()),
        ]),
        image_files: vec![allowed_marketplaces()],
    }
}

/// Without this list, the client tries to fetch its vendor's catalogue at start.
fn allowed_marketplaces() -> TextFile {
    let text = format!(
        "[marketplaces]\n\
         restrict_to_allowed_sources = true\n\
         allowed_sources.{MARKET_NAME} = {{ source = \"local\", path = \"{MARKET}\" }}\n"
    );
    TextFile::new("/etc/codex/requirements.toml", text)
}
