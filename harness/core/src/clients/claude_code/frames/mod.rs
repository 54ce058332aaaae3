//! Reads Claude Code's frames and log lines into facts.
//!
//! `reader` walks the rows of each process, and hands each frame to the part that knows its kind.

mod hooks;
mod loaded;
mod reader;
mod replies;
mod sessions;
mod settings;
#[cfg(test)]
mod tests;
mod turn;

pub use reader::read;
pub use turn::answers_prompt;
