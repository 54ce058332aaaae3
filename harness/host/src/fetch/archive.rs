//! Unpacks a stranger's `.tar.gz`, `.tar` or `.zip`, and checks each entry before it is written.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use tenterhook_core::util::text::excerpt;
use zip::ZipArchive;

use crate::download::limits::{MAX_FETCHED_BYTES, MAX_FETCHED_FILES};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZIP_MAGIC: &[u8] = b"PK";
const MAX_LINK_BYTES: u64 = 4096;
/// A repository's settings can name programs for git to run, and macOS packs its own notes.
const DROPPED_FOLDERS: [&str; 2] = [".git", "__MACOSX"];

/// `folder` is private and empty.
pub fn unpack(archive: &Path, folder: &Path) -> io::Result<()> {
    let mut reader = BufReader::new(File::open(archive)?);
    let mut writer = Writer {
        folder,
        entries: 0,
        bytes_left: MAX_FETCHED_BYTES,
        links: Vec::new(),
    };
    let start = reader.fill_buf()?;
    if start.starts_with(ZIP_MAGIC) {
        read_zip(reader, &mut writer)?;
    } else if start.starts_with(GZIP_MAGIC) {
        read_tar(MultiGzDecoder::new(reader), &mut writer)?;
    } else {
        read_tar(reader, &mut writer)?;
    }
    writer.make_links()
}

enum Kind {
    Folder,
    File {
        size: u64,
        mode: u32,
    },
    Link(PathBuf),
    /// A second name for an earlier file of the archive.
    Copy(PathBuf),
    /// A device or a pipe.
    Other,
}

fn read_tar(stream: impl Read, writer: &mut Writer<'_>) -> io::Result<()> {
    // Headers and long names count too.
    let mut archive = tar::Archive::new(stream.take(2 * MAX_FETCHED_BYTES));
    for entry in archive.entries()? {
        let mut entry = entry?;
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        let kind = match entry.header().entry_type() {
            tar::EntryType::XGlobalHeader => continue,
            tar::EntryType::Directory => Kind::Folder,
            tar::EntryType::Regular => Kind::File {
                size: entry.size(),
                mode: entry.header().mode()?,
            },
            tar::EntryType::Symlink => Kind::Link(target),
            tar::EntryType::Link => Kind::Copy(target),
            _ => Kind::Other,
        };
        let name = entry.path()?.into_owned();
        writer.add(&name, kind, &mut entry)?;
    }
    Ok(())
}

fn read_zip(file: BufReader<File>, writer: &mut Writer<'_>) -> io::Result<()> {
    let mut archive = ZipArchive::new(file)?;
    if archive.has_duplicate_names() {
        return Err(io::Error::other("two of its entries have one name"));
    }
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        // Some programs on Windows write paths with backslashes.
        let name = entry.name()?.replace('\\', "/");
        let kind = if name.ends_with('/') {
            Kind::Folder
        } else if entry.is_symlink() {
            Kind::Link(io::read_to_string(entry.by_ref().take(MAX_LINK_BYTES))?.into())
        } else {
            Kind::File {
                size: entry.size(),
                mode: entry.unix_mode().unwrap_or_default(),
            }
        };
        writer.add(Path::new(&name), kind, &mut entry)?;
    }
    Ok(())
}

struct Writer<'a> {
    folder: &'a Path,
    entries: usize,
    bytes_left: u64,
    /// Each path and its target. They are made last, so that nothing is written through one.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Writer<'_> {
    fn add(&mut self, name: &Path, kind: Kind, contents: &mut dyn Read) -> io::Result<()> {
        self.entries += 1;
        if self.entries > MAX_FETCHED_FILES {
            let problem = format!("it has over {MAX_FETCHED_FILES} entries");
            return Err(io::Error::other(problem));
        }
        let inner = plain_path(name)?;
        if is_dropped(&inner) || matches!(kind, Kind::Folder) {
            return Ok(());
        }
        let path = self.folder.join(&inner);
        fs::create_dir_all(path.parent().unwrap_or(self.folder))?;
        let outcome = match kind {
            Kind::File { size, mode } => self.write(&path, size, mode, contents),
            Kind::Copy(original) => fs::hard_link(self.folder.join(plain_path(&original)?), path),
            Kind::Link(target) => {
                self.links.push((inner, target));
                Ok(())
            }
            Kind::Folder | Kind::Other => Err(io::Error::other("it is no file, folder or link")),
        };
        outcome.map_err(|error| refusal(name, &error.to_string()))
    }

    fn write(
        &mut self,
        path: &Path,
        size: u64,
        mode: u32,
        contents: &mut dyn Read,
    ) -> io::Result<()> {
        let Some(bytes_left) = self.bytes_left.checked_sub(size) else {
            let problem = format!("it takes the archive past {} GiB", MAX_FETCHED_BYTES >> 30);
            return Err(io::Error::other(problem));
        };
        self.bytes_left = bytes_left;
        let mut file = File::create_new(path)?;
        // One byte more shows an entry that is longer than it says.
        if io::copy(&mut contents.take(size + 1), &mut file)? != size {
            return Err(io::Error::other("it has another size than it says"));
        }
        set_executable(&file, mode & 0o100 != 0)
    }

    /// A link may lead only to where its text says, so none passes through another on its way up.
    fn make_links(self) -> io::Result<()> {
        for (inner, target) in &self.links {
            let mut parts = Vec::from_iter(target.components());
            parts.retain(|part| *part != Component::CurDir);
            let ups = parts
                .iter()
                .take_while(|it| **it == Component::ParentDir)
                .count();
            let then_goes_down = parts[ups..]
                .iter()
                .all(|it| matches!(it, Component::Normal(_)));
            if !then_goes_down || ups >= inner.iter().count() {
                return Err(refusal(
                    inner,
                    "it is a link that may lead out of the archive",
                ));
            }
            // This fails if it has the name of a folder that holds any other entry.
            make_link(target, &self.folder.join(inner))
                .map_err(|error| refusal(inner, &error.to_string()))?;
        }
        Ok(())
    }
}

fn plain_path(name: &Path) -> io::Result<PathBuf> {
    let mut path = PathBuf::new();
    for part in name.components() {
        match part {
            Component::Normal(part) => path.push(part),
            Component::CurDir => {}
            Component::ParentDir | Component::RootDir | Component::Prefix(_) => {
                return Err(refusal(name, "its path leads out of the archive"));
            }
        }
    }
    Ok(path)
}

/// Windows and macOS take several spellings for one name.
fn is_dropped(inner: &Path) -> bool {
    inner.iter().any(|name| {
        let name = name.to_string_lossy();
        let name = name.trim_end_matches(['.', ' ']);
        name.starts_with("._")
            || DROPPED_FOLDERS
                .iter()
                .any(|it| it.eq_ignore_ascii_case(name))
    })
}

fn refusal(entry: &Path, problem: &str) -> io::Error {
    io::Error::other(format!(
        "`{}`: {problem}",
        excerpt(&entry.to_string_lossy())
    ))
}

#[cfg(unix)]
fn set_executable(file: &File, is_executable: bool) -> io::Result<()> {
    let mode = if is_executable { 0o755 } else { 0o644 };
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
fn set_executable(_file: &File, _is_executable: bool) -> io::Result<()> {
    Ok(())
}

#[cfg(unix)]
fn make_link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(not(unix))]
fn make_link(_target: &Path, _path: &Path) -> io::Result<()> {
    Err(io::Error::other(
        "it is a link, which is unpacked only on Linux and macOS",
    ))
}
