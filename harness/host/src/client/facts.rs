//! What a client's reader is given, and the client-neutral facts that it returns.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use crate::journal::Row;
use crate::plan::{Op, Phase};
use crate::rules::{self, Findings};
use crate::text::excerpt;

/// The journal, laid against the plan. A row is known by its index, which is its `seq`.
pub struct Course<'a> {
    pub rows: &'a [Arc<Row>],
    pub plan: &'a [Phase],
    /// For each row, the index of its phase in the plan.
    pub phase_of: Vec<usize>,
    /// The op behind each planned row.
    pub ops: BTreeMap<usize, &'a Op>,
    pub lives: Vec<Life>,
}

/// One client process.
#[derive(Clone, Debug, Default)]
pub struct Life {
    pub name: String,
    pub pid: u32,
    pub start: usize,
    pub hangup: Option<usize>,
    pub exit: Option<(usize, Option<i32>)>,
    /// Its frames and log lines.
    pub rows: Vec<usize>,
}

impl Course<'_> {
    /// The last process to start before this row.
    pub fn life_at(&self, row: usize) -> Option<usize> {
        self.lives
            .partition_point(|life| life.start < row)
            .checked_sub(1)
    }

    /// How many phases began.
    pub fn reached(&self) -> usize {
        self.phase_of.last().map_or(0, |last| last + 1)
    }

    pub fn rows_of(&self, phase: usize) -> std::ops::Range<usize> {
        self.phase_of.partition_point(|&of| of < phase)
            ..self.phase_of.partition_point(|&of| of <= phase)
    }
}

#[derive(Debug, Default)]
pub struct Reading {
    /// For each process, its session ids. A cleared session or a subagent's thread adds one.
    pub sessions: Vec<Vec<String>>,
    /// Each place where the client names its permission mode, in the words that hooks get.
    pub modes: Vec<(usize, String)>,
    pub announced: Vec<Announced>,
    pub logged: Vec<Logged>,
    /// By phase.
    pub turns: BTreeMap<usize, TurnFacts>,
    /// Frames that tell of a model at work, and what they say.
    pub model_signs: Vec<(usize, String)>,
    pub listings: Vec<Listing>,
    /// What each reload says is loaded.
    pub reloads: Vec<(usize, Loaded)>,
    /// The events that the client says it has; empty where it cannot say.
    pub catalogue: Vec<String>,
    /// The names that a matcher can select.
    pub tools: BTreeSet<String>,
    pub load_errors: Vec<(usize, String)>,
    /// The plugin's skills and commands that the client lists.
    pub discovered: BTreeSet<String>,
}

/// A hook's run as the client's frames tell it.
#[derive(Clone, Debug, Default)]
pub struct Announced {
    pub event: String,
    /// What the matcher was compared with, if the frame says.
    pub subject: String,
    pub started: usize,
    pub answered: Option<usize>,
    pub outcome: Outcome,
    /// The hook's output, from a client that repeats it whole.
    pub stdout: Option<String>,
    pub exit: Option<i32>,
    /// Its stderr, or the client's account of it.
    pub said: String,
    /// From a client that names the hook.
    pub named: Option<Named>,
    pub duration_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Named {
    pub command: String,
    /// The plugin's name; none for a hook in settings.
    pub plugin: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Pending,
    Success,
    /// It ran, and the client acted on its refusal.
    Stopped,
    /// Not a verdict: some clients call a working refusal an error.
    Error,
    Cancelled,
    /// The client would not run it.
    Refused,
}

/// A hook's run as the client's debug log tells it.
#[derive(Clone, Debug)]
pub struct Logged {
    pub row: usize,
    pub event: String,
    pub named: Named,
    pub exit: Option<i32>,
    pub timed_out: bool,
    pub duration_ms: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct TurnFacts {
    pub sent: usize,
    pub ended: Option<usize>,
    /// By call id.
    pub calls: BTreeMap<String, CallFacts>,
    /// How often the main conversation heard the stand-in say that it was done.
    pub dones: usize,
    pub compacted: bool,
    /// The client sends no frame for a call that it drops.
    pub hides_dropped_calls: bool,
    /// What the client listed of the plugin at this turn, and where.
    pub loaded: Option<(usize, Loaded)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Loaded {
    Absent,
    Present { version: Option<String> },
}

#[derive(Clone, Debug, Default)]
pub struct CallFacts {
    pub rows: Vec<usize>,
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
    NotRun,
    Ran,
    Refused,
}

#[derive(Clone, Debug)]
pub struct Listing {
    pub row: usize,
    /// The event and command of each hook of the subject.
    pub hooks: Vec<(String, String)>,
}

/// A frame that the reader has no rule for. It is rejected if its kind touches something that the gate vouches for.
pub fn unknown_frame(row: usize, kind: &str, frame: &Value, findings: &mut Findings) {
    const WEIGHTY: [&str; 14] = [
        "hook",
        "api",
        "model",
        "retry",
        "token",
        "cost",
        "usage",
        "permission",
        "approval",
        "result",
        "turn",
        "tool",
        "plugin",
        "setting",
    ];
    let keys = frame
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys())
        .map(String::as_str);
    let words = keys.chain([kind]).collect::<String>().to_lowercase();
    if !frame.is_object() {
        findings
            .reject(
                &rules::FRAMES_UNDERSTOOD,
                "the client sent a line that is not a JSON object",
            )
            .at([row]);
    } else if WEIGHTY.iter().any(|word| words.contains(word)) {
        let message = format!(
            "an unknown frame, `{}`, could bear on a claim",
            excerpt(kind)
        );
        findings
            .reject(&rules::FRAMES_UNDERSTOOD, message)
            .at([row])
            .fix("a newer tenterhook may know this frame");
    } else {
        findings
            .warn(
                &rules::FRAMES_UNDERSTOOD,
                format!("an unknown frame, `{}`, is kept unread", excerpt(kind)),
            )
            .at([row]);
    }
}

/// Requests that await their reply. One is in flight at a time, and is answered within its step.
#[derive(Default)]
pub struct Controls {
    open: Option<(Value, usize)>,
}

impl Controls {
    pub fn send(&mut self, id: &Value, row: usize, findings: &mut Findings) {
        self.finish(findings);
        self.open = Some((id.clone(), row));
    }

    /// The row of the request that this reply answers.
    pub fn reply(
        &mut self,
        id: &Value,
        row: usize,
        course: &Course<'_>,
        findings: &mut Findings,
    ) -> Option<usize> {
        let request = self
            .open
            .take_if(|(open, _)| open == id)
            .map(|(_, request)| request);
        if request.is_none_or(|request| course.phase_of[request] != course.phase_of[row]) {
            findings
                .reject(
                    &rules::CONTROLS_ANSWERED,
                    "a reply answers no request that was open in its step",
                )
                .at([row]);
        }
        request
    }

    pub fn finish(&mut self, findings: &mut Findings) {
        if let Some((_, row)) = self.open.take() {
            findings
                .reject(&rules::CONTROLS_ANSWERED, "a request has no reply")
                .at([row]);
        }
    }
}

/// Checks one thing that the client says of itself. A version that says it must; an older one need not.
pub fn identify(
    what: &str,
    said: &Value,
    known: impl Into<Value>,
    required: bool,
    row: usize,
    findings: &mut Findings,
) {
    let known = known.into();
    if *said != known && (required || !said.is_null()) {
        let message = format!(
            "the client gives its {what} as {}, not {known}",
            excerpt(&said.to_string())
        );
        findings.reject(&rules::CLIENT_IDENTITY, message).at([row]);
    }
}
