//! A receipt on the disk: writing and sealing one, opening one as outside input, and the keys that
//! sign one.

mod archive;
mod entry;
mod keys;
mod open;
#[cfg(test)]
mod tests;
mod write;

pub use keys::{load_key, load_signers};
pub use open::{Opened, open_all};
pub use write::{Draft, claim_folder};
