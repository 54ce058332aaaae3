//! `--keep`: the workspace as a run left it, which the guest sends after its journal.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path};

use tempfile::NamedTempFile;
use tenterhook_core::format::inputs::END_OF_JOURNAL;

use crate::error::{Error, Result};
use crate::fetch::unpack;
use crate::receipt::claim_folder;

/// It must be new or empty, and apart from the receipts.
pub fn claim(folder: &Path, receipts: &Path) -> Result<()> {
    claim_folder(folder).map_err(|error| error.replacing("--out", "--keep"))?;
    let [one, other] = [folder, receipts].map(|it| path::absolute(it).unwrap_or(it.into()));
    if one.starts_with(&other) || other.starts_with(&one) {
        return Err(Error::input(
            format!(
                "{} would hold both a workspace and receipts",
                folder.display()
            ),
            "give --keep and --out a folder each, neither within the other",
        ));
    }
    Ok(())
}

/// Passes the guest's journal on, and keeps the archive that follows it.
pub struct Splitter<W> {
    journal: W,
    is_expecting_an_archive: bool,
    pub archive: Option<NamedTempFile>,
}

impl<W> Splitter<W> {
    pub fn new(journal: W, is_expecting_an_archive: bool) -> Self {
        Self {
            journal,
            is_expecting_an_archive,
            archive: None,
        }
    }
}

impl<W: Write> Write for Splitter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(archive) = &mut self.archive {
            return archive.write(bytes);
        }
        match bytes.iter().position(|&byte| byte == END_OF_JOURNAL) {
            Some(end) if self.is_expecting_an_archive => {
                self.journal.write_all(&bytes[..end])?;
                self.archive = Some(NamedTempFile::new()?);
                Ok(end + 1)
            }
            Some(_) | None => self.journal.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.journal.flush()
    }
}

/// Hooks wrote these files, so they are unpacked with as much care as a stranger's archive.
pub fn save(archive: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)
        .and_then(|()| unpack(archive, folder))
        .map_err(|error| {
            Error::unavailable(
                format!("cannot keep the workspace in {}: {error}", folder.display()),
                "choose a folder that you can write to, or run without --keep",
            )
        })
}
