//! Copies what a plan lists into the cache.
//!
//! Each file is stored once, as an object that is named by its content. A toolbox is a tree of hard
//! links to objects, so variants of one take almost no space.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::{self, Seek};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tenterhook_core::util::digest;

use super::machine::ANY_EXECUTE_BIT;
use super::plan::{Node, Plan};
use crate::cache::{Area, Cache, OBJECT_EXTENSION, WorkFolder};
use crate::error::{Error, Result};
use crate::progress::Monitor;
use crate::sandbox::paths::{folders_above, relative};

/// The start of the year 2000. It is the time of every file whose own time does not matter, so
/// that equal content gives an equal digest.
pub const FIXED_TIME: u64 = 946_684_800;

/// Everything in a toolbox, by absolute path. The digest of its JSON is the toolbox's digest, so
/// the names and the order of the fields below are fixed.
pub type Manifest = BTreeMap<String, Item>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Item {
    File(Object),
    Link(String),
    Folder,
}

/// The content and metadata of a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Object {
    pub sha256: String,
    pub size: u64,
    pub mode: u32,
    /// In seconds since 1970.
    pub modified: u64,
}

impl Object {
    /// Whether a file is this object. Any write moves the time, so this notices damage without
    /// reading the file.
    pub fn is_at(&self, path: &Path) -> bool {
        let Ok(file) = fs::symlink_metadata(path) else {
            return false;
        };
        file.len() == self.size
            && file.mode() & 0o7777 == self.mode
            && file.mtime() as u64 == self.modified
    }

    fn file_name(&self) -> String {
        let Self {
            sha256,
            mode,
            modified,
            ..
        } = self;
        format!("{sha256}-{mode:o}-{modified}.{OBJECT_EXTENSION}")
    }
}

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
        if monitor.interrupted() {
            return Err(Error::interrupted());
        }
        let destination = root.join(relative(path));
        let item = match node {
            Node::Folder => continue,
            Node::Link(target) => {
                symlink(target, destination).map_err(|error| cache.unwritable(&error))?;
                Item::Link(target.clone())
            }
            Node::File(source) => Item::File(store.add(source, &destination)?),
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
        let object = measure(&file, source).map_err(|error| cannot_copy(source, &error))?;
        match self.store_and_link(&file, &object, destination) {
            Ok(()) => Ok(object),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(cannot_copy(source, &error))
            }
            Err(error) => Err(self.cache.unwritable(&error)),
        }
    }

    fn store_and_link(&self, file: &File, object: &Object, destination: &Path) -> io::Result<()> {
        let stored = self.folder.join(object.file_name());
        if !object.is_at(&stored) {
            write_copy(file, object, &self.partial)?;
            fs::rename(&self.partial, &stored)?;
        }
        // Not every file system has hard links.
        fs::hard_link(&stored, destination).or_else(|_| write_copy(file, object, destination))
    }
}

fn cannot_copy(source: &Path, error: &io::Error) -> Error {
    Error::unavailable(
        format!("cannot copy {} into the toolbox: {error}", source.display()),
        "if software is being installed, let that finish and run the command again",
    )
}

fn measure(file: &File, source: &Path) -> io::Result<Object> {
    let metadata = file.metadata()?;
    let (size, sha256) = digest::sha256_stream(file)?;
    let is_executable = metadata.mode() & ANY_EXECUTE_BIT != 0;
    // Python trusts a compiled module only while its source keeps its time.
    let modified = if source.extension() == Some("py".as_ref()) {
        metadata.mtime().max(0) as u64
    } else {
        FIXED_TIME
    };
    Ok(Object {
        sha256,
        size,
        mode: if is_executable { 0o755 } else { 0o644 },
        modified,
    })
}

/// Fails with `InvalidData` if the file is no longer what was measured.
fn write_copy(mut file: &File, object: &Object, destination: &Path) -> io::Result<()> {
    let mut copy = File::create_new(destination)?;
    file.rewind()?;
    io::copy(&mut file, &mut copy)?;
    copy.rewind()?;
    let (_, sha256) = digest::sha256_stream(&copy)?;
    if sha256 != object.sha256 {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "it changed while it was being copied",
        ));
    }
    copy.set_permissions(Permissions::from_mode(object.mode))?;
    copy.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(object.modified))
}
