//! Everything that can be wrong with one hook, the rule that each fault breaks, and which are
//! certain enough to fail a plugin.

use crate::client::OverridingManifest;
use crate::format::observation::SandboxLimit;
use crate::format::package::Shortfall;
use crate::hook::answer::{AnswerFlaw, Unseen};
use crate::hook::{HookForm, Prerequisite};
use crate::rules::Rule;

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    // It did not do its work.
    /// The client skipped it, because the plugin changed since the user trusted it.
    Untrusted,
    TimedOut {
        after_seconds: Option<f64>,
    },
    CannotStart {
        failure: StartFailure,
        /// Its interpreter exits 2, which looks like a working guard.
        refuses_everything: bool,
        /// False where it seems to have got on with its work all the same.
        is_certain: bool,
    },
    PathSplitAtSpace,
    /// It failed for want of something that its users have, and the sandbox does not.
    Lacked(Lack),
    /// In format 1, which offers no packages: the client's installer would have fetched some.
    NeedsUnfetchedPackages,
    ServerDidNotAnswer,
    McpToolUnreachable,
    /// With no exit code, it was killed.
    Crashed {
        exit: Option<i32>,
        kind: CrashKind,
    },
    /// It crashed or timed out, and is declared so that the client then refuses.
    FailedClosed(Box<Fault>),

    // It met an error, and carried on.
    BashSyntaxUnderSh,
    /// It looks for this file of its own outside the plugin.
    OwnFileMissed(String),
    ProgramMissed(String),
    /// The kernel refused to start this program.
    ArgumentsTooLong(String),
    InnerProgramCrashed,

    // Its answer.
    AnswerIgnored(AnswerFlaw),
    ContextCutShort {
        characters: usize,
    },
    ContextLost,
    NeverLetsGo {
        rounds: usize,
    },
    /// It has exited, and the client waits on for a process that has its stdout or stderr.
    OutputHeld {
        waited_ms: u64,
        /// The client gave up, and threw its answer away.
        is_answer_lost: bool,
    },

    // It works, and may not be what its author meant.
    RefusedHarmlessAction {
        step: String,
    },
    /// It looks for this program in vain, and then does nothing.
    IdleWithout(String),
    /// Its matcher fits a user's MCP server, and not this tool of the plugin's server of that name.
    MissesOwnServer {
        tool: String,
    },
    /// It takes the client's place in making a worktree, and gives none.
    NoWorktree,
    AsyncGuard,
    OutputUnseen(Unseen),
    Slow {
        ms: u64,
    },
    /// It gives context at a launch, and no hook is fired with these values for its matcher.
    ContextNotRenewed(Vec<&'static str>),
    /// This command line was still running once the last session had ended.
    LeavesProcess(String),
    TimeoutInMilliseconds,
    /// To this many seconds.
    TimeoutCut(u64),
    /// A project declares it, and its script is among the files of the folder's plugin.
    OnlyInProject,

    // A line of its code.
    UnsentField {
        field: String,
        /// The one that is sent for its purpose, or else all that are sent in its place.
        sent: Vec<String>,
    },
    UnsetVariable {
        variable: String,
        /// The field of the input that serves its purpose.
        meant: String,
    },
    ImportSwallowed(String),
    /// By the name of the sign.
    Unportable(String),

    // It can never run.
    PluginDropped,
    NotLoaded,
    HiddenByManifest(OverridingManifest),
    /// The client has hooks of this form, but not on its event.
    FormNotRunOnEvent(HookForm),
    MisspeltEvent {
        meant: String,
    },
    MisspeltCondition {
        meant: String,
    },
    MatcherNeverMatches {
        matcher: String,
        mistake: MatcherMistake,
    },

    // It did not run here.
    UnknownEvent,
    FormNotRun(HookForm),
    FormNotLoaded,
    MatchesNoTool {
        matcher: String,
        is_for_mcp: bool,
    },
    MatchesNoAction {
        matcher: String,
    },
    /// Its matcher has the bare name of an agent of the plugin's, whose full name is this.
    MissesOwnAgent(String),
    ConditionNotMet,
    /// It ran only because the harness supplied the other hook.
    FiresOnlyWith(Prerequisite),
    /// No step can fire it, for this reason of the event table's.
    OutOfReach(&'static str),
    /// It failed on a call to a stand-in MCP server, whose input `check` could not know.
    FailedOnMadeUpCall,
    NotFired,
}

/// What a sandbox could not give to a hook or a command.
#[derive(Clone, Debug, PartialEq)]
pub enum Lack {
    Program(String),
    /// The sandbox has this program only as a lone copy from the machine.
    FilesOfProgram(String),
    /// This file is a binary for another system or processor.
    OtherSystem(String),
    Package {
        name: String,
        shortfall: Shortfall,
    },
    /// The variable for a key or token.
    Credential(String),
    /// Another machine, by its name or address.
    Host(String),
    /// Something on the user's own machine, by its port or socket.
    Service(String),
    /// An MCP server that the user configures, by its name.
    McpServer(String),
    Model,
    Room(SandboxLimit),
    /// The harness ended it, at a time limit that nobody had chosen.
    Time,
    /// Its own time ran out while it installed packages, which a user waits for only once.
    TimeToInstall,
    /// An install lacked this earlier. Nothing shows that the failure follows from that, or does not.
    AfterInstall(Box<Lack>),
}

/// Why a hook never got to its own work. A `String` is its script's path, unless it is named.
#[derive(Clone, Debug, PartialEq)]
pub enum StartFailure {
    /// The client has no hooks of this form, and so dropped its `args`.
    FormNotRun(HookForm),
    CrlfLineEnds(String),
    ByteOrderMark(String),
    NotExecutable(String),
    ArgumentsInProgram,
    ArgumentsTooLong {
        program: String,
    },
    VariableNotExpanded,
    RelativePath(String),
    VariableEmpty,
    DanglingLink(String),
    InterpreterMissing(String),
    NoInterpreterLine(String),
    ForeignBinary(String),
    BashSyntaxUnderSh,
    ProgramMissing {
        program: String,
    },
    ScriptMissing,
    ProgramNotExecutable,
    NotLaunched,
    InterpreterGaveUp,
}

/// What a crashed hook's stderr suggests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrashKind {
    ModuleMissing,
    NoRepository,
    StackTrace,
    /// Nothing, so the exit code may have been meant as an answer.
    Unexplained,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MatcherMistake {
    /// As in `Bash(git push)`.
    PermissionRule {
        tool: String,
    },
    InvalidRegex,
    /// The client's regular expressions have none.
    LookAround,
    /// As in `mcp__memory`, which is compared exactly, and is no tool's name.
    BareServer(String),
    /// It holds these real names, joined in some other way.
    BadList {
        names: Vec<String>,
    },
    Misspelt {
        meant: String,
    },
}

impl Lack {
    pub fn rule(&self) -> Rule {
        if matches!(self, Self::FilesOfProgram(_)) {
            Rule::ToolsPresent
        } else {
            Rule::NeedsMet
        }
    }
}

impl Fault {
    pub fn rule(&self) -> Rule {
        match self {
            Self::Untrusted => Rule::UpdateWindow,
            Self::TimedOut { .. } => Rule::HookInTime,
            Self::CannotStart { .. } | Self::McpToolUnreachable | Self::FormNotRunOnEvent(_) => {
                Rule::HookStarts
            }
            Self::FailedClosed(fault) => fault.rule(),
            Self::PathSplitAtSpace => Rule::PathWithSpace,
            Self::Lacked(lack) => lack.rule(),
            Self::Crashed { .. }
            | Self::BashSyntaxUnderSh
            | Self::OwnFileMissed(_)
            | Self::ProgramMissed(_)
            | Self::ArgumentsTooLong(_)
            | Self::InnerProgramCrashed => Rule::HookSurvives,
            Self::AnswerIgnored(_) | Self::NoWorktree | Self::ContextLost => Rule::AnswerHonoured,
            Self::ContextCutShort { .. } => Rule::ContextWhole,
            Self::NeverLetsGo { .. } => Rule::StopLetsGo,
            Self::RefusedHarmlessAction { .. } => Rule::HarmlessAllowed,
            Self::IdleWithout(_) => Rule::ProgramFound,
            Self::AsyncGuard => Rule::GuardIsSync,
            Self::OutputUnseen(_) => Rule::MessageSeen,
            Self::Slow { .. } => Rule::HookIsQuick,
            Self::PluginDropped | Self::NotLoaded | Self::HiddenByManifest(_) => Rule::PluginLoaded,
            Self::MisspeltEvent { .. } => Rule::EventKnown,
            Self::MisspeltCondition { .. }
            | Self::MatcherNeverMatches { .. }
            | Self::MissesOwnServer { .. }
            | Self::MissesOwnAgent(_) => Rule::MatcherMatches,
            Self::OutputHeld { .. } => Rule::OutputReleased,
            Self::ContextNotRenewed(_) => Rule::ContextRenewed,
            Self::LeavesProcess(_) => Rule::NothingLeftRunning,
            Self::TimeoutInMilliseconds | Self::TimeoutCut(_) => Rule::TimeoutInSeconds,
            Self::UnsentField { .. } | Self::UnsetVariable { .. } => Rule::ReadsWhatIsSent,
            Self::ImportSwallowed(_) | Self::OnlyInProject => Rule::AsPublished,
            Self::Unportable(_) => Rule::OtherSystems,
            Self::NeedsUnfetchedPackages
            | Self::ServerDidNotAnswer
            | Self::UnknownEvent
            | Self::FormNotRun(_)
            | Self::FormNotLoaded
            | Self::MatchesNoTool { .. }
            | Self::MatchesNoAction { .. }
            | Self::ConditionNotMet
            | Self::FiresOnlyWith(_)
            | Self::OutOfReach(_)
            | Self::FailedOnMadeUpCall
            | Self::NotFired => Rule::HookExercised,
        }
    }

    pub fn is_lack(&self) -> bool {
        matches!(self, Self::Lacked(_))
    }

    /// Whether the hook did not do its work, be that its own fault or not.
    pub fn is_failure(&self) -> bool {
        self.is_certain() || self.is_lack()
    }

    /// False where a sound hook might do the same. Such a fault never fails a plugin.
    pub fn is_certain(&self) -> bool {
        match self {
            Self::CannotStart { is_certain, .. } => *is_certain,
            Self::OutputHeld { is_answer_lost, .. } => *is_answer_lost,
            Self::Untrusted
            | Self::TimedOut { .. }
            | Self::PathSplitAtSpace
            | Self::McpToolUnreachable
            | Self::Crashed { .. }
            | Self::BashSyntaxUnderSh
            | Self::OwnFileMissed(_)
            | Self::AnswerIgnored(_)
            | Self::ContextCutShort { .. }
            | Self::ContextLost
            | Self::NeverLetsGo { .. }
            | Self::PluginDropped
            | Self::NotLoaded
            | Self::HiddenByManifest(_)
            | Self::FormNotRunOnEvent(_)
            | Self::FailedClosed(_)
            | Self::MisspeltEvent { .. }
            | Self::MisspeltCondition { .. }
            | Self::MatcherNeverMatches { .. } => true,
            Self::Lacked(_)
            | Self::NeedsUnfetchedPackages
            | Self::ServerDidNotAnswer
            | Self::ProgramMissed(_)
            | Self::ArgumentsTooLong(_)
            | Self::InnerProgramCrashed
            | Self::RefusedHarmlessAction { .. }
            | Self::IdleWithout(_)
            | Self::NoWorktree
            | Self::AsyncGuard
            | Self::OutputUnseen(_)
            | Self::Slow { .. }
            | Self::UnknownEvent
            | Self::FormNotRun(_)
            | Self::FormNotLoaded
            | Self::MatchesNoTool { .. }
            | Self::MatchesNoAction { .. }
            | Self::ConditionNotMet
            | Self::FiresOnlyWith(_)
            | Self::OutOfReach(_)
            | Self::FailedOnMadeUpCall
            | Self::MissesOwnServer { .. }
            | Self::MissesOwnAgent(_)
            | Self::ContextNotRenewed(_)
            | Self::LeavesProcess(_)
            | Self::TimeoutInMilliseconds
            | Self::TimeoutCut(_)
            | Self::OnlyInProject
            | Self::UnsentField { .. }
            | Self::UnsetVariable { .. }
            | Self::ImportSwallowed(_)
            | Self::Unportable(_)
            | Self::NotFired => false,
        }
    }
}
