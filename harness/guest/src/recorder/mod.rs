//! The recorder in front of the shell.
//!
//! It reports a hook's command, input and output, and changes none of them. Any other use of the
//! shell passes straight through, so this code must start quickly.

mod relay;
mod shell;

pub use shell::run;
