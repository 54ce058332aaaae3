//! Proves, in the real client, that a coding agent's plugin hooks load, run and take effect.

mod digest;
mod error;
mod layout;
mod progress;

pub use error::{Error, ErrorKind};
