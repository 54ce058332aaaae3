//! What a client's frames and log say, in terms that do not depend on the client.
//!
//! A client's reader fills in [`FrameFacts`]. It notes where the frames are at odds with the
//! protocol, and passes on bad news as [`ClientTrouble`], but never judges the plugin.

use std::collections::{BTreeMap, BTreeSet};

use super::frame_breach::FrameBreach;
use super::op::PhaseIndex;
use crate::format::journal::RowIndex;
use crate::rules::Rejections;

/// A fact, and the row that shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Cited<T> {
    pub row: RowIndex,
    pub fact: T,
}

impl<T> Cited<T> {
    pub fn new(row: RowIndex, fact: T) -> Self {
        Self { row, fact }
    }
}

#[derive(Clone, Debug, Default)]
pub struct FrameFacts {
    pub rejections: Rejections<FrameBreach>,
    pub troubles: Vec<Cited<ClientTrouble>>,
    pub has_told_its_pid: bool,
    /// By process, its session ids. A cleared session or a subagent's thread adds one.
    pub sessions: Vec<Vec<String>>,
    /// The permission mode wherever the client names it, in the words that hooks get. It is empty
    /// where the client should have named it and did not.
    pub modes: Vec<Cited<String>>,
    /// The modes to which a planned call or request, or a hook's answer, may lead from that row on.
    pub mode_changes: Vec<Cited<String>>,
    pub announced: Vec<AnnouncedRun>,
    pub logged: Vec<LoggedRun>,
    pub turns: BTreeMap<PhaseIndex, TurnFacts>,
    pub model_signs: Vec<Cited<ModelSign>>,
    /// The frames that only repeat what a hook or the model is given, and show the user nothing.
    pub copies: BTreeSet<RowIndex>,
    /// The subject's hooks, each time that the client listed them.
    pub listings: Vec<Cited<Vec<ListedHook>>>,
    /// What each reload says is loaded.
    pub reloads: Vec<Cited<Loaded>>,
    /// What the client said when it could not load the subject.
    pub load_errors: Vec<Cited<String>>,
    /// The events that the client says it has; empty where it cannot say.
    pub known_events: Vec<String>,
    /// The names of tools that a matcher can select.
    pub tools: BTreeSet<String>,
    /// The subject's skills and commands that the client lists.
    pub discovered: BTreeSet<String>,
    /// What this version of the client cannot witness, for the report to say.
    pub blind_spots: Vec<&'static str>,
}

/// Bad news that the client gives in a sound frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientTrouble {
    RequestRefused {
        request: String,
        purpose: RequestPurpose,
        said: String,
    },
    ReloadHeld,
    ReloadErrors(usize),
    /// A probe's result shows model turns, and not the blocker's reason.
    ProbeNotBlocked,
    /// A frame of this kind, which no reader knows and which seems to bear on no claim.
    UnknownFrame(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestPurpose {
    Reload,
    Install,
    Other,
}

/// Something in a frame that tells of a model at work. No probe may show one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelSign {
    /// A frame of this kind.
    Frame(String),
    /// This count of turns, time, tokens or cost is missing, or not zero.
    NotZero(&'static str),
    TurnFailed,
    TurnHasOutput,
    SubagentTurn,
    CallRefused,
}

/// A hook's run as the client's frames tell it.
#[derive(Clone, Debug, Default)]
pub struct AnnouncedRun {
    pub event: String,
    /// What the matcher was compared with, if the frame says.
    pub matched_value: String,
    pub started: RowIndex,
    pub answered: Option<RowIndex>,
    pub status: RunStatus,
    /// The hook's output, from a client that repeats it whole.
    pub stdout: Option<String>,
    pub exit: Option<i32>,
    /// Its stderr, or the client's account of it.
    pub said: String,
    /// Where the frames stand for several hooks: the texts that the client took from their answers.
    pub accepted: Vec<String>,
    /// From a client whose frames say which hook ran.
    pub name: Option<HookName>,
    pub duration_ms: Option<u64>,
}

/// A hook as the client names it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HookName {
    pub command: String,
    /// None for a hook in settings.
    pub plugin: Option<String>,
}

/// The client's own word on a run. It is no verdict: a client may call a working refusal an
/// error, and an ignored one a success.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunStatus {
    #[default]
    Pending,
    Success,
    /// It ran, and the client acted on its refusal.
    Stopped,
    Error,
    Cancelled,
    /// The client would not run it.
    Refused,
}

/// A hook's run as the client's debug log tells it.
#[derive(Clone, Debug)]
pub struct LoggedRun {
    pub row: RowIndex,
    pub event: String,
    pub name: HookName,
    pub exit: Option<i32>,
    pub timed_out: bool,
    pub duration_ms: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct TurnFacts {
    /// The row of the prompt.
    pub sent: RowIndex,
    pub ended: Option<RowIndex>,
    /// By call id.
    pub calls: BTreeMap<String, CallFacts>,
    /// How often the main conversation heard the stand-in say that it was done.
    pub endings_heard: usize,
    /// How many more turns the client began, to tell the model of calls that ended in the
    /// background.
    pub woken_by_tasks: usize,
    pub compacted: bool,
    /// The client sends no frame for a call that it drops.
    pub hides_dropped_calls: bool,
    /// What the client listed of the subject at this turn.
    pub loaded: Option<Cited<Loaded>>,
}

/// Whether the client lists the subject among its plugins.
#[derive(Clone, Debug, PartialEq)]
pub enum Loaded {
    Absent,
    Present { version: Option<String> },
}

#[derive(Clone, Debug, Default)]
pub struct CallFacts {
    pub rows: Vec<RowIndex>,
    pub end: CallEnd,
    /// The client asked the user, and gave a hook as its reason.
    pub asked_by_hook: bool,
    /// The tool's result, where the frames hold it.
    pub result: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CallEnd {
    /// The client dropped it, as it does a call with bad input.
    #[default]
    Dropped,
    Ran,
    Refused,
}

#[derive(Clone, Debug)]
pub struct ListedHook {
    pub event: String,
    pub command: String,
}
