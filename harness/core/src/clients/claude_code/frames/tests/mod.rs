//! The reader of Claude Code's frames, on edits of stored receipts.

mod edits;
mod hooks;
mod listings;
mod sessions;
mod turns;
