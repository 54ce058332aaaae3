//! Obtaining and resolving, on a small archive. Nothing here calls npm.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::*;
use crate::ErrorKind;
use crate::cache::Cache;
use crate::error::Result;
use crate::progress::Monitor;

const PROGRAM: &[u8] = b"the client's bytes";
const SOURCE: Source = Source {
    client: "sample",
    index: "sample",
    package: |version, _| format!("sample@{version}"),
    member: |_| "package/sample".into(),
};

struct Fixture {
    folder: tempfile::TempDir,
    archive: PathBuf,
    /// The cache in which `pin` was made on first use.
    warm: Cache,
    cold: Cache,
    pin: Pin,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let archive = folder.path().join("a café.tgz");
        let gzip = flate2::write::GzEncoder::new(
            fs::File::create(&archive).unwrap(),
            flate2::Compression::fast(),
        );
        let mut builder = tar::Builder::new(gzip);
        for (name, bytes) in [
            ("package/README.md", &b"words"[..]),
            ("package/sample", PROGRAM),
        ] {
            let mut header = tar::Header::new_ustar();
            header.set_size(bytes.len() as u64);
            builder.append_data(&mut header, name, bytes).unwrap();
        }
        builder.into_inner().unwrap().finish().unwrap();
        let (warm, cold) = (
            Cache::at(folder.path().join("warm")),
            Cache::at(folder.path().join("cold")),
        );
        let sri = archive::read(&archive, None, &warm, &Monitor::silent())
            .unwrap()
            .archive
            .sri;
        let pin = resolve::first_use(
            &SOURCE,
            "1.2.3",
            &sri,
            Some(&archive),
            &warm,
            &Monitor::silent(),
        )
        .unwrap();
        Self {
            folder,
            archive,
            warm,
            cold,
            pin,
        }
    }

    fn obtain(&self, cache: &Cache) -> Result<CachedClient> {
        obtain(&self.pin, Some(&self.archive), cache, &Monitor::silent())
    }

    fn resolve(&self, version: &str, locked: bool) -> Result<(Pin, Origin)> {
        let request = Request {
            source: &SOURCE,
            version,
            pins_folder: &self.folder.path().join("pins"),
            locked,
            archive: None,
        };
        resolve(&request, &self.warm, &Monitor::silent())
    }
}

#[test]
fn the_cached_executable_is_private_and_not_executable() {
    let fixture = Fixture::new();
    let client = fixture.obtain(&fixture.cold).unwrap();
    assert_eq!(fs::read(client.path()).unwrap(), PROGRAM);
    assert_eq!(
        client.path().metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(
        fixture.pin.archive.sha256,
        crate::digest::sha256(fs::read(&fixture.archive).unwrap())
    );
}

#[test]
fn any_changed_or_missing_byte_of_an_archive_is_bad_input_in_a_cold_or_warm_cache() {
    let fixture = Fixture::new();
    let whole = fs::read(&fixture.archive).unwrap();
    for at in (0..whole.len()).step_by(5) {
        let mut altered = whole.clone();
        altered[at] ^= 1;
        for (bytes, word) in [(&altered[..], "altered"), (&whole[..at], "truncated")] {
            fs::write(&fixture.archive, bytes).unwrap();
            for cache in [&fixture.cold, &fixture.warm] {
                let error = fixture.obtain(cache).unwrap_err();
                assert!(
                    error.kind() == ErrorKind::Input && error.to_string().contains(word),
                    "{error}"
                );
            }
        }
    }
    assert!(
        fixture
            .cold
            .entries()
            .unwrap()
            .iter()
            .all(|entry| entry.bytes == 0)
    );
}

#[test]
fn each_digest_of_a_pin_is_checked() {
    let edits: [fn(&mut Pin); 4] = [
        |pin| pin.archive.sha256 = "0".repeat(64),
        |pin| pin.archive.sri = built_in()[0].archive.sri.clone(),
        |pin| pin.executable.sha256 = "0".repeat(64),
        |pin| pin.executable.member = "package/other".into(),
    ];
    for edit in edits {
        let mut fixture = Fixture::new();
        edit(&mut fixture.pin);
        assert_eq!(
            fixture.obtain(&fixture.cold).unwrap_err().kind(),
            ErrorKind::Input
        );
    }
}

#[test]
fn a_damaged_entry_is_rebuilt() {
    let fixture = Fixture::new();
    let client = fixture.obtain(&fixture.warm).unwrap();
    fs::write(client.path(), PROGRAM.to_ascii_uppercase()).unwrap();
    assert!(!client.is_intact());
    client.repair(&fixture.warm, &Monitor::silent()).unwrap();
    assert!(client.is_intact());
    fs::write(client.path(), "short").unwrap();
    assert!(fixture.obtain(&fixture.warm).unwrap().is_intact());
}

#[test]
fn concurrent_runs_fill_a_cold_cache_while_it_is_pruned() {
    let fixture = Fixture::new();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..10).for_each(|_| assert!(fixture.obtain(&fixture.cold).unwrap().is_intact()))
            });
        }
        (0..40).for_each(|_| drop(fixture.cold.prune(&[], true).unwrap()));
    });
}

#[test]
fn an_archive_without_the_published_sri_is_not_pinned() {
    let Fixture {
        folder: _folder,
        archive,
        cold,
        ..
    } = Fixture::new();
    let sri = &built_in()[0].archive.sri;
    let error = resolve::first_use(
        &SOURCE,
        "1.2.3",
        sri,
        Some(&archive),
        &cold,
        &Monitor::silent(),
    )
    .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
    assert_eq!(cold.entries().unwrap(), []);
}

#[test]
fn locked_refuses_a_first_use_pin_until_it_is_written() {
    let fixture = Fixture::new();
    assert_eq!(
        fixture.resolve("1.2.3", false).unwrap(),
        (fixture.pin.clone(), Origin::FirstUse)
    );
    assert_eq!(
        fixture.resolve("1.2.3", true).unwrap_err().kind(),
        ErrorKind::Input
    );
    write(&fixture.pin, &fixture.folder.path().join("pins")).unwrap();
    assert_eq!(
        fixture.resolve("1.2.3", true).unwrap(),
        (fixture.pin.clone(), Origin::File)
    );
}

#[test]
fn a_different_pin_file_is_never_overwritten() {
    let Fixture {
        folder, mut pin, ..
    } = Fixture::new();
    let path = write(&pin, folder.path()).unwrap();
    assert_eq!(write(&pin, folder.path()).unwrap(), path);
    let before = fs::read(&path).unwrap();
    pin.archive.size += 1;
    assert_eq!(
        write(&pin, folder.path()).unwrap_err().kind(),
        ErrorKind::Input
    );
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn a_version_cannot_be_a_path_a_range_or_an_option() {
    let fixture = Fixture::new();
    for version in ["../1.2.3", "1.2", "^1.2.3", "--help", ""] {
        assert!(
            fixture
                .resolve(version, false)
                .unwrap_err()
                .to_string()
                .ends_with("is not a version"),
            "{version}"
        );
    }
}

#[test]
fn published_versions_are_stable_and_ascending() {
    let listed = serde_json::json!(["2.1.10", "2.1.9", "2.1.9-linux-x64", "3.0.0-alpha.1"]);
    assert_eq!(resolve::stable_versions(&listed), ["2.1.9", "2.1.10"]);
    assert_eq!(resolve::stable_versions(&"1.0.0".into()), ["1.0.0"]);
}
