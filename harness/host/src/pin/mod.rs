//! Pins, and the only way to obtain a client that matches one.
//!
//! A pin names one release of a client down to its bytes. [`resolve()`] finds the pin for a
//! version, and [`obtain()`] puts the executable that it names in the cache, verified.

mod archive;
mod file;
mod obtain;
mod resolve;
#[cfg(all(test, target_os = "linux"))]
mod tests;

pub use file::{USER_FOLDER, in_folder, write};
pub use obtain::{CachedClient, obtain};
pub use resolve::{Request, is_dist_tag, published_versions, resolve};
