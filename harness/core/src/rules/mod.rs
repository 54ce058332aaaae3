//! The named claims that the gate checks, and what it can make of a run.

mod catalogue;
mod rejections;
mod verdict;

pub use catalogue::{Group, Rule};
pub use rejections::{Rejection, Rejections};
pub use verdict::{Severity, Verdict};
