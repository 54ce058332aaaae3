//! Words for what the gate found: what happened, and what to do about it.
//!
//! The gate has finished before any of this runs, and nothing compares or stores these sentences
//! as evidence. So any of them may be reworded: that changes snapshots, and no verdict. Words that
//! may never change are in `format::frozen`.

mod answers;
pub mod audit;
mod breaches;
mod clues;
mod faults;
mod findings;
mod frames;
pub mod guard_rows;
pub mod isolation;
mod lacks;
pub mod limits;
mod misses;
mod output;
mod probes;
mod receipts;
mod start_failures;
mod trials;
mod words;

pub use breaches::{of_absent_receipt, of_breach, of_unsupported_cell};
pub use faults::of_fault;
pub use findings::{for_hooks, of_cause, of_finding};
pub use receipts::of_bad_signature;
pub use words::{Advice, Diagnosis};
