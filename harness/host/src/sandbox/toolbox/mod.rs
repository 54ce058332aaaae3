//! The toolbox: the programs and libraries that a sandbox takes from this machine, as its `/usr`.
//!
//! [`prepare()`] gives one. If the cache has none that fits, `recipes` lists what to take in a
//! `Plan`, and `store` copies that into the cache.
//!
//! A note in the cache ties a request to a toolbox, and to the metadata of the files that it came
//! from. While those still match, nothing is run, read or hashed.

mod cached;
mod elf;
mod machine;
mod plan;
mod prepare;
mod programs;
mod recipes;
mod runtimes;
mod store;
#[cfg(test)]
mod tests;

pub use cached::Toolbox;
pub use machine::on_this_machine;
pub use prepare::prepare;
pub use programs::{is_left_out, is_usual_tool};
pub use store::{FIXED_TIME, Item, Manifest, Object};
