//! One run of a hook, as the recorder would see it.

use serde_json::{Value, json};

use super::plugin::{ROOT, with};
use crate::client::{AnnouncedRun, RunStatus};
use crate::format::journal::HookEnd;
use crate::format::observation::Activity;

#[derive(Clone, Debug)]
pub struct SketchedRun {
    pub command: String,
    pub root: Option<String>,
    pub input: Value,
    pub end: HookEnd,
    /// Of its tree, in a sketch of format 2.
    pub activity: Activity,
    pub left_running: Vec<Vec<String>>,
}

/// A hook of the subject that prints nothing, and exits 0.
pub fn ran(event: &str, command: &str) -> SketchedRun {
    SketchedRun {
        command: command.into(),
        root: Some(ROOT.into()),
        input: json!({ "hook_event_name": event, "permission_mode": "default" }),
        end: HookEnd {
            exit: Some(0),
            ..HookEnd::default()
        },
        activity: Activity::default(),
        left_running: Vec::new(),
    }
}

impl SketchedRun {
    pub fn exits(mut self, exit: i32, stderr: &str) -> Self {
        self.end.exit = Some(exit);
        self.end.stderr = stderr.into();
        self
    }

    pub fn refuses(self, reason: &str) -> Self {
        self.exits(2, reason)
    }

    pub fn prints(mut self, stdout: &str) -> Self {
        self.end.stdout = stdout.into();
        self
    }

    /// It prints an answer with these fields in its `hookSpecificOutput`.
    pub fn answers(self, fields: Value) -> Self {
        let fields = with(fields, "hookEventName", self.event());
        self.prints(&json!({ "hookSpecificOutput": fields }).to_string())
    }

    pub fn doing(mut self, activity: Activity) -> Self {
        self.activity = activity;
        self
    }

    pub fn takes_ms(mut self, ms: u64) -> Self {
        self.end.duration_ms = ms;
        self
    }

    /// A signal ends it.
    pub fn killed(mut self) -> Self {
        self.end.exit = None;
        self
    }

    /// There is more output than the recorder keeps.
    pub fn cut_short(mut self) -> Self {
        self.end.partial = true;
        self
    }

    pub fn times_out(self) -> Self {
        self.killed().cut_short()
    }

    /// Its input has this field too.
    pub fn given(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.input[key] = value.into();
        self
    }

    pub fn at_root(mut self, root: &str) -> Self {
        self.root = Some(root.into());
        self
    }

    /// As with a hook of the user's settings, or of a project.
    pub fn without_root(mut self) -> Self {
        self.root = None;
        self
    }

    pub fn event(&self) -> &str {
        self.input["hook_event_name"].as_str().unwrap()
    }

    /// The frames of a client that repeats a hook's output, and does not name the hook.
    pub fn frames(&self) -> AnnouncedRun {
        let status = match self.end.exit {
            Some(0) => RunStatus::Success,
            Some(_) => RunStatus::Error,
            None => RunStatus::Cancelled,
        };
        AnnouncedRun {
            event: self.event().into(),
            matched_value: self.input["tool_name"].as_str().unwrap_or_default().into(),
            status,
            stdout: Some(self.end.stdout.clone()),
            exit: self.end.exit,
            said: self.end.stderr.clone(),
            ..AnnouncedRun::default()
        }
    }
}
