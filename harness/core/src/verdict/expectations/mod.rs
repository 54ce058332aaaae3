//! Holds each step to what the scenario expects of it, and points each miss at its likely cause.

mod background;
mod blame;
mod call;
mod check;
mod costs;
mod dropped_call;
mod echo;
mod guard_rows;
mod results;
mod step;
mod turn;

pub use check::{check, rules_called_for};
pub use guard_rows::{MissedRow, MissedRows};
