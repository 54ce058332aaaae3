//! What the tests share: a folder to work in, the result of a command, and plugins to test.

mod json;
pub mod manual;
mod needs;
pub mod plugin;
mod ran;
mod scratch;
pub mod ssh;

pub use json::{Control, HookState, Report, Verdict};
pub use needs::{has, has_program};
pub use ran::{Exit, Ran};
pub use scratch::{PROGRAM, Scratch, repository, run_in_repository};
