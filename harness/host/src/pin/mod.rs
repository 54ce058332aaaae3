//! Pins, and the only way to obtain a client that matches one.

mod archive;
mod format;
mod npm;
mod obtain;
mod resolve;
#[cfg(all(test, target_os = "linux"))]
mod tests;

pub use format::{Archive, Origin, Pin, built_in};
pub use obtain::{CachedClient, obtain};
pub use resolve::{
    Request, Source, USER_FOLDER, in_folder, platform, published_versions, resolve, write,
};
