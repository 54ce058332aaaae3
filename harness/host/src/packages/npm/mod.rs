//! npm's packages: how a subject declares them, and how they are resolved and fetched.

mod archives;
mod listing;
mod manifest;
mod range;
mod resolve;

pub use manifest::{LOCK_FILES, Manifest, locked_groups, want_in_command};
pub use range::Range;
pub use resolve::fetch;
