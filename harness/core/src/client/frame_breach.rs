//! The ways in which a client's frames can be at odds with its protocol, or with the run.

use serde_json::Value;

use crate::rules::Rule;

/// A `String` in a variant is the kind of the frame, unless it is named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FrameBreach {
    NotAnObject,
    /// No reader knows the frame, and it may bear on a claim.
    UnknownFrame(String),

    OtherIdentity {
        of: Identity,
        said: Value,
        known: Value,
    },
    OtherSession(String),

    StrayReply,
    UnansweredRequest,

    RepeatedTurnFrame(String),
    FrameOutsideTurn(String),
    ResultOfOtherPrompt,
    TurnOutOfOrder {
        seen: Vec<String>,
        expected: Vec<&'static str>,
    },
    CallWithoutResult,

    RepeatedHookFrame(String),
    /// It repeats an id, or names two events.
    BadHookStart,
    StrayCompletion,
    UnknownHookStatus,
    MissingCompletion {
        event: String,
    },
    TwoAccountsOfOutput,

    /// The client does not give the blocker's reason for stopping a probe.
    BlockerReasonMissing,
    NoReloadErrorCount,
    OtherSettings,

    ListsUnknownHook,
    ListsUnknownTool,
    /// With the client's entry for it.
    ListsUnknownPlugin(Value),
    UnlistedHookRan,

    TrustBypassed,
    UntrustedHookRan,
}

/// Something that a client says of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    Pid,
    Version,
}

impl FrameBreach {
    pub fn rule(&self) -> Rule {
        match self {
            Self::NotAnObject | Self::UnknownFrame(_) => Rule::FramesUnderstood,
            Self::OtherIdentity { .. } => Rule::ClientIdentity,
            Self::OtherSession(_) => Rule::OneSession,
            Self::StrayReply | Self::UnansweredRequest => Rule::ControlsAnswered,
            Self::RepeatedTurnFrame(_)
            | Self::FrameOutsideTurn(_)
            | Self::ResultOfOtherPrompt
            | Self::TurnOutOfOrder { .. }
            | Self::CallWithoutResult => Rule::TurnsComplete,
            Self::RepeatedHookFrame(_)
            | Self::BadHookStart
            | Self::StrayCompletion
            | Self::UnknownHookStatus
            | Self::MissingCompletion { .. } => Rule::HooksPaired,
            Self::TwoAccountsOfOutput => Rule::WitnessesAgree,
            Self::BlockerReasonMissing => Rule::BlockerHeld,
            Self::NoReloadErrorCount => Rule::ReloadSucceeded,
            Self::OtherSettings => Rule::SettingsReadBack,
            Self::ListsUnknownHook
            | Self::ListsUnknownTool
            | Self::ListsUnknownPlugin(_)
            | Self::UnlistedHookRan => Rule::LoadedStateFits,
            Self::TrustBypassed | Self::UntrustedHookRan => Rule::TrustHonoured,
        }
    }
}
