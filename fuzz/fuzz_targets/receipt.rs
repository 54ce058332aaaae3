//! Splices bytes into a stored receipt, seals it again so that the digests hold, and replays it.
//!
//! The input is: which receipt, which file, three bytes of position, how many bytes to drop there, and what to insert.

#![no_main]

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use sha2::{Digest, Sha256};
use tenterhook::{Probe, Verdict};

/// The journal is most of a receipt, so it is chosen more often.
const TARGETS: [&str; 12] = [
    "journal.jsonl",
    "journal.jsonl",
    "journal.jsonl",
    "journal.jsonl",
    "journal.jsonl",
    "inputs.json",
    "inputs.json",
    "report.json",
    "execution.json",
    "container.json",
    "image.json",
    "readback.json",
];

struct Sound {
    files: BTreeMap<&'static str, Vec<u8>>,
    /// Promised only for a built-in scenario.
    probes: Option<Vec<Probe>>,
}

static STORED: LazyLock<Vec<Sound>> = LazyLock::new(|| {
    let read = |(path, is_built_in): (&str, bool)| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path);
        let files = TARGETS
            .into_iter()
            .map(|file| (file, fs::read(folder.join(file)).unwrap()))
            .collect();
        Sound {
            files,
            probes: is_built_in.then(|| tenterhook::replay(&folder, None).unwrap().probes),
        }
    };
    let smallest = [
        ("receipts/flag-lane", true),
        ("fixtures/redacted/flag-lane-codex", true),
        ("fixtures/redacted/check-claude-code", false),
        ("fixtures/redacted/project-codex", false),
    ];
    smallest.map(read).into()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [receipt, file, a, b, c, dropped, inserted @ ..] = data else {
        return;
    };
    let sound = &STORED[usize::from(*receipt) % STORED.len()];
    let mut files = sound.files.clone();
    let target = TARGETS[usize::from(*file) % TARGETS.len()];
    // The stored report would give away an edit that the rules themselves must catch.
    files.retain(|name, _| *name != "report.json" || *name == target);
    let bytes = files.get_mut(target).unwrap();
    let start = u32::from_le_bytes([*a, *b, *c, 0]) as usize % bytes.len();
    bytes.splice(
        start..bytes.len().min(start + usize::from(*dropped)),
        inserted.iter().copied(),
    );

    let (folder, mut sums) = (tempfile::tempdir().unwrap(), String::new());
    for (name, bytes) in &files {
        fs::write(folder.path().join(name), bytes).unwrap();
        sums += &format!("{}  {name}\n", hex::encode(Sha256::digest(bytes)));
    }
    fs::write(folder.path().join("SHA256SUMS"), sums).unwrap();
    match tenterhook::replay(folder.path(), None) {
        Ok(report) => assert!(
            report.verdict != Verdict::Pass
                || sound
                    .probes
                    .as_ref()
                    .is_none_or(|probes| report.probes == *probes)
        ),
        Err(error) => assert!(error.to_string().contains("format version"), "{error}"),
    }
});
