//! Lays the journal against the plan: each row that the guest caused must be the next thing that
//! the plan holds. The result is the `Timeline`, which gives each row its phase, op and process.

mod files;
mod processes;
mod walk;

pub use walk::lay_out;
