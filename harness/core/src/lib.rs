//! The pure part of tenterhook.

pub mod scenario;
#[cfg(test)]
mod testing;
pub mod util;
