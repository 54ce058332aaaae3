//! The one table of words that can never be reworded.
//!
//! Each is stored in receipts and compared, or is a value that programs match on in `--json`.
//! Many read as English, but they are identifiers. Code uses the enums; all other wording is in
//! `advice`, and may change freely. A new value may be added, and none changed or removed.
//!
//! The labels of a scenario's own steps are frozen too: see `Display` for `scenario::Step`.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};

/// Declares an enum whose variants are written, in JSON and for people, as the given words.
macro_rules! frozen_words {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident = $words:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$note])* $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $words,)*
                }
            }

            pub fn parse(words: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.as_str() == words)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(self.as_str())
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        // A plain string, since a later release may add values.
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                String::json_schema(generator)
            }
        }
    };
}

frozen_words! {
    /// What one run of a hook came to, judged by what the client then did.
    Effect {
        StillRunning = "was still running",
        LeftMarker = "left its marker",
        RefusedCall = "refused the call",
        RefusedButToolRan = "refused, but the tool ran",
        ContinuedTurn = "made the turn go on",
        TurnEndedAnyway = "asked to go on, but the turn ended",
        StoppedPrompt = "stopped the prompt",
        RefusedButPromptSent = "refused, but the prompt reached the model",
        StoppedCompaction = "stopped the compaction",
        RefusedButCompacted = "refused, but the compaction ran",
        /// It refused on an event where nothing is left to stop.
        Objected = "objected",
        AskedToHalt = "asked to stop the turn",
        AskedUser = "sent the call to the user",
        RewroteInput = "gave the call new input",
        ContextArrived = "its context reached the model",
        ContextCutShort = "only part of its context reached the model",
        ContextLost = "its context did not reach the model",
        ContextPending = "gave context, and no request followed",
        MessagedUser = "gave the user a message",
        LetCallThrough = "let the call through",
        NoObjection = "had no objection",
    }
}

frozen_words! {
    /// What the client did in one step.
    StepEffect {
        PromptNotSent = "the prompt did not reach the model",
        UserAsked = "the user was asked",
        ToolRan = "the tool ran",
        CallRefused = "the call was refused",
        CallDropped = "the client did not run the call",
        PromptSent = "the prompt reached the model",
        TurnContinued = "the turn went on",
        Compacted = "compacted",
        NotCompacted = "not compacted",
    }
}

frozen_words! {
    /// What a probe can observe in place of a build's name.
    NoBuild {
        /// No hook under test ran.
        Absent = "absent",
        /// The client would not run it.
        Refused = "refused",
        /// It could not start, crashed or timed out.
        Crashed = "crashed",
        /// One build's declaration ran another's script, or two builds ran.
        Mixed = "mixed",
        /// The witnesses cannot say. No scenario can expect this.
        Unattributed = "unattributed",
    }
}

frozen_words! {
    /// Something that tells of a hook's run.
    Witness {
        Marker = "marker",
        Recorder = "recorder",
        Frames = "frames",
        DebugLog = "debug log",
        ModelRequest = "model request",
        Server = "stand-in server",
    }
}

frozen_words! {
    /// Whose hook a run was, where it was no plugin's.
    NoPlugin {
        Harness = "tenterhook",
        Settings = "settings",
        Unattributed = "unattributed",
    }
}

frozen_words! {
    /// A limit that not every sandbox can enforce.
    Limit {
        Processes = "process limit",
        Memory = "memory limit",
        Swap = "swap limit",
        Cpu = "CPU limit",
        SyscallFilter = "system call filter",
    }
}

frozen_words! {
    /// The label of a phase that is none of the scenario's steps.
    PhaseLabel {
        Start = "start",
        MoveToSubfolder = "cd sub",
        Finish = "finish",
        Baseline = "baseline",
        Trial = "trial",
        Sample = "sample",
        GuardRows = "guard rows",
        Echo = "echo",
    }
}
