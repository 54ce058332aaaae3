//! How Copilot reads a plugin's files and a hook's answers.

use serde_json::Value;

use super::calls::{self, TOOLS};
use super::events::EVENTS;
use super::{answers, declarations, native};
use crate::client::Dialect;
use crate::format::build::{Build, SubjectKind};
use crate::format::guard::GuardedTool;
use crate::format::journal::Schemas;
use crate::hook::answer::{Answer, HookOutput};
use crate::hook::declarations::Declarations;
use crate::hook::{Declaration, HookInput, matcher};
use crate::scenario::Action;

pub struct CopilotDialect;

impl Dialect for CopilotDialect {
    fn manifest(&self, build: &Build) -> Value {
        build.json(declarations::manifest_path(build).unwrap_or_default())
    }

    fn declarations(&self, build: &Build, kind: SubjectKind) -> Declarations {
        declarations::read(build, kind)
    }

    fn tool_names(&self, action: &Action) -> Vec<String> {
        let Some(own_name) = calls::tool_of(action) else {
            return Vec::new();
        };
        let tool = TOOLS.iter().find(|tool| tool.name == own_name);
        let others = tool.iter().flat_map(|tool| tool.claude_names);
        others.map(ToString::to_string).chain([own_name]).collect()
    }

    fn path_in_input(&self, _tool: GuardedTool, path: &str) -> String {
        path.into()
    }

    fn event_of<'a>(&self, input: HookInput<'a>) -> &'a str {
        native::event_of(input)
    }

    fn answer(&self, output: HookOutput<'_>, _schemas: &Schemas) -> Answer {
        answers::read(output)
    }

    fn matcher_syntax(&self, hook: &Declaration) -> matcher::Syntax {
        matcher::Syntax {
            has_loose_lists: false,
            has_look_around: true,
            has_star: !is_native(hook),
            matches_parts: false,
        }
    }

    fn knows_tool_as(&self, hook: &Declaration, name: &str) -> bool {
        !is_native(hook) || TOOLS.iter().all(|tool| !tool.claude_names.contains(&name))
    }

    /// No hook has to ask for that.
    fn blocks_on_failure(&self, hook: &Declaration) -> bool {
        EVENTS.get(&hook.event).capabilities.failure_may_block
    }

    fn blocks_on_timeout(&self, _hook: &Declaration) -> bool {
        false
    }

    fn other_shell(&self, hook: &Declaration) -> Option<&'static str> {
        (hook.handler["shell"] == "powershell").then_some("pwsh")
    }
}

fn is_native(hook: &Declaration) -> bool {
    hook.written_event.starts_with(char::is_lowercase)
}
