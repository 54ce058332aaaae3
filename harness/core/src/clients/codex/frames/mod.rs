//! Reads Codex's app-server frames into facts.
//!
//! `reader` walks the rows of each process, and hands each frame to the part that knows its kind.

mod hooks;
mod listing;
mod reader;
#[cfg(test)]
mod tests;
mod turn;

pub use reader::read;
