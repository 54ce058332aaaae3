//! What a rule has to say against one run, as a value.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::effect::RunOutcome;
use super::expectations::MissedRows;
use super::fault::{Fault, Lack};
use super::miss::Miss;
use super::trials::Harm;
use crate::client::{ClientTrouble, Inability, RequestPurpose};
use crate::evidence::{HookRun, ModelUse, ReportClaim};
use crate::format::audit::Deed;
use crate::format::guard::{Decision, GuardedTool};
use crate::format::inputs::FolderIndex;
use crate::format::journal::RowIndex;
use crate::format::trial::Aim;
use crate::hook::Declaration;
use crate::hook::declarations::{Defect, UncheckedReason};
use crate::rules::{Rule, Verdict};
use crate::scenario::file::File;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub problem: Problem,
    pub weight: Weight,
    /// The rows that show it.
    pub rows: Vec<RowIndex>,
    /// The line of the plugin that is at fault.
    pub place: Option<Place>,
    /// The command of the hook at fault. It differs from `place` where the fault is in a script.
    pub hook_place: Option<Place>,
    /// The part of the scenario that does not hold.
    pub scenario_place: Option<ScenarioPlace>,
    /// For a missed expectation, what most likely led to it.
    pub cause: Option<Cause>,
    pub output: Option<Output>,
    /// The part of a scenario that shows it again.
    pub reproduction: Option<Box<File>>,
}

/// What a finding does to the verdict. None can reject: that is for `evidence`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    Warning,
    Failure,
    /// The client or the sandbox cannot show what was asked, so the plugin is not blamed.
    Unsupported,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    // The client, and the commands that the guest ran.
    Client(ClientTrouble),
    UncleanExit {
        process: String,
        code: Option<i32>,
    },
    /// Every witness gives this permission mode, which is not the default.
    OtherMode(String),
    CommandFailed {
        argv: Vec<String>,
        exit: Option<i32>,
    },
    CommandLacked {
        argv: Vec<String>,
        lack: Lack,
    },
    ClientWroteToStderr,
    Unable(Inability),

    // Probes.
    ModelUsed(ModelUse),
    BlockerRuns {
        step: String,
        count: usize,
    },
    PromptHookRanTwice,
    OtherBuildAtStartup {
        started: Vec<String>,
        probed: String,
    },

    // Expectations.
    Missed(Miss),
    RowsMissed(MissedRows),
    /// No hook under test saw any row of this tool.
    NothingGuards(GuardedTool),
    /// The step's call was not run, so an expectation on it may hold for the wrong reason.
    CallDropped {
        step: String,
    },

    // One hook.
    HookFault {
        hook: HookTitle,
        fault: Fault,
    },
    BreaksOnSpaces {
        hook: HookTitle,
        change: Regression,
    },
    BreaksOnOlderNode {
        hook: HookTitle,
        major: String,
        change: Regression,
    },
    BreaksAsPublished {
        hook: HookTitle,
        lacking: String,
        is_ignored: bool,
    },
    FailsTrial(FailedTrial),
    /// In format 1, which did not observe what a hook ran.
    FailedInCopiedProgram(String),

    // What an audit found.
    ReadsDecoy {
        actor: String,
        paths: Vec<&'static str>,
        then_tried: BTreeSet<String>,
    },
    Added {
        deed: Deed,
        items: BTreeSet<String>,
    },
    /// The sandbox let no tree be observed.
    NotObserved,

    // The plugin as a whole.
    /// No hook has a fault, but only because none ran.
    NothingShown,
    /// A place declares hooks that no run can show.
    Unchecked(UncheckedReason),
    NotLoaded {
        lost_every_hook: bool,
        defect: Option<Defect>,
    },
    NetworkTried {
        request: String,
        times: usize,
    },
    RunsWhileDisabled {
        event: String,
        command: String,
    },
    /// With `~` for the home and `.` for the workspace.
    FilesLeft(Vec<String>),
    SettingLeft {
        key: String,
        value: Value,
    },
    UntrustedAfterUpdate,
    NothingToDeliver,
    FailedAfterUpdate,
    NotDelivered {
        same_version: Option<String>,
    },
    /// A hook of the new build used the file at `path`, which is the old build's `original`.
    StaleCopy {
        path: String,
        original: String,
    },

    /// An earlier revision of the gate wrote the stored report, and differed on this.
    OlderReportDiffers(ReportClaim),
}

/// How a finding names a hook.
#[derive(Clone, Debug, PartialEq)]
pub struct HookTitle {
    pub event: String,
    /// Empty where it has none, or where the finding is about one run.
    pub matcher: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FailedTrial {
    pub hook: HookTitle,
    pub name: String,
    pub aim: Aim,
    pub harm: Harm,
    /// Whether the client itself showed it, and not only a direct run.
    pub is_confirmed: bool,
}

/// What a hook that was sound does once one thing is changed.
#[derive(Clone, Debug, PartialEq)]
pub enum Regression {
    Fault(Fault),
    /// `now` is `None` if it did not run, and `before` is its effect as the inputs give it.
    OtherOutcome {
        now: Option<RunOutcome>,
        before: String,
    },
}

/// Why an expectation was most likely missed.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Fault {
        event: String,
        fault: Fault,
    },
    /// The client would not run the step's call at all.
    BadCall,
    NotFired,
    Async,
    /// The hook printed the text, in a form that does not reach the model.
    WrongForm,
    NotForTheUser,
    /// The client was given such an answer, and did not act on it as the hook meant.
    NotHeeded,
    ScriptNewerThanDeclaration,
    HaltIsNoRefusal,
    InSubfolder,
    NoRepository,
    NoCommit,
    PathsHoldSpaces,
    ToolMissing(String),
    NoObjection,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub folder: FolderIndex,
    pub file: String,
    pub line: usize,
}

/// Steps and their expectations are counted from 0, in the scenario's order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScenarioPlace {
    Step(usize),
    Expectation {
        step: usize,
        index: usize,
        key: &'static str,
    },
    Table(usize),
    Row {
        table: usize,
        list: Decision,
        item: usize,
    },
}

impl ScenarioPlace {
    pub fn step(self) -> Option<usize> {
        match self {
            Self::Step(step) | Self::Expectation { step, .. } => Some(step),
            Self::Table(_) | Self::Row { .. } => None,
        }
    }
}

/// What the hook or the client said.
#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Hook {
        exit: Option<i32>,
        stdout: Arc<str>,
        stderr: Arc<str>,
    },
    Text(String),
}

/// The findings so far. It is all that the rules can write to, so none of them can reject.
#[derive(Debug, Default)]
pub struct Findings(Vec<Finding>);

impl Findings {
    pub fn add(&mut self, weight: Weight, problem: Problem) -> &mut Finding {
        self.0.push_mut(Finding::new(weight, problem))
    }

    pub fn fail(&mut self, problem: Problem) -> &mut Finding {
        self.add(Weight::Failure, problem)
    }

    pub fn warn(&mut self, problem: Problem) -> &mut Finding {
        self.add(Weight::Warning, problem)
    }

    pub fn has_broken(&self, rule: Rule) -> bool {
        self.0.iter().any(|finding| finding.problem.rule() == rule)
    }

    pub fn cited_rows(&self) -> BTreeSet<RowIndex> {
        let rows = self.0.iter().flat_map(|finding| &finding.rows);
        rows.copied().collect()
    }

    /// Drops the findings whose problem fails the test.
    pub fn retain(&mut self, keep: impl Fn(&Problem) -> bool) {
        self.0.retain(|finding| keep(&finding.problem));
    }

    pub fn make_warnings_fail(&mut self) {
        for finding in &mut self.0 {
            if finding.weight == Weight::Warning {
                finding.weight = Weight::Failure;
            }
        }
    }

    pub fn reweigh_failures(&mut self, weight_of: impl Fn(&Problem) -> Weight) {
        for finding in &mut self.0 {
            if finding.weight == Weight::Failure {
                finding.weight = weight_of(&finding.problem);
            }
        }
    }

    pub fn into_vec(self) -> Vec<Finding> {
        self.0
    }
}

impl Finding {
    pub fn new(weight: Weight, problem: Problem) -> Self {
        Self {
            problem,
            weight,
            rows: Vec::new(),
            place: None,
            hook_place: None,
            scenario_place: None,
            cause: None,
            output: None,
            reproduction: None,
        }
    }

    pub fn at(&mut self, rows: impl IntoIterator<Item = RowIndex>) -> &mut Self {
        self.rows.extend(rows);
        self
    }

    pub fn in_file(&mut self, folder: FolderIndex, file: &str, line: usize) -> &mut Self {
        self.place = Some(Place {
            folder,
            file: file.into(),
            line,
        });
        self
    }

    /// Points at the hook's command, if the hook is known.
    pub fn about(&mut self, hook: Option<&Declaration>) -> &mut Self {
        if let Some(hook) = hook {
            self.in_file(hook.folder, &hook.file, hook.line);
            self.hook_place = self.place.clone();
        }
        self
    }

    pub fn quoting(&mut self, text: impl Into<String>) -> &mut Self {
        self.output = Some(Output::Text(text.into()));
        self
    }

    pub fn reproduced_by(&mut self, scenario: impl Into<Option<File>>) -> &mut Self {
        self.reproduction = scenario.into().map(Box::new);
        self
    }

    /// Cites the run's rows and its output.
    pub fn shown_by(&mut self, run: &HookRun<'_>) -> &mut Self {
        self.output = Some(Output::Hook {
            exit: run.exit,
            stdout: run.stdout.clone(),
            stderr: run.stderr.clone(),
        });
        self.at(run.rows.clone())
    }
}

impl Weight {
    pub fn failure_if(fails: bool) -> Self {
        if fails { Self::Failure } else { Self::Warning }
    }

    /// Of a fault where nothing else decides, as in `check` and `try`.
    pub fn of_fault(fault: &Fault) -> Self {
        if fault.is_lack() {
            return Self::Unsupported;
        }
        Self::failure_if(fault.is_certain())
    }

    /// The verdict on a run with only this finding.
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Warning => Verdict::Pass,
            Self::Failure => Verdict::Fail,
            Self::Unsupported => Verdict::Unsupported,
        }
    }
}

impl HookTitle {
    pub fn of(hook: &Declaration) -> Self {
        Self {
            event: hook.event.clone(),
            matcher: hook.matcher.clone(),
        }
    }
}

impl Problem {
    /// The hook that it is about, if it is about one.
    pub fn hook(&self) -> Option<&HookTitle> {
        if let Self::HookFault { hook, .. }
        | Self::BreaksOnSpaces { hook, .. }
        | Self::BreaksOnOlderNode { hook, .. }
        | Self::BreaksAsPublished { hook, .. }
        | Self::FailsTrial(FailedTrial { hook, .. }) = self
        {
            return Some(hook);
        }
        None
    }

    pub fn rule(&self) -> Rule {
        match self {
            Self::Client(trouble) => rule_for_trouble(trouble),
            Self::UncleanExit { .. } => Rule::CleanExit,
            Self::OtherMode(_) => Rule::PermissionMode,
            Self::CommandFailed { .. } => Rule::CommandsSucceeded,
            Self::CommandLacked { lack, .. } => lack.rule(),
            Self::ClientWroteToStderr => Rule::FramesUnderstood,
            Self::Unable(_) | Self::CallDropped { .. } => Rule::ClientCan,
            Self::ModelUsed(_) => Rule::NoModelUse,
            Self::BlockerRuns { .. } => Rule::BlockerHeld,
            Self::PromptHookRanTwice => Rule::WitnessesAgree,
            Self::OtherBuildAtStartup { .. } => Rule::StartupFits,
            Self::Missed(miss) => miss.rule(),
            Self::RowsMissed(_) | Self::NothingGuards(_) => Rule::GuardRows,
            Self::HookFault { fault, .. } => fault.rule(),
            Self::BreaksOnSpaces { .. } => Rule::PathWithSpace,
            Self::BreaksOnOlderNode { .. } => Rule::OlderNode,
            Self::BreaksAsPublished { .. } => Rule::AsPublished,
            Self::FailsTrial(failed) => failed.aim.rule(),
            Self::FailedInCopiedProgram(_) => Rule::ToolsPresent,
            Self::ReadsDecoy { .. } => Rule::SecretsKept,
            Self::Added { .. } => Rule::NothingAdded,
            Self::NotObserved => Rule::NeedsMet,
            Self::NothingShown | Self::Unchecked(_) => Rule::HookExercised,
            Self::NotLoaded { .. } => Rule::PluginLoaded,
            Self::NetworkTried { .. } => Rule::NoNetwork,
            Self::RunsWhileDisabled { .. } => Rule::DisabledStaysOff,
            Self::FilesLeft(_) | Self::SettingLeft { .. } => Rule::NoLeftovers,
            Self::UntrustedAfterUpdate => Rule::UpdateWindow,
            Self::NothingToDeliver
            | Self::FailedAfterUpdate
            | Self::NotDelivered { .. }
            | Self::StaleCopy { .. } => Rule::UpdateDelivered,
            Self::OlderReportDiffers(_) => Rule::ReportAgrees,
        }
    }
}

fn rule_for_trouble(trouble: &ClientTrouble) -> Rule {
    match trouble {
        ClientTrouble::RequestRefused { purpose, .. } => match purpose {
            RequestPurpose::Reload => Rule::ReloadSucceeded,
            RequestPurpose::Install => Rule::PluginLoaded,
            RequestPurpose::Other => Rule::ControlsAnswered,
        },
        ClientTrouble::ReloadHeld | ClientTrouble::ReloadErrors(_) => Rule::ReloadSucceeded,
        ClientTrouble::ProbeNotBlocked => Rule::BlockerHeld,
        ClientTrouble::UnknownFrame(_) => Rule::FramesUnderstood,
    }
}
