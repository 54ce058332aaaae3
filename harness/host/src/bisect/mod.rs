//! The command `bisect`: finds the two releases of a client between which a scenario's verdict
//! changes.
//!
//! `search` is the halving, and does no I/O. `releases` lists the versions to search, and `command`
//! runs the scenario on those that the search asks for.

mod command;
mod releases;
mod search;

pub use command::{Change, Outcome, Progress, Request, bisect};
