//! The gate: a pure function from a receipt to a typed [`Judgement`].
//!
//! `evidence` looks for reasons to reject the record, and `verdict` for faults in what it shows.
//! Both always run, so one replay shows every problem. A live run is judged by replaying its own
//! receipt.

mod examine;
mod interruption;
mod judgement;
mod stored_report;

pub use examine::Gate;
pub use judgement::{Judgement, Probe};
pub use stored_report::REVISION;
