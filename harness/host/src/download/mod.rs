//! Fetches from npm's and Python's registries, with the user's own npm and pip; and a repository,
//! with git.
//!
//! Those know the user's mirror, proxy and login, which is why tenterhook does not call a registry
//! itself. They run in a neutral folder, so that no project's settings count, and they never run a
//! package's code. The caller verifies what it has had fetched.
//!
//! Either can be had through another program: `own_npm` is fetched by pip, and pip is run by uv.

mod git;
pub mod limits;
mod logout;
mod npm;
mod npm_batch;
mod own_npm;
mod pip;
mod pip_batch;
mod tool;

pub use git::{PORTABLE_GIT_SETTINGS, clone_at};
pub use logout::without_login;
pub use npm::{describe_npm, npm_archive, npm_field};
pub use npm_batch::NpmBatch;
pub use pip::{has_pip, wheel};
pub use pip_batch::{PipBatch, PipOutcome};
