//! Makes what a plan lists into an entry of the cache.
//!
//! Each file is stored once, as an object that is named by its content. A toolbox is made of hard
//! links to objects, so variants of one take almost no space.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::arrangement::Arrangement;
use super::object::{FIXED_TIME, Item, Manifest, Object};
use super::plan::{Node, Plan};
use super::unix_files;
use crate::cache::{self, Area, Cache, WorkFolder};
use crate::error::{Error, Result};
use crate::progress::Monitor;
use crate::sandbox::paths::{folders_above, relative};

/// Puts the files in `root`, a new folder in `work`. The caller has the turn to build toolboxes.
pub fn build(
    plan: &Plan,
    arrangement: Arrangement,
    root: &Path,
    work: &WorkFolder,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Manifest> {
    let store = ObjectStore {
        cache,
        folder: cache.create_area(Area::Objects)?,
        partial: work.path().join("partial"),
    };
    let mut manifest = Manifest::new();
    for folder in all_folders(plan) {
        manifest.insert(folder.into(), Item::Folder);
    }
    let unwritable = |error| cache.unwritable(&error);
    create_folder(root).map_err(unwritable)?;
    if arrangement == Arrangement::Tree {
        create_folders_and_links(plan, root).map_err(unwritable)?;
    }
    for (path, node) in &plan.nodes {
        monitor.check()?;
        let (stored, object) = match node {
            Node::Folder => continue,
            Node::Link(target) => {
                manifest.insert(path.clone(), Item::Link(target.clone()));
                continue;
            }
            Node::File(source) => store.add(source)?,
            Node::Pinned { stored, object } => (stored.clone(), object.clone()),
        };
        link(&stored, &arrangement.file(root, path, &object)).map_err(unwritable)?;
        manifest.insert(path.clone(), Item::File(object));
    }
    Ok(manifest)
}

fn create_folders_and_links(plan: &Plan, root: &Path) -> io::Result<()> {
    for folder in all_folders(plan) {
        create_folder(&root.join(relative(folder)))?;
    }
    for (path, node) in &plan.nodes {
        if let Node::Link(target) = node {
            unix_files::symlink(target, root.join(relative(path)).as_path())?;
        }
    }
    Ok(())
}

/// The folders that a plan lists or implies. Each comes before those inside it.
fn all_folders(plan: &Plan) -> BTreeSet<&str> {
    let mut folders = BTreeSet::new();
    for (path, node) in &plan.nodes {
        if matches!(node, Node::Folder) {
            folders.insert(path.as_str());
        }
        folders.extend(folders_above(path));
    }
    folders
}

fn create_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    // Whatever the umask, the sandbox's user must be able to enter.
    unix_files::set_mode(path, 0o755)
}

/// The cache's objects.
struct ObjectStore<'a> {
    cache: &'a Cache,
    folder: PathBuf,
    /// Where an object is written before it gets its name.
    partial: PathBuf,
}

impl ObjectStore<'_> {
    /// Stores a file of the machine, and gives its place in the store with its object.
    fn add(&self, source: &Path) -> Result<(PathBuf, Object)> {
        let file = File::open(source).map_err(|error| cannot_copy(source, &error))?;
        let unwritable = |error| self.cache.unwritable(&error);
        let object = self.write_partial(file, source).map_err(unwritable)?;
        let stored = self.keep(&object).map_err(unwritable)?;
        Ok((stored, object))
    }

    fn write_partial(&self, file: File, source: &Path) -> io::Result<Object> {
        let metadata = file.metadata()?;
        // Python trusts a compiled module only while its source keeps its time.
        let modified = if source.extension() == Some("py".as_ref()) {
            let age = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH);
            age.unwrap_or_default().as_secs()
        } else {
            FIXED_TIME
        };
        let mode = unix_files::mode(&metadata).unwrap_or_default();
        Object::write(file, mode, modified, &self.partial)
    }

    fn keep(&self, object: &Object) -> io::Result<PathBuf> {
        let stored = self.folder.join(object.file_name());
        if object.is_at(&stored) {
            fs::remove_file(&self.partial)?;
        } else {
            cache::rename(&self.partial, &stored)?;
        }
        Ok(stored)
    }
}

/// Not every file system has hard links.
fn link(stored: &Path, destination: &Path) -> io::Result<()> {
    // In a flat toolbox, paths with the same content share one file.
    if fs::hard_link(stored, destination).is_ok() || destination.exists() {
        return Ok(());
    }
    fs::copy(stored, destination)?;
    let copy = File::options().write(true).open(destination)?;
    copy.set_modified(stored.metadata()?.modified()?)
}

fn cannot_copy(source: &Path, error: &io::Error) -> Error {
    Error::unavailable(
        format!("cannot copy {} into the toolbox: {error}", source.display()),
        "if software is being installed, let that finish and run the command again",
    )
}
