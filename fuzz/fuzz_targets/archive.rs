//! Takes the input for a tar stream, wraps it in gzip so that it gets past that checksum, and replays it.
//!
//! `scripts/fuzz` seeds it. No input this short can be a whole receipt.

#![no_main]

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use tenterhook::{ErrorKind, Verdict};

const BLOCK: usize = 512;
const CHECKSUM: std::ops::Range<usize> = 148..156;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut tar = data[..data.len().min(16 * BLOCK)].to_vec();
    // Each header's own checksum is mended too, or nearly every input would end at the first.
    for header in tar
        .chunks_exact_mut(BLOCK)
        .filter(|block| block[257..].starts_with(b"ustar"))
    {
        header[CHECKSUM].fill(b' ');
        let sum: u32 = header.iter().copied().map(u32::from).sum();
        header[CHECKSUM].copy_from_slice(format!("{sum:07o}\0").as_bytes());
    }
    let mut gzip = GzEncoder::new(tempfile::NamedTempFile::new().unwrap(), Compression::none());
    gzip.write_all(&tar).unwrap();
    match tenterhook::replay(gzip.finish().unwrap().path(), None) {
        Ok(report) => assert_eq!(report.verdict, Verdict::Rejected),
        Err(error) => assert_eq!(error.kind(), ErrorKind::Input, "{error}"),
    }
});
