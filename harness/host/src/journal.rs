//! The row format of `journal.jsonl`: all that happened, in order, with no judgement.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::sandbox::Attestation;
use crate::subject::FileState;

/// One line of the journal.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    /// The row's place, from 0.
    pub seq: usize,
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
    /// A build replaced a folder's files, one rename each, in this order. Digests are read back from the disk.
    Stage {
        build: String,
        root: String,
        written: Vec<Written>,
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
    /// Every file of the home and the workspace that is not the client's own, by digest, and the user's settings.
    Survey {
        files: BTreeMap<String, String>,
        settings: String,
    },
    /// JSON Schemas that the client's executable carries, by title.
    Schemas { schemas: BTreeMap<String, String> },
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
    Tripwire { line: String, model: bool },
    /// The harness moved every time in the transcript back by this much.
    Backdate {
        path: String,
        seconds: u64,
        times: usize,
    },
    /// The harness waited for something that only time could settle.
    Wait { reason: String, ms: u64 },
    /// The last row. `stopped` says why the guest gave up, if it did.
    Close { stopped: Option<String> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    ToClient,
    FromClient,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Written {
    pub path: String,
    #[serde(flatten)]
    pub state: FileState,
    /// For manifests and hook declarations.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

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
    pub stdout: String,
    pub stderr: String,
    pub duration_ms: u64,
    /// There was more output than this: past the limit, or from a process that the hook left behind.
    pub partial: bool,
    /// The harness ended it at the scenario's `timeout`.
    pub cut_off: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelRequest {
    pub line: String,
    pub class: Class,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Class {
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
            self.entry
                .raw()
                .and_then(|raw| serde_json::from_str(raw).ok())
                .unwrap_or_default()
        })
    }
}

impl Entry {
    pub fn raw(&self) -> Option<&str> {
        match self {
            Self::Frame { raw, .. }
            | Self::Log { raw, .. }
            | Self::Marker { raw, .. }
            | Self::HookStart { raw, .. }
            | Self::Part { raw, .. }
            | Self::Served { raw, .. } => Some(raw),
            _ => None,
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
}

pub fn part_id(raw: &str) -> String {
    crate::digest::sha256(raw)[..24].to_owned()
}
