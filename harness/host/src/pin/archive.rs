//! Measures a client's archive and copies out its one wanted member, in a single streamed pass.
//!
//! The digests cover the very bytes that were unpacked, so the file cannot change between check and read.
//! The caller keeps the member only if they match.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{Scope, ScopedJoinHandle};

use base64::Engine;
use sha2::{Digest, Sha256, Sha512};

use super::format::{Archive, Executable, SIZE_LIMIT};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::progress::Monitor;

const CHUNK: usize = 256 << 10;

/// What one pass found.
pub(super) struct Reading {
    pub archive: Archive,
    /// The member that was asked for, or why it could not be read.
    pub member: Option<Result<Executable, String>>,
}

/// A member to copy, and the new file to copy it to.
pub(super) struct Extract<'a> {
    pub member: &'a str,
    pub to: &'a Path,
}

/// Opens an archive and gives its size. A pipe or a folder is refused before it can block.
pub(super) fn open(path: &Path) -> Result<(File, u64)> {
    let metadata = path
        .metadata()
        .map_err(|error| Error::unreadable(path, &error))?;
    let remedy = "give the .tgz file that `npm pack` writes";
    if !metadata.is_file() {
        return Err(Error::input(
            format!("{} is not a file", path.display()),
            remedy,
        ));
    }
    if metadata.len() > SIZE_LIMIT {
        return Err(Error::input(
            format!(
                "{} is over the limit of 1 GiB for an archive",
                path.display()
            ),
            remedy,
        ));
    }
    Ok((
        File::open(path).map_err(|error| Error::unreadable(path, &error))?,
        metadata.len(),
    ))
}

pub(super) fn read(
    path: &Path,
    extract: Option<Extract<'_>>,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Reading> {
    let (file, _) = open(path)?;
    std::thread::scope(|scope| {
        let (to_sha256, sha256) = hasher::<Sha256>(scope);
        let (to_sha512, sha512) = hasher::<Sha512>(scope);
        let tee = Tee {
            file: file.take(SIZE_LIMIT + 1),
            hashers: [to_sha256, to_sha512],
            size: 0,
            monitor,
        };
        let mut source = BufReader::with_capacity(CHUNK, tee);
        let member = extract.map(|extract| copy_member(&mut source, &extract, scope));
        let drained = io::copy(&mut source, &mut io::sink());
        let size = source.get_ref().size;
        drop(source);
        if monitor.interrupted() {
            return Err(Error::interrupted());
        }
        drained.map_err(|error| Error::unreadable(path, &error))?;
        let member = match member {
            Some(Err(Failure::Output(error))) => return Err(cache.unwritable(&error)),
            Some(Err(Failure::Archive(problem))) => Some(Err(problem)),
            Some(Ok(executable)) => Some(Ok(executable)),
            None => None,
        };
        let sri = format!(
            "sha512-{}",
            base64::prelude::BASE64_STANDARD.encode(finish(sha512))
        );
        Ok(Reading {
            archive: Archive {
                size,
                sha256: hex::encode(finish(sha256)),
                sri,
            },
            member,
        })
    })
}

enum Failure {
    Archive(String),
    Output(io::Error),
}

fn copy_member<'scope>(
    source: impl io::BufRead,
    extract: &Extract<'_>,
    scope: &'scope Scope<'scope, '_>,
) -> Result<Executable, Failure> {
    let broken = |error: io::Error| {
        Failure::Archive(format!("it is not a whole .tgz file ({})", error.kind()))
    };
    let mut archive =
        tar::Archive::new(flate2::bufread::GzDecoder::new(source).take(4 * SIZE_LIMIT));
    // Raw entries, because the reader would otherwise hold a long-name record of any size in memory.
    for entry in archive.entries().map_err(broken)?.raw(true) {
        let mut entry = entry.map_err(broken)?;
        if *entry.path_bytes() != *extract.member.as_bytes() {
            continue;
        }
        if !entry.header().entry_type().is_file() || entry.size() > SIZE_LIMIT {
            return Err(Failure::Archive(format!(
                "its {} is not a plain file of at most 1 GiB",
                extract.member
            )));
        }
        let mut output = create_private(extract.to).map_err(Failure::Output)?;
        let (sender, receiver) = sync_channel::<Vec<u8>>(8);
        // Inflating is the slow part, so writing and hashing happen beside it.
        let writer = scope.spawn(move || {
            let mut hasher = Sha256::new();
            for chunk in receiver {
                hasher.update(&chunk);
                output.write_all(&chunk)?;
            }
            Ok(hex::encode(hasher.finalize()))
        });
        let size = entry.size();
        let mut left = size;
        while left > 0 {
            let mut chunk = vec![0; left.min(CHUNK as u64) as usize];
            entry.read_exact(&mut chunk).map_err(broken)?;
            left -= chunk.len() as u64;
            if sender.send(chunk).is_err() {
                break;
            }
        }
        drop(sender);
        let sha256 = finish(writer).map_err(Failure::Output)?;
        return Ok(Executable {
            member: extract.member.into(),
            size,
            sha256,
        });
    }
    Err(Failure::Archive(format!("it has no {}", extract.member)))
}

/// The copy is never executable: the client runs only inside a sandbox.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

/// Hands every byte that is read to the hashing threads.
struct Tee<'a> {
    file: io::Take<File>,
    hashers: [SyncSender<Arc<[u8]>>; 2],
    size: u64,
    monitor: &'a Monitor,
}

impl Read for Tee<'_> {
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

fn hasher<'scope, D: Digest>(
    scope: &'scope Scope<'scope, '_>,
) -> (SyncSender<Arc<[u8]>>, ScopedJoinHandle<'scope, Vec<u8>>) {
    let (sender, receiver) = sync_channel::<Arc<[u8]>>(8);
    let thread = scope.spawn(move || {
        let mut hasher = D::new();
        receiver.into_iter().for_each(|chunk| hasher.update(&chunk));
        hasher.finalize().to_vec()
    });
    (sender, thread)
}

fn finish<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
