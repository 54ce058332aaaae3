//! The toolbox: the programs and libraries of a sandbox, which are its `/usr`.
//!
//! [`Toolboxes::prepare`] gives one. A `Recipe` says which pinned layers it has, and what it takes
//! from this machine. If the cache has no such toolbox, `pinned` fetches the layers, `compose` lists
//! their files and the machine's in a `Plan`, and `store` links those into an entry of the cache.
//!
//! A note in the cache ties a recipe to its toolbox, and to the metadata of the machine's files that
//! went into it. Every file is hashed again once in a command.

mod arrangement;
mod cached;
mod compose;
mod elf;
mod from_machine;
mod machine;
mod object;
mod pinned;
mod pinned_plan;
mod plan;
mod prepare;
mod programs;
mod recipe;
mod runtimes;
mod shims;
mod stamp;
mod store;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod unix_files;

pub use arrangement::Arrangement;
pub use cached::Toolbox;
pub use from_machine::can_be_copied;
pub use machine::on_this_machine;
pub use object::{FIXED_TIME, Item, Manifest, Object};
pub use pinned::Mirror;
pub use prepare::Toolboxes;
pub use programs::{is_left_out, is_usual_tool, usual_tools};
