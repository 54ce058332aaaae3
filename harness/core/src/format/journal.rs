//! The rows of `journal.jsonl`: all that happened, in order, with no judgement.
//!
//! The guest writes each [`Entry`] as a [`Line`]. The gate reads it back as a [`Row`].

use std::collections::BTreeMap;
use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::attestation::Attestation;
use super::build::FileState;
use super::observation::{Activity, Aftermath, Hindrance, Observation, TreeNumber};
use super::package::Ecosystem;
use super::trial::DirectRun;
use crate::util::digest::sha256;
use crate::util::json;

/// In hex digits.
const PART_ID_LENGTH: usize = 24;

/// A row's place in the journal, which is its `seq`.
pub type RowIndex = usize;

/// One line of the journal.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    /// The row's place, from 0.
    pub seq: RowIndex,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Entry {
    /// The first row: the run's nonce, and the isolation as the guest reads it from `/proc`.
    Open {
        nonce: String,
        isolation: Attestation,
    },
    /// A step begins. The run's start and finish are steps too.
    Step { label: String },
    /// A build replaced a folder's files, one rename each, in this order. Digests are read back
    /// from the disk.
    Stage {
        build: String,
        root: String,
        written: Vec<WrittenFile>,
        removed: Vec<String>,
    },
    /// The harness replaced a file with this text.
    Write { path: String, text: String },
    /// The harness ran a command to its end.
    Exec {
        argv: Vec<String>,
        exit: Option<i32>,
        output: String,
    },
    /// What each copy of the plugin holds at this moment.
    Copies { copies: Vec<PluginCopy> },
    /// The files that match each pattern, with the start of their text.
    Look {
        found: BTreeMap<String, BTreeMap<String, String>>,
    },
    /// Every file of the home and the workspace that is not the client's own, by digest, and the
    /// user's settings.
    Survey {
        files: BTreeMap<String, String>,
        settings: String,
    },
    /// JSON Schemas that the client's executable carries, by title.
    Schemas { schemas: Schemas },
    /// A client process began.
    Start {
        process: String,
        pid: u32,
        argv: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: String,
    },
    /// A line of the client's protocol, exactly.
    Frame {
        process: String,
        dir: Direction,
        raw: String,
    },
    /// A line of the client's stderr, exactly.
    Log { process: String, raw: String },
    /// The harness closed the client's stdin.
    Hangup { process: String },
    /// A client process ended; with no `code`, by a signal.
    Exit { process: String, code: Option<i32> },
    /// A hook's own record that it ran: its build, or `blocker`, and its stdin, exactly.
    Marker { build: String, raw: String },
    /// The recorder in front of the shell was given a hook to run. `raw` is the hook's stdin.
    HookStart {
        run: u32,
        command: String,
        root: Option<String>,
        raw: String,
    },
    /// That hook ended.
    HookEnd(HookEnd),
    /// The guest fired a hook by itself. That tree's row comes before this one.
    DirectRun(DirectRun),
    /// It fired each hook that gates a call, on a row of a guard table. Their trees' rows come
    /// before this one. Each `run` is the recorded run that was copied.
    RowRun { ends: Vec<HookEnd> },
    /// In the next turn, those hooks answer a harmless call as they answered this guard row.
    Echo { guard_row: Option<usize> },
    /// What a process tree did. A recorded hook's comes just before its end.
    Observation(Observation),
    /// What the processes that a tree left running did, up to the end of the run.
    Aftermath(Aftermath),
    /// This sandbox does not let the guest observe, so no tree has a row.
    Unobserved { hindrance: Hindrance },
    /// A piece of a model request, kept once. Its id is the start of its SHA-256.
    Part { id: String, raw: String },
    /// A request that the stand-in model answered.
    ModelRequest(ModelRequest),
    /// A request of an `http` hook that the stand-in server answered.
    Served {
        target: String,
        raw: String,
        status: u16,
    },
    /// A request that no step accounts for. It was refused.
    Tripwire {
        line: String,
        model: bool,
        /// The observed tree that sent it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tree: Option<TreeNumber>,
    },
    /// The sandbox's registry was asked for a package, or a version of one, that it lacks.
    NotOffered {
        ecosystem: Ecosystem,
        name: String,
        version: Option<String>,
    },
    /// The harness moved every time in the transcript back by this much.
    Backdate {
        path: String,
        seconds: u64,
        times: usize,
    },
    /// The harness waited for something that only time could settle. No rule reads the reason.
    Wait { reason: String, ms: u64 },
    /// The last row. `stopped` says why the guest gave up, if it did.
    Close { stopped: Option<String> },
}

/// The texts of JSON Schemas, by title.
pub type Schemas = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    ToClient,
    FromClient,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WrittenFile {
    pub path: String,
    #[serde(flatten)]
    pub state: FileState,
    /// For manifests and hook declarations.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// A folder from which the subject's hooks may run, and the digests of what it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PluginCopy {
    pub root: String,
    /// Over the paths that any build has.
    pub digest: String,
    /// Over the paths on which builds differ.
    pub telling: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HookEnd {
    pub run: u32,
    /// None when a signal ended it.
    pub exit: Option<i32>,
    /// That signal, unless it came from the client or the harness, as far as the guest can tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub duration_ms: u64,
    /// The part of that in which it computed or slept, and did not wait for a processor. It is
    /// measured only for a scenario that has `max_time`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_ms: Option<u64>,
    /// There was more output: past the limit, or from a process that the hook left behind.
    pub partial: bool,
    /// The harness ended it at the scenario's `timeout`.
    pub cut_off: bool,
    /// Of the variables that the run's clues name, those that the hook was not given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unset_variables: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelRequest {
    /// The HTTP method and target.
    pub line: String,
    pub class: RequestClass,
    /// Requests with the same value continue one conversation.
    pub conversation: String,
    /// The part for each field of the body, other than the list of messages.
    pub fields: BTreeMap<String, String>,
    /// This many messages are the first of the conversation's previous request.
    pub shared: usize,
    /// The parts of the other messages.
    pub messages: Vec<String>,
    pub reply: Reply,
}

/// What a model request is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RequestClass {
    Main,
    Subagent,
    Compaction,
    /// A `prompt` or `agent` hook asks for a judgement.
    Hook,
}

/// What the stand-in model answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// The scripted tool call with this id.
    Call(String),
    Done,
    Judgement {
        ok: bool,
        reason: String,
    },
    /// An error, because the turn would not end.
    CutOff,
}

/// An entry in memory, whose raw JSON is parsed at most once.
#[derive(Debug)]
pub struct Row {
    pub entry: Entry,
    json: OnceLock<Value>,
}

impl Row {
    pub fn new(entry: Entry) -> Self {
        Self {
            entry,
            json: OnceLock::new(),
        }
    }

    /// The row's `raw` text as JSON, or null.
    pub fn json(&self) -> &Value {
        self.json.get_or_init(|| {
            let raw = self.entry.raw().unwrap_or_default();
            json::parse_frame(raw)
        })
    }
}

impl Entry {
    /// The text that the row keeps exactly as the client or a hook gave it.
    pub fn raw(&self) -> Option<&str> {
        match self {
            Self::Frame { raw, .. }
            | Self::Log { raw, .. }
            | Self::Marker { raw, .. }
            | Self::HookStart { raw, .. }
            | Self::Part { raw, .. }
            | Self::Served { raw, .. } => Some(raw),
            Self::Open { .. }
            | Self::Step { .. }
            | Self::Stage { .. }
            | Self::Write { .. }
            | Self::Exec { .. }
            | Self::Copies { .. }
            | Self::Look { .. }
            | Self::Survey { .. }
            | Self::Schemas { .. }
            | Self::Start { .. }
            | Self::Hangup { .. }
            | Self::Exit { .. }
            | Self::HookEnd(_)
            | Self::DirectRun(_)
            | Self::RowRun { .. }
            | Self::Echo { .. }
            | Self::Observation(_)
            | Self::Aftermath(_)
            | Self::Unobserved { .. }
            | Self::ModelRequest(_)
            | Self::Tripwire { .. }
            | Self::NotOffered { .. }
            | Self::Backdate { .. }
            | Self::Wait { .. }
            | Self::Close { .. } => None,
        }
    }

    /// What an observed tree did, if the row tells of that.
    pub fn activity(&self) -> Option<&Activity> {
        if let Self::Observation(Observation { activity, .. })
        | Self::Aftermath(Aftermath { activity, .. }) = self
        {
            Some(activity)
        } else {
            None
        }
    }

    /// The observed tree that the row tells of.
    pub fn tree(&self) -> Option<TreeNumber> {
        if let Self::Observation(Observation { tree, .. })
        | Self::Aftermath(Aftermath { tree, .. })
        | Self::Tripwire {
            tree: Some(tree), ..
        } = self
        {
            Some(*tree)
        } else {
            None
        }
    }

    /// The ends of the hooks that the guest fired by itself, if the row tells of that.
    pub fn direct_ends(&self) -> Option<&[HookEnd]> {
        if let Self::DirectRun(direct) = self {
            Some(direct.end.as_slice())
        } else if let Self::RowRun { ends } = self {
            Some(ends)
        } else {
            None
        }
    }

    pub fn is_from_client(&self) -> bool {
        matches!(
            self,
            Self::Frame {
                dir: Direction::FromClient,
                ..
            }
        )
    }

    /// Whether a request came to the model's address, be it answered or refused.
    pub fn is_model_request(&self) -> bool {
        matches!(
            self,
            Self::ModelRequest(_) | Self::Tripwire { model: true, .. }
        )
    }

    /// Whether `raw` is a hook's stdin.
    pub fn holds_hook_input(&self) -> bool {
        matches!(self, Self::Marker { .. } | Self::HookStart { .. })
    }
}

/// The id of the [`Entry::Part`] that holds this text.
pub fn part_id(raw: &str) -> String {
    sha256(raw)[..PART_ID_LENGTH].to_owned()
}
