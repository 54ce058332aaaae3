//! Holds each step to what the scenario expects of it, and points each miss at its likely cause.

mod background;
mod blame;
mod call;
mod check;
mod dropped_call;
mod echo;
mod results;
mod step;
mod turn;

pub use check::{check, rules_called_for};
