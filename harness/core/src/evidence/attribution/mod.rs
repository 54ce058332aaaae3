//! Whose hook a run was: which plugin, which declaration, and which build's files.
//!
//! A client reads a declaration when it loads a plugin, and a script each time that it runs. So the
//! two may come from different builds, and each is worked out by itself.

mod builds;
mod owner;

pub use builds::{BuildOfRun, build_of, find_files};
pub use owner::find_owner;
