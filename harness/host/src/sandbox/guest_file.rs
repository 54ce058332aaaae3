//! The guest's executable on this machine, which every sandbox copies and then checks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tenterhook_core::format::sandbox::FileDigest;

use crate::error::{Error, Result};
use crate::quick_digest::Digests;

/// The size and digest of the guest, as a receipt stores them.
pub fn guest_digest(guest: &Path) -> Result<FileDigest> {
    Ok(guest_digests(guest)?.stored)
}

/// The guest is hashed once in a process.
pub fn guest_digests(guest: &Path) -> Result<Digests> {
    static KNOWN: Mutex<BTreeMap<PathBuf, Digests>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(digests) = known.get(guest) {
        return Ok(digests.clone());
    }
    let digests = Digests::of_file(guest).map_err(|error| Error::unreadable(guest, &error))?;
    known.insert(guest.into(), digests.clone());
    Ok(digests)
}

/// The error for a copy of the guest that differs from what [`guest_digest`] gave.
pub fn guest_changed() -> Error {
    Error::unavailable(
        "tenterhook's own executable changed while it was running",
        "run the command again",
    )
}
