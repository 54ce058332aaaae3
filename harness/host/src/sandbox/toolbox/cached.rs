//! A toolbox as an entry of the cache, and the note by which a later run finds it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tenterhook_core::util::digest;

use super::machine::Stamp;
use super::plan::{Loader, Plan, SupportFolder};
use super::store::{self, Item, Manifest, Object};
use crate::cache::{Area, Cache, HeldEntry};
use crate::error::{Error, Result};
use crate::progress::Monitor;
use crate::sandbox::paths::relative;

/// In a toolbox's entry, the folder that holds its `usr`.
const ROOT: &str = "root";
const MANIFEST: &str = "manifest.json";

/// A toolbox in the cache, safe from pruning while this value lives.
pub struct Toolbox {
    entry: HeldEntry,
    note: Note,
}

/// What a run needs to know of a toolbox, without reading its whole manifest.
#[derive(Serialize, Deserialize)]
struct Note {
    digest: String,
    programs: Vec<String>,
    support_folders: BTreeSet<SupportFolder>,
    loader: Option<Loader>,
    /// The machine's files that it came from, as they were then. A missing one has no stamp.
    sources: Vec<(PathBuf, Option<Stamp>)>,
    /// Its programs and libraries, by their paths in the sandbox. They are checked on every use.
    checked_files: BTreeMap<String, Object>,
}

impl Note {
    fn new(
        digest: String,
        plan: Plan,
        manifest: Manifest,
        sources: Vec<(PathBuf, Option<Stamp>)>,
    ) -> Self {
        let mut programs = Vec::new();
        let mut checked_files = BTreeMap::new();
        for (path, item) in manifest {
            if let Some(name) = path.strip_prefix("/usr/bin/") {
                programs.push(name.to_owned());
            }
            if let Item::File(object) = item
                && !plan.is_in_support_folder(&path)
            {
                checked_files.insert(path, object);
            }
        }
        Self {
            digest,
            programs,
            support_folders: plan.support_folders,
            loader: plan.loader,
            sources,
            checked_files,
        }
    }
}

impl Toolbox {
    /// The toolbox that a note names, unless it is gone, out of date or damaged.
    pub(super) fn from_note(note_name: &str, cache: &Cache) -> Option<Self> {
        let note: Note = cache.read_note(note_name)?;
        let entry = cache.hold(Area::Toolboxes, digest::short(&note.digest))?;
        let is_current = note
            .sources
            .iter()
            .all(|(path, stamp)| Stamp::of(path) == *stamp);
        let is_whole = note
            .checked_files
            .iter()
            .all(|(path, object)| object.is_at(&file_in(&entry, path)));
        (is_current && is_whole).then_some(Self { entry, note })
    }

    /// Copies what a plan lists into the cache, and writes the note. The caller has the turn.
    pub(super) fn build(
        plan: Plan,
        note_name: &str,
        cache: &Cache,
        monitor: &Monitor,
    ) -> Result<Self> {
        // Taken before the copy, so that a change during it is noticed by the next run.
        let sources = stamp_sources(&plan);
        let work = cache.work_folder()?;
        let manifest = store::build(&plan, &work.path().join(ROOT), &work, cache, monitor)?;
        let json = serde_json::to_vec(&manifest).map_err(Error::internal)?;
        fs::write(work.path().join(MANIFEST), &json).map_err(|error| cache.unwritable(&error))?;
        let digest = digest::sha256(&json);

        let name = digest::short(&digest);
        let entry = match cache.hold(Area::Toolboxes, name) {
            // Another request has given the same toolbox, and a run may be using it.
            Some(existing) if holds_exactly(&existing, &manifest, &json) => existing,
            damaged => {
                drop(damaged);
                cache.evict(Area::Toolboxes, name)?;
                cache.publish(work, Area::Toolboxes, name)?
            }
        };
        let note = Note::new(digest, plan, manifest, sources);
        cache.write_note(note_name, &note)?;
        Ok(Self { entry, note })
    }

    /// Takes a damaged toolbox out of the cache, so that the next run builds it anew.
    pub fn evict(&self, cache: &Cache) -> Result<()> {
        cache.evict(Area::Toolboxes, digest::short(self.digest()))
    }

    /// The digest of every path, mode and byte in it.
    pub fn digest(&self) -> &str {
        &self.note.digest
    }

    /// The names in its `/usr/bin`.
    pub fn programs(&self) -> &[String] {
        &self.note.programs
    }

    /// The folder that holds its `usr`.
    pub fn root(&self) -> PathBuf {
        self.entry.path().join(ROOT)
    }

    /// The cached copy of a file, by its path in the sandbox.
    pub fn file(&self, path: &str) -> PathBuf {
        file_in(&self.entry, path)
    }

    pub fn support_folders(&self) -> &BTreeSet<SupportFolder> {
        &self.note.support_folders
    }

    pub fn loader(&self) -> Option<&Loader> {
        self.note.loader.as_ref()
    }

    /// `None` if the cached manifest is damaged.
    pub fn manifest(&self) -> Option<Manifest> {
        let json = fs::read(self.entry.path().join(MANIFEST)).ok()?;
        if digest::sha256(&json) != self.note.digest {
            return None;
        }
        serde_json::from_slice(&json).ok()
    }
}

fn file_in(entry: &HeldEntry, path: &str) -> PathBuf {
    entry.path().join(ROOT).join(relative(path))
}

fn stamp_sources(plan: &Plan) -> Vec<(PathBuf, Option<Stamp>)> {
    plan.sources
        .iter()
        // A note is JSON, which cannot hold any other path.
        .filter(|path| path.to_str().is_some())
        .map(|path| (path.clone(), Stamp::of(path)))
        .collect()
}

/// Whether an entry has this manifest, and every file that it lists.
fn holds_exactly(entry: &HeldEntry, manifest: &Manifest, manifest_json: &[u8]) -> bool {
    if !fs::read(entry.path().join(MANIFEST)).is_ok_and(|found| found == manifest_json) {
        return false;
    }
    manifest.iter().all(|(path, item)| match item {
        Item::File(object) => object.is_at(&file_in(entry, path)),
        Item::Link(_) | Item::Folder => true,
    })
}
