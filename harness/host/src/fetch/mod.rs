//! From what a user or a marketplace names to a folder on this machine.
//!
//! An [`Address`] is a folder, an archive, a git repository or an npm package. All but a folder are
//! a stranger's: no code of theirs is run, and no login is used for them.

mod address;
mod archive;
mod fetched;
#[cfg(all(test, unix))]
mod tests;

pub use address::Address;
pub use archive::unpack;
pub use fetched::Fetched;
