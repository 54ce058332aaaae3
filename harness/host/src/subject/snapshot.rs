//! A folder's files as they were when their digests were taken.
//!
//! A log in a plugin's folder may grow while a command runs, and the guest must get the bytes that
//! the build records. So the files that changed last are kept in memory, and any other is sent only
//! as far as it went then.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tenterhook_core::format::build::{FileMode, FileState, Tree};
use tenterhook_core::util::digest::{sha256, sha256_stream};

use super::select::SelectedFile;
use super::work_tree::WorkTree;
use crate::error::{Error, Result};

const MAX_KEPT_BYTES: u64 = 4 << 20;

/// By each file's path in the build.
#[derive(Debug, Default)]
pub struct Snapshot(BTreeMap<String, Contents>);

#[derive(Debug)]
enum Contents {
    Kept(Vec<u8>),
    /// The real path may differ from the build's, which is always UTF-8.
    OnDisk {
        path: PathBuf,
        size: u64,
    },
    LinkTo(PathBuf),
}

impl Snapshot {
    /// A file that has gone since it was listed is left out.
    pub fn take(files: &[SelectedFile], work_tree: &WorkTree) -> Result<(Self, Tree)> {
        let mut newest_first = Vec::new();
        for file in files {
            if let Some(metadata) = unless_gone(&file.source, fs::symlink_metadata(&file.source))? {
                newest_first.push((file, metadata));
            }
        }
        newest_first.sort_by_cached_key(|(file, metadata)| {
            (Reverse(metadata.modified().ok()), file.source.clone())
        });

        let (mut snapshot, mut tree) = (Self::default(), Tree::new());
        let mut room = MAX_KEPT_BYTES;
        for (SelectedFile { name, source }, metadata) in newest_first {
            let Some(mode) = work_tree.mode(source, &metadata) else {
                continue;
            };
            let contents = match mode {
                FileMode::Link => read_link(source, work_tree),
                FileMode::File | FileMode::Executable => {
                    read(source, &metadata, work_tree, &mut room)
                }
            };
            let Some((contents, sha256)) = unless_gone(source, contents)? else {
                continue;
            };
            let mut name = name.clone();
            // Two names that are not UTF-8 may read alike.
            while name.contains(char::REPLACEMENT_CHARACTER) && tree.contains_key(&name) {
                name.push('~');
            }
            tree.insert(name.clone(), FileState { mode, sha256 });
            snapshot.0.insert(name, contents);
        }
        Ok((snapshot, tree))
    }

    /// Appends the build's file at `path`, under `name`.
    pub fn append(
        &self,
        path: &str,
        archive: &mut tar::Builder<impl Write>,
        header: &mut tar::Header,
        name: &str,
    ) -> io::Result<()> {
        match &self.0[path] {
            Contents::Kept(bytes) => {
                header.set_size(bytes.len() as u64);
                archive.append_data(header, name, bytes.as_slice())
            }
            Contents::OnDisk { path, size } => {
                header.set_size(*size);
                archive.append_data(header, name, File::open(path)?.take(*size))
            }
            Contents::LinkTo(target) => {
                header.set_entry_type(tar::EntryType::Symlink);
                header.set_size(0);
                // `append_link` would tidy a short target such as `a//b`, and so change its digest.
                match header.set_link_name_literal(target.as_os_str().as_encoded_bytes()) {
                    Ok(()) => archive.append_data(header, name, io::empty()),
                    Err(_too_long) => archive.append_link(header, name, target),
                }
            }
        }
    }
}

/// With the digest.
fn read_link(path: &Path, work_tree: &WorkTree) -> io::Result<(Contents, String)> {
    let target = work_tree.link_target(path).ok_or(io::ErrorKind::NotFound)?;
    let digest = sha256(target.as_os_str().as_encoded_bytes());
    Ok((Contents::LinkTo(target), digest))
}

/// With the digest. `room` is how many more bytes may be kept. A file whose line ends change is
/// kept in any case, since the disk does not have its bytes.
fn read(
    path: &Path,
    metadata: &Metadata,
    work_tree: &WorkTree,
    room: &mut u64,
) -> io::Result<(Contents, String)> {
    if metadata.len() > *room && !work_tree.is_committed_with_lf(path) {
        let (size, digest) = sha256_stream(File::open(path)?)?;
        let path = path.into();
        return Ok((Contents::OnDisk { path, size }, digest));
    }
    *room = room.saturating_sub(metadata.len());
    let bytes = work_tree.read(path)?;
    let digest = sha256(&bytes);
    Ok((Contents::Kept(bytes), digest))
}

fn unless_gone<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::unreadable(path, &error)),
    }
}
