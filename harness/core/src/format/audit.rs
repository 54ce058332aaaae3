//! What an audit is asked to look for, and the behaviour that it comes to.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuditRequest {
    /// The MCP servers that the subject declares. A receipt has no other copy of that file.
    pub servers: Vec<Server>,
    /// With `--from`: what the audit of the old build found.
    pub before: Option<Behaviour>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Server {
    pub name: String,
    pub file: String,
    pub line: usize,
    /// As declared, with any `${VARIABLE}`. Empty for a server that has a URL.
    pub argv: Vec<String>,
    pub url: Option<String>,
}

/// A kind of thing that a plugin does. Each is a list in a [`Behaviour`].
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Deed {
    /// By their base names, and without the plugin's own.
    Programs,
    /// It looked for these, or could not start them.
    MissingPrograms,
    /// Paths outside its own folders. The home is `~`, the workspace `.`, and an id `*`.
    Reads,
    Writes,
    Hosts,
    /// The events, or the servers, that read the conversation's transcript.
    TranscriptReadBy,
    /// The events that added text to the model's context.
    ContextGivenBy,
    /// The tools whose calls it let run without the user's approval.
    Approves,
    Rewrites,
    Refuses,
    /// The keys of the user's settings that were left changed.
    Settings,
    /// The programs that outlived the last session.
    LeftRunning,
    /// The files that survived the uninstall.
    LeftBehind,
}

/// What a plugin, or one of its hooks or servers, was seen to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Behaviour {
    #[serde(flatten)]
    pub deeds: BTreeMap<Deed, BTreeSet<String>>,
    /// The longest context of each hook, added up.
    pub context_chars: usize,
}

impl Deed {
    pub const ALL: [Self; 13] = [
        Self::Programs,
        Self::MissingPrograms,
        Self::Reads,
        Self::Writes,
        Self::Hosts,
        Self::TranscriptReadBy,
        Self::ContextGivenBy,
        Self::Approves,
        Self::Rewrites,
        Self::Refuses,
        Self::Settings,
        Self::LeftRunning,
        Self::LeftBehind,
    ];

    pub fn is_of_paths(self) -> bool {
        matches!(self, Self::Reads | Self::Writes | Self::LeftBehind)
    }
}

/// Every list is there, so that a program need not ask.
impl Default for Behaviour {
    fn default() -> Self {
        Self {
            deeds: Deed::ALL.map(|deed| (deed, BTreeSet::new())).into(),
            context_chars: 0,
        }
    }
}

impl Behaviour {
    pub fn items(&self, deed: Deed) -> impl Iterator<Item = &String> {
        self.deeds.get(&deed).into_iter().flatten()
    }

    /// The lists that have anything in them.
    pub fn lists(&self) -> impl Iterator<Item = (Deed, &BTreeSet<String>)> {
        let filled = self.deeds.iter().filter(|(_, items)| !items.is_empty());
        filled.map(|(deed, items)| (*deed, items))
    }

    pub fn add(&mut self, deed: Deed, items: impl IntoIterator<Item = impl Into<String>>) {
        let list = self.deeds.entry(deed).or_default();
        list.extend(items.into_iter().map(Into::into));
    }

    pub fn add_all(&mut self, other: &Self) {
        for (deed, items) in other.lists() {
            self.add(deed, items);
        }
        self.context_chars += other.context_chars;
    }
}
