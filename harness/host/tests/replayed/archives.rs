//! Receipts in a `.tar.gz`, sound or made to do harm.

use std::fs::{self, File};

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::EntryType::{self, Fifo, GNULongName, Link, Regular, Symlink};

use crate::support::{Exit, Ran, Scratch};

/// An entry that no archive of receipts may hold.
struct BadEntry {
    name: &'static str,
    kind: EntryType,
    /// The size that its header claims.
    claimed_size: u64,
    /// How many bytes follow the header.
    real_size: usize,
}

const fn empty_entry(name: &'static str, kind: EntryType) -> BadEntry {
    BadEntry {
        name,
        kind,
        claimed_size: 0,
        real_size: 0,
    }
}

const BAD_ENTRIES: [BadEntry; 11] = [
    empty_entry("receipt/../../escaped", Regular),
    empty_entry("/absolute", Regular),
    empty_entry("a/b/c/d/e/f/g/h/i/j/k", Regular),
    empty_entry("receipt/SHA256SUMS.sig", Symlink),
    empty_entry("receipt/SHA256SUMS.sig", Link),
    empty_entry("receipt/SHA256SUMS.sig", Fifo),
    empty_entry("receipt/journal.jsonl", Regular),
    empty_entry("receipt/notes.txt", Regular),
    empty_entry("receipt/more/notes.txt", Regular),
    BadEntry {
        name: "elsewhere/large",
        kind: Regular,
        claimed_size: 1 << 40,
        real_size: 1,
    },
    BadEntry {
        name: "././@LongLink",
        kind: GNULongName,
        claimed_size: 1 << 29,
        real_size: 2 << 20,
    },
];

/// Packs the sound receipt and then the entry, and replays the archive.
fn replay_with(scratch: &Scratch, entry: &BadEntry) -> Ran {
    let mut header = tar::Header::new_gnu();
    // `set_path` would refuse some of these names.
    header.as_old_mut().name[..entry.name.len()].copy_from_slice(entry.name.as_bytes());
    header.set_entry_type(entry.kind);
    header.set_size(entry.claimed_size);
    header.set_cksum();
    let content = vec![b'a'; entry.real_size];

    let file = File::create(scratch.path("a.tar.gz")).unwrap();
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::fast()));
    let receipt = scratch.path("receipt");
    archive.append_dir_all("receipt", receipt).unwrap();
    archive.append(&header, content.as_slice()).unwrap();
    archive.into_inner().unwrap().finish().unwrap();
    scratch.run("replay a.tar.gz --json")
}

fn replay_cut_short(scratch: &Scratch) -> Ran {
    scratch.shell("tar -czf a.tar.gz receipt; truncate -s -4 a.tar.gz");
    scratch.run("replay a.tar.gz --json")
}

#[test]
fn an_archive_replays_like_its_folder() {
    let scratch = Scratch::with_receipt();
    let observed = scratch.run("replay receipt --json").observed();
    let long_name = "long-name-".repeat(20);
    scratch.shell(&format!(
        "mkdir both; cp -R receipt both/{long_name}; cp -R receipt both/other"
    ));
    for (packed, receipts) in [
        ("receipt", 1),
        ("-C receipt .", 1),
        ("both", 2),
        ("--format=pax both", 2),
    ] {
        scratch.shell(&format!("tar -czf a.tar.gz {packed}"));
        let ran = scratch.run("replay a.tar.gz --json").exits(Exit::Pass);
        assert_eq!(ran.observed(), vec![observed.as_str(); receipts].join(" "));
    }
}

#[test]
fn an_archive_with_a_bad_entry_is_rejected_and_nothing_is_unpacked() {
    let scratch = Scratch::with_receipt();
    for entry in &BAD_ENTRIES {
        let ran = replay_with(&scratch, entry).exits(Exit::Rejected);
        assert_eq!(ran.rules()[0], "receipt-sealed", "{}", entry.name);
        assert_eq!(fs::read_dir(scratch.root()).unwrap().count(), 2);
    }
}

#[test]
fn an_archive_that_is_cut_short_is_rejected() {
    let ran = replay_cut_short(&Scratch::with_receipt()).exits(Exit::Rejected);
    assert_eq!(ran.rules()[0], "receipt-sealed");
}

#[test]
fn what_a_desktop_leaves_in_a_receipt_changes_no_verdict() {
    let scratch = Scratch::with_receipt();
    scratch.shell(
        "touch receipt/.DS_Store receipt/._journal.jsonl receipt/Thumbs.db ._a.tar.gz
        tar -czf a.tar.gz receipt",
    );
    let verdicts = scratch.run("replay . --json").exits(Exit::Pass).verdicts();
    assert_eq!(verdicts.len(), 2);
    scratch.shell("echo >>receipt/journal.jsonl");
    scratch.run("replay receipt").exits(Exit::Rejected);
}

mod wording {
    use super::*;

    #[test]
    fn of_bad_archives() {
        let scratch = Scratch::with_receipt();
        let mut text = String::new();
        for entry in &BAD_ENTRIES {
            text += &format!("# {} ({:?})\n", entry.name, entry.kind);
            text += &replay_with(&scratch, entry).findings_as_text();
        }
        text += "# cut short\n";
        text += &replay_cut_short(&scratch).findings_as_text();
        insta::assert_snapshot!(text);
    }
}
