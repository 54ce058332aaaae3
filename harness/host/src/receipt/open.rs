//! Reads receipts from folders and `.tar.gz` files into memory. Nothing is unpacked, and no link is followed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use super::{EXECUTION, Files, INPUTS, JOURNAL, NAMES, READBACK, SUMS};
use crate::error::{Error, Result};
use crate::text::excerpt;

const MAX_JOURNAL: u64 = 512 << 20;
const MAX_OTHER_FILE: u64 = 128 << 20;
/// Of one archive, unpacked.
const MAX_ARCHIVE: u64 = 1 << 30;
/// Of what stands before one entry of an archive, such as its long name, which is held in memory.
const MAX_HEADERS: u64 = 1 << 20;
const MAX_ENTRIES: usize = 100_000;
const MAX_DEPTH: usize = 8;

/// A receipt that has been found. A folder's files are read only when they are wanted.
pub struct Opened {
    pub path: PathBuf,
    files: Option<Files>,
}

impl Opened {
    pub fn folder(path: &Path) -> Self {
        Self {
            path: path.into(),
            files: None,
        }
    }

    /// Something that stands where a receipt would. It is rejected, so that a folder cannot pass without it.
    fn unusable(path: &Path, why: &str) -> Self {
        let refused = vec![format!(
            "{} {why}",
            excerpt(&path.file_name().unwrap_or_default().to_string_lossy())
        )];
        Self {
            path: path.into(),
            files: Some(Files {
                refused,
                ..Files::default()
            }),
        }
    }

    pub fn files(self) -> Result<Files> {
        self.files.map_or_else(|| read_folder(&self.path), Ok)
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
        let remedy = "name a receipt's folder, a folder of receipts, or a .tar.gz of either";
        return Err(Error::input(
            format!("{} holds no receipt", path.display()),
            remedy,
        ));
    }
    Ok(found)
}

fn marks_a_receipt(name: &str) -> bool {
    [JOURNAL, INPUTS, EXECUTION, READBACK, SUMS].contains(&name)
}

fn open_archive(path: &Path) -> Result<Option<Vec<Opened>>> {
    let file = fs::File::open(path).map_err(|error| Error::unreadable(path, &error))?;
    Ok(read_archive(path, io::BufReader::new(file)))
}

fn search(folder: &Path, depth: usize, found: &mut Vec<Opened>) -> Result<()> {
    let listed = fs::read_dir(folder).map_err(|error| Error::unreadable(folder, &error))?;
    let mut entries: Vec<_> = listed.flatten().take(MAX_ENTRIES).collect();
    if entries
        .iter()
        .any(|entry| entry.file_name().to_str().is_some_and(marks_a_receipt))
    {
        found.push(Opened::folder(folder));
        return Ok(());
    }
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let (path, kind) = (
            entry.path(),
            entry
                .file_type()
                .map_err(|error| Error::unreadable(folder, &error))?,
        );
        let is_archive = path.to_string_lossy().ends_with(".tar.gz");
        if kind.is_dir() && depth < MAX_DEPTH {
            search(&path, depth + 1, found)?;
        } else if kind.is_dir() {
            found.push(Opened::unusable(
                &path,
                &format!("is nested over {MAX_DEPTH} folders deep"),
            ));
        } else if kind.is_file() && is_archive {
            found.extend(
                open_archive(&path)?
                    .unwrap_or_else(|| vec![Opened::unusable(&path, "is not a gzip file")]),
            );
        } else if kind.is_symlink() && (is_archive || path.join(SUMS).exists()) {
            found.push(Opened::unusable(
                &path,
                "is a link, which is not followed; name its target",
            ));
        }
    }
    Ok(())
}

fn read_folder(folder: &Path) -> Result<Files> {
    let mut files = Files::default();
    for entry in fs::read_dir(folder)
        .map_err(|error| Error::unreadable(folder, &error))?
        .flatten()
        .take(MAX_ENTRIES)
    {
        let (path, name) = (
            entry.path(),
            entry.file_name().to_string_lossy().into_owned(),
        );
        let read = entry.metadata().and_then(|metadata| {
            add(
                &mut files,
                &name,
                metadata.is_file(),
                metadata.len(),
                || fs::File::open(&path),
            )
        });
        read.map_err(|error| Error::unreadable(&path, &error))?;
    }
    Ok(files)
}

/// An entry is judged by its name, type and size before a byte of it is read.
fn add<R: Read>(
    files: &mut Files,
    name: &str,
    is_file: bool,
    size: u64,
    open: impl FnOnce() -> io::Result<R>,
) -> io::Result<()> {
    let limit = if name == JOURNAL {
        MAX_JOURNAL
    } else {
        MAX_OTHER_FILE
    };
    let refusal = match () {
        () if !is_file => "is a link or a folder, not a plain file".into(),
        () if !NAMES.contains(&name) => "is not one of a receipt's files".into(),
        () if files.bytes.contains_key(name) => "is there twice".into(),
        () if size > limit => format!("is over {} MiB", limit >> 20),
        () => {
            let mut bytes = Vec::new();
            open()?.take(size).read_to_end(&mut bytes)?;
            files.bytes.insert(name.into(), bytes);
            return Ok(());
        }
    };
    files.refused.push(format!("{} {refusal}", excerpt(name)));
    Ok(())
}

/// `None` for a file that is not gzip at all.
pub(super) fn read_archive(path: &Path, mut compressed: impl io::BufRead) -> Option<Vec<Opened>> {
    if !compressed
        .fill_buf()
        .is_ok_and(|start| start.starts_with(&[0x1f, 0x8b]))
    {
        return None;
    }
    let mut folders = BTreeMap::new();
    let outcome = unpack(
        flate2::bufread::MultiGzDecoder::new(compressed).take(MAX_ARCHIVE),
        &mut folders,
    );
    let is_receipt = |files: &Files| files.bytes.keys().any(|name| marks_a_receipt(name));
    let (mut receipts, others): (BTreeMap<PathBuf, Files>, BTreeMap<_, _>) = folders
        .into_iter()
        .partition(|(_, files)| is_receipt(files));
    for folder in others.keys() {
        let holder = folder
            .ancestors()
            .find(|above| receipts.contains_key(*above))
            .and_then(|above| receipts.get_mut(above));
        holder.into_iter().for_each(|files| {
            files.refused.push(format!(
                "{} is a folder in a receipt",
                excerpt(&folder.to_string_lossy())
            ))
        });
    }
    if let Err(error) = outcome {
        if receipts.is_empty() {
            receipts.insert(PathBuf::new(), Files::default());
        }
        receipts.values_mut().for_each(|files| {
            files.refused.insert(
                0,
                format!("the archive is damaged: {}", excerpt(&error.to_string())),
            )
        });
    }
    let single = receipts.len() == 1;
    let opened = |(inner, files): (PathBuf, Files)| Opened {
        path: if single {
            path.into()
        } else {
            path.join(inner)
        },
        files: Some(files),
    };
    Some(receipts.into_iter().map(opened).collect())
}

/// Gives only as many bytes as were announced, since the tar reader itself would buffer a name of any length.
struct Rationed<'a, R> {
    stream: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let left = self.left.get().checked_sub(count as u64);
        self.left.set(left.ok_or_else(|| {
            io::Error::other("it has over 1 MiB of headers or padding in one place")
        })?);
        Ok(count)
    }
}

fn unpack(stream: io::Take<impl Read>, folders: &mut BTreeMap<PathBuf, Files>) -> io::Result<()> {
    let too_large = || {
        io::Error::other(format!(
            "it holds over {MAX_ENTRIES} entries or {} MiB",
            MAX_ARCHIVE >> 20
        ))
    };
    let left = Cell::new(MAX_HEADERS);
    let mut archive = tar::Archive::new(Rationed {
        stream,
        left: &left,
    });
    for (count, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        let (path, kind, size) = (
            entry.path()?.into_owned(),
            entry.header().entry_type(),
            entry.size(),
        );
        if count >= MAX_ENTRIES {
            return Err(too_large());
        }
        if size > MAX_JOURNAL {
            return Err(io::Error::other(format!(
                "{} is over {} MiB",
                path.display(),
                MAX_JOURNAL >> 20
            )));
        }
        left.set(size + MAX_HEADERS);
        let path: PathBuf = path
            .components()
            .filter(|part| *part != Component::CurDir)
            .collect();
        if path
            .components()
            .any(|part| !matches!(part, Component::Normal(_)))
            || path.components().count() > MAX_DEPTH + 1
        {
            return Err(io::Error::other(format!(
                "the path {} leaves the archive, or is nested too deep",
                path.display()
            )));
        }
        if !kind.is_dir() && !kind.is_pax_global_extensions() {
            let files = folders
                .entry(path.parent().unwrap_or(&path).into())
                .or_default();
            add(
                files,
                &path.file_name().unwrap_or_default().to_string_lossy(),
                kind.is_file(),
                size,
                || Ok(&mut entry),
            )?;
        }
        io::copy(&mut entry, &mut io::sink())?;
        left.set(MAX_HEADERS);
    }
    // Only the end of the stream has gzip's own checksum.
    let mut rest = archive.into_inner();
    io::copy(&mut rest, &mut io::sink())?;
    if rest.stream.limit() == 0 {
        Err(too_large())
    } else {
        Ok(())
    }
}
