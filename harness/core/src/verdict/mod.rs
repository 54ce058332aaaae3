//! The second half of the gate: given facts that hold together, is the plugin sound?
//!
//! It turns `Facts` into typed [`Finding`]s, and can only fail, warn, or say that the run cannot
//! show either. It has no words: `advice` finds those afterwards.

mod allowance;
mod audit;
mod client;
mod context;
mod decision;
mod diagnosis;
mod effect;
mod expectations;
mod fault;
mod finding;
mod hooks;
mod judge;
mod miss;
mod observed;
mod plugin;
mod probes;
mod reproduction;
mod stale;
mod trials;

pub use allowance::Allowance;
pub use audit::{Audit, AuditedActor, Who};
pub use context::{Reach, context_length, context_reach};
pub use decision::{RowOutcome, decide};
pub use diagnosis::lack::might_be_excused;
#[cfg(test)]
pub(crate) use diagnosis::{crashed, why_dead};
pub use diagnosis::{fault_of, is_credential, is_part_of, missing_programs, programs_not_found};
pub use effect::{RunOutcome, outcome_of, shown_to_user, step_effects};
pub use expectations::{MissedRow, MissedRows, rules_called_for};
pub use fault::{CrashKind, Fault, Lack, MatcherMistake, StartFailure};
pub use finding::{
    Cause, FailedTrial, Finding, HookTitle, Output, Place, Problem, Regression, ScenarioPlace,
    Weight,
};
pub use hooks::{HookHealth, HookState};
pub use judge::{Assessment, assess};
pub use miss::{BuildSplit, CallOutcome, Miss};
pub use observed::{Observed, observed};
pub use plugin::is_told_already;
pub use trials::{Harm, TrialResult};
