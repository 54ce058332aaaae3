//! One run for a terminal, and the lines that close a command's output.

mod check;
mod closing;
mod run;
mod story;
mod tables;

pub use check::check;
pub use closing::closing;
pub use run::{findings, heading, run};
pub use story::story;
pub use tables::{guard_rows, hook_row};
