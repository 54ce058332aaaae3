//! What the unit tests share. They read the repository's fixtures, which the crate itself never
//! does.

mod forge;
mod format_2;
mod redact;
mod repository;
mod stored;

pub use forge::{find, find_all, forged, inspect, judge, with_value};
pub use format_2::in_format_2;
pub use repository::{built_ins, repository, seeded};
pub use stored::{Stored, all_stored, stored, stored_in};
