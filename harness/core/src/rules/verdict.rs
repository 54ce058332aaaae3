//! The outcomes of a run, and of one finding.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whether a finding decides the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The run does not pass.
    Error,
    /// Worth a look; the run may still pass.
    Warning,
}

/// What a run shows. The order is that of the exit codes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Every claim holds. Warnings are allowed.
    #[default]
    Pass,
    /// The witnesses agree that an expectation was missed, or that a hook is at fault.
    Fail,
    /// The evidence is incomplete, inconsistent or altered.
    Rejected,
    /// The client or the sandbox cannot do what the scenario asks.
    Unsupported,
}

impl Verdict {
    /// As JSON spells it.
    #[doc(hidden)]
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Rejected => "rejected",
            Self::Unsupported => "unsupported",
        }
    }
}
