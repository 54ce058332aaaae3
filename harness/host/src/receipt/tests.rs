//! Properties of the readers: whatever the bytes, there is an answer, and damage never passes.

use std::io::{self, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use flate2::Compression;
use flate2::write::GzEncoder;
use proptest::prelude::*;
use proptest::sample::Index;
use tenterhook_core::format::receipt::{INPUTS, JOURNAL, REPORT, Receipt, ReceiptFiles, SUMS};
use tenterhook_core::report::Report;
use tenterhook_core::rules::Verdict;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::archive::{read_archive, read_zip_archive};
use super::entry::MAX_ENTRIES;
use super::open::{Opened, open_all};
use crate::run::Judged;
use crate::testing::{seeded, stored_files};

const MIB: u64 = 1 << 20;
const TAR_BLOCK: usize = 512;
const ARCHIVE: &str = "a.tar.gz";

/// A small stored receipt of each client.
static SOUND: LazyLock<[ReceiptFiles; 2]> =
    LazyLock::new(|| ["flag-lane", "lifecycle-codex"].map(stored_files));

/// The first of those, as a tar.
static TAR: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in &SOUND[0].bytes {
        append(
            &mut tar,
            &format!("receipt/{name}"),
            bytes.len() as u64,
            bytes.as_slice(),
        );
    }
    tar.into_inner().unwrap()
});

fn append(tar: &mut tar::Builder<Vec<u8>>, path: &str, stated_size: u64, content: impl Read) {
    let mut header = tar::Header::new_gnu();
    header.set_size(stated_size);
    tar.append_data(&mut header, path, content).unwrap();
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn open(archive: &[u8]) -> Vec<Opened> {
    read_archive(Path::new(ARCHIVE), archive).unwrap_or_default()
}

/// The receipts of an archive in which the reader finds no damage.
fn undamaged(archive: &[u8]) -> Vec<ReceiptFiles> {
    let mut found = Vec::new();
    for opened in open(archive) {
        let files = opened.files().unwrap();
        if Receipt::read(&files, None).unwrap().damage.is_empty() {
            found.push(files);
        }
    }
    found
}

fn judge(files: &ReceiptFiles) -> Report {
    Judged::of(&Receipt::read(files, None).unwrap(), PathBuf::new()).report
}

/// Where each file's header starts in `TAR`.
fn header_offsets() -> Vec<usize> {
    let blocks = (0..TAR.len()).step_by(TAR_BLOCK);
    blocks
        .filter(|&offset| TAR[offset..].starts_with(b"receipt/"))
        .collect()
}

#[test]
fn an_archive_gives_back_the_files_that_went_in() {
    assert_eq!(undamaged(&gzip(&TAR))[0].bytes, SOUND[0].bytes);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn an_archive_cut_anywhere_is_damaged(cut: Index) {
        let archive = gzip(&TAR);
        prop_assert!(undamaged(&archive[..cut.index(archive.len())]).is_empty());
    }

    #[test]
    fn a_changed_byte_of_a_tar_never_changes_a_file_unseen(
        block: Index,
        offset in 0..TAR_BLOCK,
        mask in 1..=255_u8,
    ) {
        let a_header = *block.get(&header_offsets());
        let any_block = block.index(TAR.len() / TAR_BLOCK) * TAR_BLOCK;
        for start in [a_header, any_block] {
            let mut tar = TAR.clone();
            tar[start + offset] ^= mask;
            for files in undamaged(&gzip(&tar)) {
                prop_assert!(files.bytes == SOUND[0].bytes);
            }
        }
    }

    #[test]
    fn a_changed_byte_under_the_seal_is_rejected(
        receipt: Index,
        file: Index,
        byte: Index,
        mask in 1..=255_u8,
    ) {
        let mut files = receipt.get(&*SOUND).clone();
        let mut sealed: Vec<String> = files.bytes.keys().cloned().collect();
        sealed.retain(|name| !name.starts_with(SUMS));
        let bytes = files.bytes.get_mut(file.get(&sealed)).unwrap();
        *byte.get_mut(bytes) ^= mask;
        prop_assert_eq!(judge(&files).verdict, Verdict::Rejected);
    }

    #[test]
    fn a_resealed_journal_with_any_stretch_gone_is_rejected_or_observes_the_same(
        receipt: Index,
        start: Index,
        length in 1..900_usize,
    ) {
        let mut files = receipt.get(&*SOUND).clone();
        let before = judge(&files);

        files.bytes.remove(REPORT);
        let journal = files.bytes.get_mut(JOURNAL).unwrap();
        let start = start.index(journal.len() - length);
        journal.drain(start..start + length);
        files.seal();

        let after = judge(&files);
        prop_assert!(after.verdict == Verdict::Rejected || after.probes == before.probes);
    }
}

/// Opens an archive of files with these paths and stated sizes. Each really holds at most 2 MiB.
fn open_with_sizes(files: &[(&str, u64)]) -> Vec<Opened> {
    let mut tar = tar::Builder::new(Vec::new());
    for &(path, size) in files {
        append(&mut tar, path, size, io::repeat(0).take(size.min(2 * MIB)));
    }
    open(&gzip(&tar.into_inner().unwrap()))
}

fn paths(receipts: &[Opened]) -> Vec<&str> {
    receipts
        .iter()
        .map(|opened| opened.path.to_str().unwrap())
        .collect()
}

fn refusals(mut receipts: Vec<Opened>) -> String {
    receipts.remove(0).files().unwrap().refused.concat()
}

#[test]
fn an_archives_receipt_is_named_by_its_folder_only_among_several() {
    let one = open_with_sizes(&[("one/SHA256SUMS", 0)]);
    assert_eq!(paths(&one), [ARCHIVE]);
    let two = open_with_sizes(&[("one/SHA256SUMS", 0), ("two/SHA256SUMS", 0)]);
    assert_eq!(paths(&two), ["a.tar.gz/one", "a.tar.gz/two"]);
}

#[test]
fn a_receipt_may_lie_eight_folders_deep_and_no_deeper() {
    let deepest = open_with_sizes(&[("1/2/3/4/5/6/7/8/SHA256SUMS", 2 * MIB)]);
    assert_eq!(refusals(deepest), "");
    let too_deep = open_with_sizes(&[("1/2/3/4/5/6/7/8/9/SHA256SUMS", 0)]);
    assert_ne!(refusals(too_deep), "");
}

#[test]
fn a_folder_with_too_many_entries_is_refused_and_not_read_in_part() {
    let folder = tempfile::tempdir().unwrap();
    for number in 0..=MAX_ENTRIES {
        std::fs::write(folder.path().join(number.to_string()), "").unwrap();
    }
    let error = open_all(folder.path()).err().unwrap().to_string();
    assert!(error.contains("over 100000 entries"), "{error}");
}

#[test]
fn each_limit_is_the_last_size_allowed() {
    for (name, limit_mib) in [(INPUTS, 128), (JOURNAL, 512)] {
        // An archive that holds less than it states is refused anyway, so the reason is read.
        let reason = format!("is over {limit_mib} MiB");
        let at_limit = open_with_sizes(&[(SUMS, 0), (name, limit_mib * MIB)]);
        assert!(!refusals(at_limit).contains(&reason), "{name}");
        let past_limit = open_with_sizes(&[(SUMS, 0), (name, limit_mib * MIB + 1)]);
        assert!(refusals(past_limit).contains(&reason), "{name}");
    }
}

/// The first sound receipt, with one more file, as a zip.
fn zip_with(extra_path: &str) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default();
    zip.add_directory("receipt", options).unwrap();
    for (name, bytes) in &SOUND[0].bytes {
        zip.start_file(format!("receipt/{name}"), options).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.start_file(extra_path, options).unwrap();
    zip.finish().unwrap().into_inner()
}

static ZIP: LazyLock<Vec<u8>> = LazyLock::new(|| zip_with("__MACOSX/receipt/._journal.jsonl"));

fn open_zip(zip: &[u8]) -> Vec<Opened> {
    read_zip_archive(Path::new("a.zip"), Cursor::new(zip)).unwrap_or_default()
}

#[test]
fn a_zip_gives_back_the_files_that_went_in() {
    let files = open_zip(&ZIP).remove(0).files().unwrap();
    assert_eq!(files.refused, [""; 0]);
    assert!(files.bytes == SOUND[0].bytes);
}

#[test]
fn a_zip_with_a_bad_entry_is_refused() {
    for path in ["../._out", "receipt/notes.txt", "receipt/./journal.jsonl"] {
        assert_ne!(refusals(open_zip(&zip_with(path))), "", "{path}");
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_changed_byte_of_a_zip_never_changes_a_file_unseen(
        anywhere: Index,
        from_the_end in 1..1000_usize,
        mask in 1..=255_u8,
    ) {
        // The list of entries is at the end.
        for offset in [anywhere.index(ZIP.len()), ZIP.len() - from_the_end] {
            let mut zip = ZIP.clone();
            zip[offset] ^= mask;
            for opened in open_zip(&zip) {
                let files = opened.files().unwrap();
                let is_damaged = !Receipt::read(&files, None).unwrap().damage.is_empty();
                prop_assert!(is_damaged || files.bytes == SOUND[0].bytes);
            }
        }
    }
}
