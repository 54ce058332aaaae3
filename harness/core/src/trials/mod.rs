//! The trials that `check` can make, and which of them suit a subject's hooks.
//!
//! `catalogue` is the list, as data. `choose` picks from it by what each hook was seen to do in
//! `check`'s first run. No verdict depends on either, since a receipt holds its trials whole.

mod catalogue;
mod choose;
mod traits;

pub use catalogue::{ALL, Entry, named};
pub use choose::choose;
