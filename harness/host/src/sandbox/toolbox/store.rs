//! Makes what a plan lists into a tree in the cache.
//!
//! Each file is stored once, as an object that is named by its content. A toolbox is a tree of hard
//! links to objects, so variants of one take almost no space.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::object::{FIXED_TIME, Item, Manifest, Object};
use super::plan::{Node, Plan};
use crate::cache::{Area, Cache, WorkFolder};
use crate::error::{Error, Result};
use crate::progress::Monitor;
use crate::sandbox::paths::{folders_above, relative};

/// Builds the tree in `root`, a new folder in `work`. The caller has the turn to build toolboxes.
pub fn build(
    plan: &Plan,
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
    create_folder(root, cache)?;
    for folder in all_folders(plan) {
        create_folder(&root.join(relative(folder)), cache)?;
        manifest.insert(folder.into(), Item::Folder);
    }
    for (path, node) in &plan.nodes {
        monitor.check()?;
        let destination = root.join(relative(path));
        let item = match node {
            Node::Folder => continue,
            Node::Link(target) => {
                symlink(target, destination).map_err(|error| cache.unwritable(&error))?;
                Item::Link(target.clone())
            }
            Node::File(source) => Item::File(store.add(source, &destination)?),
            Node::Pinned { stored, object } => {
                link(stored, &destination).map_err(|error| cache.unwritable(&error))?;
                Item::File(object.clone())
            }
        };
        manifest.insert(path.clone(), item);
    }
    Ok(manifest)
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

fn create_folder(path: &Path, cache: &Cache) -> Result<()> {
    fs::create_dir(path)
        // Whatever the umask, the sandbox's user must be able to enter.
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o755)))
        .map_err(|error| cache.unwritable(&error))
}

/// The cache's objects.
struct ObjectStore<'a> {
    cache: &'a Cache,
    folder: PathBuf,
    /// Where an object is written before it gets its name.
    partial: PathBuf,
}

impl ObjectStore<'_> {
    /// Stores a file of the machine, and makes `destination` that object.
    fn add(&self, source: &Path, destination: &Path) -> Result<Object> {
        let file = File::open(source).map_err(|error| cannot_copy(source, &error))?;
        let object = self.write_partial(file, source);
        let object = object.map_err(|error| self.cache.unwritable(&error))?;
        self.keep_and_link(&object, destination)
            .map_err(|error| self.cache.unwritable(&error))?;
        Ok(object)
    }

    fn write_partial(&self, file: File, source: &Path) -> io::Result<Object> {
        let metadata = file.metadata()?;
        // Python trusts a compiled module only while its source keeps its time.
        let modified = if source.extension() == Some("py".as_ref()) {
            metadata.mtime().max(0) as u64
        } else {
            FIXED_TIME
        };
        Object::write(file, metadata.mode(), modified, &self.partial)
    }

    fn keep_and_link(&self, object: &Object, destination: &Path) -> io::Result<()> {
        let stored = self.folder.join(object.file_name());
        if object.is_at(&stored) {
            fs::remove_file(&self.partial)?;
        } else {
            fs::rename(&self.partial, &stored)?;
        }
        link(&stored, destination)
    }
}

/// Not every file system has hard links.
fn link(stored: &Path, destination: &Path) -> io::Result<()> {
    if fs::hard_link(stored, destination).is_ok() {
        return Ok(());
    }
    fs::copy(stored, destination)?;
    File::open(destination)?.set_modified(stored.metadata()?.modified()?)
}

fn cannot_copy(source: &Path, error: &io::Error) -> Error {
    Error::unavailable(
        format!("cannot copy {} into the toolbox: {error}", source.display()),
        "if software is being installed, let that finish and run the command again",
    )
}
