//! The rules on the plugin as a whole: it loads, keeps off the network, stays off when disabled,
//! leaves nothing behind, and can be updated.

mod loading;
mod network;
mod removal;
mod update;

pub use loading::{Loading, check_loaded, is_told_already, note_unchecked};
pub use network::check_network;
pub use removal::{check_leftovers, check_stays_off};
pub use update::check_update;
