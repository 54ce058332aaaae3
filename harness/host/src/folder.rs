//! Helpers for this machine's folders: reading one whose absence is no error, making a temporary
//! one, and spelling the paths within one.

use std::env;
use std::fs;
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Error, Result};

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

/// A relative path as a receipt stores it, with `/` between its parts on any system.
pub fn stored_path(relative: &Path) -> String {
    Vec::from_iter(relative.iter().map(|name| name.to_string_lossy())).join("/")
}

/// Joins a path that a subject's file gives. `None` if it names a drive or a server of Windows,
/// which logs in to a server just to look at a path there.
pub fn join_written(folder: &Path, written: &Path) -> Option<PathBuf> {
    let names_a_device = matches!(written.components().next(), Some(Component::Prefix(_)));
    (!names_a_device).then(|| folder.join(written))
}

/// The last part of a path, as text. It is empty for `/`, and for a path that ends in `..`.
pub fn base_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// A private, empty folder among the system's temporary files.
pub fn temporary_folder() -> Result<TempDir> {
    tempfile::tempdir().map_err(|error| Error::unwritable(&env::temp_dir(), &error))
}
