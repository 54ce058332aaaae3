//! Reads Copilot's frames into facts.
//!
//! `reader` walks the rows of each process, and hands each frame to the part that knows its kind.

mod hooks;
mod reader;
mod turn;

pub use reader::read;
