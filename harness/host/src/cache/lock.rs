//! The lock file in each entry of the cache: holding an entry, claiming it, and removing it.

use std::fs::{self, File, Metadata, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::rename::rename;
use crate::progress::Monitor;

const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub(super) const LOCK_FILE: &str = ".tenterhook-lock";

/// An entry that cannot be pruned while this value lives.
#[derive(Debug)]
pub(crate) struct HeldEntry {
    path: PathBuf,
    lock: File,
}

impl HeldEntry {
    /// Holds the entry at `path`, if there is one.
    pub(super) fn open(path: &Path, monitor: &Monitor) -> io::Result<Self> {
        let lock = open_lock(&path.join(LOCK_FILE))?;
        Self::hold(path, lock, monitor)
    }

    /// Holds the entry at `path`, which starts empty if it is new.
    pub(super) fn create(path: &Path, monitor: &Monitor) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        let lock = create_lock(&path.join(LOCK_FILE))?;
        Self::hold(path, lock, monitor)
    }

    fn hold(path: &Path, lock: File, monitor: &Monitor) -> io::Result<Self> {
        wait_for(path, monitor, || lock.try_lock_shared())?;
        // A prune may have removed the entry while this waited for its lock.
        if Inode::of(&lock.metadata()?) != Inode::of(&fs::metadata(path.join(LOCK_FILE))?) {
            return Err(io::ErrorKind::NotFound.into());
        }
        // Pruning reads this as the time of last use.
        let _ = lock.set_modified(SystemTime::now());
        Ok(Self {
            path: path.into(),
            lock,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

/// A private folder on the cache's disk. It is removed on drop unless it has been published.
#[derive(Debug)]
pub(crate) struct WorkFolder {
    /// Absent only once the folder has been moved.
    entry: Option<HeldEntry>,
}

impl WorkFolder {
    pub(super) fn new(entry: HeldEntry) -> Self {
        Self { entry: Some(entry) }
    }

    pub(crate) fn path(&self) -> &Path {
        self.entry
            .as_ref()
            .expect("only a move, which consumes the folder, takes its entry")
            .path()
    }

    /// Moves the folder to `path` for good, and holds it there.
    pub(super) fn move_to(mut self, path: PathBuf) -> io::Result<HeldEntry> {
        let entry = self.entry.take().expect("a folder is moved once");
        match move_locked(entry.lock, &entry.path, &path) {
            Ok(Some(lock)) => Ok(HeldEntry { path, lock }),
            Ok(None) => HeldEntry::open(&path, &Monitor::silent()),
            Err(error) => {
                let _ = remove_entry(&entry.path);
                Err(error)
            }
        }
    }
}

/// Moves an entry, and gives its lock back if that could be kept meanwhile.
///
/// Windows moves no folder in which a file is open. So there the lock is closed first, and the move
/// fails if anybody else has taken it.
pub(super) fn move_locked(lock: File, from: &Path, to: &Path) -> io::Result<Option<File>> {
    let kept = cfg!(unix).then_some(lock);
    rename(from, to)?;
    Ok(kept)
}

impl Drop for WorkFolder {
    fn drop(&mut self) {
        if let Some(entry) = &self.entry {
            let _ = remove_entry(entry.path());
        }
    }
}

/// Tries to lock `path` until that works. Where the run must stop first, the error wraps the
/// monitor's.
pub(super) fn wait_for(
    path: &Path,
    monitor: &Monitor,
    try_lock: impl Fn() -> Result<(), TryLockError>,
) -> io::Result<()> {
    let monitor = monitor.timed();
    loop {
        match try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {}
        }
        let activity = format!("waiting for another process to unlock {}", path.display());
        monitor.check_while(&activity).map_err(io::Error::other)?;
        std::thread::sleep(POLL_INTERVAL);
    }
}

fn open_lock(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

/// Opens a lock file, and creates it if need be.
pub(super) fn create_lock(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
}

pub(super) fn is_entry(folder: &Path) -> bool {
    folder.join(LOCK_FILE).is_file()
}

/// The exclusive lock on an entry, if nobody holds it.
pub(super) fn claim(entry: &Path) -> Option<File> {
    let lock = open_lock(&entry.join(LOCK_FILE)).ok()?;
    lock.try_lock().ok()?;
    Some(lock)
}

/// How long ago a run last took hold of the entry.
pub(super) fn idle_time(entry: &Path) -> Option<Duration> {
    let lock = fs::metadata(entry.join(LOCK_FILE)).ok()?;
    lock.modified().ok()?.elapsed().ok()
}

/// The lock file goes last, so a removal that is cut short is still known as a leftover.
pub(super) fn remove_entry(entry: &Path) -> io::Result<()> {
    for child in fs::read_dir(entry)?.flatten() {
        if child.file_name() == LOCK_FILE {
            continue;
        }
        if child.file_type()?.is_dir() {
            fs::remove_dir_all(child.path())?;
        } else {
            fs::remove_file(child.path())?;
        }
    }
    fs::remove_dir_all(entry)
}

/// Which file a path leads to, and how many paths lead there. Only Unix tells.
#[derive(PartialEq)]
pub(super) struct Inode {
    pub number: u64,
    pub links: u64,
}

impl Inode {
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        Some(Self {
            number: metadata.ino(),
            links: metadata.nlink(),
        })
    }

    #[cfg(not(unix))]
    pub fn of(_: &Metadata) -> Option<Self> {
        None
    }
}
