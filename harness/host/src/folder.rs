//! Lists a folder whose absence is no error.

use std::fs;
use std::path::{Path, PathBuf};

/// The paths of what a folder holds, in no order. A folder that cannot be read holds nothing.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let Ok(listing) = fs::read_dir(folder) else {
        return Vec::new();
    };
    listing.flatten().map(|child| child.path()).collect()
}
