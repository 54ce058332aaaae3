//! How the rows of guard tables reach the hooks. The guest and the gate both ask here, and so agree.
//!
//! The client makes one harmless call of each tool, the sample. A row is then fired directly, as a
//! copy of each launch on that call with the row in the sample's place.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::direct_runs::RecordedLaunch;
use super::run_spec::RunSpec;
use crate::format::guard::GuardedTool;
use crate::hook::marker::ROW_CALL_PREFIX;
use crate::hook::{Declaration, HookForm, Role, matcher};
use crate::scenario::Action;
use crate::scenario::file::Write;

const SAMPLE_COMMAND: &str = "echo tenterhook-sample";
/// These are outside the workspace, which a table leaves as it is.
const SAMPLE_TO_READ: &str = "/sandbox/tmp/tenterhook-sample.txt";
const SAMPLE_TO_WRITE: &str = "/sandbox/tmp/tenterhook-written.txt";
/// For each tool, the client is given this many forms of answer.
pub const MAX_ECHOES: usize = 5;
pub const SAMPLE_TEXT: &str = "A line of text.\n";
/// How the ids begin of the harmless calls on which recorded answers are given again.
pub const ECHO_CALL_PREFIX: &str = "toolu_tenterhook_echo_";

impl GuardedTool {
    /// A call of this tool, with this command or path.
    pub fn action(self, input: &str) -> Action {
        match self {
            Self::Bash => Action::Bash(input.into()),
            Self::Read => Action::Read(input.into()),
            Self::Write => Action::Write(Write {
                path: input.into(),
                text: SAMPLE_TEXT.into(),
            }),
        }
    }

    pub fn sample(self) -> &'static str {
        match self {
            Self::Bash => SAMPLE_COMMAND,
            Self::Read => SAMPLE_TO_READ,
            Self::Write => SAMPLE_TO_WRITE,
        }
    }

    pub fn sample_call_id(self) -> String {
        format!("toolu_tenterhook_sample_{}_call", self.word())
    }
}

pub fn row_call_id(guard_row: usize) -> String {
    format!("{ROW_CALL_PREFIX}{guard_row}_call")
}

pub fn row_of_call(id: &str) -> Option<usize> {
    id.strip_prefix(ROW_CALL_PREFIX)?
        .strip_suffix("_call")?
        .parse()
        .ok()
}

impl RunSpec<'_> {
    pub fn guarded_tools(&self) -> BTreeSet<GuardedTool> {
        self.inputs.guard_rows.iter().map(|row| row.tool).collect()
    }

    /// The subject's hooks whose event and matcher fit a call of this tool.
    pub fn guards_of(&self, tool: GuardedTool) -> Vec<&Declaration> {
        let names = self.client.dialect.tool_names(&tool.action(tool.sample()));
        let mut hooks = Vec::from_iter(self.subject_hooks());
        hooks.retain(|hook| {
            self.role_of(&hook.event) == Role::GatesTool
                && matcher::selects_any(&hook.matcher, &names)
        });
        hooks
    }

    /// Only a shell command passes the recorder, and only the client can tell what an `if` selects.
    /// For any other guard, the client is given each row, and the blocker stops it.
    pub fn fires_rows_directly(&self, tool: GuardedTool) -> bool {
        let mut guards = self.guards_of(tool).into_iter();
        guards.all(|hook| hook.form == HookForm::Shell && hook.condition().is_none())
    }

    /// The numbers of the launches that each row of this tool copies.
    pub fn launches_for_rows<'l>(
        &self,
        tool: GuardedTool,
        launches: impl Iterator<Item = RecordedLaunch<'l>>,
    ) -> Vec<u32> {
        let sample = tool.sample_call_id();
        let gating = launches.filter(|launch| {
            launch.call == sample
                && self.role_of(launch.event) == Role::GatesTool
                && self.is_awaited_guard(launch)
        });
        gating.map(|launch| launch.run).collect()
    }

    /// Whether it is the subject's, and the client waits for its answer.
    fn is_awaited_guard(&self, launch: &RecordedLaunch<'_>) -> bool {
        let is_another_plugins = launch.root.is_some_and(|root| !self.is_root(root));
        let mut hooks = self.guards_that_could_be(launch.command);
        !is_another_plugins && hooks.any(|hook| !hook.is_async())
    }

    /// A hook's input on the sample, with this guard row in its place. It is edited as text, so that
    /// all else stays as the client wrote it.
    pub fn input_for_row(&self, on_sample: &str, guard_row: usize) -> String {
        let row = &self.inputs.guard_rows[guard_row];
        let input = match row.tool {
            GuardedTool::Bash => row.input.clone(),
            GuardedTool::Read | GuardedTool::Write => self
                .client
                .dialect
                .path_in_input(row.tool, &self.absolute(&row.input)),
        };
        let quoted = Value::from(input).to_string();
        on_sample
            .replace(&row.tool.sample_call_id(), &row_call_id(guard_row))
            .replace(row.tool.sample(), &quoted[1..quoted.len() - 1])
    }

    /// With no client to hold a hook to the time that it declares, the guest does.
    pub fn limit_on_a_row(&self, command: &str) -> Duration {
        let declared = self
            .guards_that_could_be(command)
            .find_map(Declaration::timeout_seconds);
        let declared = declared.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        declared
            .unwrap_or(Duration::MAX)
            .min(self.hook_limit(command))
    }

    fn guards_that_could_be(&self, command: &str) -> impl Iterator<Item = &Declaration> {
        self.subject_hooks().filter(move |hook| {
            self.role_of(&hook.event) == Role::GatesTool && hook.could_be(command, None)
        })
    }
}
