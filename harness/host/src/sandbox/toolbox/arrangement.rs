//! How a toolbox's files lie on this machine's disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenterhook_core::util::path::folder_of;

use super::object::{Item, Manifest, Object};
use crate::sandbox::paths::relative;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arrangement {
    /// As in the sandbox, with its folders and links, so that it can be mounted.
    Tree,
    /// Only the files, each under the name of its content. Any file system can hold that, whether
    /// or not it has links or tells `Pod` from `pod`. An image is written from it and the manifest.
    Flat,
}

impl Arrangement {
    /// Where the file that the sandbox has at `path` is kept.
    pub fn file(self, root: &Path, path: &str, object: &Object) -> PathBuf {
        match self {
            Self::Tree => root.join(relative(path)),
            Self::Flat => root.join(object.file_name()),
        }
    }

    /// The name of the toolbox's entry in the cache.
    pub fn entry_name(self, short_digest: &str) -> String {
        match self {
            Self::Tree => short_digest.into(),
            Self::Flat => format!("{short_digest}-flat"),
        }
    }
}

/// A toolbox's files on the disk, to be compared with its manifest.
pub struct OnDisk<'a> {
    arrangement: Arrangement,
    root: PathBuf,
    /// How many things each folder should hold. A file too many could be run as well.
    folder_sizes: BTreeMap<&'a str, usize>,
}

impl<'a> OnDisk<'a> {
    pub fn new(arrangement: Arrangement, root: PathBuf, manifest: &'a Manifest) -> Self {
        let mut folder_sizes = BTreeMap::new();
        for path in manifest.keys() {
            *folder_sizes.entry(folder_of(path)).or_default() += 1;
        }
        Self {
            arrangement,
            root,
            folder_sizes,
        }
    }

    pub fn has(&self, path: &str, item: &Item) -> bool {
        let in_tree = || self.root.join(relative(path));
        match item {
            Item::File(object) => object.is_at(&self.arrangement.file(&self.root, path, object)),
            Item::Link(_) | Item::Folder if self.arrangement == Arrangement::Flat => true,
            Item::Link(target) => fs::read_link(in_tree()).is_ok_and(|found| found == *target),
            Item::Folder => {
                let size = self.folder_sizes.get(path).copied().unwrap_or(0);
                fs::read_dir(in_tree()).is_ok_and(|listing| listing.count() == size)
            }
        }
    }
}
