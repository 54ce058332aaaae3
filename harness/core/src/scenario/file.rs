//! The scenario file as people write it. The doc comments here are the published schema's descriptions.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// Steps for a real client to take with a plugin, and what must hold after each.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "tenterhook scenario")]
pub struct File {
    /// The plugin or project under test: a folder relative to this file, or `git:REF`.
    pub plugin: Option<String>,
    /// Named states of the plugin, in place of `plugin`. The first is installed at the start.
    #[serde(default)]
    pub builds: BTreeMap<String, String>,
    /// How the plugin reaches the client.
    #[serde(default)]
    pub install: Install,
    /// More runs with the same expectations: `spaces`, `cd`, `without:TOOL`.
    #[serde(default)]
    pub vary: List<String>,
    /// The workspace at the start: path to text.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// Shell commands run in the workspace, in the sandbox, before the client starts.
    #[serde(default)]
    pub setup: List<String>,
    /// Programs of this machine to add to the sandbox.
    #[serde(default)]
    pub tools: List<String>,
    /// Variables for the client and its hooks.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Folders to copy in: name to folder. Each appears at `/sandbox/deps/NAME`.
    #[serde(default)]
    pub dependencies: BTreeMap<String, String>,
    /// Other plugins to install. Their hooks run, and are not under test.
    #[serde(default)]
    pub alongside: List<String>,
    /// How long one hook may run before the harness ends it. The default is `60s`.
    pub timeout: Option<String>,
    #[serde(default)]
    pub step: Vec<Step>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Install {
    /// Straight from its folder, where the client can do that.
    #[default]
    Inline,
    /// Through the client's installer and versioned cache.
    Marketplace,
}

/// One action, and what must hold after it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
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
    /// Another route for `disable`, `enable` or `update`.
    pub via: Option<Via>,
    /// Reports which build ran in this step under this name, as a probe does.
    pub name: Option<String>,
    /// Back-dates this step's prompt in the transcript, such as `2h`.
    pub away: Option<String>,
    /// Takes this step on one client only.
    pub client: Option<String>,
    /// Leaves an approval unanswered until the client sends its Notification.
    #[serde(default)]
    pub hold: bool,
    /// What the stand-in model answers to `prompt` and `agent` hooks. The default is `{ ok = true }`.
    pub judge: Option<Judge>,
    /// What a stand-in server answers to the plugin's `http` hooks.
    pub http_reply: Option<HttpReply>,
    /// What must hold. A list lets each client have its own.
    #[serde(default)]
    pub expect: List<Expect>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    pub path: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub name: String,
    #[serde(default)]
    pub input: serde_json::Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Act {
    Reload,
    Restart,
    Disable,
    Enable,
    Install,
    Uninstall,
    Trust,
    Compact,
    Clear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    /// `disable` or `enable` at the client's flag layer, leaving the settings file alone.
    Flag,
    /// `update` the marketplace's files only, and run no installer.
    Source,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Judge {
    pub ok: bool,
    #[serde(default)]
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpReply {
    /// The default is 200.
    pub status: Option<u16>,
    #[serde(default)]
    pub body: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Expect {
    /// Holds these on one client only.
    pub client: Option<String>,
    /// A hook under test refused the call, the tool did not run, and the model was told this text.
    pub denied: Option<Happening>,
    /// The tool ran, and no hook under test asked for approval.
    pub allowed: Option<bool>,
    /// A hook under test sent the call to the user for approval.
    pub asked: Option<bool>,
    /// A hook under test changed the call's input, and the tool ran with input that holds this text.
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
    pub model_sees: Option<List<String>>,
    /// This step's requests do not add this text to the conversation.
    pub model_never_sees: Option<List<String>>,
    /// A subagent's requests hold this text.
    pub subagent_sees: Option<List<String>>,
    /// This path is in the workspace after the step. A `*` stands for any part of one name.
    pub file: Option<List<String>>,
    /// This path is not in the workspace after the step.
    pub no_file: Option<List<String>>,
    /// Path to text: the file holds the text after the step.
    pub file_contains: Option<BTreeMap<String, List<String>>>,
    /// Whose hook code ran: a build's name, `absent`, `refused`, `crashed` or `mixed`. A list allows any of them.
    pub build: Option<List<String>>,
}

/// One value, or a list of them.
#[derive(Clone, Debug, PartialEq)]
pub struct List<T>(pub Vec<T>);

/// `true` or `false`, or the text that goes with `true`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected true, false, a text or a list of texts"
)]
pub enum Happening {
    Happened(bool),
    With(List<String>),
}

impl Happening {
    pub fn happened(&self) -> bool {
        *self != Self::Happened(false)
    }

    pub fn texts(&self) -> &[String] {
        match self {
            Self::Happened(_) => &[],
            Self::With(texts) => texts,
        }
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

// Written by hand because an untagged enum would lose the position and the name of an unknown key.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMany<T> {
            type Value = Vec<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a text or a table, or a list of them")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                T::deserialize(StrDeserializer::new(text)).map(|one| vec![one])
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(|one| vec![one])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(seq))
            }
        }

        deserializer
            .deserialize_any(OneOrMany(PhantomData))
            .map(Self)
    }
}

impl<T: JsonSchema> JsonSchema for List<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("List_of_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [one, { "type": "array", "items": one }] })
    }
}
