//! How Codex reads a plugin's files and a hook's answers.

use std::io::Read;

use serde_json::Value;

use super::events::EVENTS;
use super::paths::{CLAUDE_MANIFEST, CONFIG, HOOKS_FILE, MANIFEST};
use super::schemas;
use crate::client::{Dialect, OverridingManifest};
use crate::format::build::{Build, SubjectKind};
use crate::format::guard::GuardedTool;
use crate::format::journal::Schemas;
use crate::hook::answer::{self, Answer, HookOutput, ReadingHabits};
use crate::hook::declarations::{DEFAULT_HOOKS_FILE, DeclarationReader, Declarations};
use crate::hook::{Declaration, Role, matcher};
use crate::scenario::Action;

const ROOT_VARIABLES: &[&str] = &["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"];

// The names by which hooks know the client's tools, which are not those that the model calls.
pub const SHELL_NAMES: &[&str] = &["Bash"];
pub const PATCH_NAMES: &[&str] = &["apply_patch", "Edit", "Write"];
pub const SUBAGENT_NAMES: &[&str] = &["spawn_agent", "Agent"];

/// It warns the user, at each launch, of a hook on the session's end that asks for more.
const SECONDS_AT_THE_END: u64 = 3;

const HABITS: ReadingHabits = ReadingHabits {
    reads_json_on_any_exit: false,
    takes_lone_surrogates: false,
};
/// That of the Agent Plugins standard. It counts if its `$schema` names that standard.
const ROOT_MANIFEST: OverridingManifest = OverridingManifest {
    path: "plugin.json",
    hooks_entry: r#""extensions": {"com.openai": {"hooks": "./hooks/hooks.json"}}"#,
};

pub struct CodexDialect;

impl Dialect for CodexDialect {
    fn manifest(&self, build: &Build) -> Value {
        build.json(manifest_path(build))
    }

    fn declarations(&self, build: &Build, kind: SubjectKind) -> Declarations {
        let mut reader = DeclarationReader::new(build, ROOT_VARIABLES);
        if kind == SubjectKind::Project {
            reader.read_hooks_file(HOOKS_FILE);
            reader.read_toml(CONFIG);
            return reader.finish();
        }
        if self.manifest(build)["hooks"].is_null() {
            reader.read_hooks_file(DEFAULT_HOOKS_FILE);
        } else {
            // A manifest's `hooks` replaces the default file.
            reader.read_hooks_key(manifest_path(build));
        }
        reader.pass_over_listing();
        for path in build
            .texts
            .keys()
            .filter(|path| path.starts_with("skills/"))
        {
            reader.pass_over_front_matter(path);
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

    /// A file is read by a command, which has its path between single quotes.
    fn path_in_input(&self, tool: GuardedTool, path: &str) -> String {
        if tool == GuardedTool::Read {
            path.replace('\'', r"'\''")
        } else {
            path.into()
        }
    }

    fn answer(&self, output: HookOutput<'_>, schemas: &Schemas) -> Answer {
        let event = EVENTS.get(output.event);
        let mut answer = answer::read(output, event, HABITS, |object| {
            schemas::flaws(output.event, object, schemas)
        });
        // A guard's `allow` only goes with new input. The user is still asked.
        answer.approves &= event.role == Role::AnswersApproval;
        answer
    }

    fn matcher_syntax(&self, _hook: &Declaration) -> matcher::Syntax {
        matcher::Syntax {
            has_loose_lists: false,
            has_look_around: false,
            ..matcher::Syntax::WIDEST
        }
    }

    /// It does so on every event whose hooks it listens to at all.
    fn blocks_on_failure(&self, hook: &Declaration) -> bool {
        hook.asks_to_block_on_failure() && EVENTS.get(&hook.event).capabilities.message
    }

    fn longest_timeout(&self, hook: &Declaration) -> Option<u64> {
        (EVENTS.get(&hook.event).role == Role::ClosesSession).then_some(SECONDS_AT_THE_END)
    }

    fn overriding_manifest(&self, build: &Build) -> Option<OverridingManifest> {
        build
            .files
            .contains_key(ROOT_MANIFEST.path)
            .then_some(ROOT_MANIFEST)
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
