//! The facts about a client that hold for every run: where it is published, its events, and how
//! it reads a plugin's files and a hook's answers.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use serde_json::{Value, json};

use super::manifest::{OverridingManifest, PluginDependency, PluginOption};
use crate::format::build::{Build, SubjectKind};
use crate::format::guard::GuardedTool;
use crate::format::journal::Schemas;
use crate::format::layout::SCRATCH;
use crate::hook::answer::{Answer, HookOutput};
use crate::hook::declarations::{DEFAULT_HOOKS_FILE, Declarations};
use crate::hook::{Declaration, EventTable, HookForm, HookInput, matcher};
use crate::scenario::{Action, Install};

pub struct Profile {
    /// As `--client` takes it.
    pub name: &'static str,
    pub default_version: &'static str,
    pub oldest_version: &'static str,
    pub releases: Releases,
    pub conventions: Conventions,
    pub events: &'static EventTable,
    /// The forms of hook that it runs.
    pub hook_forms: &'static [HookForm],
    /// Whether it runs a hook only once the user has trusted it.
    pub asks_for_trust: bool,
    /// Whether a hook can ask it not to wait.
    pub has_async_hooks: bool,
    /// Whether the hooks of one event run one after another, and not side by side.
    pub runs_hooks_in_turn: bool,
    /// How it installs the packages of a plugin from a marketplace, in order of preference.
    pub package_installers: &'static [PackageInstaller],
    pub variables: HookVariables,
    pub inputs: InputHabits,
    /// Where an answer gives text for the model, with a dot before an inner field.
    pub context_field: &'static str,
    /// Whether it needs bash and the usual libraries even to run a probe.
    pub needs_unix_tools: bool,
    pub dialect: &'static dyn Dialect,
    pub footprint: Footprint,
    /// Calls of the tools that no kind of step stands for, in order of preference. `check` fires a
    /// hook with the first that its matcher selects.
    pub harmless_calls: fn() -> Vec<HarmlessCall>,
    /// What it needs in a sandbox with these places, where the subject and its marketplace have
    /// these names.
    pub setup: fn(places: &Places, market: &str, plugin: &str, install: Install) -> ClientSetup,
}

impl Profile {
    /// The id of the call that a hook's input is about. Where the client does not say, that is the
    /// one that the stand-in model made last.
    pub fn call_of<'a>(&self, input: HookInput<'a>, last_call: &'a str) -> &'a str {
        if !self.inputs.names_the_call && !input.tool_input().is_null() {
            last_call
        } else {
            input.call()
        }
    }

    /// An answer that gives the model this text.
    pub fn context_answer(&self, event: &str, text: &str) -> Value {
        match self.context_field.split_once('.') {
            Some((outer, inner)) => json!({ outer: { "hookEventName": event, inner: text } }),
            None => json!({ self.context_field: text }),
        }
    }

    /// How it would install this build's packages, if at all.
    pub fn package_installer(&self, build: &Build) -> Option<&'static PackageInstaller> {
        let has = |path: &str| build.files.contains_key(path);
        let mut installers = self.package_installers.iter();
        installers.find(|installer| has("package.json") && has(installer.lock_file))
    }
}

/// The program with which a client installs all that a lock file at a plugin's top names.
pub struct PackageInstaller {
    pub lock_file: &'static str,
    pub program: &'static str,
}

/// Where a client's releases are published.
#[derive(Debug)]
pub struct Releases {
    /// The npm package whose versions are the client's releases.
    pub index: &'static str,
    /// The npm package, as `name@version`, that holds the executable.
    pub package: fn(version: &str, platform: &str) -> String,
    /// The executable's path in that package's archive.
    pub member: fn(platform: &str) -> String,
}

/// Where a client looks for things, relative to a plugin's or a project's folder.
pub struct Conventions {
    pub manifests: &'static [&'static str],
    /// A manifest whose name is so common that it marks a plugin only where it has hooks.
    pub plain_manifest: Option<PlainManifest>,
    pub marketplaces: &'static [&'static str],
    /// The files in which a project declares hooks.
    pub project_files: &'static [&'static str],
    /// The other files and folders in which it may. A receipt keeps only what does declare some.
    pub project_extras: &'static [&'static str],
    /// A user's own files in a project, which are never read.
    pub private_files: &'static [&'static str],
    pub wrong_places: &'static [WrongPlace],
}

#[derive(Clone, Copy, Debug)]
pub struct PlainManifest {
    pub path: &'static str,
    /// Where its hooks may be, if it has no `hooks` key.
    pub hooks_files: &'static [&'static str],
}

/// A file in which authors declare hooks by mistake.
pub struct WrongPlace {
    pub file: &'static str,
    pub kind: SubjectKind,
    /// The file that the client does read.
    pub meant: &'static str,
}

impl WrongPlace {
    pub const fn in_plugin(file: &'static str) -> Self {
        Self {
            file,
            kind: SubjectKind::Plugin,
            meant: DEFAULT_HOOKS_FILE,
        }
    }

    pub const fn in_project(file: &'static str, meant: &'static str) -> Self {
        Self {
            file,
            kind: SubjectKind::Project,
            meant,
        }
    }
}

/// The names of the variables by which a hook finds its folders.
pub struct HookVariables {
    pub plugin_root: &'static str,
    pub plugin_data: &'static str,
    pub project_dir: &'static str,
    /// One by which a hook can tell this client from the others, where it has to.
    pub own_sign: Option<&'static str>,
}

/// What a hook is sure to find in its input.
pub struct InputHabits {
    /// The id of the call, on an event that is about one.
    pub names_the_call: bool,
    /// The permission mode, on a prompt.
    pub names_the_mode: bool,
    /// The usual names of fields in a tool's input, each with the name that it has here instead.
    pub renamed_fields: &'static [(&'static str, &'static str)],
}

/// What the client does by itself, and so is not held against a plugin.
pub struct Footprint {
    /// Whether it writes this file, given relative to the home.
    pub owns_file: fn(path: &str) -> bool,
    /// The user's settings, relative to the home.
    pub settings_file: &'static str,
    /// The keys of those that the client or the harness writes.
    pub settings_keys: &'static [&'static str],
    /// Hosts and paths that it may try to reach.
    pub hosts: &'static [&'static str],
    /// The tools whose job is to reach the network. A `*` stands for anything.
    pub network_tools: &'static [&'static str],
}

/// How a client reads what a plugin's author wrote.
pub trait Dialect: Sync {
    /// The manifest that this client reads, or null.
    fn manifest(&self, build: &Build) -> Value;

    fn declarations(&self, build: &Build, kind: SubjectKind) -> Declarations;

    /// The options for which it asks the user. A client that has no such thing gives none.
    fn options(&self, _build: &Build) -> Vec<PluginOption> {
        Vec::new()
    }

    /// The other plugins that it installs with this one.
    fn dependencies(&self, _build: &Build) -> Vec<PluginDependency> {
        Vec::new()
    }

    /// The names by which a matcher can select the tool that this action calls.
    fn tool_names(&self, action: &Action) -> Vec<String>;

    /// An absolute path as it stands in a hook's input, in a call of this tool.
    fn path_in_input(&self, tool: GuardedTool, path: &str) -> String;

    /// The name of the event that gave a hook this input. It is empty if no event would.
    fn event_of<'a>(&self, input: HookInput<'a>) -> &'a str {
        input.named_event()
    }

    /// `schemas` are those that [`Self::answer_schemas`] found in this run's client.
    fn answer(&self, output: HookOutput<'_>, schemas: &Schemas) -> Answer;

    fn matcher_syntax(&self, hook: &Declaration) -> matcher::Syntax;

    /// Whether this hook's matcher can select a tool by this name, of those that the client has.
    fn knows_tool_as(&self, _hook: &Declaration, _name: &str) -> bool {
        true
    }

    /// Whether it takes a failure of this hook for a refusal.
    fn blocks_on_failure(&self, hook: &Declaration) -> bool;

    /// The same, where the hook runs out of time.
    fn blocks_on_timeout(&self, hook: &Declaration) -> bool {
        self.blocks_on_failure(hook)
    }

    /// Whether it runs a hook of this form on the hook's event, given that it has both.
    fn runs_form_on_event(&self, _hook: &Declaration) -> bool {
        true
    }

    /// In seconds, where it cuts a longer timeout short on this hook's event.
    fn longest_timeout(&self, _hook: &Declaration) -> Option<u64> {
        None
    }

    /// The shell that it starts for this hook, where the hook names another than the usual one.
    fn other_shell(&self, _hook: &Declaration) -> Option<&'static str> {
        None
    }

    /// A file of the plugin that it may take for the manifest, in place of [`Self::manifest`].
    fn overriding_manifest(&self, _build: &Build) -> Option<OverridingManifest> {
        None
    }

    /// Why it could not call the tool of an `mcp_tool` hook, from what it said.
    fn mcp_failure(
        &self,
        _hook: &Declaration,
        _said: &str,
        _plugin: &str,
        _tools: &BTreeSet<String>,
    ) -> McpFailure {
        McpFailure::Other
    }

    /// The part of the client's complaint about an answer that a report should quote.
    fn gist_of_complaint<'a>(&self, complaint: &'a str) -> &'a str {
        complaint
    }

    /// The JSON Schemas for answers that the client's executable carries.
    fn answer_schemas(&self, _executable: &mut dyn Read) -> Schemas {
        Schemas::new()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum McpFailure {
    /// The event comes before any server is connected.
    TooEarly,
    /// The plugin does not ship this server, so its users would configure it.
    UsersServer(String),
    Other,
}

pub struct HarmlessCall {
    pub tool: &'static str,
    pub input: Value,
    /// What the workspace must hold for the call to work.
    pub files: Vec<TextFile>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TextFile {
    pub path: String,
    pub text: String,
}

impl TextFile {
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            text: text.into(),
        }
    }
}

/// The folders of one run, inside the sandbox.
pub struct Places {
    pub home: String,
    pub workspace: String,
    /// Holds a folder for each inline plugin.
    pub plugins: String,
}

impl Places {
    /// A path as a user would write it: from `~`, `.` or `/tmp`.
    pub fn abbreviated(&self, path: &str) -> String {
        let temporary = format!("{SCRATCH}/tmp");
        for (folder, short) in [
            (&self.home, "~"),
            (&self.workspace, "."),
            (&temporary, "/tmp"),
        ] {
            if let Some(inner) = path.strip_prefix(folder)
                && (inner.is_empty() || inner.starts_with('/'))
            {
                return format!("{short}{inner}");
            }
        }
        path.into()
    }
}

/// What a client needs in one run's sandbox.
pub struct ClientSetup {
    pub environment: BTreeMap<String, String>,
    /// Read-only files for the image.
    pub image_files: Vec<TextFile>,
    /// Patterns for the folders from which a plugin under test may run its hooks.
    pub plugin_roots: Vec<String>,
    /// The folder in which that plugin is to keep its state.
    pub plugin_data: String,
}
