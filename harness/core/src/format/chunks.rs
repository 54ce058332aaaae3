//! How the guest's input says where it ends.
//!
//! Proxies and Windows pipes cannot close one direction of a connection, so the guest may never see
//! the end of its stdin. The input comes in chunks instead: each is its length, in four bytes, and
//! then that many bytes. An empty chunk is the last.

use std::io::{self, Read};

/// The chunk that holds these bytes, of which there must be fewer than 4 GiB.
pub fn chunk(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// Reads what chunks hold, and nothing past the last one.
pub struct Unchunked<R> {
    /// Limited to what is left of the present chunk.
    source: io::Take<R>,
    has_ended: bool,
}

impl<R: Read> Unchunked<R> {
    pub fn new(source: R) -> Self {
        Self {
            source: source.take(0),
            has_ended: false,
        }
    }
}

impl<R: Read> Read for Unchunked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.source.limit() == 0 && !self.has_ended {
            let mut length = [0; 4];
            self.source.get_mut().read_exact(&mut length)?;
            self.source.set_limit(u32::from_be_bytes(length).into());
            self.has_ended = self.source.limit() == 0;
        }
        match self.source.read(buffer)? {
            0 if !self.has_ended && !buffer.is_empty() => Err(io::ErrorKind::UnexpectedEof.into()),
            count => Ok(count),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(128))]

        #[test]
        fn input_ends_at_its_last_chunk_and_nowhere_else(
            pieces in vec(vec(any::<u8>(), 1..40), 0..5),
        ) {
            let mut sent: Vec<u8> = pieces.iter().flat_map(|piece| chunk(piece)).collect();
            sent.extend(chunk(&[]));
            for cut in 0..sent.len() {
                prop_assert!(Unchunked::new(&sent[..cut]).read_to_end(&mut Vec::new()).is_err());
            }

            sent.extend(b"never read");
            let mut source = sent.as_slice();
            let mut received = Vec::new();
            Unchunked::new(&mut source).read_to_end(&mut received).unwrap();
            prop_assert_eq!(received, pieces.concat());
            prop_assert_eq!(source, b"never read");
        }
    }
}
