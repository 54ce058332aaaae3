//! The commands about this machine: `pin`, `cache` and `doctor`.

mod doctor;
mod pins;
mod storage;

pub use doctor::{Checkup, Item, examine};
pub use pins::pin_clients;
pub use storage::{Stored, list_cache, prune_cache};
