//! Obtaining and resolving, on a small archive. Nothing here calls npm.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tenterhook_core::client::Releases;
use tenterhook_core::format::pin::{Origin, Pin};
use tenterhook_core::util::digest::sha256;

use super::resolve::{pin_on_first_use, stable_versions};
use super::*;
use crate::builtin;
use crate::cache::Cache;
use crate::error::{ErrorKind, Result};
use crate::platform::Platform;
use crate::progress::Monitor;

const PROGRAM: &[u8] = b"the client's bytes";
const VERSION: &str = "1.2.3";
const RELEASES: Releases = Releases {
    index: "sample",
    package: |version, _| format!("sample@{version}"),
    member: |_| "package/sample".into(),
};

struct Fixture {
    _folder: tempfile::TempDir,
    archive: PathBuf,
    pins_folder: PathBuf,
    /// The cache in which `pin` was made on first use.
    warm: Cache,
    cold: Cache,
    pin: Pin,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let archive = folder.path().join("a café.tgz");
        write_archive(&archive);
        let warm = Cache::at(folder.path().join("warm"));
        let sri = archive::measure(&archive, &Monitor::silent()).unwrap().sri;
        Self {
            pin: pin_archive(&archive, &sri, &warm).unwrap(),
            archive,
            pins_folder: folder.path().join("pins"),
            warm,
            cold: Cache::at(folder.path().join("cold")),
            _folder: folder,
        }
    }

    fn obtain(&self, cache: &Cache) -> Result<CachedClient> {
        obtain(&self.pin, Some(&self.archive), cache, &Monitor::silent())
    }

    fn request(&self) -> Request<'_> {
        Request {
            client: "sample",
            releases: &RELEASES,
            version: VERSION,
            platform: Platform::LinuxX64,
            pins_folder: &self.pins_folder,
            locked: false,
            archive: None,
        }
    }

    fn resolve(&self, request: &Request) -> Result<(Pin, Origin)> {
        resolve(request, &self.warm, &Monitor::silent())
    }

    /// Both caches must refuse an archive of these bytes, for the reason that `word` names.
    fn assert_archive_is_refused(&self, bytes: &[u8], word: &str) {
        fs::write(&self.archive, bytes).unwrap();
        for cache in [&self.cold, &self.warm] {
            let error = self.obtain(cache).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Input);
            assert!(error.cause().contains(word), "{error}");
        }
    }
}

fn write_archive(path: &Path) {
    let gzip = GzEncoder::new(File::create(path).unwrap(), Compression::fast());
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
}

fn pin_archive(archive: &Path, published_sri: &str, cache: &Cache) -> Result<Pin> {
    let request = Request {
        client: "sample",
        releases: &RELEASES,
        version: VERSION,
        platform: Platform::LinuxX64,
        pins_folder: Path::new("unused"),
        locked: false,
        archive: Some(archive),
    };
    pin_on_first_use(&request, published_sri, cache, &Monitor::silent())
}

#[test]
fn a_pin_made_on_first_use_has_the_digest_of_the_whole_archive() {
    let fixture = Fixture::new();
    let bytes = fs::read(&fixture.archive).unwrap();
    assert_eq!(fixture.pin.archive.sha256, sha256(bytes));
}

#[test]
fn the_cached_executable_is_private_and_not_executable() {
    let fixture = Fixture::new();
    let client = fixture.obtain(&fixture.cold).unwrap();
    let mode = client.path().metadata().unwrap().permissions().mode();
    assert_eq!(fs::read(client.path()).unwrap(), PROGRAM);
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn any_changed_or_missing_byte_of_an_archive_is_bad_input_in_a_cold_or_warm_cache() {
    let fixture = Fixture::new();
    let whole = fs::read(&fixture.archive).unwrap();
    for at in (0..whole.len()).step_by(5) {
        let mut altered = whole.clone();
        altered[at] ^= 1;
        fixture.assert_archive_is_refused(&altered, "altered");
        fixture.assert_archive_is_refused(&whole[..at], "truncated");
    }
    for entry in fixture.cold.entries().unwrap() {
        assert_eq!(entry.bytes, 0);
    }
}

#[test]
fn each_digest_of_a_pin_is_checked() {
    let edits: [fn(&mut Pin); 4] = [
        |pin| pin.archive.sha256 = "0".repeat(64),
        |pin| pin.archive.sri = builtin::pins()[0].archive.sri.clone(),
        |pin| pin.executable.sha256 = "0".repeat(64),
        |pin| pin.executable.member = "package/other".into(),
    ];
    for edit in edits {
        let mut fixture = Fixture::new();
        edit(&mut fixture.pin);
        let error = fixture.obtain(&fixture.cold).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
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
                for _ in 0..10 {
                    assert!(fixture.obtain(&fixture.cold).unwrap().is_intact());
                }
            });
        }
        for _ in 0..40 {
            fixture.cold.prune(&[], true).unwrap();
        }
    });
}

#[test]
fn an_archive_without_the_published_sri_is_not_pinned() {
    let fixture = Fixture::new();
    let other_sri = &builtin::pins()[0].archive.sri;
    let error = pin_archive(&fixture.archive, other_sri, &fixture.cold).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
    assert_eq!(fixture.cold.entries().unwrap(), []);
}

#[test]
fn locked_refuses_a_first_use_pin_until_it_is_written() {
    let fixture = Fixture::new();
    let unlocked = fixture.request();
    let locked = Request {
        locked: true,
        ..unlocked
    };
    assert_eq!(
        fixture.resolve(&unlocked).unwrap(),
        (fixture.pin.clone(), Origin::FirstUse)
    );
    assert_eq!(
        fixture.resolve(&locked).unwrap_err().kind(),
        ErrorKind::Input
    );

    write(&fixture.pin, &fixture.pins_folder).unwrap();
    assert_eq!(
        fixture.resolve(&locked).unwrap(),
        (fixture.pin.clone(), Origin::File)
    );
}

#[test]
fn a_different_pin_file_is_never_overwritten() {
    let fixture = Fixture::new();
    let path = write(&fixture.pin, &fixture.pins_folder).unwrap();
    assert_eq!(write(&fixture.pin, &fixture.pins_folder).unwrap(), path);
    let before = fs::read(&path).unwrap();

    let mut other = fixture.pin.clone();
    other.archive.size += 1;
    let error = write(&other, &fixture.pins_folder).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn a_version_cannot_be_a_path_a_range_or_an_option() {
    let fixture = Fixture::new();
    for version in ["../1.2.3", "1.2", "^1.2.3", "--help", ""] {
        let request = Request {
            version,
            ..fixture.request()
        };
        let error = fixture.resolve(&request).unwrap_err();
        assert_eq!(error.cause(), format!("{version:?} is not a version"));
    }
}

#[test]
fn published_versions_are_stable_and_ascending() {
    let listed = ["2.1.10", "2.1.9", "2.1.9-linux-x64", "3.0.0-alpha.1"].map(String::from);
    assert_eq!(stable_versions(&listed), ["2.1.9", "2.1.10"]);
}
