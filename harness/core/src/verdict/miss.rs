//! Every way to miss an expectation, with what happened in its place.

use serde_json::Value;

use crate::hook::Role;
use crate::rules::Rule;
use crate::scenario::Text;
use crate::scenario::file::{Approver, Happening};

#[derive(Clone, Debug, PartialEq)]
pub enum Miss {
    NotDenied(CallOutcome),
    /// The call was denied for these reasons, and the model was not told `text`.
    ReasonNotTold {
        text: Text,
        reasons: Vec<String>,
    },
    NotAllowed(CallOutcome),
    /// The tool ran, but a hook that could have stopped it failed, and so never decided.
    GuardFailed,
    Asked {
        wanted: bool,
        outcome: CallOutcome,
    },
    /// `approver` is `None` if the tool did not run, or another plugin approved it.
    OtherApprover {
        wanted: Approver,
        approver: Option<Approver>,
        outcome: CallOutcome,
    },
    Rewritten {
        wanted: Happening,
        ran_with: Option<Value>,
        outcome: CallOutcome,
    },

    /// `stopped_for` is `None` if the prompt reached the model.
    Blocked {
        wanted: Happening,
        stopped_for: Option<Vec<String>>,
    },
    Continued {
        wanted: Happening,
        went_on: bool,
    },
    NotCompacted,
    CompactionNotStopped,
    /// There was no compaction, and no hook stopped one.
    NothingToCompact,

    DidNotRun {
        event: String,
        was_fired: bool,
    },
    /// No step is known to fire this event, so the hook's silence proves nothing.
    EventNotExercised {
        event: String,
    },
    Ran {
        event: String,
    },

    NotSeen {
        text: Text,
        made_a_request: bool,
    },
    /// The text is only in the client's own words about an error.
    OnlyEchoed {
        text: Text,
    },
    Seen {
        text: Text,
    },
    NotSeenBySubagent {
        text: Text,
    },
    NotSeenByUser {
        text: Text,
        shown: Vec<String>,
    },

    TooSlow {
        event: String,
        ms: u64,
        limit_ms: u64,
    },
    TooMuchContext {
        characters: usize,
        limit: usize,
    },
    /// No hook ran whose time, or context, could be held to a limit.
    NothingTimed,
    NoContextToCount,

    FileAbsent {
        path: String,
    },
    FilePresent {
        path: String,
    },
    /// The file was absent, but an async hook on this event was still running.
    FileMayFollow {
        path: String,
        event: String,
    },
    /// `start` is an excerpt of the file, if there is one.
    FileLacks {
        path: String,
        text: Text,
        start: Option<String>,
    },

    OtherBuild {
        wanted: Vec<String>,
        observed: String,
        split: Option<BuildSplit>,
        at_probe: bool,
    },
}

/// What became of a step's tool call.
#[derive(Clone, Debug, PartialEq)]
pub enum CallOutcome {
    Ran,
    RanAfterAsking,
    RefusedByHook,
    StoppedOtherwise,
    PromptNotSent,
    /// With an excerpt of the client's result, if its frames tell of the call.
    Dropped(Option<String>),
}

/// One build's declaration ran another's script.
#[derive(Clone, Debug, PartialEq)]
pub struct BuildSplit {
    pub declaration_of: String,
    pub script_of: String,
}

/// The hooks that should have seen to an expectation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Suspects<'a> {
    Any,
    WithRole(&'static [Role]),
    OnEvent(&'a str),
}

impl Suspects<'_> {
    pub fn include(self, event: &str, role: Role) -> bool {
        match self {
            Self::Any => true,
            Self::WithRole(roles) => roles.contains(&role),
            Self::OnEvent(name) => name == event,
        }
    }
}

impl Miss {
    pub fn rule(&self) -> Rule {
        match self {
            Self::NotDenied(_) | Self::ReasonNotTold { .. } => Rule::ExpectDenied,
            Self::NotAllowed(_) | Self::GuardFailed => Rule::ExpectAllowed,
            Self::Asked { .. } => Rule::ExpectAsked,
            Self::OtherApprover { .. } => Rule::ExpectApproved,
            Self::Rewritten { .. } => Rule::ExpectRewritten,
            Self::Blocked { .. } => Rule::ExpectBlocked,
            Self::Continued { .. } => Rule::ExpectContinued,
            Self::NotCompacted | Self::CompactionNotStopped | Self::NothingToCompact => {
                Rule::ExpectCompacted
            }
            Self::DidNotRun { .. } | Self::Ran { .. } => Rule::ExpectRan,
            Self::EventNotExercised { .. } => Rule::ClientCan,
            Self::NotSeen { .. }
            | Self::OnlyEchoed { .. }
            | Self::Seen { .. }
            | Self::NotSeenBySubagent { .. } => Rule::ExpectModel,
            Self::NotSeenByUser { .. } => Rule::ExpectUser,
            Self::TooSlow { .. } | Self::NothingTimed => Rule::ExpectTime,
            Self::TooMuchContext { .. } | Self::NoContextToCount => Rule::ExpectContext,
            Self::FileAbsent { .. }
            | Self::FilePresent { .. }
            | Self::FileMayFollow { .. }
            | Self::FileLacks { .. } => Rule::ExpectFile,
            Self::OtherBuild { .. } => Rule::ExpectBuild,
        }
    }

    /// The scenario's key that was missed.
    pub fn key(&self) -> &'static str {
        match self {
            Self::NotDenied(_) | Self::ReasonNotTold { .. } => "denied",
            Self::NotAllowed(_) | Self::GuardFailed => "allowed",
            Self::Asked { .. } => "asked",
            Self::OtherApprover { .. } => "approved_by",
            Self::Rewritten { .. } => "rewritten",
            Self::Blocked { .. } => "blocked",
            Self::Continued { .. } => "continued",
            Self::NotCompacted | Self::CompactionNotStopped | Self::NothingToCompact => "compacted",
            Self::DidNotRun { .. } | Self::EventNotExercised { .. } => "ran",
            Self::Ran { .. } => "not_ran",
            Self::NotSeen { .. } | Self::OnlyEchoed { .. } => "model_sees",
            Self::Seen { .. } => "model_never_sees",
            Self::NotSeenBySubagent { .. } => "subagent_sees",
            Self::NotSeenByUser { .. } => "user_sees",
            Self::TooSlow { .. } | Self::NothingTimed => "max_time",
            Self::TooMuchContext { .. } | Self::NoContextToCount => "max_context",
            Self::FileAbsent { .. } => "file",
            Self::FilePresent { .. } | Self::FileMayFollow { .. } => "no_file",
            Self::FileLacks { .. } => "file_contains",
            Self::OtherBuild { .. } => "build",
        }
    }

    pub(super) fn suspects(&self) -> Suspects<'_> {
        use Role::*;

        match self {
            Self::NotDenied(_)
            | Self::ReasonNotTold { .. }
            | Self::GuardFailed
            | Self::Asked { .. }
            | Self::OtherApprover { .. }
            | Self::Rewritten { .. } => Suspects::WithRole(&[GatesTool, AnswersApproval]),
            Self::NotAllowed(_) => {
                Suspects::WithRole(&[GatesTool, AnswersApproval, GatesPrompt, GatesCommand])
            }
            Self::Blocked { .. } => Suspects::WithRole(&[GatesPrompt, GatesCommand]),
            Self::Continued { .. } => Suspects::WithRole(&[MayContinueTurn, MayContinueSubagent]),
            Self::NotCompacted | Self::CompactionNotStopped | Self::NothingToCompact => {
                Suspects::WithRole(&[GatesCompaction])
            }
            Self::DidNotRun { event, .. }
            | Self::EventNotExercised { event }
            | Self::FileMayFollow { event, .. }
            | Self::TooSlow { event, .. }
            | Self::Ran { event } => Suspects::OnEvent(event),
            Self::OtherBuild { at_probe: true, .. } => Suspects::WithRole(&[GatesPrompt]),
            Self::OtherBuild {
                at_probe: false, ..
            }
            | Self::NotSeen { .. }
            | Self::OnlyEchoed { .. }
            | Self::Seen { .. }
            | Self::NotSeenBySubagent { .. }
            | Self::NotSeenByUser { .. }
            | Self::TooMuchContext { .. }
            | Self::NothingTimed
            | Self::NoContextToCount
            | Self::FileAbsent { .. }
            | Self::FilePresent { .. }
            | Self::FileLacks { .. } => Suspects::Any,
        }
    }

    /// The text that was looked for in the model's requests, or in what the user is shown.
    pub(super) fn sought_text(&self) -> Option<&Text> {
        if let Self::NotSeen { text, .. }
        | Self::Seen { text }
        | Self::NotSeenBySubagent { text }
        | Self::NotSeenByUser { text, .. } = self
        {
            return Some(text);
        }
        None
    }
}
