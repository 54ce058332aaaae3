//! Copies the client and the guest into the embedded sandbox's root, and hashes the copies.
//!
//! Nothing outside the sandbox can reach those copies, so the digests are of the bytes that run.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};

use tenterhook_core::format::layout;

use super::protocol::{Copies, Failure, Setup, TryingTo};
use crate::quick_digest::QuickDigest;
use crate::sandbox::paths::relative;
use crate::sandbox::rootfs::ClientFile;

const COPY_CHUNK_BYTES: u64 = 2 << 20;
const HASH_CHUNK_BYTES: u64 = 128 << 10;

/// The two executables on the machine, open.
pub struct Executables {
    client: Option<OpenClient>,
    guest: File,
}

struct OpenClient {
    file: File,
    expected: ClientFile,
}

impl Executables {
    pub fn open(setup: &Setup) -> Result<Self, Failure> {
        let client = match &setup.client {
            Some(client) => Some(OpenClient {
                file: File::open(&client.source).trying_to("open the client")?,
                expected: client.clone(),
            }),
            None => None,
        };
        let guest = File::open(&setup.guest).trying_to("open the guest")?;
        Ok(Self { client, guest })
    }

    /// Copies both to their places under `root`, and gives the digests of the copies.
    pub fn copy_into(self, root: &Path) -> io::Result<Copies> {
        let Some(client) = &self.client else {
            return Ok(Copies {
                client: None,
                guest: copy_guest(&self.guest, root)?,
            });
        };
        let copy = create_executable(&root.join(relative(&client.expected.path)))?;
        let (chunk_sizes, chunks_to_hash) = mpsc::channel();
        // Hashing is the slow part, so it follows the copy closely and all else happens beside it.
        std::thread::scope(|scope| {
            let hasher = scope.spawn(|| hash_as_written(&copy, chunks_to_hash));
            copy_client(client, &copy, chunk_sizes)?;
            let guest = copy_guest(&self.guest, root)?;
            let Ok(client) = hasher.join() else {
                return Err(io::Error::other("the hashing thread failed"));
            };
            Ok(Copies {
                client: Some(client?),
                guest,
            })
        })
    }
}

fn create_executable(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    File::options()
        .read(true)
        .write(true)
        .create_new(true)
        .mode(0o555)
        .open(path)
}

fn copy_guest(mut guest: &File, root: &Path) -> io::Result<QuickDigest> {
    let path = root.join(relative(layout::GUEST));
    io::copy(&mut guest, &mut create_executable(&path)?)?;
    QuickDigest::of_file(&path)
}

/// Sends the size of each chunk once it has been written.
fn copy_client(client: &OpenClient, mut copy: &File, chunk_sizes: Sender<u64>) -> io::Result<()> {
    // One byte too many is enough to show that the file has grown.
    let mut source = (&client.file).take(client.expected.digest.size + 1);
    loop {
        let size = io::copy(&mut source.by_ref().take(COPY_CHUNK_BYTES), &mut copy)?;
        if size == 0 {
            return Ok(());
        }
        let _ = chunk_sizes.send(size);
    }
}

/// Hashes a file that another thread is writing, as far as that thread says it has come.
fn hash_as_written(file: &File, chunk_sizes: Receiver<u64>) -> io::Result<QuickDigest> {
    let mut hasher = blake3::Hasher::new();
    let mut buffer = vec![0; HASH_CHUNK_BYTES as usize];
    let mut hashed = 0;
    for chunk_size in chunk_sizes {
        let written = hashed + chunk_size;
        while hashed < written {
            let length = (written - hashed).min(HASH_CHUNK_BYTES);
            let bytes = &mut buffer[..length as usize];
            file.read_exact_at(bytes, hashed)?;
            hasher.update(bytes);
            hashed += length;
        }
    }
    Ok(QuickDigest::from(&hasher))
}
