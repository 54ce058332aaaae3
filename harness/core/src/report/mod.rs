//! The report: a judgement with its words, and a summary of the facts behind it.
//!
//! It is `report.json`, each line that `--json` prints, and what the host renders for people.

mod audit;
mod cost;
mod describe;
mod findings;
mod guard_rows;
mod scenario_index;
mod steps;
mod story;
mod types;
mod without_receipt;

pub use audit::{ActorLine, AuditSummary};
pub use cost::{Cost, Costs};
pub use describe::describe;
pub use guard_rows::RowLine;
pub use story::{RunAccount, StepAccount, StepOrRow, accounts};
pub use types::{
    BuildSummary, ClientId, FileLine, HookLine, OutcomeSummary, OwnControl, Report,
    ReportedFinding, RunSummary, StepSummary, TrialLine, title,
};
pub use without_receipt::{absent_receipt, unsupported, unsupported_cell};
