//! The pinned layers in the cache.
//!
//! `stored` gives a layer, which `fetch` has got once: from the bundle, from a Debian `mirror`, or
//! through npm or pip. Each archive is held to its pin before `unpack` reads it, and no install
//! script is ever run.

mod fetch;
mod mirror;
mod stored;
mod unpack;

pub use mirror::Mirror;
pub use stored::{StoredLayer, entry_name, obtain};
