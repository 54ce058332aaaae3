//! Fetches from npm's and Python's registries, with the user's own npm and pip.
//!
//! Those know the user's mirror, proxy and login, which is why tenterhook does not call a registry
//! itself. They run in a neutral folder, so that no project's settings count, and they never run a
//! package's code. Nothing here verifies what it fetches: that is for the caller.

mod npm;
mod npm_batch;
mod pip;
mod pip_batch;
mod tool;

pub use npm::{npm_archive, npm_field};
pub use npm_batch::NpmBatch;
pub use pip::{has_pip, wheel};
pub use pip_batch::{PipBatch, PipOutcome};
