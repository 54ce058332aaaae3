//! The repository's own files, and the settings of property tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use proptest::test_runner::{Config, RngSeed};

use crate::format::built_ins::BuiltIns;
use crate::format::pin::Pin;

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

/// The entries of one of the repository's folders, in order.
pub fn entries_of(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(repository(folder)).unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// What the host embeds.
pub fn built_ins() -> &'static BuiltIns {
    static BUILT_INS: LazyLock<BuiltIns> = LazyLock::new(|| {
        let released = fs::read(repository("fixtures/builtin/released.json")).unwrap();
        let mut built_ins: BuiltIns = serde_json::from_slice(&released).unwrap();
        for path in entries_of("pins") {
            if path.extension().is_some_and(|ending| ending == "toml") {
                built_ins
                    .pins
                    .push(Pin::parse(&fs::read_to_string(path).unwrap()).unwrap());
            }
        }
        built_ins
    });
    &BUILT_INS
}
