//! Clues: lines of a hook's code that no trial on this system would show to be wrong.
//!
//! The host finds them in the files that a hook was seen to use. A receipt keeps the telling word of
//! each, and not the code. The gate holds it against what the client gave that hook, and can only
//! warn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clue {
    /// The declaration's key.
    pub hook: String,
    /// In the build.
    pub file: String,
    pub line: usize,
    /// The name of the field, variable, module, sign or event.
    pub name: String,
    pub kind: ClueKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ClueKind {
    /// It reads this field of its input, with a dot before any inner one. `meant` is the field that
    /// clients send for that purpose, which it does not read.
    Field { meant: Option<String> },
    /// It reads this variable, and not the field `meant`.
    Variable { meant: String },
    /// It gives up in silence if this module is missing.
    Import,
    /// It uses something that another system or shell lacks, with no test or fallback.
    Unportable,
    /// This file stands beside its script, and says that it is for an event that has no hook.
    Undeclared,
}
