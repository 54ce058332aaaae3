//! Every reason to reject a receipt, and the rule that each one breaks.

use crate::client::{BadInputs, FrameBreach, Inability, ModelSign};
use crate::format::attestation::GuestWeakness;
use crate::format::container::Weakness;
use crate::format::frozen::Witness;
use crate::format::receipt::{BadLine, Damage};
use crate::format::sandbox::Ending;
use crate::format::signature::BadSignature;
use crate::rules::Rule;

/// A `step` is the label of a phase.
#[derive(Clone, Debug, PartialEq)]
pub enum Breach {
    // The receipt's files.
    Damaged(Damage),
    BadSignature(BadSignature),
    WeakContainer(Weakness),
    WeakGuest(GuestWeakness),
    Unfinished {
        ending: Ending,
        /// The guest's reason, if it gave up.
        stopped: Option<String>,
        /// The last that the client and the guest wrote to stderr.
        last_words: String,
    },
    OtherClientReadBack,
    OtherGuestReadBack,
    ReportDisagrees(ReportClaim),
    OwnControlMissed,

    // The inputs.
    BadInputs(BadInputs),
    NotTheBuiltInScenario,
    BuiltInRunOtherwise,
    NotTheBuiltInPin,
    PinDiffersFromBuiltIn,
    DigestsDoNotAddUp {
        build: String,
    },
    ImpossibleScenario(Inability),

    // The journal as a whole.
    BadLine(BadLine),
    StepTooLong {
        limit: usize,
    },
    EdgeRowMisplaced,
    JournalOfOtherRun,
    NoClosingRow,
    RowOfLaterFormat,

    // The journal against the plan.
    UnplannedStep {
        step: String,
    },
    MissingStep {
        step: String,
    },
    IncompleteStep {
        step: String,
    },
    UnplannedOp,
    OtherOp,
    WrongBackdate,
    MissingBackdate {
        step: String,
    },
    OtherLaunch,
    OtherFilesWritten {
        build: String,
    },
    OtherFilesOnDisk,

    // The client's processes.
    ProcessesOverlap,
    StepBeforeExit,
    SentToClosedProcess,
    RowOutsideProcess,
    ProcessReused {
        process: String,
    },
    ProcessNotStopped {
        process: String,
    },
    InputOfOtherSession,
    /// Some witnesses give this permission mode, and others the default.
    ModesDisagree {
        mode: String,
    },
    /// In a run of probes, the client wrote this to stderr about something that is claimed.
    TellingLogLine(String),
    Frame(FrameBreach),

    // Model requests.
    BadPart,
    MissingPart,
    RequestOutsideTurn,
    RepliesNotHeard,

    // The witnesses of hooks' runs.
    StrayMarker,
    StrayRecordedStart,
    StrayRecordedEnd,
    MissingRecordedEnd,
    StrayHttpHook,
    NotInFrames {
        event: String,
        witness: Witness,
    },
    AnnouncedButNotRecorded {
        event: String,
    },
    LoggedButNotRecorded {
        event: String,
    },
    NothingFiredIt,

    // What the guest observed, and what its registry lacked.
    Tree(TreeBreach),
    /// A direct run copies another launch than its target's, or none where there is one.
    OtherLaunchCopied,
    /// A guard row's hooks are not those that gated its sample.
    OtherGuardsFired,
    OtherAnswerEchoed,
    RowCarriedOut,
    OfferedAfterAll {
        package: String,
    },

    // Probes.
    StrayPart,
    /// Only one of the tripwire and the client tells of it.
    UnconfirmedModelUse(ModelUse),
    BlockerRuns {
        step: String,
        count: usize,
    },
    PluginListContradicted {
        step: String,
    },
    ReloadListContradicted,
    NotAStartup,
}

/// A way in which the rows of an observed tree are at odds with the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreeBreach {
    InUnobservedRun,
    Missing,
    /// It is repeated, out of place, or of nothing that ran.
    Stray,
    OfAnotherCommand,
    NoAftermath,
    PastBounds,
    TripwireDisagrees,
    LimitNotInForce,
    /// A signal, and also an exit code or the harness's time limit.
    TwoEndings,
}

/// What tells of a model in a step that should have used none.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelUse {
    pub step: String,
    pub request_arrived: bool,
    /// The first few in the client's frames.
    pub signs: Vec<ModelSign>,
}

/// A part of a stored `report.json` that the evidence must bear out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportClaim {
    Verdict,
    Probes,
    Scenario,
    Steps,
    BuiltIn,
    OwnControl,
    Client,
    ModelRequests,
}

impl Breach {
    pub fn rule(&self) -> Rule {
        match self {
            Self::Damaged(_) => Rule::ReceiptSealed,
            Self::BadSignature(_) => Rule::ReceiptSigned,
            Self::WeakContainer(_) | Self::WeakGuest(_) => Rule::IsolationHeld,
            Self::Unfinished { .. } => Rule::RunFinished,
            Self::OtherClientReadBack | Self::OtherGuestReadBack => Rule::ReadbackMatches,
            Self::ReportDisagrees(_) | Self::OwnControlMissed => Rule::ReportAgrees,
            Self::BadInputs(_)
            | Self::NotTheBuiltInScenario
            | Self::BuiltInRunOtherwise
            | Self::NotTheBuiltInPin
            | Self::PinDiffersFromBuiltIn
            | Self::DigestsDoNotAddUp { .. } => Rule::InputsGenuine,
            Self::ImpossibleScenario(_) => Rule::ClientCan,
            Self::BadLine(_)
            | Self::StepTooLong { .. }
            | Self::EdgeRowMisplaced
            | Self::JournalOfOtherRun
            | Self::NoClosingRow
            | Self::RowOfLaterFormat => Rule::JournalWhole,
            Self::UnplannedStep { .. }
            | Self::MissingStep { .. }
            | Self::IncompleteStep { .. }
            | Self::UnplannedOp
            | Self::OtherOp
            | Self::WrongBackdate
            | Self::MissingBackdate { .. } => Rule::StepsAsPlanned,
            Self::OtherLaunch => Rule::LaunchAsPlanned,
            Self::OtherFilesWritten { .. } | Self::OtherFilesOnDisk => Rule::FilesAsBuilt,
            Self::ProcessesOverlap
            | Self::StepBeforeExit
            | Self::SentToClosedProcess
            | Self::RowOutsideProcess
            | Self::ProcessReused { .. }
            | Self::ProcessNotStopped { .. } => Rule::ProcessLife,
            Self::InputOfOtherSession => Rule::OneSession,
            Self::ModesDisagree { .. } => Rule::PermissionMode,
            Self::TellingLogLine(_) => Rule::FramesUnderstood,
            Self::Frame(breach) => breach.rule(),
            Self::BadPart
            | Self::MissingPart
            | Self::RequestOutsideTurn
            | Self::RepliesNotHeard => Rule::RequestsWhole,
            Self::StrayRecordedStart | Self::StrayRecordedEnd | Self::MissingRecordedEnd => {
                Rule::HooksPaired
            }
            Self::StrayMarker
            | Self::StrayHttpHook
            | Self::NotInFrames { .. }
            | Self::AnnouncedButNotRecorded { .. }
            | Self::LoggedButNotRecorded { .. }
            | Self::NothingFiredIt => Rule::WitnessesAgree,
            Self::Tree(_) => Rule::TreesFit,
            Self::OtherLaunchCopied => Rule::TrialsFit,
            Self::OtherGuardsFired | Self::OtherAnswerEchoed | Self::RowCarriedOut => Rule::RowsFit,
            Self::OfferedAfterAll { .. } => Rule::RegistryAgrees,
            Self::StrayPart | Self::UnconfirmedModelUse(_) => Rule::NoModelUse,
            Self::BlockerRuns { .. } => Rule::BlockerHeld,
            Self::PluginListContradicted { .. } | Self::ReloadListContradicted => {
                Rule::LoadedStateFits
            }
            Self::NotAStartup => Rule::StartupFits,
        }
    }
}
