//! Lists what takes up space in the cache, and removes what no run needs.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tenterhook_core::format::pin::Pin;

use super::lock::{self, Inode};
use super::store::{Area, Cache, NOTE_EXTENSION, OBJECT_EXTENSION, TOOLBOX_TURN};
use crate::error::{Error, Result};
use crate::folder::{base_name, children};

/// A toolbox or a group of packages that no run has used for this long is pruned even without `all`.
pub(super) const STALE_AFTER: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// One thing that takes up space, as `tenterhook cache` lists it.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Entry {
    /// `client`, `layer`, `packages`, `tool`, `toolbox`, `leftover` or `image`.
    pub kind: &'static str,
    pub name: String,
    /// A file that several toolboxes share counts once.
    pub bytes: u64,
}

/// What an entry's folder holds. Entries are listed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Client,
    Layer,
    /// A work folder. One that nobody holds was left by a killed run.
    Leftover,
    Packages,
    Tool,
    Toolbox,
}

impl Kind {
    const ALL: [Self; 6] = [
        Self::Client,
        Self::Layer,
        Self::Leftover,
        Self::Packages,
        Self::Tool,
        Self::Toolbox,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Layer => "layer",
            Self::Leftover => "leftover",
            Self::Packages => "packages",
            Self::Tool => "tool",
            Self::Toolbox => "toolbox",
        }
    }

    fn area(self) -> Area {
        match self {
            Self::Client => Area::Clients,
            Self::Layer => Area::Layers,
            Self::Leftover => Area::Work,
            Self::Packages => Area::Packages,
            Self::Tool => Area::Tools,
            Self::Toolbox => Area::Toolboxes,
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EntryFolder {
    kind: Kind,
    path: PathBuf,
}

impl EntryFolder {
    /// Whether a later run is likely to use this entry.
    fn is_worth_keeping(&self, pins: &[Pin]) -> bool {
        match self.kind {
            Kind::Client => pins.iter().any(|pin| self.path.ends_with(pin.entry_name())),
            Kind::Layer | Kind::Packages | Kind::Tool | Kind::Toolbox => {
                lock::idle_time(&self.path).is_none_or(|idle| idle <= STALE_AFTER)
            }
            Kind::Leftover => false,
        }
    }

    fn describe(&self, counted_inodes: &mut HashSet<u64>) -> Entry {
        Entry {
            kind: self.kind.name(),
            name: base_name(&self.path),
            bytes: uncounted_bytes(&self.path, counted_inodes),
        }
    }
}

impl Cache {
    /// Clients, toolboxes, packages, and what killed runs left behind.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut counted_inodes = HashSet::new();
        for folder in self.entry_folders()? {
            let is_live_work = folder.kind == Kind::Leftover && lock::claim(&folder.path).is_none();
            if !is_live_work {
                entries.push(folder.describe(&mut counted_inodes));
            }
        }
        Ok(entries)
    }

    /// Removes leftovers, clients other than `keep`, and all else that was unused for a week; with
    /// `all`, everything. Whatever a live run holds stays. Returns what was removed.
    pub fn prune(&self, keep: &[Pin], all: bool) -> Result<Vec<Entry>> {
        let mut removed = Vec::new();
        let mut counted_inodes = HashSet::new();
        for folder in self.entry_folders()? {
            if !all && folder.is_worth_keeping(keep) {
                continue;
            }
            let Some(claim) = lock::claim(&folder.path) else {
                continue;
            };
            removed.push(folder.describe(&mut counted_inodes));
            self.remove_claimed(&folder.path, claim)?;
        }
        self.remove_unlinked_objects();
        self.remove_lone_links(Area::Archives);
        if all {
            for note in self.files_in(Area::Notes, NOTE_EXTENSION) {
                let _ = fs::remove_file(note);
            }
        }
        Ok(removed)
    }

    /// Only folders with our lock file count, so a cache that was pointed at other files never
    /// removes them.
    fn entry_folders(&self) -> Result<Vec<EntryFolder>> {
        let mut folders = Vec::new();
        for kind in Kind::ALL {
            let area = self.area_path(kind.area());
            let listing = match fs::read_dir(&area) {
                Ok(listing) => listing,
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(error) => return Err(Error::unreadable(&area, &error)),
            };
            for child in listing.flatten() {
                let path = child.path();
                if lock::is_entry(&path) {
                    folders.push(EntryFolder { kind, path });
                }
            }
        }
        folders.sort();
        Ok(folders)
    }

    fn remove_claimed(&self, entry: &Path, claim: File) -> Result<()> {
        let aside = self.unused_work_path()?;
        let moved = lock::move_locked(claim, entry, &aside);
        let _claim = moved.map_err(|error| self.unwritable(&error))?;
        lock::remove_entry(&aside).map_err(|error| self.unwritable(&error))
    }

    /// Removes the objects that no toolbox links to.
    fn remove_unlinked_objects(&self) {
        if !self.area_path(Area::Objects).is_dir() {
            return;
        }
        // The objects of a toolbox that is being built have no link yet.
        let Some(_turn) = self.try_turn(TOOLBOX_TURN) else {
            return;
        };
        self.remove_lone_links(Area::Objects);
    }

    fn remove_lone_links(&self, area: Area) {
        for object in self.files_in(area, OBJECT_EXTENSION) {
            if let Ok(metadata) = fs::symlink_metadata(&object)
                && let Some(Inode { links: 1, .. }) = Inode::of(&metadata)
            {
                let _ = fs::remove_file(object);
            }
        }
    }

    fn files_in(&self, area: Area, extension: &str) -> Vec<PathBuf> {
        let mut files = children(&self.area_path(area));
        files.retain(|path| path.extension().is_some_and(|found| found == extension));
        files
    }
}

/// The size of a file or a folder, less the files that have been counted under another name.
fn uncounted_bytes(path: &Path, counted_inodes: &mut HashSet<u64>) -> u64 {
    let Ok(metadata) = fs::symlink_metadata(path) else {
        return 0;
    };
    if metadata.is_dir() {
        return children(path)
            .iter()
            .map(|child| uncounted_bytes(child, counted_inodes))
            .sum();
    }
    if let Some(inode) = Inode::of(&metadata)
        && !counted_inodes.insert(inode.number)
    {
        return 0;
    }
    metadata.len()
}
