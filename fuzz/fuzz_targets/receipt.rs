//! Splices bytes into a stored receipt, seals it again so that the digests hold, and replays it.
//!
//! Nothing may panic. A built-in scenario that still passes must have the probes that it had.

#![no_main]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tenterhook_core::format::built_ins::BuiltIns;
use tenterhook_core::format::pin::Pin;
use tenterhook_core::format::receipt::{
    CONTAINER, EXECUTION, IMAGE, INPUTS, JOURNAL, READBACK, REPORT, Receipt, ReceiptFiles,
};
use tenterhook_core::replay;
use tenterhook_core::report::Report;
use tenterhook_core::rules::Verdict;

/// The smallest receipts of each kind.
const FOLDERS: [&str; 4] = [
    "receipts/flag-lane",
    "fixtures/redacted/flag-lane-codex",
    "fixtures/redacted/check-claude-code",
    "fixtures/redacted/project-codex",
];

/// The journal is most of a receipt, so it is chosen more often.
const FILES: [&str; 12] = [
    JOURNAL, JOURNAL, JOURNAL, JOURNAL, JOURNAL, INPUTS, INPUTS, REPORT, EXECUTION, CONTAINER,
    IMAGE, READBACK,
];

static BUILT_INS: LazyLock<BuiltIns> = LazyLock::new(read_built_ins);
static STORED: LazyLock<[Stored; FOLDERS.len()]> = LazyLock::new(|| FOLDERS.map(Stored::read));

struct Stored {
    files: ReceiptFiles,
    report: Report,
}

/// The fuzzer's input, read as one edit of one file.
struct Splice<'a> {
    stored: &'static Stored,
    file: &'static str,
    position: usize,
    bytes_dropped: usize,
    inserted: &'a [u8],
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| replay_spliced(data));

fn replay_spliced(data: &[u8]) {
    let Some(splice) = Splice::parse(data) else {
        return;
    };
    let Some(report) = report_on(&splice.apply()) else {
        return;
    };
    let sound = &splice.stored.report;
    if sound.built_in && report.verdict == Verdict::Pass {
        assert_eq!(report.probes, sound.probes);
    }
}

/// `None` if the receipt claims a later format, and so gets no verdict.
fn report_on(files: &ReceiptFiles) -> Option<Report> {
    let receipt = Receipt::read(files, None).ok()?;
    Some(replay::report(&receipt, &BUILT_INS))
}

impl<'a> Splice<'a> {
    fn parse(data: &'a [u8]) -> Option<Self> {
        let [receipt, file, low, middle, high, dropped, inserted @ ..] = data else {
            return None;
        };
        Some(Self {
            stored: &STORED[usize::from(*receipt) % STORED.len()],
            file: FILES[usize::from(*file) % FILES.len()],
            position: u32::from_le_bytes([*low, *middle, *high, 0]) as usize,
            bytes_dropped: usize::from(*dropped),
            inserted,
        })
    }

    fn apply(&self) -> ReceiptFiles {
        let mut files = self.stored.files.clone();
        // The stored report would give away an edit that the rules themselves must catch.
        if self.file != REPORT {
            files.bytes.remove(REPORT);
        }
        let bytes = files.bytes.get_mut(self.file).unwrap();
        let start = self.position % bytes.len();
        let end = bytes.len().min(start + self.bytes_dropped);
        bytes.splice(start..end, self.inserted.iter().copied());
        files.seal();
        files
    }
}

impl Stored {
    fn read(folder: &str) -> Self {
        let mut files = ReceiptFiles::default();
        for name in FILES {
            let bytes = fs::read(repository(folder).join(name)).unwrap();
            files.bytes.insert(name.into(), bytes);
        }
        files.seal();
        let report = report_on(&files).unwrap();
        // Were it rejected already, no edit of it could pass, and the fuzzer would show nothing.
        assert_ne!(report.verdict, Verdict::Rejected, "{folder}");
        Self { files, report }
    }
}

/// What the executable embeds.
fn read_built_ins() -> BuiltIns {
    let released = fs::read(repository("fixtures/builtin/released.json")).unwrap();
    let mut built_ins: BuiltIns = serde_json::from_slice(&released).unwrap();
    for entry in fs::read_dir(repository("pins")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|ending| ending == "toml") {
            let text = fs::read_to_string(path).unwrap();
            built_ins.pins.push(Pin::parse(&text).unwrap());
        }
    }
    built_ins
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}
