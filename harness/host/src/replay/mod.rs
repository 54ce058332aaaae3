//! The commands that judge stored receipts again, with no client and no sandbox: `replay`, `gate`,
//! `report`, `diff` and `show`.

mod diff;
mod report;
mod show;
mod stored;

pub use diff::{Comparison, diff};
pub use report::{ReportProgress, ReportRequest, report};
pub use show::show;
pub use stored::StoredReceipts;
