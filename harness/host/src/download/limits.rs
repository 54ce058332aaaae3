//! How much a repository or an archive that holds a plugin may weigh, packed or unpacked.

use crate::error::Error;

pub const MAX_FETCHED_BYTES: u64 = 1 << 30;
pub const MAX_FETCHED_FILES: usize = 200_000;

pub fn too_large(what: &str) -> Error {
    Error::input(
        format!(
            "{what} holds over {} GiB, or over {MAX_FETCHED_FILES} files",
            MAX_FETCHED_BYTES >> 30
        ),
        "fetch it yourself, and name the plugin's own folder",
    )
}
