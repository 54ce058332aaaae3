//! The cache folder, which keeps verified clients and toolboxes between runs.
//!
//! Many runs use one cache at once, and it may be pruned beside them. An entry is therefore a
//! folder with a lock file. Whoever uses the entry holds that lock shared, and whoever removes it
//! must get the lock exclusively. The kernel drops a killed run's locks, so its leftovers can
//! always be pruned.

mod lock;
mod prune;
mod rename;
mod store;
#[cfg(all(test, unix))]
mod tests;

pub(crate) use lock::{HeldEntry, WorkFolder};
pub use prune::Entry;
pub(crate) use rename::rename;
pub use store::Cache;
pub(crate) use store::{Area, OBJECT_EXTENSION, TOOLBOX_TURN, random_name};
