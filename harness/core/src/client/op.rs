//! The words in which a plan is written: phases, each a list of ops.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::format::guard::GuardedTool;
use crate::format::inputs::FolderIndex;
use crate::format::journal::RequestClass;
use crate::format::trial::{Change, Target};

/// A phase's place in its plan.
pub type PhaseIndex = usize;

/// The phase before the first step, which installs the subject and starts the client.
pub const SETUP_PHASE: PhaseIndex = 0;

/// The ops between two `step` rows: one step of the scenario, or the run's start or finish.
#[derive(Clone, Debug)]
pub struct Phase {
    pub label: String,
    /// Its index among the scenario's steps, if it is one.
    pub step: Option<usize>,
    pub ops: Vec<Op>,
}

/// One thing that the guest does. Each leaves one row in the journal.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Replaces the files under `root` with those of one of the run's folders.
    Stage {
        folder: FolderIndex,
        root: String,
    },
    Write {
        path: String,
        text: String,
    },
    /// Sets one nested key of a JSON or TOML file, keeping what the client has put there.
    Set {
        path: String,
        key: Vec<String>,
        value: bool,
    },
    Exec {
        argv: Vec<String>,
        cwd: String,
    },
    /// Takes the digests of each copy of the subject.
    Copies,
    /// Lists the files that match each pattern.
    Look(BTreeMap<String, Keep>),
    /// Takes the digests of the home and the workspace.
    Survey,
    /// Reads the schemas for answers out of the client's executable.
    Schemas,
    /// Starts a client process.
    Start {
        process: String,
        argv: Vec<String>,
        cwd: String,
    },
    /// Sends a request that is no prompt, and waits for its reply.
    Control {
        name: &'static str,
        params: Value,
    },
    Turn(Turn),
    /// Closes the client's stdin, and waits for it to end.
    Stop,
    /// Runs a hook as the client has launched it before. With no change, that is its baseline.
    FireDirectly {
        target: Target,
        change: Option<Change>,
    },
    /// Fires the hooks that gated its tool's sample, on the guard row that has this place.
    FireRow(usize),
    /// Has those hooks answer the next turn's call as they answered a row of this tool: the first
    /// in the form that has this place among its rows' forms.
    Echo(GuardedTool, usize),
}

/// What the journal keeps of the files that an [`Op::Look`] finds, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    Path,
    PathAndText,
}

/// A prompt, and all that follows until the client waits for the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Turn {
    pub kind: TurnKind,
    pub prompt: String,
    /// What the stand-in model calls, one a reply, before it says that it is done.
    pub calls: Vec<Call>,
    /// Its last words, where the step gives some.
    pub reply: Option<String>,
    /// How far to back-date the prompt in the transcript.
    pub away: Option<Duration>,
    /// Leave a request for approval open until the client notifies the user.
    pub hold: bool,
    /// The user says no to each request for approval.
    pub declines: bool,
    /// Model requests of this class fail, as when the service is down.
    pub outage: Option<RequestClass>,
    /// An event that the client fires in its own time. The turn is not over until a hook on it has
    /// run in this step, or patience has run out.
    pub awaited_event: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TurnKind {
    #[default]
    Model,
    /// The blocker stops it before the model.
    Probe,
    Compact,
    Clear,
}

/// A tool call that the stand-in model makes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    /// If it is left empty, it is filled in once the whole plan is known.
    pub id: String,
    pub name: String,
    pub input: Value,
    /// Not the step's own call, but one that the client requires around it.
    pub is_supporting: bool,
    /// Skip the call unless this file exists.
    pub only_if_file: Option<String>,
    /// The reply that makes this call says that the model's context is all but full.
    pub fills_context: bool,
}

impl Phase {
    pub fn turn(&self) -> Option<&Turn> {
        self.ops.iter().find_map(Op::as_turn)
    }

    pub fn starts_a_process(&self) -> bool {
        self.ops.iter().any(|op| matches!(op, Op::Start { .. }))
    }
}

impl Op {
    pub fn control(name: &'static str, params: Value) -> Self {
        Self::Control { name, params }
    }

    pub fn exec(argv: &[&str], cwd: &str) -> Self {
        Self::Exec {
            argv: argv.iter().map(ToString::to_string).collect(),
            cwd: cwd.into(),
        }
    }

    pub fn write(path: String, text: impl ToString) -> Self {
        Self::Write {
            path,
            text: text.to_string(),
        }
    }

    pub fn as_turn(&self) -> Option<&Turn> {
        if let Self::Turn(turn) = self {
            Some(turn)
        } else {
            None
        }
    }
}

impl Call {
    pub fn supporting(self) -> Self {
        Self {
            is_supporting: true,
            ..self
        }
    }

    pub fn new(name: &str, input: Value) -> Self {
        Self {
            name: name.into(),
            input,
            ..Self::default()
        }
    }
}

impl Turn {
    /// The call that the step's expectations are about.
    pub fn own_call(&self) -> Option<&Call> {
        self.calls.iter().find(|call| !call.is_supporting)
    }
}
