//! SHA-256 in the one spelling that every stored format uses: lower-case hex.

use std::io::{self, BufRead, BufReader, Read};

use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The size and digest of a stream, in constant memory.
pub fn sha256_stream(reader: impl Read) -> io::Result<(u64, String)> {
    let mut reader = BufReader::with_capacity(1 << 16, reader);
    let mut hasher = Sha256::new();
    let mut size = 0;
    loop {
        let length = match reader.fill_buf() {
            Ok([]) => return Ok((size, hex::encode(hasher.finalize()))),
            Ok(chunk) => {
                hasher.update(chunk);
                chunk.len()
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        reader.consume(length);
        size += length as u64;
    }
}

/// The first twelve digits, for people to read.
pub fn short(digest: &str) -> &str {
    digest.get(..12).unwrap_or(digest)
}
