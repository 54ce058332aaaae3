//! Claude Code, driven over its stream-json control protocol.

mod controls;
mod harmless;
mod log;
mod model;
mod planner;
mod read;
mod state;
#[cfg(test)]
mod tests;
mod versions;
mod wire;

use std::collections::BTreeMap;

use serde_json::Value;

use super::answer::{Flaw, Powers};
use super::facts::{Course, Reading};
use super::{Client, Model, Planner, Wire};
use crate::brief::{Brief, HOOK_SIGN, MARKET_NAME, PORT};
use crate::json::Lenient;
use crate::pin::Source;
use crate::rules::Findings;
use crate::scenario::{Action, Install, PreparedStep};
use crate::subject::declared::Declared;
use crate::subject::find::{Conventions, DEFAULT_HOOKS_FILE};
use crate::subject::{Build, Kind};
use crate::text::file_name;

pub struct ClaudeCode;

const MANIFEST: &str = ".claude-plugin/plugin.json";
const SETTINGS: &str = ".claude/settings.json";

static SOURCE: Source = Source {
    client: "claude-code",
    index: "@anthropic-ai/claude-code",
    package: |version, platform| format!("@anthropic-ai/claude-code-{platform}@{version}"),
    member: |_| "package/claude".into(),
};

/// The events that give hook frames come first.
#[rustfmt::skip]
const EVENTS: [&str; 33] = [
    "SessionStart", "UserPromptSubmit", "UserPromptExpansion", "PreToolUse", "PermissionRequest", "PostToolUse",
    "PostToolUseFailure", "PostToolBatch", "Stop", "SubagentStart", "SubagentStop", "Setup", "PermissionDenied",
    "MessageDisplay", "PreModelSwitch", "PostModelSwitch", "TaskCreated", "TaskCompleted",
    "PreCompact", "PostCompact", "SessionEnd", "Notification", "StopFailure", "Elicitation", "ElicitationResult",
    "InstructionsLoaded", "ConfigChange", "WorktreeCreate", "WorktreeRemove", "DirectoryAdded", "FileChanged",
    "CwdChanged", "TeammateIdle",
];
const ANNOUNCED_EVENTS: usize = 18;

fn config_folder(brief: &Brief<'_>) -> String {
    format!("{}/.claude", brief.places.home)
}

fn settings_path(brief: &Brief<'_>) -> String {
    format!("{}/{SETTINGS}", brief.places.home)
}

fn is_inline(brief: &Brief<'_>) -> bool {
    brief.scenario.file.install == Install::Inline
}

fn plugin_id(brief: &Brief<'_>, plugin: &str) -> String {
    format!(
        "{plugin}@{}",
        if is_inline(brief) {
            "inline"
        } else {
            MARKET_NAME
        }
    )
}

fn inline_root(brief: &Brief<'_>, plugin: &str) -> String {
    format!("{}/{}", brief.places.plugins, file_name(plugin))
}

impl Client for ClaudeCode {
    fn source(&self) -> &'static Source {
        &SOURCE
    }

    fn default_version(&self) -> &'static str {
        "2.1.296"
    }

    fn oldest_version(&self) -> &'static str {
        "2.1.143"
    }

    fn conventions(&self) -> Conventions {
        Conventions {
            manifests: vec![MANIFEST],
            marketplaces: vec![".claude-plugin/marketplace.json"],
            project_files: vec![SETTINGS],
            private_files: vec![".claude/settings.local.json", ".claude/.credentials.json"],
        }
    }

    fn manifest(&self, build: &Build) -> Value {
        build.json(MANIFEST)
    }

    fn declared(&self, build: &Build, kind: Kind) -> Declared {
        let mut declared = Declared::default();
        if kind == Kind::Plugin {
            declared.add_hooks_file(build, DEFAULT_HOOKS_FILE);
        }
        declared.add_hooks_key(
            build,
            if kind == Kind::Plugin {
                MANIFEST
            } else {
                SETTINGS
            },
        );
        declared
    }

    fn events(&self) -> &'static [&'static str] {
        &EVENTS
    }

    fn tool_names(&self, action: &Action) -> Vec<String> {
        let names: &[&str] = match action {
            Action::Bash(_) => &["Bash"],
            Action::Write(_) => &["Write"],
            Action::Read(_) => &["Read"],
            Action::Subagent(_) => &["Agent", "Task"],
            Action::Skill(_) => &["Skill"],
            Action::Tool(tool) => &[&tool.name],
            _ => &[],
        };
        names.iter().map(|name| (*name).to_owned()).collect()
    }

    fn harmless_calls(&self) -> Vec<PreparedStep> {
        harmless::calls()
    }

    fn harmless_prompt(&self, event: &str) -> Option<PreparedStep> {
        harmless::prompt(event)
    }

    fn matcher_values(&self, event: &str) -> &'static [&'static str] {
        match event {
            "SessionStart" => &["startup", "resume", "clear", "compact"],
            "SessionEnd" => &["other", "clear", "resume", "logout", "prompt_input_exit"],
            "PreCompact" | "PostCompact" => &["manual", "auto"],
            "Notification" => &[
                "permission_prompt",
                "idle_prompt",
                "auth_success",
                "elicitation_dialog",
            ],
            "SubagentStart" | "SubagentStop" => &["general-purpose", "Explore", "Plan"],
            _ => &[],
        }
    }

    fn environment(&self, brief: &Brief<'_>) -> Vec<(&'static str, String)> {
        let switches = [
            ("ANTHROPIC_API_KEY", "fake-offline-key"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_DISABLE_BUNDLED_SKILLS", "1"),
            ("CLAUDE_CODE_GATEWAY_HINT_HEADERS", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("ENABLE_TOOL_SEARCH", "false"),
            (HOOK_SIGN, "CLAUDE_PROJECT_DIR"),
        ];
        let places = [
            ("CLAUDE_CONFIG_DIR", config_folder(brief)),
            ("ANTHROPIC_BASE_URL", format!("http://127.0.0.1:{PORT}")),
        ];
        switches
            .map(|(name, value)| (name, value.to_owned()))
            .into_iter()
            .chain(places)
            .collect()
    }

    fn plugin_roots(&self, brief: &Brief<'_>) -> Vec<String> {
        let plugin = &brief.plugins[0];
        if is_inline(brief) {
            return vec![inline_root(brief, plugin)];
        }
        // The cache spells a name's other characters in its own way.
        let folder = plugin.replace(
            |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_',
            "*",
        );
        vec![format!(
            "{}/plugins/cache/{MARKET_NAME}/{folder}/*",
            config_folder(brief)
        )]
    }

    fn owns_file(&self, path: &str) -> bool {
        #[rustfmt::skip]
        const OWN: [&str; 17] = [
            ".claude.json", ".last-cleanup", "backups/", "cache/", "debug/", "file-history/", "history.jsonl",
            "mcp-needs-auth-cache.json", "plans/", "plugins/", "projects/", "session-env/", "sessions/",
            "shell-snapshots/", "state/", "tasks/", "todos/",
        ];
        let own = path
            .strip_prefix(".claude/")
            .is_some_and(|inner| OWN.iter().any(|own| inner.starts_with(own)));
        own || path.starts_with(".cache/claude")
    }

    fn settings(&self) -> (&'static str, &'static [&'static str]) {
        (SETTINGS, &["enabledPlugins", "extraKnownMarketplaces"])
    }

    fn own_hosts(&self) -> &'static [&'static str] {
        &["api.anthropic.com", "downloads.claude.ai"]
    }

    fn planner<'a>(&self, brief: &'a Brief<'a>) -> Box<dyn Planner + 'a> {
        Box::new(planner::Steps::new(brief))
    }

    fn wire(&self, brief: &Brief<'_>, process: &str) -> Box<dyn Wire> {
        Box::new(wire::StreamJson::new(brief, process))
    }

    fn model(&self) -> &'static dyn Model {
        &model::Messages
    }

    fn read(&self, brief: &Brief<'_>, course: &Course<'_>, findings: &mut Findings) -> Reading {
        read::read(brief, course, findings)
    }

    fn announces(&self, event: &str, _is_async: bool) -> bool {
        EVENTS[..ANNOUNCED_EVENTS].contains(&event)
    }

    fn powers(&self, event: &str) -> Powers {
        let all = Powers {
            plain: false,
            context: true,
            exit_2: true,
            silent_exit_2: true,
            block: true,
            halt: true,
            message: true,
            plain_is_data: false,
        };
        let no_say = Powers {
            exit_2: false,
            block: false,
            halt: false,
            ..all
        };
        match event {
            "UserPromptSubmit" | "UserPromptExpansion" => Powers { plain: true, ..all },
            "SessionStart" => Powers {
                plain: true,
                ..no_say
            },
            "SubagentStart" => no_say,
            "PermissionRequest" => Powers {
                context: false,
                ..no_say
            },
            "PostToolUseFailure" | "SubagentStop" => Powers { halt: false, ..all },
            "PreCompact" => Powers {
                plain: true,
                context: false,
                halt: false,
                ..all
            },
            "PostCompact" => Powers {
                context: false,
                plain_is_data: true,
                ..no_say
            },
            "SessionEnd" | "Notification" => Powers {
                context: false,
                message: false,
                ..no_say
            },
            "PreToolUse" | "PostToolUse" | "PostToolBatch" | "Stop" => all,
            // Not measured, so nothing is held against an answer.
            _ => Powers {
                plain_is_data: true,
                ..all
            },
        }
    }

    fn flaws(&self, event: &str, output: &Value, _schemas: &BTreeMap<String, String>) -> Vec<Flaw> {
        let nested = &output["hookSpecificOutput"];
        let mut flaws = Vec::new();
        if let Some(decision) = nested.get("permissionDecision") {
            if event != "PreToolUse" {
                let what =
                    format!("`permissionDecision` counts only on PreToolUse, not on {event}");
                flaws.push(Flaw::new(
                    what,
                    "use this event's own form; see docs/clients.md",
                ));
            } else if !["allow", "deny", "ask", "defer"].contains(&decision.text()) {
                flaws.push(Flaw::new(
                    format!("`permissionDecision` cannot be {decision}"),
                    "write \"allow\", \"deny\" or \"ask\"",
                ));
            }
        }
        for field in ["systemMessage", "continue", "decision"] {
            if nested.get(field).is_some()
                && output.get(field).is_none()
                && (event, field) != ("PermissionRequest", "decision")
            {
                let what = format!(
                    "`{field}` stands inside `hookSpecificOutput`, where the client does not look"
                );
                flaws.push(Flaw::new(what, "move it to the top level"));
            }
        }
        flaws
    }

    fn forger(&self) -> &'static dyn crate::gate::controls::Forger {
        &controls::StreamJson
    }

    fn blind_spots(&self, version: &semver::Version) -> Vec<String> {
        versions::blind_spots(version)
    }
}
