//! The command line: it parses the arguments, calls the function that does a command's work, prints
//! what comes back, and chooses the exit code. No other module prints.

mod actions;
mod arguments;
mod console;
mod exit;
mod help;
mod live;
mod options;
mod program;
mod reference;
mod results;
mod stored;

pub use program::main;
