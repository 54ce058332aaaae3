//! The cache folder: where it is, how concurrent runs share its entries, and how it is pruned.
//!
//! An entry is a folder with a lock file. Whoever uses it holds that lock shared; whoever removes it must
//! get the lock exclusively. The kernel drops a killed run's locks, so its leftovers can always be pruned.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use etcetera::BaseStrategy;

use crate::error::{Error, Result};
use crate::pin::Pin;
use crate::progress::Monitor;

pub(crate) const CLIENTS: &str = "clients";
pub(crate) const TOOLBOXES: &str = "toolboxes";
/// The toolboxes' files, by content. Each toolbox is a tree of hard links to these.
pub(crate) const OBJECTS: &str = "objects";
/// Small files that only save time: which toolbox fits this machine, and what was read back from an image.
const NOTES: &str = "notes";
/// Pins made on first use.
pub(crate) const PINS: &str = "pins";
const NOTE: &str = "note";
const WORK: &str = "work";
const TURNS: &str = "turns";
const LOCK: &str = ".tenterhook-lock";

/// A toolbox that no run has used for this long is pruned even without `all`.
const STALE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// The folder that holds verified clients and toolboxes between runs.
#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
}

/// One thing that takes up space.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Entry {
    /// `client`, `toolbox`, `leftover` or `image`.
    pub kind: &'static str,
    pub name: String,
    /// A file that several toolboxes share counts once.
    pub bytes: u64,
}

/// An entry that cannot be pruned while this value lives.
#[derive(Debug)]
pub(crate) struct Held {
    path: PathBuf,
    _lock: File,
}

/// A private folder on the cache's disk. It is removed on drop unless it has been published.
#[derive(Debug)]
pub(crate) struct Work(Option<Held>);

impl Cache {
    /// `TENTERHOOK_CACHE`, else `tenterhook` in the XDG cache folder. Nothing is created yet.
    pub fn locate() -> Result<Self> {
        if let Some(root) = std::env::var_os("TENTERHOOK_CACHE").filter(|root| !root.is_empty()) {
            return Ok(Self::at(root.into()));
        }
        let base = etcetera::choose_base_strategy().map_err(|_| {
            Error::unavailable(
                "there is no home folder to keep the cache in",
                "set TENTERHOOK_CACHE to a folder",
            )
        })?;
        Ok(Self::at(base.cache_dir().join("tenterhook")))
    }

    pub fn at(root: PathBuf) -> Self {
        Self {
            root: std::path::absolute(&root).unwrap_or(root),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Clients, toolboxes, and what killed runs left behind.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut counted = HashSet::new();
        let idle = |path: &Path| claim(path).is_some();
        let listed = self
            .folders()?
            .into_iter()
            .filter(|(kind, path)| *kind != "leftover" || idle(path));
        Ok(listed
            .map(|(kind, path)| describe(kind, &path, &mut counted))
            .collect())
    }

    /// Removes leftovers, clients other than `keep`, and toolboxes unused for a week; with `all`, every
    /// client and toolbox. Whatever a live run holds stays. Returns what was removed.
    pub fn prune(&self, keep: &[Pin], all: bool) -> Result<Vec<Entry>> {
        let (mut removed, mut counted) = (Vec::new(), HashSet::new());
        for (kind, path) in self.folders()? {
            let wanted = match kind {
                "client" => keep.iter().any(|pin| path.ends_with(pin.entry_name())),
                "toolbox" => !unused_for(&path, STALE),
                _ => false,
            };
            if wanted && !all {
                continue;
            }
            let Some(_claim) = claim(&path) else { continue };
            removed.push(describe(kind, &path, &mut counted));
            self.discard(&path)?;
        }
        self.sweep_objects();
        if all {
            let notes = fs::read_dir(self.root.join(NOTES))
                .into_iter()
                .flatten()
                .flatten()
                .map(|note| note.path());
            notes
                .filter(|note| has_ending(note, NOTE))
                .for_each(|note| drop(fs::remove_file(note)));
        }
        Ok(removed)
    }

    /// Removes the objects that no toolbox links to, unless a builder, whose objects have no link yet, is at work.
    fn sweep_objects(&self) {
        let Ok(objects) = fs::read_dir(self.root.join(OBJECTS)) else {
            return;
        };
        let Some(_turn) = self
            .turn_file(TOOLBOXES)
            .ok()
            .filter(|turn| turn.try_lock().is_ok())
        else {
            return;
        };
        for object in objects
            .flatten()
            .filter(|object| has_ending(&object.path(), "object"))
        {
            if object
                .metadata()
                .is_ok_and(|metadata| identity(&metadata).is_some_and(|id| id.links == 1))
            {
                let _ = fs::remove_file(object.path());
            }
        }
    }

    /// Only folders with our lock file count, so a cache that was pointed at other files never removes them.
    fn folders(&self) -> Result<Vec<(&'static str, PathBuf)>> {
        let mut found = Vec::new();
        for (kind, area) in [
            ("client", CLIENTS),
            ("toolbox", TOOLBOXES),
            ("leftover", WORK),
        ] {
            let area = self.root.join(area);
            match fs::read_dir(&area) {
                Ok(listing) => found.extend(listing.flatten().map(|entry| (kind, entry.path()))),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(Error::unreadable(&area, &error)),
            }
        }
        found.retain(|(_, path)| path.join(LOCK).is_file());
        found.sort();
        Ok(found)
    }

    /// A folder of the cache, created if need be.
    pub(crate) fn area(&self, area: &str) -> Result<PathBuf> {
        let path = self.root.join(area);
        fs::create_dir_all(&path).map_err(|error| self.unwritable(&error))?;
        Ok(path)
    }

    pub(crate) fn unwritable(&self, error: &io::Error) -> Error {
        let remedy = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "free some space, or set TENTERHOOK_CACHE to a folder on another disk"
            }
            _ => "set TENTERHOOK_CACHE to a folder that you can write to",
        };
        Error::unavailable(
            format!(
                "cannot write to the cache in {}: {error}",
                self.root.display()
            ),
            remedy,
        )
    }

    /// Holds an entry, if it exists.
    pub(crate) fn hold(&self, area: &str, name: &str) -> Option<Held> {
        Held::take(self.root.join(area).join(name), false).ok()
    }

    /// Holds an entry, which starts empty if it is new.
    pub(crate) fn hold_or_create(&self, area: &str, name: &str) -> Result<Held> {
        let path = self.area(area)?.join(name);
        let mut attempts = 0;
        loop {
            match fs::create_dir_all(&path).and_then(|()| Held::take(path.clone(), true)) {
                // A prune took the folder between its creation and the lock.
                Err(error) if error.kind() == io::ErrorKind::NotFound && attempts < 8 => {
                    attempts += 1
                }
                result => return result.map_err(|error| self.unwritable(&error)),
            }
        }
    }

    pub(crate) fn work(&self) -> Result<Work> {
        let held = self.hold_or_create(WORK, &random_name()?)?;
        Ok(Work(Some(held)))
    }

    /// Takes an entry out of sight at once. Its files go now, unless a live run still holds them.
    pub(crate) fn evict(&self, area: &str, name: &str) -> Result<()> {
        let aside = self.area(WORK)?.join(random_name()?);
        if fs::rename(self.root.join(area).join(name), &aside).is_ok() && claim(&aside).is_some() {
            let _ = remove(&aside);
        }
        Ok(())
    }

    /// Renames first, so that no run ever finds half an entry.
    fn discard(&self, path: &Path) -> Result<()> {
        let aside = self.area(WORK)?.join(random_name()?);
        fs::rename(path, &aside)
            .and_then(|()| remove(&aside))
            .map_err(|error| self.unwritable(&error))
    }

    /// Waits until nobody else is building `name`. The turn ends when the file is dropped.
    pub(crate) fn turn(&self, name: &str, monitor: &Monitor) -> Result<File> {
        let file = self.turn_file(name)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(self.unwritable(&error)),
                Err(TryLockError::WouldBlock) if monitor.interrupted() => {
                    return Err(Error::interrupted());
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            }
        }
    }

    fn turn_file(&self, name: &str) -> Result<File> {
        open_lock(&self.area(TURNS)?.join(name), true).map_err(|error| self.unwritable(&error))
    }

    /// Replaces a small file atomically.
    pub(crate) fn put(&self, area: &str, name: &str, bytes: &[u8]) -> Result<()> {
        let folder = self.area(area)?;
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(bytes)?;
            file.persist(folder.join(name))?;
            Ok(())
        };
        write().map_err(|error| self.unwritable(&error))
    }

    /// A note that is missing or damaged is simply not there.
    pub(crate) fn note<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(
            &fs::read(self.root.join(NOTES).join(name).with_extension(NOTE)).ok()?,
        )
        .ok()
    }

    pub(crate) fn keep_note(&self, name: &str, note: &impl serde::Serialize) -> Result<()> {
        self.put(
            NOTES,
            &format!("{name}.{NOTE}"),
            &serde_json::to_vec(note).map_err(Error::internal)?,
        )
    }
}

impl Held {
    fn take(path: PathBuf, create: bool) -> io::Result<Self> {
        let lock_path = path.join(LOCK);
        let lock = open_lock(&lock_path, create)?;
        lock.lock_shared()?;
        if identity(&lock.metadata()?) != identity(&fs::metadata(&lock_path)?) {
            return Err(io::ErrorKind::NotFound.into());
        }
        // The time of last use, for pruning.
        let _ = lock.set_modified(SystemTime::now());
        Ok(Self { path, _lock: lock })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

impl Work {
    pub(crate) fn path(&self) -> &Path {
        self.0
            .as_ref()
            .expect("only publishing, which consumes the folder, takes it")
            .path()
    }

    /// Makes the folder an entry, without letting go of it.
    pub(crate) fn publish(mut self, cache: &Cache, area: &str, name: &str) -> Result<Held> {
        let path = cache.area(area)?.join(name);
        fs::rename(self.path(), &path).map_err(|error| cache.unwritable(&error))?;
        let held = self.0.take().expect("a folder is published once");
        Ok(Held { path, ..held })
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        if let Some(held) = &self.0 {
            let _ = remove(held.path());
        }
    }
}

pub(crate) fn random_name() -> Result<String> {
    Ok(format!(
        "{:016x}",
        getrandom::u64().map_err(Error::internal)?
    ))
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|found| found == ending)
}

fn open_lock(path: &Path, create: bool) -> io::Result<File> {
    File::options()
        .read(true)
        .write(true)
        .create(create)
        .truncate(false)
        .open(path)
}

/// The exclusive lock on an entry that nobody holds.
fn claim(folder: &Path) -> Option<File> {
    open_lock(&folder.join(LOCK), false)
        .ok()
        .filter(|lock| lock.try_lock().is_ok())
}

/// The lock file goes last, so a removal that is cut short is still known as a leftover.
fn remove(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.file_name() != LOCK)
    {
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())
        } else {
            fs::remove_file(entry.path())
        }?;
    }
    fs::remove_dir_all(folder)
}

fn unused_for(folder: &Path, period: Duration) -> bool {
    let used = fs::metadata(folder.join(LOCK)).and_then(|metadata| metadata.modified());
    used.is_ok_and(|used| used.elapsed().is_ok_and(|idle| idle > period))
}

fn describe(kind: &'static str, path: &Path, counted: &mut HashSet<u64>) -> Entry {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    Entry {
        kind,
        name,
        bytes: size(path, counted),
    }
}

fn size(path: &Path, counted: &mut HashSet<u64>) -> u64 {
    let Ok(metadata) = fs::symlink_metadata(path) else {
        return 0;
    };
    if metadata.is_dir() {
        return fs::read_dir(path)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| size(&entry.path(), counted))
            .sum();
    }
    if identity(&metadata).is_none_or(|id| counted.insert(id.inode)) {
        metadata.len()
    } else {
        0
    }
}

#[derive(PartialEq)]
struct Identity {
    inode: u64,
    links: u64,
}

#[cfg(unix)]
fn identity(metadata: &fs::Metadata) -> Option<Identity> {
    use std::os::unix::fs::MetadataExt;
    Some(Identity {
        inode: metadata.ino(),
        links: metadata.nlink(),
    })
}

#[cfg(not(unix))]
fn identity(_: &fs::Metadata) -> Option<Identity> {
    None
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn cache() -> (tempfile::TempDir, Cache) {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(folder.path().join("caché with spaces"));
        (folder, cache)
    }

    fn names(entries: Vec<Entry>) -> Vec<String> {
        entries.into_iter().map(|entry| entry.name).collect()
    }

    #[test]
    fn what_a_live_run_holds_is_not_pruned() {
        let (_folder, cache) = cache();
        let (held, work) = (
            cache.hold_or_create(CLIENTS, "busy").unwrap(),
            cache.work().unwrap(),
        );
        assert_eq!(cache.prune(&[], true).unwrap(), []);
        assert!(held.path().is_dir() && work.path().is_dir());
        assert_eq!(names(cache.entries().unwrap()), ["busy"]);
    }

    #[test]
    fn pruning_keeps_named_clients_fresh_toolboxes_receipts_and_foreign_files() {
        let (_folder, cache) = cache();
        let pin = &crate::pin::built_in()[0];
        let plant = |area: &str, name: &str| {
            fs::create_dir_all(cache.root.join(area).join(name)).unwrap();
            File::create(cache.root.join(area).join(name).join(LOCK)).unwrap()
        };
        plant(CLIENTS, &pin.entry_name());
        plant(CLIENTS, "other");
        plant(TOOLBOXES, "fresh");
        plant(TOOLBOXES, "old")
            .set_modified(SystemTime::now() - 2 * STALE)
            .unwrap();
        plant(WORK, "killed");
        plant("receipts", "one");
        fs::create_dir(cache.root.join(CLIENTS).join("not ours")).unwrap();

        assert_eq!(
            names(cache.prune(std::slice::from_ref(pin), false).unwrap()),
            ["other", "killed", "old"]
        );
        assert_eq!(
            names(cache.prune(std::slice::from_ref(pin), true).unwrap()),
            [pin.entry_name(), "fresh".into()]
        );
        assert!(
            cache.root.join("receipts/one").is_dir()
                && cache.root.join("clients/not ours").is_dir()
        );
    }

    #[test]
    fn waiting_for_a_turn_can_be_interrupted() {
        let (_folder, cache) = cache();
        let monitor = Monitor::silent();
        let _first = cache.turn("build", &monitor).unwrap();
        monitor
            .interrupt
            .store(true, std::sync::atomic::Ordering::Relaxed);
        assert_eq!(
            cache.turn("build", &monitor).unwrap_err().kind(),
            crate::ErrorKind::Interrupted
        );
    }
}
