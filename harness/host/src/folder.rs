//! Reads a folder, or a file in it, whose absence is no error.

use std::fs;
use std::path::{Path, PathBuf};

/// The paths of what a folder holds, in no order. A folder that cannot be read holds nothing.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let Ok(listing) = fs::read_dir(folder) else {
        return Vec::new();
    };
    listing.flatten().map(|child| child.path()).collect()
}

/// `None` for a file that is missing, large, or reached by a link that leaves the folder.
pub fn text_within(folder: &Path, path: &Path, max_bytes: u64) -> Option<String> {
    let real = fs::canonicalize(path).ok()?;
    let metadata = fs::metadata(&real).ok()?;
    let is_within = real.starts_with(fs::canonicalize(folder).ok()?);
    if !is_within || !metadata.is_file() || metadata.len() > max_bytes {
        return None;
    }
    let bytes = fs::read(real).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
