//! The pure part of tenterhook.

// A new op or row must be handled everywhere that it matters, and not fall into a catch-all arm.
#![warn(clippy::wildcard_enum_match_arm)]

pub mod client;
pub mod evidence;
pub mod clients;
pub mod format;
pub mod hook;
pub mod plan;
pub mod rules;
pub mod scenario;
#[cfg(test)]
mod testing;
pub mod util;
