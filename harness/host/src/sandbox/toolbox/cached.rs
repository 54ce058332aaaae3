//! A toolbox as an entry of the cache, and the note by which a later run finds it.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, thread};

use serde::{Deserialize, Serialize};
use tenterhook_core::format::sandbox::{ToolboxKind, ToolboxOrigin};
use tenterhook_core::util::digest;

use super::arrangement::{Arrangement, OnDisk};
use super::compose::Composition;
use super::object::{Manifest, Object};
use super::plan::{Loader, Plan, SupportFolder, program_at};
use super::stamp::Stamp;
use super::store;
use crate::cache::{Area, Cache, HeldEntry};
use crate::error::{Error, Result};
use crate::progress::Monitor;

/// In a toolbox's entry, the folder that holds its files.
const ROOT: &str = "root";
const MANIFEST: &str = "manifest.json";
/// More threads than this only wait for the disk.
const MAX_HASHING_THREADS: usize = 4;

/// A toolbox in the cache, safe from pruning while this value lives.
pub struct Toolbox {
    entry: HeldEntry,
    note: Note,
}

/// What a run needs to know of a toolbox, without reading its whole manifest.
#[derive(Serialize, Deserialize)]
struct Note {
    digest: String,
    arrangement: Arrangement,
    origin: ToolboxOrigin,
    programs: Vec<String>,
    support_folders: BTreeSet<SupportFolder>,
    loader: Option<Loader>,
    /// The machine's files that it came from, as they were then. A missing one has no stamp.
    sources: Vec<(PathBuf, Option<Stamp>)>,
}

impl Note {
    fn entry_name(&self) -> String {
        self.arrangement.entry_name(digest::short(&self.digest))
    }
}

impl Toolbox {
    /// The toolbox that a note names, unless it is gone or out of date. It may be damaged.
    pub(super) fn from_note(note_name: &str, cache: &Cache) -> Option<Self> {
        let note: Note = cache.read_note(note_name)?;
        let entry = cache.hold(Area::Toolboxes, &note.entry_name())?;
        let is_current = note
            .sources
            .iter()
            .all(|(path, stamp)| Stamp::of(path) == *stamp);
        is_current.then_some(Self { entry, note })
    }

    /// Puts what a plan lists into the cache, and writes the note. The caller has the turn.
    pub(super) fn build(
        composition: Composition,
        arrangement: Arrangement,
        note_name: &str,
        cache: &Cache,
        monitor: &Monitor,
    ) -> Result<Self> {
        let Composition { plan, mut origin } = composition;
        // Taken before the copy, so that a change during it is noticed by the next run.
        let sources = stamp_sources(&plan);
        let work = cache.work_folder()?;
        let root = work.path().join(ROOT);
        let manifest = store::build(&plan, arrangement, &root, &work, cache, monitor)?;
        let json = serde_json::to_vec(&manifest).map_err(Error::internal)?;
        fs::write(work.path().join(MANIFEST), &json).map_err(|error| cache.unwritable(&error))?;
        let digest = digest::sha256(&json);
        if origin.kind == ToolboxKind::Machine {
            origin.digest = digest.clone();
        }

        let name = &arrangement.entry_name(digest::short(&digest));
        let entry = match cache.hold(Area::Toolboxes, name) {
            // Another request has given the same toolbox, and a run may be using it.
            Some(existing) if is_whole(existing.path(), arrangement, &digest) => existing,
            damaged => {
                drop(damaged);
                cache.evict(Area::Toolboxes, name)?;
                cache.publish(work, Area::Toolboxes, name)?
            }
        };
        let programs = manifest.keys().filter_map(|path| program_at(path));
        let note = Note {
            programs: programs.map(String::from).collect(),
            digest,
            arrangement,
            origin,
            support_folders: plan.support_folders,
            loader: plan.loader,
            sources,
        };
        cache.write_note(note_name, &note)?;
        Ok(Self { entry, note })
    }

    /// Whether it holds exactly what its digest says. This reads all of it.
    pub(super) fn is_whole(&self) -> bool {
        is_whole(self.entry.path(), self.note.arrangement, self.digest())
    }

    pub(super) fn entry_name(&self) -> String {
        self.note.entry_name()
    }

    /// Takes a damaged toolbox out of the cache, so that the next run builds it anew.
    pub fn evict(&self, cache: &Cache) -> Result<()> {
        cache.evict(Area::Toolboxes, &self.entry_name())
    }

    /// The digest of every path, mode and byte in it.
    pub fn digest(&self) -> &str {
        &self.note.digest
    }

    pub fn origin(&self) -> &ToolboxOrigin {
        &self.note.origin
    }

    /// Says in its origin why it is not the toolbox that was wanted. No note keeps this.
    pub(super) fn in_place_of(mut self, not_had: BTreeMap<String, String>) -> Self {
        self.note.origin.not_had = not_had;
        self
    }

    /// The names in its `/usr/bin`.
    pub fn programs(&self) -> &[String] {
        &self.note.programs
    }

    /// The folder that holds its files. That of a tree holds its `usr`.
    pub fn root(&self) -> PathBuf {
        self.entry.path().join(ROOT)
    }

    /// The cached copy of a file, by its path in the sandbox.
    pub fn file(&self, path: &str, object: &Object) -> PathBuf {
        self.note.arrangement.file(&self.root(), path, object)
    }

    pub fn support_folders(&self) -> &BTreeSet<SupportFolder> {
        &self.note.support_folders
    }

    pub fn loader(&self) -> Option<&Loader> {
        self.note.loader.as_ref()
    }

    /// `None` if the cached manifest is damaged.
    pub fn manifest(&self) -> Option<Manifest> {
        read_manifest(self.entry.path(), self.digest())
    }
}

fn stamp_sources(plan: &Plan) -> Vec<(PathBuf, Option<Stamp>)> {
    plan.sources
        .iter()
        // A note is JSON, which cannot hold any other path.
        .filter(|path| path.to_str().is_some())
        .map(|path| (path.clone(), Stamp::of(path)))
        .collect()
}

fn read_manifest(entry: &Path, expected_digest: &str) -> Option<Manifest> {
    let json = fs::read(entry.join(MANIFEST)).ok()?;
    if digest::sha256(&json) != expected_digest {
        return None;
    }
    serde_json::from_slice(&json).ok()
}

fn is_whole(entry: &Path, arrangement: Arrangement, digest: &str) -> bool {
    let Some(manifest) = read_manifest(entry, digest) else {
        return false;
    };
    let on_disk = OnDisk::new(arrangement, entry.join(ROOT), &manifest);
    let unchecked = Mutex::new(manifest.iter());
    let next = || unchecked.lock().ok()?.next();
    let check_some = || std::iter::from_fn(next).all(|(path, item)| on_disk.has(path, item));

    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    thread::scope(|scope| {
        let threads: Vec<_> = (0..cores.min(MAX_HASHING_THREADS))
            .map(|_| scope.spawn(check_some))
            .collect();
        threads
            .into_iter()
            .all(|thread| thread.join().unwrap_or(false))
    })
}
