//! One run for a terminal, and the lines that close a command's output.

mod check;
mod closing;
mod run;
mod tables;
mod tried;

pub use check::check;
pub use closing::closing;
pub use run::{findings, heading, run};
pub use tables::hook_row;
