//! Small helpers for text, JSON and digests. They know nothing of hooks or receipts.

pub mod digest;
pub mod json;
pub mod text;
