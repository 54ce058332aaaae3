//! A hook's answer, and the ways in which one is lost.

use serde_json::Value;

use crate::hook::HookInput;

/// The exit code by which a hook refuses, on an event that allows it.
pub const EXIT_REFUSE: i32 = 2;

/// What a hook gave when it ended.
#[derive(Clone, Copy, Debug)]
pub struct HookOutput<'a> {
    /// The name of the event that fired it.
    pub event: &'a str,
    pub input: HookInput<'a>,
    pub exit: i32,
    pub stdout: &'a str,
    pub stderr: &'a str,
}

/// Where the clients that share a form of answer differ in reading it.
#[derive(Clone, Copy, Debug)]
pub struct ReadingHabits {
    /// If not, JSON counts only with exit 0.
    pub reads_json_on_any_exit: bool,
    /// Whether its JSON parser takes the escape of half a character.
    pub takes_lone_surrogates: bool,
}

/// Each field is set only if the hook said it in a form that counts on its event.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// It refuses, for this reason.
    pub refusal: Option<String>,
    /// It asks the client to stop altogether, for this reason.
    pub halt: Option<String>,
    /// It sends the call to the user for approval.
    pub asks_user: bool,
    /// What the user is then told.
    pub reason_to_ask: Option<String>,
    /// It lets the call run without the user's approval.
    pub approves: bool,
    /// New input for the call.
    pub rewrite: Option<Value>,
    /// The longest text of what it puts in place of a tool's output.
    pub replacement: Option<String>,
    /// Text for the model.
    pub context: Option<String>,
    /// Text for the user.
    pub message: Option<String>,
    pub unseen: Option<Unseen>,
    /// The most telling first.
    pub flaws: Vec<AnswerFlaw>,
    /// Its first line asked the client not to wait for it.
    pub is_detached: bool,
    /// Its refusal is an exit code that refuses only because it is declared to block on failure.
    pub refuses_by_failing: bool,
}

impl Answer {
    /// Whether it asks for a change to the call, the turn or what the model is shown.
    pub fn asks_for_something(&self) -> bool {
        self.refusal.is_some()
            || self.halt.is_some()
            || self.asks_user
            || self.rewrite.is_some()
            || self.replacement.is_some()
            || self.context.is_some()
    }
}

/// Output that neither the user nor the model sees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unseen {
    PlainOutput,
    SystemMessage,
    UnknownField(String),
    /// The reason for a refusal by exit 2.
    ReasonOnStderr,
}

/// Why a client ignores an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AnswerFlaw {
    /// Exit 2 refuses nothing on this event.
    Exit2Ignored,
    /// It counts only with a reason on stderr.
    Exit2WithoutReason,
    TextAroundJson,
    /// With the parser's message.
    InvalidJson(String),
    /// A field of `hookSpecificOutput` stands outside it.
    FieldAtTopLevel {
        written: &'static str,
        field: &'static str,
    },
    /// A top-level field stands inside `hookSpecificOutput`.
    FieldNested(&'static str),
    /// The same, where other clients read it only there.
    OnlyAtTopLevel(&'static str),
    /// Plain output would be context on other clients.
    PlainContextIgnored,
    /// The client takes output that is no JSON for a refusal.
    PlainOutputRefuses,
    MisspeltField {
        written: String,
        meant: &'static str,
    },
    /// `hookEventName` is missing, or names this other event.
    WrongEventName(Option<String>),
    BlockIgnored,
    UnknownDecision(String),
    PermissionDecisionIgnored,
    UnknownPermissionDecision(Value),
    ContextIgnored,
    HaltIgnored,
    /// The client's own schema refuses the whole answer, at this path of keys.
    AgainstSchema {
        path: Vec<String>,
        problem: SchemaProblem,
    },
    /// The client said this against it.
    ClientComplained(String),
    /// The model got the tool's own output, and not the hook's replacement.
    ReplacementIgnored,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SchemaProblem {
    UnknownField(String),
    MissingField(String),
    /// With the types that are allowed.
    WrongType(Vec<String>),
    /// With the values that are allowed.
    WrongValue(Vec<Value>),
}
