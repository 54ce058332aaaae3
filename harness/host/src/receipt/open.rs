//! Finds receipts in folders and archives, and reads them into memory.
//!
//! A receipt is outside input: nothing is unpacked to the disk, no link is followed, and every size
//! is bounded. What cannot be taken is noted in `Files::refused`, for the gate to reject.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, DirEntry, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use tenterhook_core::format::receipt::{
    EXECUTION, INPUTS, JOURNAL, NAMES, READBACK, ReceiptFiles, SUMS,
};
use tenterhook_core::util::text::excerpt;
use zip::{CompressionMethod, ZipArchive};

use crate::error::{Error, Result};
use crate::folder::base_name;

const MIB: u64 = 1 << 20;
const MAX_JOURNAL_BYTES: u64 = 512 * MIB;
const MAX_OTHER_FILE_BYTES: u64 = 128 * MIB;
/// Of one archive, unpacked.
const MAX_ARCHIVE_BYTES: u64 = 1024 * MIB;
/// Of what stands before one entry of an archive, such as its long name, which is held in memory.
const MAX_HEADER_BYTES: u64 = MIB;
const MAX_ENTRIES: usize = 100_000;
const MAX_DEPTH: usize = 8;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const ZIP_MAGIC: &[u8] = b"PK";
const ARCHIVE_ENDINGS: [&str; 3] = [".tar.gz", ".tgz", ".zip"];

/// What macOS and Windows put in any folder that a user opens or packs. None of it is read.
const DESKTOP_FILES: [&str; 4] = [".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"];
/// macOS keeps the attributes of `NAME` in `._NAME`.
const APPLE_DOUBLE_PREFIX: &str = "._";

/// A folder with any of these is a receipt, however many of the others it has lost.
const TELLTALE_FILES: [&str; 5] = [JOURNAL, INPUTS, EXECUTION, READBACK, SUMS];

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

    /// Something that stands where a receipt would. It is rejected, so that a folder of receipts
    /// cannot pass without it.
    fn unusable(path: &Path, problem: &str) -> Self {
        let mut files = ReceiptFiles::default();
        refuse(&mut files, &base_name(path), problem);
        Self {
            path: path.into(),
            files: Some(files),
        }
    }

    pub fn files(self) -> Result<ReceiptFiles> {
        match self.files {
            Some(files) => Ok(files),
            None => read_folder(&self.path),
        }
    }
}

/// The receipts that a path stands for: one, or a folder or archive of several. Never none.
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
    let mut entries: Vec<DirEntry> = listing.flatten().take(MAX_ENTRIES).collect();
    entries.retain(|entry| !is_left_by_a_desktop(Path::new(&entry.file_name())));
    Ok(entries)
}

fn is_left_by_a_desktop(relative_path: &Path) -> bool {
    relative_path.iter().any(|name| {
        let name = name.to_string_lossy();
        DESKTOP_FILES.contains(&&*name) || name.starts_with(APPLE_DOUBLE_PREFIX)
    })
}

fn is_telltale(name: &str) -> bool {
    TELLTALE_FILES.contains(&name)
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

/// What is known of an entry in a folder or an archive before a byte of it is read.
struct FileHeader {
    name: String,
    is_plain_file: bool,
    size: u64,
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
fn add_file<R: Read>(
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

fn refuse(files: &mut ReceiptFiles, name: &str, problem: &str) {
    files.refused.push(format!("{} {problem}", excerpt(name)));
}

/// The files of an archive, by the folder that holds them.
type Folders = BTreeMap<PathBuf, ReceiptFiles>;

fn open_archive(path: &Path) -> Result<Option<Vec<Opened>>> {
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
        opened.push(Opened {
            path: if has_several {
                path.join(folder)
            } else {
                path.into()
            },
            files: Some(files),
        });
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
