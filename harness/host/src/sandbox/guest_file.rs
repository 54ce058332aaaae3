//! The guest's executable on this machine, which every sandbox copies and then checks.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tenterhook_core::format::sandbox::FileDigest;
use tenterhook_core::util::digest;

use crate::error::{Error, Result};

/// The size and digest of the guest, hashed once in a process.
pub fn guest_digest(guest: &Path) -> Result<FileDigest> {
    static KNOWN: Mutex<BTreeMap<PathBuf, FileDigest>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(digest) = known.get(guest) {
        return Ok(digest.clone());
    }
    let digest = hash_file(guest).map_err(|error| Error::unreadable(guest, &error))?;
    known.insert(guest.into(), digest.clone());
    Ok(digest)
}

pub fn hash_file(path: &Path) -> io::Result<FileDigest> {
    let (size, sha256) = digest::sha256_stream(File::open(path)?)?;
    Ok(FileDigest { size, sha256 })
}

/// The error for a copy of the guest that differs from what [`guest_digest`] gave.
pub fn guest_changed() -> Error {
    Error::unavailable(
        "tenterhook's own executable changed while it was running",
        "run the command again",
    )
}
