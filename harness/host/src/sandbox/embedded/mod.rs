//! The embedded sandbox: Linux namespaces that tenterhook sets up itself, with no engine.
//!
//! Three processes take part. The host (`run`) starts the launcher, which is tenterhook's own
//! executable. The launcher (`launcher`) enters new namespaces and forks PID 1, which builds the
//! root (`mounts`) and becomes the guest. `protocol` is what the host and the launcher say to each
//! other.

mod executables;
mod kernel;
mod launcher;
mod mounts;
mod protocol;
mod run;
mod sys;

pub use kernel::check_allowed;
pub use launcher::launch;
pub use run::run;
