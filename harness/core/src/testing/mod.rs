//! What the unit tests share. They read the repository's fixtures, which the crate itself never
//! does.

mod forge;
mod redact;
mod repository;
mod stored;

pub use forge::{find, find_all, forged, inspect, judge, with_value};
pub use repository::{built_ins, repository, seeded};
pub use stored::{Stored, all_stored, stored, stored_in};
