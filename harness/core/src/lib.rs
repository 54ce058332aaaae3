//! The pure part of tenterhook: its formats, the plan of a run, and the gate that judges one.
//!
//! Nothing here touches a file, a clock, the environment or a process. The host and the guest do
//! that, and hand values in. This crate is internal: its items may change in any release.
//!
//! The modules are listed in their order: each imports only from those above it, and a test holds
//! them to that. docs/architecture.md follows one run through them.

// A new op or row must be handled everywhere that it matters, and not fall into a catch-all arm.
#![warn(clippy::wildcard_enum_match_arm)]

pub mod util;

pub mod format;

pub mod scenario;

pub mod hook;

pub mod rules;

pub mod client;

pub mod plan;

pub mod evidence;

pub mod verdict;

pub mod gate;

pub mod trials;

pub mod conformance;

pub mod advice;

pub mod report;

pub mod controls;

pub mod clients;

pub mod replay;

#[cfg(test)]
mod testing;

#[cfg(test)]
mod tests;
