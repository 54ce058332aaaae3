//! Finds receipts in folders and archives, and reads them into memory.
//!
//! A receipt is outside input: nothing is unpacked to the disk, no link is followed, and every size
//! is bounded. What cannot be taken is noted in `ReceiptFiles::refused`, for the gate to reject.

use std::fs::{self, DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};

use tenterhook_core::format::receipt::{ReceiptFiles, SUMS};

use super::archive::open_archive;
use super::entry::{
    FileHeader, MAX_DEPTH, MAX_ENTRIES, add_file, is_left_by_a_desktop, is_telltale, refuse,
};
use crate::error::{Error, Result};
use crate::folder::base_name;

const ARCHIVE_ENDINGS: [&str; 3] = [".tar.gz", ".tgz", ".zip"];

/// A receipt that has been found.
pub struct Opened {
    pub path: PathBuf,
    /// Absent for a folder, whose files are read only when they are wanted.
    files: Option<ReceiptFiles>,
}

impl Opened {
    pub fn folder(path: &Path) -> Self {
        Self {
            path: path.into(),
            files: None,
        }
    }

    pub(super) fn in_memory(path: PathBuf, files: ReceiptFiles) -> Self {
        Self {
            path,
            files: Some(files),
        }
    }

    /// Something that stands where a receipt would. It is rejected, so that a folder of receipts
    /// cannot pass without it.
    fn unusable(path: &Path, problem: &str) -> Self {
        let mut files = ReceiptFiles::default();
        refuse(&mut files, &base_name(path), problem);
        Self::in_memory(path.into(), files)
    }

    pub fn files(self) -> Result<ReceiptFiles> {
        match self.files {
            Some(files) => Ok(files),
            None => read_folder(&self.path),
        }
    }
}

/// The receipts that a path stands for: one, or a folder or archive of several. None is an error.
pub fn open_all(path: &Path) -> Result<Vec<Opened>> {
    let metadata = fs::metadata(path).map_err(|error| Error::unreadable(path, &error))?;
    let mut found = Vec::new();
    if metadata.is_dir() {
        search(path, 0, &mut found)?;
    } else if metadata.is_file() {
        found = open_archive(path)?.unwrap_or_default();
    }
    if found.is_empty() {
        return Err(Error::input(
            format!("{} holds no receipt", path.display()),
            "name a receipt's folder, a folder of receipts, or a .tar.gz or .zip of either",
        ));
    }
    Ok(found)
}

/// Adds the receipts in and under a folder, in the order of their names.
fn search(folder: &Path, depth: usize, found: &mut Vec<Opened>) -> Result<()> {
    let mut entries = list(folder)?;
    if entries
        .iter()
        .any(|entry| is_telltale(&base_name(&entry.path())))
    {
        found.push(Opened::folder(folder));
        return Ok(());
    }
    entries.sort_by_key(DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        let kind = entry
            .file_type()
            .map_err(|error| Error::unreadable(folder, &error))?;
        let is_archive = ARCHIVE_ENDINGS
            .iter()
            .any(|ending| base_name(&path).ends_with(ending));
        if kind.is_dir() && depth < MAX_DEPTH {
            search(&path, depth + 1, found)?;
        } else if kind.is_dir() {
            let problem = format!("is nested over {MAX_DEPTH} folders deep");
            found.push(Opened::unusable(&path, &problem));
        } else if kind.is_file() && is_archive {
            match open_archive(&path)? {
                Some(receipts) => found.extend(receipts),
                None => found.push(Opened::unusable(&path, "is not a gzip or zip file")),
            }
        } else if kind.is_symlink() && (is_archive || path.join(SUMS).exists()) {
            let problem = "is a link, which is not followed; name its target";
            found.push(Opened::unusable(&path, problem));
        }
    }
    Ok(())
}

fn list(folder: &Path) -> Result<Vec<DirEntry>> {
    let listing = fs::read_dir(folder).map_err(|error| Error::unreadable(folder, &error))?;
    let mut entries: Vec<DirEntry> = listing.flatten().take(MAX_ENTRIES + 1).collect();
    if entries.len() > MAX_ENTRIES {
        return Err(Error::input(
            format!("{} holds over {MAX_ENTRIES} entries", folder.display()),
            "split the receipts among several folders",
        ));
    }
    entries.retain(|entry| !is_left_by_a_desktop(Path::new(&entry.file_name())));
    Ok(entries)
}

fn read_folder(folder: &Path) -> Result<ReceiptFiles> {
    let mut files = ReceiptFiles::default();
    for entry in list(folder)? {
        add_folder_entry(&mut files, &entry)
            .map_err(|error| Error::unreadable(&entry.path(), &error))?;
    }
    Ok(files)
}

fn add_folder_entry(files: &mut ReceiptFiles, entry: &DirEntry) -> io::Result<()> {
    let metadata = entry.metadata()?;
    let header = FileHeader {
        name: base_name(&entry.path()),
        is_plain_file: metadata.is_file(),
        size: metadata.len(),
    };
    add_file(files, header, || File::open(entry.path()))
}
