//! Everything that a receipt stores, and the few facts on which host, guest and gate must agree.
//!
//! These types are released: a receipt written with them must open in every later release. See
//! [`Format`] for how they may change.

pub mod attestation;
pub mod audit;
pub mod build;
pub mod built_ins;
pub mod chunks;
pub mod clue;
mod connection;
pub mod container;
pub mod decoy;
pub mod frozen;
pub mod guard;
pub mod inputs;
pub mod journal;
pub mod layout;
pub mod observation;
pub mod package;
pub mod pin;
pub mod receipt;
pub mod registry;
pub mod sandbox;
pub mod signature;
#[cfg(test)]
mod tests;
pub mod trial;
mod version;

pub use version::Format;
