//! `conformance.json`. It holds no time, id or path, so two measurements of one client are equal.
//!
//! The doc comments here are the descriptions of the published schema.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::hook::answer::StockAnswer;

/// It is raised when a field or an effect changes its meaning.
pub const FORMAT: u32 = 1;

/// What each client sends on each event, and what it does with each form of answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "tenterhook conformance")]
pub struct Conformance {
    /// The version of this file's format.
    pub format: u32,
    /// In the order asked for.
    pub clients: Vec<ClientResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClientResult {
    pub client: String,
    pub version: String,
    /// In the order of the client's event table.
    pub events: Vec<EventResult>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EventResult {
    pub event: String,
    /// What matchers were compared with as the answers were given, where the way of firing the
    /// event decides that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fired_as: Option<String>,
    /// The top-level fields of its input.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub fields: BTreeSet<String>,
    /// What each answer did that silence did not. One that is left out was not measured.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<StockAnswer, BTreeSet<Effect>>,
    /// Why some or all of the answers that were asked for could not be measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unmeasured: Option<String>,
}

/// Something that a client was seen to do after an answer, and not after silence.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// The prompt did not reach the model.
    PromptStopped,
    /// The tool did not run.
    CallStopped,
    /// The client asked the user about the call, and gave a hook as its reason.
    UserAsked,
    /// The tool ran, and the user did not have to approve it.
    CallApproved,
    /// The tool ran with the hook's input.
    InputRewritten,
    /// The tool ran, and the model, though asked again, was not shown its output.
    OutputWithheld,
    /// The turn ended before the model had finished.
    TurnStopped,
    /// The model was asked again after it had finished.
    TurnContinued,
    /// So was a subagent's.
    SubagentContinued,
    /// The conversation was not compacted.
    CompactionStopped,
    /// The hook's text was in a request for the conversation, or for its summary.
    ModelTold,
    /// It was in a subagent's request.
    SubagentTold,
    /// It was in a frame for the user's interface, other than a mere copy of the hook's output.
    Shown,
}

impl ClientResult {
    /// `NAME@VERSION`.
    pub fn label(&self) -> String {
        format!("{}@{}", self.client, self.version)
    }
}

impl Effect {
    /// As it is stored and shown.
    pub fn name(self) -> String {
        json!(self).as_str().unwrap_or_default().into()
    }
}
