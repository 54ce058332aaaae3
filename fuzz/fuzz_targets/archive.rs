//! Takes the input for a tar stream, and replays it as an archive of receipts.
//!
//! Its checksums are made good first, or nearly every input would end at one of them.
//! `scripts/fuzz` seeds it. No input this short can be a whole receipt, so none may pass.

#![no_main]

use std::io::Write;
use std::ops::Range;

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;
use tenterhook::{ErrorKind, Verdict};

const BLOCK: usize = 512;
const MAX_BYTES: usize = 16 * BLOCK;
/// Two fields of a tar header.
const CHECKSUM: Range<usize> = 148..156;
const MAGIC: Range<usize> = 257..262;

libfuzzer_sys::fuzz_target!(|data: &[u8]| replay_archive(data));

fn replay_archive(data: &[u8]) {
    let mut tar = data[..data.len().min(MAX_BYTES)].to_vec();
    for block in tar.chunks_exact_mut(BLOCK) {
        if block[MAGIC] == *b"ustar" {
            mend_checksum(block);
        }
    }
    match tenterhook::replay(gzipped(&tar).path(), None) {
        Ok(report) => assert_eq!(report.verdict, Verdict::Rejected),
        Err(error) => assert_eq!(error.kind(), ErrorKind::Input, "{error}"),
    }
}

/// The checksum is the sum of the header's bytes, with spaces in its own place.
fn mend_checksum(header: &mut [u8]) {
    header[CHECKSUM].fill(b' ');
    let sum: u32 = header.iter().copied().map(u32::from).sum();
    header[CHECKSUM].copy_from_slice(format!("{sum:07o}\0").as_bytes());
}

fn gzipped(bytes: &[u8]) -> NamedTempFile {
    let mut gzip = GzEncoder::new(NamedTempFile::new().unwrap(), Compression::none());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}
