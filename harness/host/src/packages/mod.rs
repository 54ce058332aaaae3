//! The npm and Python packages that a subject needs: fetched outside the sandbox, to be offered
//! inside.
//!
//! A subject is hostile input here. `declared` and `commands` take nothing from it but validated
//! names and versions, as [`Group`]s. `npm` and `python` fetch a group with all that it depends on,
//! and validate again at each depth. The result is a `delivery` in the cache. A command's [`Stock`]
//! makes an [`Offer`] of the deliveries that one run needs, and `demand` chooses more groups for what
//! that run then missed.

mod commands;
mod declared;
mod delivery;
mod demand;
mod group;
mod npm;
mod offer;
mod python;
mod stock;
#[cfg(test)]
mod tests;

pub use declared::{locked_by, needed_by_hooks};
pub use demand::{Demand, groups_for};
pub use group::{Group, Target};
pub use npm::Range;
pub use offer::Offer;
pub use stock::Stock;
