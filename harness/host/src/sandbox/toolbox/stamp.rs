//! [`Stamp`]: how a later run notices that one of this machine's files has changed.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::unix_files;

/// Enough of a file's metadata to tell that it was replaced or edited.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    inode: Option<u64>,
    size: u64,
    modified: Option<Duration>,
}

impl Stamp {
    /// `None` if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let modified = metadata.modified().ok()?;
        Some(Self {
            inode: unix_files::inode(&metadata),
            size: metadata.len(),
            modified: modified.duration_since(SystemTime::UNIX_EPOCH).ok(),
        })
    }
}
