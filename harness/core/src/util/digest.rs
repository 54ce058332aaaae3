//! SHA-256 in the one spelling that every stored format uses: lower-case hex.

use std::io::{self, Read};

use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The size and digest of a stream, in constant memory.
pub fn sha256_stream(mut reader: impl Read) -> io::Result<(u64, String)> {
    let (mut hasher, mut size, mut buffer) = (Sha256::new(), 0, vec![0; 1 << 16]);
    loop {
        match reader.read(&mut buffer) {
            Ok(0) => return Ok((size, hex::encode(hasher.finalize()))),
            Ok(count) => {
                hasher.update(&buffer[..count]);
                size += count as u64;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// The first twelve digits, for people to read.
pub fn short(digest: &str) -> &str {
    digest.get(..12).unwrap_or(digest)
}
