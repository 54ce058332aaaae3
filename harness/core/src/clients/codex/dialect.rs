//! How Codex reads a plugin's files and a hook's answers.

use std::io::Read;

use serde_json::Value;

use super::events::EVENTS;
use super::paths::{CLAUDE_MANIFEST, HOOKS_FILE, MANIFEST};
use super::schemas;
use crate::client::Dialect;
use crate::format::build::{Build, SubjectKind};
use crate::format::journal::Schemas;
use crate::hook::answer::{self, Answer, HookOutput};
use crate::hook::declarations::{DEFAULT_HOOKS_FILE, DeclarationReader, Declarations};
use crate::scenario::Action;

const ROOT_VARIABLES: &[&str] = &["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"];

// The names by which hooks know the client's tools, which are not those that the model calls.
pub const SHELL_NAMES: &[&str] = &["Bash"];
pub const PATCH_NAMES: &[&str] = &["apply_patch", "Edit", "Write"];
pub const SUBAGENT_NAMES: &[&str] = &["spawn_agent", "Agent"];

pub struct CodexDialect;

impl Dialect for CodexDialect {
    fn manifest(&self, build: &Build) -> Value {
        build.json(manifest_path(build))
    }

    fn declarations(&self, build: &Build, kind: SubjectKind) -> Declarations {
        let mut reader = DeclarationReader::new(build, ROOT_VARIABLES);
        if kind == SubjectKind::Project {
            reader.read_hooks_file(HOOKS_FILE);
        } else if self.manifest(build)["hooks"].is_null() {
            reader.read_hooks_file(DEFAULT_HOOKS_FILE);
        } else {
            // A manifest's `hooks` replaces the default file.
            reader.read_hooks_key(manifest_path(build));
        }
        reader.finish()
    }

    fn tool_names(&self, action: &Action) -> Vec<String> {
        let names: &[&str] = match action {
            Action::Bash(_) | Action::Read(_) => SHELL_NAMES,
            Action::Write(_) => PATCH_NAMES,
            Action::Subagent(_) => SUBAGENT_NAMES,
            Action::Tool(tool) if tool.name == "Edit" => PATCH_NAMES,
            Action::Tool(tool) => &[&tool.name],
            Action::Skill(_)
            | Action::Prompt(_)
            | Action::Probe(_)
            | Action::Update(_)
            | Action::Do(_)
            | Action::Fire(_) => &[],
        };
        names.iter().map(ToString::to_string).collect()
    }

    fn answer(&self, output: HookOutput<'_>, schemas: &Schemas) -> Answer {
        answer::read(output, EVENTS.get(output.event), |object| {
            schemas::flaws(output.event, object, schemas)
        })
    }

    fn answer_schemas(&self, executable: &mut dyn Read) -> Schemas {
        schemas::extract(executable)
    }
}

fn manifest_path(build: &Build) -> &'static str {
    if build.texts.contains_key(MANIFEST) {
        MANIFEST
    } else {
        CLAUDE_MANIFEST
    }
}
