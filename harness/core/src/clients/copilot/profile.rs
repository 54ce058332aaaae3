//! The facts about Copilot that hold for every run.

use super::calls::{FIELD_NAMES, harmless_calls};
use super::dialect::CopilotDialect;
use super::events::EVENTS;
use super::paths::{
    MANIFESTS, MARKETPLACE, PROJECT_HOOKS_FOLDER, PROJECT_SETTINGS, ROOT_HOOKS_FILE, ROOT_MANIFEST,
    STANDARD_HOOKS_FILE, USER_SETTINGS, plugin_root,
};
use super::trust_root::CERTIFICATE;
use crate::client::{
    ClientSetup, Conventions, Footprint, HookVariables, InputHabits, Places, PlainManifest,
    Profile, Releases, TextFile,
};
use crate::format::layout::{
    HOOK_SIGN, LOGIN_SHELL, MARKER_FIELD, MARKET_NAME, PORT, REAL_BASH, SCRATCH,
};
use crate::hook::HookForm;
use crate::scenario::Install;
use crate::util::text::starts_with_any;

pub const MODEL: &str = "stand-in";
const CONTEXT_FIELD: &str = "additionalContext";
/// The client sets it for hooks alone.
const PROJECT_VARIABLE: &str = "COPILOT_PROJECT_DIR";
const TRUST_ROOT: &str = "/etc/tenterhook/trust-root.pem";
const WAY_TO_THE_RECORDER: &str = "/etc/tenterhook/bash-env";

pub static PROFILE: Profile = Profile {
    name: "copilot",
    default_version: "1.0.102",
    oldest_version: "1.0.102",
    releases: Releases {
        index: "@github/copilot",
        package: |version, platform| format!("@github/copilot-{platform}@{version}"),
        member: |_platform| "package/copilot".into(),
    },
    conventions: Conventions {
        manifests: &[MANIFESTS[0], MANIFESTS[2]],
        plain_manifest: Some(PlainManifest {
            path: ROOT_MANIFEST,
            hooks_files: &[ROOT_HOOKS_FILE, STANDARD_HOOKS_FILE],
        }),
        marketplaces: &[MARKETPLACE],
        project_files: &[PROJECT_SETTINGS],
        project_extras: &[PROJECT_HOOKS_FOLDER],
        private_files: &[".github/copilot/settings.local.json"],
        wrong_places: &[],
    },
    events: &EVENTS,
    hook_forms: &[HookForm::Shell],
    asks_for_trust: false,
    has_async_hooks: false,
    runs_hooks_in_turn: true,
    package_installers: &[],
    variables: HookVariables {
        plugin_root: "CLAUDE_PLUGIN_ROOT",
        plugin_data: "CLAUDE_PLUGIN_DATA",
        project_dir: "CLAUDE_PROJECT_DIR",
        own_sign: Some("COPILOT_CLI"),
    },
    inputs: InputHabits {
        names_the_call: false,
        names_the_mode: false,
        renamed_fields: &FIELD_NAMES,
    },
    context_field: CONTEXT_FIELD,
    needs_unix_tools: true,
    dialect: &CopilotDialect,
    footprint: Footprint {
        owns_file,
        settings_file: USER_SETTINGS,
        settings_keys: &["enabledPlugins", "extraKnownMarketplaces"],
        hosts: &[],
        network_tools: &[],
    },
    harmless_calls,
    setup,
};

/// How the paths begin, under `~/.copilot`, that a plugin might write. All others are the client's.
const SHARED_FILES: &[&str] = &[
    "agents/",
    "copilot-instructions.md",
    "hooks/",
    "instructions/",
    "mcp-config.json",
    "skills/",
];

pub fn provider_url() -> String {
    format!("http://127.0.0.1:{PORT}/v1")
}

fn owns_file(path: &str) -> bool {
    match path.strip_prefix(".copilot/") {
        Some(inner) => path != USER_SETTINGS && !starts_with_any(inner, SHARED_FILES),
        None => path.starts_with(".cache/copilot") || path.starts_with(".cache/Microsoft"),
    }
}

fn setup(places: &Places, _market: &str, plugin: &str, _install: Install) -> ClientSetup {
    // The executable unpacks the rest of itself there. In the home, each survey would walk it.
    let unpacked = format!("{SCRATCH}/.copilot-program");
    let variables = [
        ("BASH_ENV", WAY_TO_THE_RECORDER),
        ("COPILOT_MODEL", MODEL),
        ("COPILOT_OFFLINE", "true"),
        ("COPILOT_PKG_CACHE_HOME", &unpacked),
        ("COPILOT_PROVIDER_BASE_URL", &provider_url()),
        ("SSL_CERT_FILE", TRUST_ROOT),
        (HOOK_SIGN, PROJECT_VARIABLE),
        (MARKER_FIELD, CONTEXT_FIELD),
    ];
    ClientSetup {
        environment: variables
            .map(|(name, value)| (name.into(), value.into()))
            .into(),
        image_files: vec![
            TextFile::new(TRUST_ROOT, CERTIFICATE),
            TextFile::new(WAY_TO_THE_RECORDER, way_to_the_recorder()),
        ],
        plugin_roots: vec![plugin_root(places, plugin)],
        plugin_data: format!(
            "{}/.copilot/plugin-data/{MARKET_NAME}/{plugin}",
            places.home
        ),
    }
}

/// The client runs each hook in `/bin/bash`, whatever the user's shell is, and that is the real
/// one. Bash reads this script first, and so hands the hook to the recorder where there is one.
fn way_to_the_recorder() -> String {
    format!(
        r#"unset BASH_ENV
if [[ ${PROJECT_VARIABLE} && $BASH_EXECUTION_STRING && -x {LOGIN_SHELL} ]]; then
  exec -a {REAL_BASH} {LOGIN_SHELL} -c "$BASH_EXECUTION_STRING"
fi
"#
    )
}
