//! What the unit tests share.

use std::path::{Path, PathBuf};

use proptest::test_runner::{Config, RngSeed};
use tenterhook_core::format::receipt::{Receipt, ReceiptFiles};

use crate::receipt::Opened;
use crate::run::Judged;

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The files of a receipt in the repository's `receipts` folder.
pub fn stored_files(name: &str) -> ReceiptFiles {
    Opened::folder(&stored_path(name)).files().unwrap()
}

/// A real receipt of the lifecycle, judged.
pub fn stored_lifecycle() -> Judged {
    let name = "lifecycle-embedded";
    let receipt = Receipt::read(&stored_files(name), None).unwrap();
    Judged::of(&receipt, stored_path(name))
}

fn stored_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("receipts")
        .join(name)
}
