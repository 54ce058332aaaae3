//! Python's packages: how a subject declares them, and how they are resolved and fetched.

mod project;
mod requirement;
mod resolve;
mod wheel;

pub use project::{project_groups, requirements_group, script_group};
pub use requirement::want;
pub use resolve::fetch;
