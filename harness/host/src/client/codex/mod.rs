//! Codex, driven through `codex app-server`.

mod controls;
mod model;
mod planner;
mod read;
mod schemas;
#[cfg(test)]
mod tests;
mod wire;

use std::collections::BTreeMap;

use serde_json::Value;

use super::answer::{Flaw, Powers};
use super::facts::{Course, Reading};
use super::{Client, Model, Planner, Wire};
use crate::brief::{Brief, HOOK_SIGN, MARKET, MARKET_NAME};
use crate::pin::Source;
use crate::rules::{Findings, Rule};
use crate::scenario::Action;
use crate::subject::declared::{Declaration, Declared, Form};
use crate::subject::find::{Conventions, DEFAULT_HOOKS_FILE};
use crate::subject::{Build, Kind};

pub struct Codex;

crate::rules::rules! {
    Evidence {
        TRUST_HONOURED "trust-honoured"
            "Codex runs a hook only while it is trusted, and trust is never bypassed."
            "Trust is a step. A hook that ran untrusted shows nothing about what a user gets."
    }
}

/// A Claude-format plugin loads too, unless it also has the first.
const MANIFESTS: [&str; 2] = [".codex-plugin/plugin.json", ".claude-plugin/plugin.json"];
const PROJECT_HOOKS: &str = ".codex/hooks.json";
const CONFIG: &str = ".codex/config.toml";
const MARKETPLACE: &str = ".agents/plugins/marketplace.json";

static SOURCE: Source = Source {
    client: "codex",
    index: "@openai/codex",
    package: |version, platform| format!("@openai/codex@{version}-{platform}"),
    member: |platform| {
        let architecture = if platform == "linux-arm64" {
            "aarch64"
        } else {
            "x86_64"
        };
        format!("package/vendor/{architecture}-unknown-linux-musl/bin/codex")
    },
};

#[rustfmt::skip]
const EVENTS: [&str; 14] = [
    "SessionStart", "UserPromptSubmit", "PreModelRequest", "PostModelRequest", "PreToolUse", "PermissionRequest",
    "PostToolUse", "PreCompact", "PostCompact", "SubagentStart", "SubagentStop", "Stop", "Interrupt", "SessionEnd",
];

fn manifest_path(build: &Build) -> &'static str {
    MANIFESTS
        .into_iter()
        .find(|path| build.texts.contains_key(*path))
        .unwrap_or(MANIFESTS[0])
}

fn plugin_id(plugin: &str) -> String {
    format!("{plugin}@{MARKET_NAME}")
}

impl Client for Codex {
    fn source(&self) -> &'static Source {
        &SOURCE
    }

    fn default_version(&self) -> &'static str {
        "0.177.3"
    }

    fn oldest_version(&self) -> &'static str {
        "0.177.3"
    }

    fn rules(&self) -> &'static [&'static Rule] {
        RULES
    }

    fn conventions(&self) -> Conventions {
        Conventions {
            manifests: vec![MANIFESTS[0]],
            marketplaces: vec![MARKETPLACE],
            project_files: vec![PROJECT_HOOKS],
            private_files: vec![".codex/auth.json"],
        }
    }

    fn manifest(&self, build: &Build) -> Value {
        build.json(manifest_path(build))
    }

    fn declared(&self, build: &Build, kind: Kind) -> Declared {
        let mut declared = Declared::default();
        match kind {
            Kind::Project => declared.add_hooks_file(build, PROJECT_HOOKS),
            // A manifest's `hooks` replaces the default file.
            Kind::Plugin if self.manifest(build)["hooks"].is_null() => {
                declared.add_hooks_file(build, DEFAULT_HOOKS_FILE)
            }
            Kind::Plugin => declared.add_hooks_key(build, manifest_path(build)),
        }
        declared
    }

    fn events(&self) -> &'static [&'static str] {
        &EVENTS
    }

    fn tool_names(&self, action: &Action) -> Vec<String> {
        let names: &[&str] = match action {
            Action::Bash(_) | Action::Read(_) => &["Bash"],
            Action::Write(_) => &["apply_patch", "Edit", "Write"],
            Action::Subagent(_) => &["spawn_agent", "Agent"],
            Action::Tool(tool) => &[&tool.name],
            _ => &[],
        };
        names.iter().map(|name| (*name).to_owned()).collect()
    }

    fn matcher_values(&self, event: &str) -> &'static [&'static str] {
        match event {
            "SessionStart" => &["startup", "resume", "clear", "compact"],
            "PreCompact" | "PostCompact" => &["manual", "auto"],
            _ => &[],
        }
    }

    fn environment(&self, brief: &Brief<'_>) -> Vec<(&'static str, String)> {
        let home = format!("{}/.codex", brief.places.home);
        vec![
            ("CODEX_HOME", home),
            (planner::KEY, "fake-offline-key".into()),
            (HOOK_SIGN, "CODEX_HOME".into()),
        ]
    }

    /// Without this allow-list the client tries to fetch its vendor's catalogue at start.
    fn image_files(&self) -> Vec<(String, String)> {
        let allowed = format!(
            "allowed_sources.{MARKET_NAME} = {{ source = \"local\", path = \"{MARKET}\" }}"
        );
        vec![(
            "/etc/codex/requirements.toml".into(),
            format!("[marketplaces]\nrestrict_to_allowed_sources = true\n{allowed}\n"),
        )]
    }

    fn plugin_roots(&self, brief: &Brief<'_>) -> Vec<String> {
        vec![format!(
            "{}/.codex/plugins/cache/{MARKET_NAME}/{}/*",
            brief.places.home, brief.plugins[0]
        )]
    }

    fn owns_file(&self, path: &str) -> bool {
        let shared_with_plugins = [
            "config.toml",
            "hooks.json",
            "hooks/",
            "AGENTS.md",
            "rules/",
            "prompts/",
        ];
        path.strip_prefix(".codex/").is_some_and(|inner| {
            !shared_with_plugins
                .iter()
                .any(|name| inner.starts_with(name))
        })
    }

    fn settings(&self) -> (&'static str, &'static [&'static str]) {
        (CONFIG, &["marketplaces", "plugins", "hooks", "projects"])
    }

    fn own_hosts(&self) -> &'static [&'static str] {
        &["chatgpt.com", "/backend/"]
    }

    fn schemas_in(&self, executable: &mut dyn std::io::Read) -> BTreeMap<String, String> {
        schemas::extract(executable)
    }

    fn planner<'a>(&self, brief: &'a Brief<'a>) -> Box<dyn Planner + 'a> {
        Box::new(planner::Steps::new(brief))
    }

    fn wire(&self, _brief: &Brief<'_>, _process: &str) -> Box<dyn Wire> {
        Box::<wire::AppServer>::default()
    }

    fn model(&self) -> &'static dyn Model {
        &model::Responses
    }

    fn read(&self, brief: &Brief<'_>, course: &Course<'_>, findings: &mut Findings) -> Reading {
        read::read(brief, course, findings)
    }

    fn announces(&self, event: &str, is_async: bool) -> bool {
        !is_async && event != "SessionEnd"
    }

    fn powers(&self, event: &str) -> Powers {
        let message = Powers {
            message: true,
            ..Powers::default()
        };
        let refuses = Powers {
            exit_2: true,
            block: true,
            ..message
        };
        match event {
            "SessionStart" => Powers {
                plain: true,
                context: true,
                halt: true,
                ..message
            },
            "UserPromptSubmit" => Powers {
                plain: true,
                context: true,
                halt: true,
                ..refuses
            },
            "PreToolUse" => Powers {
                context: true,
                ..refuses
            },
            "PermissionRequest" => Powers {
                exit_2: true,
                ..message
            },
            "PostToolUse" => Powers {
                context: true,
                halt: true,
                ..refuses
            },
            "PreCompact" | "PostCompact" => Powers {
                halt: true,
                ..message
            },
            "SubagentStart" => Powers {
                plain: true,
                context: true,
                ..message
            },
            "Stop" | "SubagentStop" => Powers {
                halt: true,
                ..refuses
            },
            "Interrupt" => message,
            _ => Powers::default(),
        }
    }

    fn objection(&self, hook: &Declaration) -> Option<Flaw> {
        match hook.form {
            Form::Shell => None,
            Form::Exec => Some(Flaw::new(
                "codex has no exec form, and ignores `args`",
                "write the whole command line in `command`",
            )),
            _ => Some(Flaw::new(
                "codex did not run this type of hook",
                "use a `command` hook there",
            )),
        }
    }

    fn flaws(&self, event: &str, output: &Value, schemas: &BTreeMap<String, String>) -> Vec<Flaw> {
        schemas::violations(event, output, schemas)
    }

    fn forger(&self) -> &'static dyn crate::gate::controls::Forger {
        &controls::AppServer
    }

    fn blind_spots(&self, _version: &semver::Version) -> Vec<String> {
        vec!["a hook's exit code and raw output, which rest on the recorder".into()]
    }
}
