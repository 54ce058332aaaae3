//! What is under test, on this machine: finding a plugin or a project, and loading its files as a
//! build.

mod checkout;
mod commit;
pub mod find;
mod git;
pub mod load;
mod reach;
mod select;
mod snapshot;
pub mod surroundings;
#[cfg(all(test, unix))]
mod tests;
pub mod unpublished;
mod work_tree;

pub use checkout::Checkout;
