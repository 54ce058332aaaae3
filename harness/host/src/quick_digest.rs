//! The digest by which a file is checked again, once it has matched its pin.
//!
//! Pins and receipts use SHA-256. Without the processor's SHA instructions, that takes as long for
//! a client as a whole run does. So the BLAKE3 of the same bytes is recorded when they are first
//! verified, and stands for them from then on.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tenterhook_core::format::sandbox::FileDigest;
use tenterhook_core::util::digest::sha256_stream;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct QuickDigest(String);

/// Both digests of the same bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digests {
    pub stored: FileDigest,
    pub quick: QuickDigest,
}

impl QuickDigest {
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(File::open(path)?)?;
        Ok(Self::from(&hasher))
    }

    pub fn as_hex(&self) -> &str {
        &self.0
    }
}

impl From<&blake3::Hasher> for QuickDigest {
    fn from(hasher: &blake3::Hasher) -> Self {
        Self(hasher.finalize().to_hex().to_string())
    }
}

impl Digests {
    /// The file is read once, so that it cannot change between the two.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut reader = HashingReader::new(File::open(path)?);
        let (size, sha256) = sha256_stream(&mut reader)?;
        Ok(Self {
            stored: FileDigest { size, sha256 },
            quick: reader.digest(),
        })
    }
}

/// Hashes what is read through it.
pub struct HashingReader<R> {
    reader: R,
    hasher: blake3::Hasher,
}

impl<R> HashingReader<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            hasher: blake3::Hasher::new(),
        }
    }

    /// Of what has been read so far.
    pub fn digest(&self) -> QuickDigest {
        QuickDigest::from(&self.hasher)
    }
}

impl<R: Read> Read for HashingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.hasher.write_all(&buffer[..count])?;
        Ok(count)
    }
}
