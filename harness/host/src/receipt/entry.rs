//! Which entries of a folder or an archive are read as a receipt's files, and within what limits.

use std::io::{self, Read};
use std::path::Path;

use tenterhook_core::format::receipt::{
    EXECUTION, INPUTS, JOURNAL, NAMES, READBACK, ReceiptFiles, SUMS,
};
use tenterhook_core::util::text::excerpt;

pub const MIB: u64 = 1 << 20;
pub const MAX_JOURNAL_BYTES: u64 = 512 * MIB;
const MAX_OTHER_FILE_BYTES: u64 = 128 * MIB;

/// Of one folder or archive.
pub const MAX_ENTRIES: usize = 100_000;

/// Receipts are looked for this many folders deep.
pub const MAX_DEPTH: usize = 8;

/// What macOS and Windows put in any folder that a user opens or packs. None of it is read.
const DESKTOP_FILES: [&str; 4] = [".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"];

/// macOS keeps the attributes of `NAME` in `._NAME`.
const APPLE_DOUBLE_PREFIX: &str = "._";

/// A folder with any of these is a receipt, however many of the others it has lost.
const TELLTALE_FILES: [&str; 5] = [JOURNAL, INPUTS, EXECUTION, READBACK, SUMS];

pub fn is_left_by_a_desktop(relative_path: &Path) -> bool {
    relative_path.iter().any(|name| {
        let name = name.to_string_lossy();
        DESKTOP_FILES.contains(&&*name) || name.starts_with(APPLE_DOUBLE_PREFIX)
    })
}

pub fn is_telltale(name: &str) -> bool {
    TELLTALE_FILES.contains(&name)
}

/// What is known of an entry in a folder or an archive before a byte of it is read.
pub struct FileHeader {
    pub name: String,
    pub is_plain_file: bool,
    pub size: u64,
}

impl FileHeader {
    /// Why the entry cannot join these files.
    fn problem(&self, files: &ReceiptFiles) -> Option<String> {
        if !self.is_plain_file {
            return Some("is a link or a folder, not a plain file".into());
        }
        if !NAMES.contains(&self.name.as_str()) {
            return Some("is not one of a receipt's files".into());
        }
        if files.bytes.contains_key(&self.name) {
            return Some("is there twice".into());
        }
        let limit = if self.name == JOURNAL {
            MAX_JOURNAL_BYTES
        } else {
            MAX_OTHER_FILE_BYTES
        };
        if self.size > limit {
            return Some(format!("is over {} MiB", limit / MIB));
        }
        None
    }
}

/// Reads an entry into `files`, or refuses it without opening it.
pub fn add_file<R: Read>(
    files: &mut ReceiptFiles,
    header: FileHeader,
    open: impl FnOnce() -> io::Result<R>,
) -> io::Result<()> {
    if let Some(problem) = header.problem(files) {
        refuse(files, &header.name, &problem);
        return Ok(());
    }
    let mut bytes = Vec::new();
    open()?.take(header.size).read_to_end(&mut bytes)?;
    files.bytes.insert(header.name, bytes);
    Ok(())
}

pub fn refuse(files: &mut ReceiptFiles, name: &str, problem: &str) {
    files.refused.push(format!("{} {problem}", excerpt(name)));
}
