//! One run of one hook, as all its witnesses together tell it.

use std::sync::Arc;

use super::tree::ProcessTree;
use crate::client::PhaseIndex;
use crate::format::frozen::Witness;
use crate::format::inputs::FolderIndex;
use crate::format::journal::RowIndex;
use crate::format::observation::Activity;
use crate::hook::answer::Answer;
use crate::hook::{Declaration, HookForm, HookInput, Role};

#[derive(Clone, Debug)]
pub struct HookRun<'a> {
    pub phase: PhaseIndex,
    /// The rows of each witness, in the order of `witnesses`. Never empty.
    pub rows: Vec<RowIndex>,
    pub witnesses: Vec<Witness>,
    pub event: String,
    pub role: Role,
    /// What the matcher was compared with.
    pub matched_value: String,
    /// Empty where no witness names the hook.
    pub command: String,
    /// The plugin's folder, from the recorder.
    pub root: Option<&'a str>,
    /// The plugin's name, from the client.
    pub plugin: Option<String>,
    /// The label of the marker that it left: a build's name, or the blocker's.
    pub marker: Option<&'a str>,
    pub input: HookInput<'a>,
    /// The id of the model's call that the input is about, if it is about one.
    pub call: &'a str,
    pub stdout: Arc<str>,
    pub stderr: Arc<str>,
    pub exit: Option<i32>,
    /// The signal that ended it, where that was not for a time limit.
    pub signal: Option<i32>,
    pub duration_ms: Option<u64>,
    pub ending: RunEnding,
    /// What the client said against a hook that exited 0.
    pub complaint: String,
    pub owner: Owner,
    pub attribution: Attribution<'a>,
    pub answer: Answer,
    /// None where the run was not observed, or the hook is no process or never became one.
    pub tree: Option<ProcessTree<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunEnding {
    Ended,
    TimedOut,
    /// The client would not run it.
    Refused,
    /// It was still running in the background.
    Unfinished,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    Subject,
    Harness,
    OtherPlugin(String),
    /// The user's settings, where a plugin may have copied it.
    Settings,
    Unknown,
}

/// Which declaration a run answers to, and whose files it had.
#[derive(Clone, Debug, Default)]
pub struct Attribution<'a> {
    /// All in one folder. There are several where a command is repeated, since it then runs once.
    pub declarations: Vec<&'a Declaration>,
    /// Each of the subject's builds that holds such a declaration.
    pub declared_by: Vec<FolderIndex>,
    /// The build whose files were in place, and the digest of that copy.
    pub files_of: Option<FolderIndex>,
    pub files_digest: Option<&'a str>,
}

impl<'a> HookRun<'a> {
    pub fn first_row(&self) -> RowIndex {
        self.rows[0]
    }

    pub fn declaration(&self) -> Option<&'a Declaration> {
        self.attribution.declarations.first().copied()
    }

    /// The folder of its declaration, or else the subject's first build.
    pub fn folder(&self) -> FolderIndex {
        self.declaration().map_or(0, |hook| hook.folder)
    }

    pub fn has_form(&self, form: HookForm) -> bool {
        self.declaration().is_some_and(|hook| hook.form == form)
    }

    pub fn is_under_test(&self) -> bool {
        self.owner == Owner::Subject
    }

    /// Whether it is a run of this very declaration, and not of an equal one.
    pub fn is_of(&self, hook: &Declaration) -> bool {
        self.attribution
            .declarations
            .iter()
            .any(|own| std::ptr::eq(*own, hook))
    }

    /// Whether the client goes on without waiting for it.
    pub fn is_async(&self) -> bool {
        self.answer.is_detached
            || self
                .attribution
                .declarations
                .iter()
                .any(|hook| hook.is_async())
    }

    /// What its tree did, and then what the processes that it left went on to do.
    pub fn activities(&self) -> impl Iterator<Item = &'a Activity> + use<'a> {
        self.tree.into_iter().flat_map(|tree| tree.activities())
    }

    /// The paths in the sandbox of all that it started or read.
    pub fn paths_used(&self) -> Vec<&'a str> {
        let mut paths = Vec::new();
        for activity in self.activities() {
            paths.extend(activity.programs.iter().map(|it| it.path.as_str()));
            paths.extend(activity.files_read.iter().map(String::as_str));
        }
        paths
    }

    pub fn succeeded(&self) -> bool {
        self.exit == Some(0)
    }
}
