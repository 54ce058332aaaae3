//! The trials that `check` can make, and which of them suit a subject's hooks.
//!
//! `catalogue` is the list, as data. `choose` picks from it by what each hook was seen to do in
//! `check`'s first run, and `clues` reads the files that it used there. No verdict depends on any
//! of them, since a receipt holds its trials and clues whole.

mod catalogue;
mod choose;
mod clues;
mod traits;

pub use catalogue::{ALL, Entry, hardest_text, named};
pub use choose::{FollowUp, choose, follow_up};
pub use clues::{ReadFile, System, sign_named};
