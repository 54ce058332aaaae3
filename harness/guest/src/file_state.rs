//! Reads a file's mode and digest. The host and the guest both use this, and so agree on a build.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

use tenterhook_core::format::build::{FileMode, FileState};
use tenterhook_core::util::digest::{sha256, sha256_stream};

/// A file as a build records it, or `None` for a folder, socket or device.
pub fn file_state(path: &Path) -> io::Result<Option<FileState>> {
    let metadata = fs::symlink_metadata(path)?;
    if metadata.is_symlink() {
        let target = fs::read_link(path)?;
        return Ok(Some(FileState {
            mode: FileMode::Link,
            sha256: sha256(target.as_os_str().as_encoded_bytes()),
        }));
    }
    if !metadata.is_file() {
        return Ok(None);
    }
    let mode = if is_executable(&metadata) {
        FileMode::Executable
    } else {
        FileMode::File
    };
    let (_size, sha256) = sha256_stream(File::open(path)?)?;
    Ok(Some(FileState { mode, sha256 }))
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    use std::os::unix::fs::PermissionsExt;

    const OWNER_MAY_EXECUTE: u32 = 0o100;
    metadata.permissions().mode() & OWNER_MAY_EXECUTE != 0
}

#[cfg(not(unix))]
fn is_executable(_metadata: &Metadata) -> bool {
    false
}
