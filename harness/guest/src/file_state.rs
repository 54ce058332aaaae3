//! Reads a file's mode and digest. The host takes its modes from here too, so both agree on a build.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

use tenterhook_core::format::build::{FileMode, FileState};
use tenterhook_core::util::digest::{sha256, sha256_stream};

/// A file as a build records it, or `None` for a folder, socket or device.
pub fn file_state(path: &Path) -> io::Result<Option<FileState>> {
    let Some(mode) = mode_of(&fs::symlink_metadata(path)?) else {
        return Ok(None);
    };
    let sha256 = if mode == FileMode::Link {
        sha256(fs::read_link(path)?.as_os_str().as_encoded_bytes())
    } else {
        sha256_stream(File::open(path)?)?.1
    };
    Ok(Some(FileState { mode, sha256 }))
}

/// `None` for a folder, socket or device.
pub fn mode_of(metadata: &Metadata) -> Option<FileMode> {
    if metadata.is_symlink() {
        Some(FileMode::Link)
    } else if !metadata.is_file() {
        None
    } else if is_executable(metadata) {
        Some(FileMode::Executable)
    } else {
        Some(FileMode::File)
    }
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
