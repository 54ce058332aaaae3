//! What the guest saw a process tree do: the programs, files and connections that it asked the
//! kernel for.
//!
//! A tree is one child of the client or of the guest, with all that descends from it. Everything
//! here is bounded and free of repeats. A path is absolute, and one that ends in `/` stands for
//! many files in that folder.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use super::connection::Connection;
use crate::util::path::name_of;
use crate::util::text::clipped;

/// In any one list.
pub const MAX_ITEMS: usize = 256;
/// Of a path, a host or one argument. A longer one is cut, and ends in an ellipsis.
pub const MAX_TEXT_CHARS: usize = 1000;
/// An argument list stops with the one that takes it past this.
pub const MAX_ARGV_CHARS: usize = 4000;

/// Trees are numbered from 1, as they begin. Those of no interest have no row.
pub type TreeNumber = u32;

/// A tree, from the start of its first process until that process ended, or else the run did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Observation {
    pub tree: TreeNumber,
    pub origin: Origin,
    /// The phase in which it began, from 0.
    pub phase: usize,
    /// Of its first process. For a recorded hook, its command line alone. For an exec-form hook
    /// whose program the client did not find, only that program's name.
    pub argv: Vec<String>,
    pub activity: Activity,
    /// The arguments of each of its processes that was alive at that moment. One may have been
    /// about to end, or to start another program.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_running: Vec<Vec<String>>,
    /// It is an exec-form hook, which the guest ended at its time limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
}

/// Who started a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// It is the hook that the recorder told of with this number.
    Recorder(u32),
    /// An exec-form hook, a tool call, an MCP server, or a helper of the client or its installer.
    Client,
    /// A command of the plan, such as a scenario's `setup`.
    Guest,
    /// A hook that the guest fired directly.
    Direct,
}

/// What became of the processes that a tree left running.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Aftermath {
    pub tree: TreeNumber,
    pub activity: Activity,
    /// The arguments of each that was still alive when the run ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub still_running: Vec<Vec<String>>,
}

/// What some processes did. The toolbox's files, `/proc`, `/dev` and the harness's are left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Activity {
    /// In the order of their first start.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<Program>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_starts: Vec<FailedStart>,
    /// Names that were looked for along the search path, and found nowhere.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub missing_programs: BTreeSet<String>,
    /// The one of those after whose search nothing more was started, written or connected to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gave_up_on: Option<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub files_read: BTreeSet<String>,
    /// Made, changed or removed, or tried to be. A file that was made and removed again is left
    /// out.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub files_written: BTreeSet<String>,
    /// Opened or asked after in vain, and not written since.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub files_not_found: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub connections: BTreeSet<Connection>,
    /// The files that had been read when the last connection was tried.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub read_before_connecting: BTreeSet<String>,
    /// The whole sandbox reached these meanwhile, perhaps through another tree's doing.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub limits_reached: BTreeSet<SandboxLimit>,
    /// The lists that had no room for everything.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub cut_short: BTreeSet<ActivityList>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Program {
    /// Of the file that was asked for: a script's own, and not its interpreter's.
    pub path: String,
    pub argv: Vec<String>,
}

/// A start that the kernel was bound to refuse.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FailedStart {
    pub program: Program,
    pub obstacle: Obstacle,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// It was named by its path, and there is no such file.
    Missing,
    /// It has no execute bit, or is a folder.
    NotExecutable,
    /// Its `#!` line, or a binary's header, names this file, which is missing. A carriage return
    /// at the line's end is part of the name.
    InterpreterMissing(String),
    /// A text file with no `#!` line. A shell goes on to run such a file itself.
    NoInterpreterLine,
    /// A binary for another system or processor.
    ForeignBinary,
    /// One argument or variable, or all of them together.
    ArgumentsTooLong,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum SandboxLimit {
    /// Threads count too.
    Processes,
    Memory,
    Scratch,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum ActivityList {
    /// Started, failed, missing or left running.
    Programs,
    Files,
    Connections,
}

/// Why a run's trees could not be observed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hindrance {
    /// The kernel is older than 5.7, or the engine forbids seccomp notifications or uses them.
    NoNotifications,
    /// One process may not read another's memory, as with Yama's `ptrace_scope` at 2 or 3.
    MemoryUnreadable,
    /// The hard limit on file locks, by which the guest tells trees apart, has been lowered.
    CannotTagProcesses,
}

impl Observation {
    /// That of a recorded hook which did nothing.
    pub fn of_recorded(tree: TreeNumber, run: u32, phase: usize, command: &str) -> Self {
        Self {
            tree,
            origin: Origin::Recorder(run),
            phase,
            argv: vec![kept_text(command)],
            activity: Activity::default(),
            left_running: Vec::new(),
            cut_off: false,
        }
    }

    pub fn is_within_bounds(&self) -> bool {
        is_kept_argv(&self.argv)
            && self.activity.is_within_bounds()
            && are_kept_processes(&self.left_running)
    }
}

impl Aftermath {
    pub fn is_within_bounds(&self) -> bool {
        self.activity.is_within_bounds() && are_kept_processes(&self.still_running)
    }
}

impl Activity {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn is_within_bounds(&self) -> bool {
        let text_lists = [
            &self.missing_programs,
            &self.files_read,
            &self.files_written,
            &self.files_not_found,
            &self.read_before_connecting,
        ];
        let lengths = [
            self.programs.len(),
            self.failed_starts.len(),
            self.connections.len(),
        ];
        let failed = self.failed_starts.iter().map(|start| &start.program);
        let mut programs = self.programs.iter().chain(failed);
        let mut given_up = self.gave_up_on.iter();

        lengths.into_iter().all(|length| length <= MAX_ITEMS)
            && given_up.all(|name| self.missing_programs.contains(name))
            && text_lists.iter().all(|list| list.len() <= MAX_ITEMS)
            && text_lists
                .into_iter()
                .flatten()
                .all(|text| is_kept_text(text))
            && programs.all(|program| is_kept_text(&program.path) && is_kept_argv(&program.argv))
    }
}

impl Program {
    /// The last part of its path.
    pub fn name(&self) -> &str {
        name_of(&self.path)
    }
}

/// As much of a text as a row keeps.
pub fn kept_text(text: &str) -> String {
    clipped(text, MAX_TEXT_CHARS)
}

/// As much of an argument list as a row keeps.
pub fn kept_argv(argv: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut chars = 0;
    for argument in argv {
        if chars > MAX_ARGV_CHARS {
            break;
        }
        let argument = kept_text(argument);
        // Empty arguments count too.
        chars += argument.chars().count() + 1;
        kept.push(argument);
    }
    kept
}

fn is_kept_text(text: &str) -> bool {
    kept_text(text) == text
}

fn are_kept_processes(processes: &[Vec<String>]) -> bool {
    processes.len() <= MAX_ITEMS && processes.iter().all(|argv| is_kept_argv(argv))
}

fn is_kept_argv(argv: &[String]) -> bool {
    kept_argv(argv) == argv
}
