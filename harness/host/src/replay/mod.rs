//! The commands that judge stored receipts again, with no client and no sandbox: `replay`, `gate`,
//! `report` and `diff`.

mod diff;
mod report;
mod stored;

pub use diff::{Comparison, diff};
pub use report::{ReportProgress, ReportRequest, report};
pub use stored::StoredReceipts;
