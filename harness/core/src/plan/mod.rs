//! From a run's inputs to its plan: the exact list of things that the guest does.
//!
//! The guest performs the plan, and the gate holds the journal to it. So a lost, extra or altered
//! step needs no rule of its own, and a change to the plan of an existing scenario needs a new
//! `Format`. This module has what is the same on every client; the rest is the client's `Planner`.

mod guard_tables;
mod phases;

pub use phases::{Unsupported, derive, trial_label};
