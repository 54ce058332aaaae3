//! Small helpers for text, paths, JSON and digests. They know nothing of hooks or receipts.

pub mod digest;
pub mod json;
pub mod path;
pub mod text;
