//! The scenario file as people write it.
//!
//! These types only mirror the TOML; `parse` checks that the values make sense together. The doc
//! comments on their fields are the descriptions of the published schema, so they speak to users.
//! The order of the fields is the order in which `to_toml` writes the keys.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use toml::Spanned;

pub use super::guard::{Guard, WrittenRow};
pub use super::list::List;
pub use super::project::Project;
use super::text::Text;
pub use super::world::{Runtime, WrittenLimits, WrittenVersion};

/// Steps for a real client to take with a plugin, and what must hold after each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "tenterhook scenario")]
pub struct File {
    /// The plugin or project under test: a folder relative to this file, or `git:REF`.
    pub plugin: Option<String>,
    /// Named states of the plugin, in place of `plugin`. The first is installed at the start.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "BTreeMap<String, String>")]
    pub builds: Builds,
    /// How the plugin reaches the client.
    #[serde(default, skip_serializing_if = "is_default")]
    pub install: Install,
    /// The client's permission mode.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Mode,
    /// More runs with the same expectations: `spaces`, `cd`, `no-git`, `empty-repo`,
    /// `without:TOOL`, `node:MAJOR`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub vary: List<String>,
    /// The workspace at the start: path to text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, String>,
    /// The home at the start: path to text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub home: BTreeMap<String, String>,
    /// Shell commands run in the workspace, in the sandbox, before the client starts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub setup: List<String>,
    /// Programs of this machine to add to the sandbox.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tools: List<String>,
    /// Variables for the client and its hooks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    /// Folders to copy in: name to folder. Each appears at `/sandbox/deps/NAME`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dependencies: BTreeMap<String, String>,
    /// The user's values for the options that the plugin's manifest declares.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: BTreeMap<String, Value>,
    /// The versions of `node`, `bun`, `uv` and `python` in the sandbox.
    #[serde(default, skip_serializing_if = "is_default")]
    pub runtimes: BTreeMap<Runtime, WrittenVersion>,
    /// What the sandbox may use.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: WrittenLimits,
    /// Other plugins to install. Their hooks run, and are not under test.
    #[serde(default, skip_serializing_if = "is_default")]
    pub alongside: List<String>,
    /// How long any one hook may run before the harness ends it. By default a hook has the time
    /// that it declares, up to ten minutes, and one that declares none has `60s`.
    pub timeout: Option<String>,
    /// What the hooks need, for `check`, `try` and `init` too. The keys above are merged over it.
    pub project: Option<Project>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub step: Vec<Step>,
    /// They are taken after the steps.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guard: Vec<Guard>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Install {
    /// Straight from its folder, where the client can do that.
    #[default]
    Inline,
    /// Through the client's installer and versioned cache.
    Marketplace,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// The client asks before a call that changes something.
    #[default]
    Default,
    /// It does not ask before an edit in the workspace.
    AcceptEdits,
    /// The model is to plan, and to have its plan approved.
    Plan,
    /// The client refuses where it would have asked.
    DontAsk,
    /// It never asks.
    BypassPermissions,
    /// A second model judges each call. No client can run this offline.
    Auto,
}

/// One action, and what must hold after it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// The user types this. Beside a tool step, it is the prompt that leads to the call.
    pub prompt: Option<String>,
    /// A prompt that the harness stops before the model, under this name.
    pub probe: Option<String>,
    /// The stand-in model calls the client's shell tool.
    pub bash: Option<String>,
    /// The stand-in model writes a file.
    pub write: Option<Write>,
    /// The stand-in model reads a file.
    pub read: Option<String>,
    /// The stand-in model calls any tool.
    pub tool: Option<Tool>,
    /// The stand-in model hands this task to a subagent.
    pub subagent: Option<String>,
    /// Beside `subagent`: the definition to use.
    pub agent: Option<String>,
    /// Uses a skill or command of the plugin.
    pub skill: Option<String>,
    /// Updates the plugin to this build.
    pub update: Option<String>,
    /// Changes the session or the installation.
    #[serde(rename = "do")]
    pub act: Option<Act>,
    /// Makes the client fire an event that no other step does: `EVENT`, or `EVENT:VALUE` to choose
    /// what its matchers are compared with.
    pub fire: Option<String>,
    /// Another route for `disable`, `enable` or `update`.
    pub via: Option<Via>,
    /// Reports which build ran in this step under this name, as a probe does.
    pub name: Option<String>,
    /// Back-dates this step's prompt in the transcript, such as `2h`.
    pub away: Option<String>,
    /// The stand-in model's last words in this step. The default is `Done.`
    pub reply: Option<String>,
    /// Adds this many bytes of filler to the step's prompt, command or text.
    pub pad: Option<usize>,
    /// Takes this step on one client only.
    pub client: Option<String>,
    /// Leaves an approval unanswered until the client notifies the user that it waits.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hold: bool,
    /// What the user says if the client asks for approval. The default is `true`.
    pub approve: Option<bool>,
    /// What the stand-in model answers to `prompt` and `agent` hooks.
    /// The default is `{ ok = true }`.
    pub judge: Option<Judge>,
    /// What a stand-in server answers to the plugin's `http` hooks.
    pub http_reply: Option<HttpReply>,
    /// Beside a `tool` named `mcp__SERVER__TOOL`: a stand-in server has that tool, and answers so.
    pub mcp_reply: Option<McpReply>,
    /// What must hold. A list lets each client have its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expect: List<Expect>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    pub path: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub input: serde_json::Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Act {
    Reload,
    Restart,
    Resume,
    Disable,
    Enable,
    Install,
    Uninstall,
    Trust,
    Compact,
    Clear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    /// `disable` or `enable` at the client's flag layer, leaving the settings file alone.
    Flag,
    /// `update` the marketplace's files only, and run no installer.
    Source,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Judge {
    pub ok: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpReply {
    /// The default is 200.
    pub status: Option<u16>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub body: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct McpReply {
    #[serde(default, skip_serializing_if = "is_default")]
    pub text: String,
    /// Whether the call fails.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expect {
    /// Holds these on one client only.
    pub client: Option<String>,
    /// A hook under test refused the call, the tool did not run, and the model got this text.
    pub denied: Option<Happening>,
    /// The tool ran, and no hook under test asked for approval.
    pub allowed: Option<bool>,
    /// A hook under test sent the call to the user for approval.
    pub asked: Option<bool>,
    /// The tool ran, and this is who approved the call.
    pub approved_by: Option<Approver>,
    /// A hook under test changed the input, and the tool ran with input that holds this text.
    pub rewritten: Option<Happening>,
    /// A hook under test stopped the prompt before the model.
    pub blocked: Option<Happening>,
    /// A hook under test made the turn go on when the model had finished.
    pub continued: Option<Happening>,
    /// The conversation was compacted; `false` means that a hook under test stopped it.
    pub compacted: Option<bool>,
    /// A hook under test ran on this event.
    pub ran: Option<List<String>>,
    /// No hook under test ran on this event.
    pub not_ran: Option<List<String>>,
    /// This step's requests add this text to the conversation.
    pub model_sees: Option<List<Text>>,
    /// This step's requests do not add this text to the conversation.
    pub model_never_sees: Option<List<Text>>,
    /// A subagent's requests hold this text.
    pub subagent_sees: Option<List<Text>>,
    /// A hook under test gave this text for the user, in a form that the client shows.
    pub user_sees: Option<List<Text>>,
    /// No hook under test that the client waits for took longer by itself, such as `200ms`.
    pub max_time: Option<String>,
    /// Together, the hooks under test gave the model at most this many characters of context.
    pub max_context: Option<usize>,
    /// This path is there after the step: in the workspace, or under `~/` or `$DATA/`. A `*` stands
    /// for any part of one name.
    pub file: Option<List<String>>,
    /// This path is not there after the step.
    pub no_file: Option<List<String>>,
    /// Path to text: the file holds the text after the step.
    pub file_contains: Option<BTreeMap<String, List<Text>>>,
    /// Whose hook code ran: a build's name, `absent`, `refused`, `crashed` or `mixed`.
    /// A list allows any of them.
    pub build: Option<List<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Approver {
    /// A hook under test approved it, and the user did not have to.
    Hook,
    User,
    /// Nobody had to.
    Client,
}

/// `true` or `false`, or the text that goes with `true`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected true, false, a text, a table with only `regex`, or a list of those two"
)]
pub enum Happening {
    Happened(bool),
    With(List<Text>),
}

/// The `builds` table. It keeps the order of its keys, since the first build is installed first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Builds(pub Vec<NamedBuild>);

/// One entry of the `builds` table.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedBuild {
    pub name: String,
    /// A folder, `git:REF` or `git:REF:FOLDER`.
    pub from: String,
}

impl Mode {
    /// As a scenario writes it, and as hooks are told it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::AcceptEdits => "acceptEdits",
            Self::Plan => "plan",
            Self::DontAsk => "dontAsk",
            Self::BypassPermissions => "bypassPermissions",
            Self::Auto => "auto",
        }
    }
}

impl Act {
    /// The value of `do` that stands for it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Reload => "reload",
            Self::Restart => "restart",
            Self::Resume => "resume",
            Self::Disable => "disable",
            Self::Enable => "enable",
            Self::Install => "install",
            Self::Uninstall => "uninstall",
            Self::Trust => "trust",
            Self::Compact => "compact",
            Self::Clear => "clear",
        }
    }
}

impl Expect {
    /// The events that `ran` and `not_ran` name.
    pub fn events(&self) -> impl Iterator<Item = &String> {
        self.ran.iter().chain(&self.not_ran).flatten()
    }

    /// The paths that `file`, `no_file` and `file_contains` name.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        let listed = self.file.iter().chain(&self.no_file).flatten();
        listed.chain(self.file_contains.iter().flat_map(BTreeMap::keys))
    }
}

impl Happening {
    pub fn happened(&self) -> bool {
        *self != Self::Happened(false)
    }

    pub fn texts(&self) -> &[Text] {
        match self {
            Self::Happened(_) => &[],
            Self::With(texts) => texts,
        }
    }
}

impl Serialize for Builds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|build| (&build.name, &build.from)))
    }
}

impl<'de> Deserialize<'de> for Builds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The TOML reader sorts a table's keys, so their order comes from their places in the text.
        let table = BTreeMap::<String, Spanned<String>>::deserialize(deserializer)?;
        let mut entries = Vec::from_iter(table);
        entries.sort_by_key(|(_, from)| from.span().start);
        let builds = entries.into_iter().map(|(name, from)| NamedBuild {
            name,
            from: from.into_inner(),
        });
        Ok(Self(builds.collect()))
    }
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
