//! Reads the receipts in a `.tar.gz` or a `.zip` into memory.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use tenterhook_core::format::receipt::ReceiptFiles;
use tenterhook_core::util::text::excerpt;
use zip::{CompressionMethod, ZipArchive};

use super::entry::{
    FileHeader, MAX_DEPTH, MAX_ENTRIES, MAX_JOURNAL_BYTES, MIB, add_file, is_left_by_a_desktop,
    is_telltale, refuse,
};
use super::open::Opened;
use crate::error::{Error, Result};
use crate::folder::base_name;

/// Of one archive, unpacked.
const MAX_ARCHIVE_BYTES: u64 = 1024 * MIB;

/// Of what stands before one entry of an archive, such as its long name, which is held in memory.
const MAX_HEADER_BYTES: u64 = MIB;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const ZIP_MAGIC: &[u8] = b"PK";

/// The files of an archive, by the folder that holds them.
type Folders = BTreeMap<PathBuf, ReceiptFiles>;

/// `None` for a file that is neither gzip nor zip.
pub(super) fn open_archive(path: &Path) -> Result<Option<Vec<Opened>>> {
    let file = File::open(path).map_err(|error| Error::unreadable(path, &error))?;
    let mut reader = BufReader::new(file);
    if reader
        .fill_buf()
        .is_ok_and(|start| start.starts_with(ZIP_MAGIC))
    {
        return read_zip_archive(path, reader).map(Some);
    }
    Ok(read_archive(path, reader))
}

/// The receipts in a `.tar.gz`. `None` for a file that is not gzip at all.
pub(super) fn read_archive(path: &Path, mut compressed: impl BufRead) -> Option<Vec<Opened>> {
    if !compressed.fill_buf().ok()?.starts_with(&GZIP_MAGIC) {
        return None;
    }
    let mut folders = Folders::new();
    let outcome = read_tar(MultiGzDecoder::new(compressed), &mut folders);
    Some(opened_from(path, folders, outcome))
}

pub(super) fn read_zip_archive(path: &Path, zip: impl Read + Seek) -> Result<Vec<Opened>> {
    let mut folders = Folders::new();
    match read_zip(zip, &mut folders) {
        // Such an archive may be sound, so it gets no verdict.
        Err(error) if error.kind() == io::ErrorKind::Unsupported => Err(Error::input(
            format!("{} cannot be read: {error}", path.display()),
            "unpack it, and name the folder",
        )),
        outcome => Ok(opened_from(path, folders, outcome)),
    }
}

/// The receipts among an archive's folders. `outcome` says whether it was read to its end.
fn opened_from(path: &Path, folders: Folders, outcome: io::Result<()>) -> Vec<Opened> {
    let mut receipts = receipts_among(folders);
    if let Err(error) = outcome {
        mark_as_damaged(&mut receipts, &error);
    }

    let has_several = receipts.len() > 1;
    let mut opened = Vec::new();
    for (folder, files) in receipts {
        let place = if has_several {
            path.join(folder)
        } else {
            path.into()
        };
        opened.push(Opened::in_memory(place, files));
    }
    opened
}

/// Keeps the folders that are receipts. Any other folder inside a receipt counts against it.
fn receipts_among(folders: Folders) -> Folders {
    let (mut receipts, others): (Folders, Folders) = folders
        .into_iter()
        .partition(|(_, files)| files.bytes.keys().any(|name| is_telltale(name)));
    for other in others.keys() {
        for above in other.ancestors() {
            if let Some(files) = receipts.get_mut(above) {
                refuse(files, &other.to_string_lossy(), "is a folder in a receipt");
                break;
            }
        }
    }
    receipts
}

/// Damage counts against every receipt in an archive, and is a receipt itself if there is none.
fn mark_as_damaged(receipts: &mut Folders, error: &io::Error) {
    if receipts.is_empty() {
        receipts.insert(PathBuf::new(), ReceiptFiles::default());
    }
    let refusal = format!("the archive is damaged: {}", excerpt(&error.to_string()));
    for files in receipts.values_mut() {
        files.refused.insert(0, refusal.clone());
    }
}

/// Reads a tar into `folders`, which keeps what came before any error.
fn read_tar(tar: impl Read, folders: &mut Folders) -> io::Result<()> {
    let budget = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(BudgetedReader {
        stream: tar.take(MAX_ARCHIVE_BYTES),
        budget: &budget,
    });
    for (index, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let kind = entry.header().entry_type();
        let size = entry.size();
        if index >= MAX_ENTRIES {
            return Err(archive_too_large());
        }
        if size > MAX_JOURNAL_BYTES {
            let problem = format!("{} is over {} MiB", path.display(), MAX_JOURNAL_BYTES / MIB);
            return Err(io::Error::other(problem));
        }

        budget.set(size + MAX_HEADER_BYTES);
        if let Some(path) = path_inside_archive(&path)?
            && !kind.is_dir()
            && !kind.is_pax_global_extensions()
        {
            let folder = path.parent().unwrap_or(&path);
            let files = folders.entry(folder.into()).or_default();
            let header = FileHeader {
                name: base_name(&path),
                is_plain_file: kind.is_file(),
                size,
            };
            add_file(files, header, || Ok(&mut entry))?;
        }
        io::copy(&mut entry, &mut io::sink())?;
        budget.set(MAX_HEADER_BYTES);
    }

    // Only the end of the stream has gzip's own checksum.
    let mut rest = archive.into_inner();
    io::copy(&mut rest, &mut io::sink())?;
    if rest.stream.limit() == 0 {
        return Err(archive_too_large());
    }
    Ok(())
}

/// Reads a zip into `folders`, which keeps what came before any error.
fn read_zip(zip: impl Read + Seek, folders: &mut Folders) -> io::Result<()> {
    let mut archive = ZipArchive::new(zip)?;
    if archive.len() > MAX_ENTRIES {
        return Err(archive_too_large());
    }
    if archive.has_duplicate_names() {
        return Err(io::Error::other("two of its entries have one name"));
    }
    let mut bytes_left = MAX_ARCHIVE_BYTES;
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index)?;
        // Some programs on Windows write paths with backslashes.
        let name = entry.name()?.replace('\\', "/");
        let Some(path) = path_inside_archive(Path::new(&name))? else {
            continue;
        };
        if name.ends_with('/') {
            continue;
        }
        bytes_left = bytes_left
            .checked_sub(entry.size())
            .ok_or_else(archive_too_large)?;
        let header = FileHeader {
            name: base_name(&path),
            is_plain_file: entry.is_file(),
            size: entry.size(),
        };
        let methods = [CompressionMethod::Stored, CompressionMethod::Deflated];
        let is_readable = !entry.encrypted() && methods.contains(&entry.compression());
        let folder = path.parent().unwrap_or(&path);
        add_file(folders.entry(folder.into()).or_default(), header, || {
            if !is_readable {
                let problem = "it has a password, or is compressed in an unusual way";
                return Err(io::Error::new(io::ErrorKind::Unsupported, problem));
            }
            Ok(archive.by_index(index)?)
        })?;
    }
    Ok(())
}

/// An entry's path without its `.` parts, or `None` for an entry that a desktop left. A path that
/// leaves the archive is an error.
fn path_inside_archive(path: &Path) -> io::Result<Option<PathBuf>> {
    let path: PathBuf = path
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect();
    let stays_inside = path
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    if stays_inside && is_left_by_a_desktop(&path) {
        return Ok(None);
    }
    if !stays_inside || path.components().count() > MAX_DEPTH + 1 {
        let path = path.display();
        return Err(io::Error::other(format!(
            "the path {path} leaves the archive, or is nested too deep"
        )));
    }
    Ok(Some(path))
}

fn archive_too_large() -> io::Error {
    let mib = MAX_ARCHIVE_BYTES / MIB;
    io::Error::other(format!("it holds over {MAX_ENTRIES} entries or {mib} MiB"))
}

/// Fails once more bytes are read than the budget allows, which is set anew for each entry. The tar
/// reader itself would buffer a name of any length.
struct BudgetedReader<'a, R> {
    stream: R,
    budget: &'a Cell<u64>,
}

impl<R: Read> Read for BudgetedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let Some(left) = self.budget.get().checked_sub(count as u64) else {
            return Err(io::Error::other(
                "it has over 1 MiB of headers or padding in one place",
            ));
        };
        self.budget.set(left);
        Ok(count)
    }
}
