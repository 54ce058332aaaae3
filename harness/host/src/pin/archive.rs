//! Measures a client's archive and copies out its executable, in a single streamed pass.
//!
//! The digests cover the very bytes that were unpacked, so the file cannot change between the
//! check and the read. The caller keeps the copy only if they match.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, ScopedJoinHandle};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::bufread::GzDecoder;
use sha2::{Digest, Sha256, Sha512};
use tenterhook_core::format::pin::{Archive, Executable, SIZE_LIMIT};

use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::progress::Monitor;

const CHUNK_BYTES: usize = 256 << 10;
/// How many chunks may wait for another thread.
const QUEUED_CHUNKS: usize = 8;
const MAX_UNPACKED_BYTES: u64 = 4 * SIZE_LIMIT;

/// What [`extract`] found.
pub(super) struct Extracted {
    pub archive: Archive,
    /// The member that was copied, or why the archive does not have it. That problem matters only
    /// once the archive is known to be the right one.
    pub executable: Result<Executable, String>,
}

/// The size of an archive that can be opened.
pub(super) fn size(path: &Path) -> Result<u64> {
    let metadata = open(path)?.metadata();
    Ok(metadata
        .map_err(|error| Error::unreadable(path, &error))?
        .len())
}

/// The size and digests of an archive.
pub(super) fn measure(path: &Path, monitor: &Monitor) -> Result<Archive> {
    let (archive, ()) = measure_while(path, monitor, |_| ())?;
    Ok(archive)
}

/// Measures an archive, and copies its `member` to the new file `copy` in the cache.
pub(super) fn extract(
    path: &Path,
    member: &str,
    copy: &Path,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Extracted> {
    let (archive, copied) = measure_while(path, monitor, |bytes| copy_member(bytes, member, copy))?;
    let executable = match copied {
        Ok(executable) => Ok(executable),
        Err(CopyError::BadArchive(problem)) => Err(problem),
        Err(CopyError::Unwritable(error)) => return Err(cache.unwritable(&error)),
    };
    Ok(Extracted {
        archive,
        executable,
    })
}

/// A pipe or a folder is refused before opening it can block.
fn open(path: &Path) -> Result<File> {
    let metadata = path
        .metadata()
        .map_err(|error| Error::unreadable(path, &error))?;
    let remedy = "give the .tgz file that `npm pack` writes";
    if !metadata.is_file() {
        let cause = format!("{} is not a file", path.display());
        return Err(Error::input(cause, remedy));
    }
    if metadata.len() > SIZE_LIMIT {
        let cause = format!(
            "{} is over the limit of 1 GiB for an archive",
            path.display()
        );
        return Err(Error::input(cause, remedy));
    }
    File::open(path).map_err(|error| Error::unreadable(path, &error))
}

/// Lets `consume` read as much of an archive as it likes, and measures all of it meanwhile.
fn measure_while<T>(
    path: &Path,
    monitor: &Monitor,
    consume: impl FnOnce(&mut dyn BufRead) -> T,
) -> Result<(Archive, T)> {
    let file = open(path)?;
    let (to_sha256, for_sha256) = sync_channel(QUEUED_CHUNKS);
    let (to_sha512, for_sha512) = sync_channel(QUEUED_CHUNKS);
    thread::scope(|scope| {
        let sha256 = scope.spawn(|| hash_chunks::<Sha256>(for_sha256));
        let sha512 = scope.spawn(|| hash_chunks::<Sha512>(for_sha512));
        let reader = MeasuringReader {
            file: file.take(SIZE_LIMIT + 1),
            hashers: [to_sha256, to_sha512],
            size: 0,
            monitor,
        };
        let mut reader = BufReader::with_capacity(CHUNK_BYTES, reader);
        let consumed = consume(&mut reader);
        let rest = io::copy(&mut reader, &mut io::sink());
        let size = reader.get_ref().size;
        // This closes the channels, which lets the hashing threads end.
        drop(reader);

        monitor.check_not_interrupted()?;
        rest.map_err(|error| Error::unreadable(path, &error))?;
        let archive = Archive {
            size,
            sha256: hex::encode(join(sha256)),
            sri: format!("sha512-{}", BASE64_STANDARD.encode(join(sha512))),
        };
        Ok((archive, consumed))
    })
}

/// Counts every byte that is read, and hands it to the hashing threads.
struct MeasuringReader<'a> {
    file: io::Take<File>,
    hashers: [SyncSender<Arc<[u8]>>; 2],
    size: u64,
    monitor: &'a Monitor,
}

impl Read for MeasuringReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.monitor.interrupted() {
            return Err(io::Error::other("interrupted"));
        }
        let count = self.file.read(buffer)?;
        let chunk: Arc<[u8]> = buffer[..count].into();
        for hasher in &self.hashers {
            hasher.send(chunk.clone()).map_err(io::Error::other)?;
        }
        self.size += count as u64;
        Ok(count)
    }
}

fn hash_chunks<D: Digest>(chunks: Receiver<Arc<[u8]>>) -> Vec<u8> {
    let mut hasher = D::new();
    for chunk in chunks {
        hasher.update(&chunk);
    }
    hasher.finalize().to_vec()
}

enum CopyError {
    BadArchive(String),
    Unwritable(io::Error),
}

impl CopyError {
    fn broken_archive(error: io::Error) -> Self {
        Self::BadArchive(format!("it is not a whole .tgz file ({})", error.kind()))
    }
}

fn copy_member(tgz: impl BufRead, member: &str, copy: &Path) -> Result<Executable, CopyError> {
    let mut archive = tar::Archive::new(GzDecoder::new(tgz).take(MAX_UNPACKED_BYTES));
    let entries = archive.entries().map_err(CopyError::broken_archive)?;
    // Raw entries, because the reader would otherwise hold a long name of any size in memory.
    for entry in entries.raw(true) {
        let entry = entry.map_err(CopyError::broken_archive)?;
        if *entry.path_bytes() != *member.as_bytes() {
            continue;
        }
        let size = entry.size();
        if !entry.header().entry_type().is_file() || size > SIZE_LIMIT {
            let problem = format!("its {member} is not a plain file of at most 1 GiB");
            return Err(CopyError::BadArchive(problem));
        }
        let output = create_private(copy).map_err(CopyError::Unwritable)?;
        let sha256 = copy_and_hash(entry, size, output)?;
        return Ok(Executable {
            member: member.into(),
            size,
            sha256,
        });
    }
    Err(CopyError::BadArchive(format!("it has no {member}")))
}

/// Copies `size` bytes and gives their SHA-256.
///
/// Inflating the input is the slow part, so another thread does the writing and the hashing.
fn copy_and_hash(mut input: impl Read, size: u64, output: File) -> Result<String, CopyError> {
    thread::scope(|scope| {
        let (sender, receiver) = sync_channel(QUEUED_CHUNKS);
        let writer = scope.spawn(|| write_and_hash(receiver, output));
        let mut left = size;
        while left > 0 {
            let mut chunk = vec![0; left.min(CHUNK_BYTES as u64) as usize];
            input
                .read_exact(&mut chunk)
                .map_err(CopyError::broken_archive)?;
            left -= chunk.len() as u64;
            if sender.send(chunk).is_err() {
                // The writer has failed, and its result says why.
                break;
            }
        }
        drop(sender);
        join(writer).map_err(CopyError::Unwritable)
    })
}

fn write_and_hash(chunks: Receiver<Vec<u8>>, mut output: File) -> io::Result<String> {
    let mut hasher = Sha256::new();
    for chunk in chunks {
        hasher.update(&chunk);
        output.write_all(&chunk)?;
    }
    Ok(hex::encode(hasher.finalize()))
}

/// The copy is never executable: the client runs only inside a sandbox.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

/// Waits for a thread, and passes its panic on.
fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
