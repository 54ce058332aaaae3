//! Copies a plan into the cache: each file once, by content, and each toolbox as a tree of hard links.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::{self, Seek};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::plan::{Node, Plan, parent};
use crate::cache::{Area, Cache, WorkFolder};
use crate::digest;
use crate::error::{Error, Result};
use crate::progress::Monitor;

/// The time of every file whose own time does not matter, so that equal content gives an equal digest.
pub const FIXED_TIME: u64 = 946_684_800;

/// Everything in a toolbox, by absolute path.
pub type Manifest = BTreeMap<String, Item>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Item {
    File(Object),
    Link(String),
    Folder,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Object {
    pub sha256: String,
    pub size: u64,
    pub mode: u32,
    pub modified: u64,
}

impl Object {
    /// Any write moves the time, so this notices damage without reading the file.
    pub fn is_at(&self, path: &Path) -> bool {
        let found = fs::symlink_metadata(path)
            .map(|file| (file.len(), file.mode() & 0o7777, file.mtime() as u64));
        found.is_ok_and(|found| found == (self.size, self.mode, self.modified))
    }
}

/// Builds the tree in `root`, a new folder in `work`. The caller has the builders' turn.
pub fn build(
    plan: &Plan,
    root: &Path,
    work: &WorkFolder,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Manifest> {
    let objects = cache.create_area(Area::Objects)?;
    let unwritable = |error| cache.unwritable(&error);
    let mut folders = BTreeSet::from([""]);
    for (path, node) in &plan.nodes {
        let mut folder = if matches!(node, Node::Folder) {
            path
        } else {
            parent(path)
        };
        while folders.insert(folder) {
            folder = parent(folder);
        }
    }
    let mut manifest = Manifest::new();
    for folder in folders {
        let path = root.join(folder.trim_start_matches('/'));
        // Whatever the umask, the sandbox's user must be able to enter.
        fs::create_dir(&path)
            .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(0o755)))
            .map_err(unwritable)?;
        manifest.extend((!folder.is_empty()).then(|| (folder.into(), Item::Folder)));
    }
    for (path, node) in plan.nodes.iter() {
        if monitor.interrupted() {
            return Err(Error::interrupted());
        }
        let target = root.join(path.trim_start_matches('/'));
        let item = match node {
            Node::Folder => continue,
            Node::Link(to) => symlink(to, target)
                .map(|()| Item::Link(to.clone()))
                .map_err(unwritable)?,
            Node::File(source) => {
                let (file, object) = measure(source).map_err(|error| changed(source, &error))?;
                place(file, &object, &objects, work.path(), &target).map_err(
                    |error| match error.kind() {
                        io::ErrorKind::InvalidData => changed(source, &error),
                        _ => unwritable(error),
                    },
                )?;
                Item::File(object)
            }
        };
        manifest.insert(path.clone(), item);
    }
    Ok(manifest)
}

fn changed(source: &Path, error: &io::Error) -> Error {
    let cause = format!("cannot copy {} into the toolbox: {error}", source.display());
    Error::unavailable(
        cause,
        "if software is being installed, let that finish and run the command again",
    )
}

fn measure(source: &Path) -> io::Result<(File, Object)> {
    let mut file = File::open(source)?;
    let metadata = file.metadata()?;
    let (size, sha256) = digest::sha256_stream(&mut file)?;
    // Python trusts a compiled module only while its source keeps its time.
    let is_python = source.extension().is_some_and(|ending| ending == "py");
    let modified = if is_python {
        metadata.mtime().max(0) as u64
    } else {
        FIXED_TIME
    };
    let mode = if metadata.mode() & 0o111 == 0 {
        0o644
    } else {
        0o755
    };
    Ok((
        file,
        Object {
            sha256,
            size,
            mode,
            modified,
        },
    ))
}

fn place(
    mut source: File,
    object: &Object,
    objects: &Path,
    work: &Path,
    target: &Path,
) -> io::Result<()> {
    let stored = objects.join(format!(
        "{}-{:o}-{}.object",
        object.sha256, object.mode, object.modified
    ));
    let mut write = |path: &Path| {
        let mut copy = File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .open(path)?;
        source.rewind()?;
        io::copy(&mut source, &mut copy)?;
        copy.rewind()?;
        if digest::sha256_stream(&copy)?.1 != object.sha256 {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "it changed while it was being copied",
            ));
        }
        copy.set_permissions(Permissions::from_mode(object.mode))?;
        copy.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(object.modified))
    };
    if !object.is_at(&stored) {
        let partial = work.join("partial");
        write(&partial)?;
        fs::rename(partial, &stored)?;
    }
    // Not every file system has hard links.
    fs::hard_link(&stored, target).or_else(|_| write(target))
}
