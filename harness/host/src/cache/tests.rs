//! Pruning and taking turns, in a cache of empty entries.

use std::fs::{self, File};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::lock::LOCK_FILE;
use super::prune::STALE_AFTER;
use super::{Area, Cache, Entry};
use crate::builtin;
use crate::error::ErrorKind;
use crate::progress::Monitor;

fn cache_in(folder: &TempDir) -> Cache {
    Cache::at(folder.path().join("caché with spaces"))
}

fn names(entries: Vec<Entry>) -> Vec<String> {
    entries.into_iter().map(|entry| entry.name).collect()
}

/// Makes an entry that nobody holds, and gives its lock file.
fn make_entry(path: &Path) -> File {
    fs::create_dir_all(path).unwrap();
    File::create(path.join(LOCK_FILE)).unwrap()
}

#[test]
fn what_a_live_run_holds_is_not_pruned() {
    let folder = tempfile::tempdir().unwrap();
    let cache = cache_in(&folder);
    let held = cache.hold_or_create(Area::Clients, "busy").unwrap();
    let work = cache.work_folder().unwrap();

    assert_eq!(cache.prune(&[], true).unwrap(), []);
    assert!(held.path().is_dir());
    assert!(work.path().is_dir());
    assert_eq!(names(cache.entries().unwrap()), ["busy"]);
}

#[test]
fn pruning_keeps_pinned_clients_fresh_toolboxes_receipts_and_foreign_files() {
    let folder = tempfile::tempdir().unwrap();
    let cache = cache_in(&folder);
    let root = cache.root();
    let pins = &builtin::pins()[..1];
    let pinned = pins[0].entry_name();
    make_entry(&root.join("clients").join(&pinned));
    for path in [
        "clients/other",
        "toolboxes/fresh",
        "work/killed",
        "receipts/one",
    ] {
        make_entry(&root.join(path));
    }
    let long_ago = SystemTime::now() - 2 * STALE_AFTER;
    make_entry(&root.join("toolboxes/old"))
        .set_modified(long_ago)
        .unwrap();
    fs::create_dir(root.join("clients/not ours")).unwrap();

    assert_eq!(
        names(cache.prune(pins, false).unwrap()),
        ["other", "killed", "old"]
    );
    assert_eq!(names(cache.prune(pins, true).unwrap()), [&pinned, "fresh"]);
    assert!(root.join("receipts/one").is_dir());
    assert!(root.join("clients/not ours").is_dir());
}

#[test]
fn waiting_for_a_turn_can_be_interrupted() {
    let folder = tempfile::tempdir().unwrap();
    let cache = cache_in(&folder);
    let monitor = Monitor::silent();
    let _first = cache.wait_for_turn("build", &monitor).unwrap();
    monitor.interrupt.store(true, Ordering::Relaxed);

    let error = cache.wait_for_turn("build", &monitor).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
}

#[test]
fn waiting_for_a_turn_or_a_claimed_entry_ends_at_the_deadline() {
    let folder = tempfile::tempdir().unwrap();
    let cache = cache_in(&folder);
    let monitor = Monitor {
        deadline: Some(Duration::from_millis(1)),
        ..Monitor::silent()
    };
    let _first = cache.wait_for_turn("build", &monitor).unwrap();

    let error = cache.wait_for_turn("build", &monitor).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);

    let claim = make_entry(&cache.area_path(Area::Clients).join("claimed"));
    claim.lock().unwrap();
    let cache = cache.watched_by(&monitor);
    let error = cache.hold_or_create(Area::Clients, "claimed").unwrap_err();
    assert!(error.remedy().contains("--deadline"));
}

#[test]
fn a_shared_archive_goes_with_the_last_group_that_has_it() {
    let folder = tempfile::tempdir().unwrap();
    let cache = cache_in(&folder);
    let entry = cache.area_path(Area::Packages).join("group");
    let lock = make_entry(&entry);
    let shared = cache.create_area(Area::Archives).unwrap().join("a.object");
    fs::write(&shared, "archive").unwrap();
    fs::hard_link(&shared, entry.join("archive")).unwrap();

    cache.prune(&[], false).unwrap();
    assert!(shared.exists());
    lock.set_modified(SystemTime::now() - 2 * STALE_AFTER)
        .unwrap();
    assert_eq!(names(cache.prune(&[], false).unwrap()), ["group"]);
    assert!(!shared.exists());
}
