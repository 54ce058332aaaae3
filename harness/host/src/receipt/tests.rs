//! Properties of the readers: whatever the bytes, there is an answer, and damage never passes.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;

use super::open::read_archive;
use super::sign::{Key, Signers};
use super::*;
use crate::gate::evaluate;
use crate::rules::Verdict;

/// The smallest stored receipt of each client.
static SOUND: LazyLock<Vec<Files>> = LazyLock::new(|| {
    let stored = crate::gate::controls::tests::stored();
    let smallest = |client: &str| {
        let own = stored
            .iter()
            .filter(|(.., evidence)| evidence.inputs.as_ref().unwrap().pin.client == client);
        own.min_by_key(|(.., evidence)| evidence.rows.len())
            .unwrap()
            .1
            .clone()
    };
    crate::client::names().into_iter().map(smallest).collect()
});

static TAR: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in &SOUND[0].bytes {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, format!("receipt/{name}"), bytes.as_slice())
            .unwrap();
    }
    tar.into_inner().unwrap()
});

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The receipts of an archive in which the reader finds no damage.
fn undamaged(archive: &[u8]) -> Vec<Files> {
    let all = read_archive(Path::new("a.tar.gz"), archive)
        .unwrap_or_default()
        .into_iter();
    all.map(|opened| opened.files().unwrap())
        .filter(|files| Evidence::read(files, None).unwrap().damage.is_empty())
        .collect()
}

#[test]
fn an_archive_gives_back_the_files_that_went_in() {
    assert_eq!(undamaged(&gzip(&TAR))[0].bytes, SOUND[0].bytes);
}

proptest! {
    #![proptest_config(crate::testing::seeded(64))]

    #[test]
    fn an_archive_cut_anywhere_is_damaged(at: Index) {
        let archive = gzip(&TAR);
        prop_assert!(undamaged(&archive[..at.index(archive.len())]).is_empty());
    }

    #[test]
    fn a_changed_byte_of_a_tar_never_changes_a_file_unseen(block: Index, offset in 0..512_usize, mask in 1..=255_u8) {
        let headers: Vec<usize> = (0..TAR.len()).step_by(512).filter(|at| TAR[*at..].starts_with(b"receipt/")).collect();
        for start in [*block.get(&headers), block.index(TAR.len() / 512) * 512] {
            let mut tar = TAR.clone();
            tar[start + offset] ^= mask;
            prop_assert!(undamaged(&gzip(&tar)).iter().all(|files| files.bytes == SOUND[0].bytes));
        }
    }

    #[test]
    fn a_changed_byte_under_the_seal_is_rejected(receipt: Index, file: Index, at: Index, mask in 1..=255_u8) {
        let mut files = receipt.get(&SOUND).clone();
        let mut sealed: Vec<_> = files.bytes.iter_mut().filter(|(name, _)| !name.starts_with(SUMS)).collect();
        *at.get_mut(file.get_mut(&mut sealed).1) ^= mask;
        prop_assert_eq!(evaluate(&Evidence::read(&files, None).unwrap()).verdict, Verdict::Rejected);
    }

    #[test]
    fn a_resealed_journal_with_any_stretch_gone_is_rejected_or_observes_the_same(receipt: Index, at: Index, length in 1..900_usize) {
        let mut files = receipt.get(&SOUND).clone();
        let before = evaluate(&Evidence::read(&files, None).unwrap());
        files.bytes.remove(REPORT);
        let journal = files.bytes.get_mut(JOURNAL).unwrap();
        let start = at.index(journal.len() - length);
        journal.drain(start..start + length);
        files.bytes.insert(SUMS.into(), seal_lines(&files).into());
        let after = evaluate(&Evidence::read(&files, None).unwrap());
        prop_assert!(after.verdict == Verdict::Rejected || after.probes == before.probes);
    }

    #[test]
    fn a_signature_holds_only_for_its_own_bytes(sums in any::<Vec<u8>>(), other in any::<Vec<u8>>()) {
        let key = Key::from_seed(1);
        let (signers, signature) = (key.as_only_signer(), key.sign(&sums).unwrap());
        prop_assert!(signers.verify(&sums, Some(signature.as_bytes())).is_ok());
        prop_assert_eq!(signers.verify(&other, Some(signature.as_bytes())).is_ok(), other == sums);
        prop_assert!(signers.verify(&sums, Some(&other)).is_err());
    }

    #[test]
    fn text_with_no_key_names_no_signer(text in "(\\PC{0,12}|[ \"=,\n]|ssh-ed25519|namespaces){0,12}") {
        prop_assert!(Signers::parse(&text, jiff::Timestamp::UNIX_EPOCH).is_err());
    }
}

/// The path and the refusals of each receipt in an archive of these files. Each holds up to 2 MiB of its stated size.
fn opened(files: &[(&str, u64)]) -> Vec<(PathBuf, String)> {
    let mut tar = tar::Builder::new(Vec::new());
    for &(path, size) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(size);
        tar.append_data(
            &mut header,
            path,
            std::io::repeat(0).take(size.min(2 << 20)),
        )
        .unwrap();
    }
    let all = read_archive(Path::new("a.tar.gz"), &*gzip(&tar.into_inner().unwrap()))
        .unwrap()
        .into_iter();
    all.map(|opened| {
        (
            opened.path.clone(),
            opened.files().unwrap().refused.concat(),
        )
    })
    .collect()
}

#[test]
fn an_archives_receipt_is_named_by_its_folder_only_among_several() {
    let whole = |path: &str| (PathBuf::from(path), String::new());
    assert_eq!(
        opened(&[("1/2/3/4/5/6/7/8/SHA256SUMS", 2 << 20)]),
        [whole("a.tar.gz")]
    );
    assert_eq!(
        opened(&[("one/SHA256SUMS", 0), ("two/SHA256SUMS", 0)]),
        [whole("a.tar.gz/one"), whole("a.tar.gz/two")]
    );
}

#[test]
fn each_limit_is_the_last_size_allowed() {
    assert!(
        opened(&[("1/2/3/4/5/6/7/8/9/SHA256SUMS", 0)])[0]
            .1
            .contains("nested too deep")
    );
    for (name, mib) in [(INPUTS, 128), (JOURNAL, 512)] {
        let is_over = |size: u64| {
            opened(&[(SUMS, 0), (name, size)])[0]
                .1
                .contains(&format!("is over {mib} MiB"))
        };
        assert!(!is_over(mib << 20) && is_over((mib << 20) + 1), "{name}");
    }
    let mut evidence = Evidence::default();
    evidence.read_journal(&vec![0; 64 << 20]);
    assert_eq!(evidence.bad_lines[0].1, "row 0 is cut short");
}
