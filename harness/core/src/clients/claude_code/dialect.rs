//! How Claude Code reads a plugin's files and a hook's answers.

use std::collections::BTreeSet;

use serde_json::Value;

use super::events::EVENTS;
use super::paths::{MANIFEST, SETTINGS};
use super::{components, options};
use crate::client::{Dialect, McpFailure, PluginDependency, PluginOption};
use crate::format::build::{Build, SubjectKind};
use crate::format::guard::GuardedTool;
use crate::format::journal::Schemas;
use crate::hook::answer::{self, Answer, AnswerFlaw, HookOutput, ReadingHabits};
use crate::hook::declarations::{DEFAULT_HOOKS_FILE, DeclarationReader, Declarations};
use crate::hook::{Declaration, HookForm, Role, matcher};
use crate::scenario::Action;
use crate::util::json::Lenient;

const ROOT_VARIABLES: &[&str] = &["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"];
const PERMISSION_DECISIONS: [&str; 4] = ["allow", "deny", "ask", "defer"];
/// The top-level fields that people put inside `hookSpecificOutput`.
const OFTEN_NESTED: [&str; 3] = ["systemMessage", "continue", "decision"];

const HABITS: ReadingHabits = ReadingHabits {
    reads_json_on_any_exit: true,
    takes_lone_surrogates: true,
};

pub struct ClaudeDialect;

impl Dialect for ClaudeDialect {
    fn manifest(&self, build: &Build) -> Value {
        build.json(MANIFEST)
    }

    /// A complaint goes on to repeat the output, which the finding shows anyway.
    fn gist_of_complaint<'a>(&self, complaint: &'a str) -> &'a str {
        match complaint.split_once("The hook's output was") {
            Some((gist, _)) => gist,
            None => complaint,
        }
    }

    fn declarations(&self, build: &Build, kind: SubjectKind) -> Declarations {
        let mut reader = DeclarationReader::new(build, ROOT_VARIABLES);
        match kind {
            SubjectKind::Plugin => {
                reader.read_hooks_file(DEFAULT_HOOKS_FILE);
                reader.read_hooks_key(MANIFEST);
                reader.read_listing(MANIFEST);
                components::read_plugins(&mut reader, build);
            }
            SubjectKind::Project => {
                reader.read_settings(SETTINGS);
                components::read_projects(&mut reader, build);
            }
        }
        reader.finish()
    }

    fn options(&self, build: &Build) -> Vec<PluginOption> {
        options::declared(&self.manifest(build))
    }

    fn dependencies(&self, build: &Build) -> Vec<PluginDependency> {
        let manifest = self.manifest(build);
        let entries = manifest["dependencies"].items();
        entries.iter().filter_map(dependency).collect()
    }

    fn tool_names(&self, action: &Action) -> Vec<String> {
        let names: &[&str] = match action {
            Action::Bash(_) => &["Bash"],
            Action::Write(_) => &["Write"],
            Action::Read(_) => &["Read"],
            Action::Subagent(_) => &["Agent", "Task"],
            Action::Skill(_) => &["Skill"],
            Action::Tool(tool) => &[&tool.name],
            Action::Prompt(_)
            | Action::Probe(_)
            | Action::Update(_)
            | Action::Do(_)
            | Action::Fire(_) => &[],
        };
        names.iter().map(ToString::to_string).collect()
    }

    /// It resolves `.` and `..` before any hook sees the path.
    fn path_in_input(&self, _tool: GuardedTool, path: &str) -> String {
        let mut names = Vec::new();
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if name == ".." {
                names.pop();
            } else {
                names.push(name);
            }
        }
        format!("/{}", names.join("/"))
    }

    fn answer(&self, output: HookOutput<'_>, _schemas: &Schemas) -> Answer {
        let event = EVENTS.get(output.event);
        answer::read(output, event, HABITS, |object| {
            own_flaws(object, event.role)
        })
    }

    fn matcher_syntax(&self, _hook: &Declaration) -> matcher::Syntax {
        matcher::Syntax::WIDEST
    }

    fn blocks_on_failure(&self, hook: &Declaration) -> bool {
        let event = EVENTS.get(&hook.event);
        let can_refuse = event.capabilities.exit_2 || event.role == Role::AnswersApproval;
        hook.asks_to_block_on_failure()
            && hook.form != HookForm::McpTool
            && can_refuse
            && event.capabilities.failure_may_block
    }

    fn runs_form_on_event(&self, hook: &Declaration) -> bool {
        let event = EVENTS.get(&hook.event);
        // An agent can only say ok or not ok, which is no answer to a request for approval.
        let is_agent_on_approval =
            hook.handler["type"] == "agent" && event.role == Role::AnswersApproval;
        hook.form != HookForm::Model || (event.capabilities.model_hooks && !is_agent_on_approval)
    }

    fn other_shell(&self, hook: &Declaration) -> Option<&'static str> {
        (hook.form == HookForm::Shell && hook.handler["shell"] == "powershell").then_some("pwsh")
    }

    fn mcp_failure(
        &self,
        hook: &Declaration,
        said: &str,
        plugin: &str,
        tools: &BTreeSet<String>,
    ) -> McpFailure {
        if said.contains("no MCP client context") {
            return McpFailure::TooEarly;
        }
        let server = hook.handler["server"].text();
        // A hook may also name one of the plugin's own servers, and leave out the prefix.
        let own_tools = format!("mcp__plugin_{plugin}_{server}__");
        let is_own = server.starts_with(&format!("plugin:{plugin}:"))
            || tools.iter().any(|tool| tool.starts_with(&own_tools));
        if said.ends_with("not connected") && !is_own {
            McpFailure::UsersServer(server.into())
        } else {
            McpFailure::Other
        }
    }
}

/// An entry is `NAME`, `NAME@MARKETPLACE`, or an object. A version may follow a further `@`.
fn dependency(entry: &Value) -> Option<PluginDependency> {
    let mut parts = entry.as_str().or(entry["name"].as_str())?.split('@');
    let name = parts.next()?.into();
    let marketplace = parts.find(|part| part.starts_with(char::is_alphanumeric));
    Some(PluginDependency {
        name,
        marketplace: marketplace
            .or(entry["marketplace"].as_str())
            .map(String::from),
    })
}

fn own_flaws(object: &Value, role: Role) -> Vec<AnswerFlaw> {
    let nested = &object["hookSpecificOutput"];
    let mut flaws = Vec::new();
    if let Some(decision) = nested.get("permissionDecision") {
        if role != Role::GatesTool {
            flaws.push(AnswerFlaw::PermissionDecisionIgnored);
        } else if !PERMISSION_DECISIONS.contains(&decision.text()) {
            flaws.push(AnswerFlaw::UnknownPermissionDecision(decision.clone()));
        }
    }
    for field in OFTEN_NESTED {
        let belongs_there = field == "decision" && role == Role::AnswersApproval;
        if nested.get(field).is_some() && object.get(field).is_none() && !belongs_there {
            flaws.push(AnswerFlaw::FieldNested(field));
        }
    }
    flaws
}
