//! Where the cache is, and how a run reads it and adds to it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::lock::{self, HeldEntry, WorkFolder};
use super::rename::rename;
use crate::error::{Error, Result};
use crate::progress::Monitor;

/// The turn of whoever builds a toolbox. Objects are swept only while nobody has it.
pub(crate) const TOOLBOX_TURN: &str = "toolboxes";
pub(crate) const OBJECT_EXTENSION: &str = "object";
pub(super) const NOTE_EXTENSION: &str = "note";

/// How often a new entry is made again after a prune has taken it.
const CREATE_RETRIES: u32 = 8;

/// A folder at the top of the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Area {
    /// An entry for each verified client.
    Clients,
    /// An entry for each toolbox, which is made of hard links to objects.
    Toolboxes,
    /// An entry for each pinned part of a toolbox, unpacked.
    Layers,
    /// The toolboxes' files, named by their content.
    Objects,
    /// An entry for each group of a plugin's packages, with all that it depends on.
    Packages,
    /// A further link to each npm archive in those entries, named by its digest, so that no group
    /// fetches what another has.
    Archives,
    /// An entry for each program that the host fetched for its own use.
    Tools,
    /// Small files that only save time: which toolbox fits this machine, and what was read back
    /// from an image.
    Notes,
    /// Pins made on first use.
    Pins,
    /// Entries that are being built or removed.
    Work,
    /// The lock files with which runs take turns to build the same thing.
    Turns,
}

impl Area {
    fn folder_name(self) -> &'static str {
        match self {
            Self::Clients => "clients",
            Self::Toolboxes => "toolboxes",
            Self::Layers => "layers",
            Self::Objects => "objects",
            Self::Packages => "packages",
            Self::Archives => "archives",
            Self::Tools => "tools",
            Self::Notes => "notes",
            Self::Pins => "pins",
            Self::Work => "work",
            Self::Turns => "turns",
        }
    }
}

/// The folder that holds verified clients and toolboxes between runs.
#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    /// Ends a wait for an entry that a prune has claimed.
    monitor: Monitor,
}

impl Cache {
    /// `TENTERHOOK_CACHE`, else `tenterhook` in the XDG cache folder. Nothing is created yet.
    pub fn locate() -> Result<Self> {
        if let Some(root) = std::env::var_os("TENTERHOOK_CACHE")
            && !root.is_empty()
        {
            return Ok(Self::at(root.into()));
        }
        let Ok(base) = etcetera::choose_base_strategy() else {
            return Err(Error::unavailable(
                "there is no home folder to keep the cache in",
                "set TENTERHOOK_CACHE to a folder",
            ));
        };
        Ok(Self::at(base.cache_dir().join("tenterhook")))
    }

    pub fn at(root: PathBuf) -> Self {
        Self {
            root: std::path::absolute(&root).unwrap_or(root),
            monitor: Monitor::silent(),
        }
    }

    pub fn watched_by(self, monitor: &Monitor) -> Self {
        let monitor = monitor.clone();
        Self { monitor, ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// An area's folder, which may not exist.
    pub(crate) fn area_path(&self, area: Area) -> PathBuf {
        self.root.join(area.folder_name())
    }

    /// An area's folder, created if need be.
    pub(crate) fn create_area(&self, area: Area) -> Result<PathBuf> {
        let path = self.area_path(area);
        fs::create_dir_all(&path).map_err(|error| self.unwritable(&error))?;
        Ok(path)
    }

    /// The error for a failed write to the cache.
    pub(crate) fn unwritable(&self, error: &io::Error) -> Error {
        let remedy = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "free some space, or set TENTERHOOK_CACHE to a folder on another disk"
            }
            _ => "set TENTERHOOK_CACHE to a folder that you can write to",
        };
        let root = self.root.display();
        Error::unavailable(
            format!("cannot write to the cache in {root}: {error}"),
            remedy,
        )
    }

    /// Holds an entry, if it exists.
    pub(crate) fn hold(&self, area: Area, name: &str) -> Option<HeldEntry> {
        HeldEntry::open(&self.area_path(area).join(name), &self.monitor).ok()
    }

    /// Holds an entry, which starts empty if it is new.
    pub(crate) fn hold_or_create(&self, area: Area, name: &str) -> Result<HeldEntry> {
        let path = self.create_area(area)?.join(name);
        let mut retries = 0;
        loop {
            match HeldEntry::create(&path, &self.monitor) {
                Ok(entry) => return Ok(entry),
                // A prune took the folder between its creation and the lock.
                Err(error)
                    if error.kind() == io::ErrorKind::NotFound && retries < CREATE_RETRIES =>
                {
                    retries += 1
                }
                Err(error) => return Err(self.not_locked(error)),
            }
        }
    }

    fn not_locked(&self, error: io::Error) -> Error {
        let stopped = error.downcast::<Error>();
        stopped.unwrap_or_else(|error| self.unwritable(&error))
    }

    /// A new, empty folder in which to build something.
    pub(crate) fn work_folder(&self) -> Result<WorkFolder> {
        let entry = self.hold_or_create(Area::Work, &random_name()?)?;
        Ok(WorkFolder::new(entry))
    }

    /// Makes a finished work folder an entry, which it holds.
    pub(crate) fn publish(&self, work: WorkFolder, area: Area, name: &str) -> Result<HeldEntry> {
        let path = self.create_area(area)?.join(name);
        work.move_to(path).map_err(|error| self.unwritable(&error))
    }

    /// Takes an entry out of sight at once. Its files go too, unless a live run still holds them.
    pub(crate) fn evict(&self, area: Area, name: &str) -> Result<()> {
        let aside = self.unused_work_path()?;
        let path = self.area_path(area).join(name);
        match rename(&path, &aside) {
            Ok(()) if lock::claim(&aside).is_some() => {
                let _ = lock::remove_entry(&aside);
            }
            // Windows moves no folder in which a file is open.
            Err(error) if cfg!(windows) && error.kind() != io::ErrorKind::NotFound => {
                return Err(Error::unavailable(
                    format!("{} must be replaced, and is in use", path.display()),
                    "try again once the other run has ended",
                ));
            }
            Ok(()) | Err(_) => {}
        }
        Ok(())
    }

    /// A place to move an entry to before it is removed, so that no run ever finds half of one.
    pub(super) fn unused_work_path(&self) -> Result<PathBuf> {
        Ok(self.create_area(Area::Work)?.join(random_name()?))
    }

    /// Waits until nobody else is building `name`. The turn ends when the file is dropped.
    pub(crate) fn wait_for_turn(&self, name: &str, monitor: &Monitor) -> Result<File> {
        let file = self.turn_file(name)?;
        let path = self.area_path(Area::Turns).join(name);
        lock::wait_for(&path, monitor, || file.try_lock())
            .map_err(|error| self.not_locked(error))?;
        Ok(file)
    }

    /// Takes the turn to build `name`, if it is free now.
    pub(super) fn try_turn(&self, name: &str) -> Option<File> {
        let file = self.turn_file(name).ok()?;
        file.try_lock().ok()?;
        Some(file)
    }

    fn turn_file(&self, name: &str) -> Result<File> {
        let path = self.create_area(Area::Turns)?.join(name);
        lock::create_lock(&path).map_err(|error| self.unwritable(&error))
    }

    /// Writes a small file, or replaces it atomically.
    pub(crate) fn write_file(&self, area: Area, name: &str, bytes: &[u8]) -> Result<()> {
        let folder = self.create_area(area)?;
        replace_file(&folder, name, bytes).map_err(|error| self.unwritable(&error))
    }

    /// A note only saves time, so one that is damaged counts as missing.
    pub(crate) fn read_note<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let path = self.area_path(Area::Notes).join(note_file_name(name));
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub(crate) fn write_note(&self, name: &str, note: &impl Serialize) -> Result<()> {
        let bytes = serde_json::to_vec(note).map_err(Error::internal)?;
        self.write_file(Area::Notes, &note_file_name(name), &bytes)
    }
}

/// Sixteen hex digits that no other run will choose.
pub(crate) fn random_name() -> Result<String> {
    let number = getrandom::u64().map_err(Error::internal)?;
    Ok(format!("{number:016x}"))
}

fn note_file_name(name: &str) -> String {
    format!("{name}.{NOTE_EXTENSION}")
}

fn replace_file(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(folder.join(name))?;
    Ok(())
}
