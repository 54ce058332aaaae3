//! A delivery: all that was fetched for one group, as an entry of the cache.
//!
//! Each file is named by its BLAKE3 digest, and the entry by that of its list of contents. So an
//! entry never changes, and [`Delivery::open`] can verify every byte from the name alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenterhook_core::format::package::{Ecosystem, Package, Shortfall, Supply};
use tenterhook_core::format::registry::Resource;
use tenterhook_core::util::digest::sha256_stream;
use tenterhook_core::util::text::file_name;

use super::group::{Basis, Group, Want};
use crate::cache::{self, Area, Cache, HeldEntry, WorkFolder};
use crate::error::{Error, Result};
use crate::folder::base_name;
use crate::progress::Monitor;
use crate::quick_digest::QuickDigest;

/// Of the archives of one group, and of one run. The sandbox holds them in memory.
pub const MAX_BYTES: u64 = 400 << 20;
pub const MAX_PACKAGES: usize = 3000;

const CONTENTS_FILE: &str = "contents.json";
/// How much of a digest an entry's name ends with.
const NAME_DIGITS: usize = 32;
const MAX_LABEL_CHARS: usize = 60;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Contents {
    pub packages: BTreeSet<Package>,
    /// The digest of each file, by its path in the sandbox's registry.
    pub files: BTreeMap<String, String>,
}

pub struct Delivery {
    pub contents: Contents,
    entry: HeldEntry,
}

impl Delivery {
    /// `None` if the entry is missing or damaged.
    pub fn open(name: &str, cache: &Cache) -> Option<Self> {
        let entry = cache.hold(Area::Packages, name)?;
        let bytes = fs::read(entry.path().join(CONTENTS_FILE)).ok()?;
        if !name.ends_with(&short_digest(&bytes)) {
            return None;
        }
        let contents: Contents = serde_json::from_slice(&bytes).ok()?;
        for digest in contents.files.values() {
            if digest_of(&entry.path().join(digest)).ok()? != *digest {
                return None;
            }
        }
        Some(Self { contents, entry })
    }

    pub fn name(&self) -> String {
        base_name(self.entry.path())
    }

    pub fn path_of(&self, digest: &str) -> PathBuf {
        self.entry.path().join(digest)
    }

    pub fn has_shortfall(&self, wanted: impl Fn(Shortfall) -> bool) -> bool {
        let packages = self.contents.packages.iter();
        packages.filter_map(Package::shortfall).any(wanted)
    }
}

/// A delivery that is being filled.
pub struct Draft<'a> {
    ecosystem: Ecosystem,
    cache: &'a Cache,
    work: WorkFolder,
    contents: Contents,
    archive_bytes: u64,
}

impl<'a> Draft<'a> {
    pub fn new(ecosystem: Ecosystem, cache: &'a Cache) -> Result<Self> {
        Ok(Self {
            ecosystem,
            cache,
            work: cache.work_folder()?,
            contents: Contents::default(),
            archive_bytes: 0,
        })
    }

    /// How many more bytes of archives it may hold.
    pub fn room(&self) -> u64 {
        MAX_BYTES - self.archive_bytes
    }

    pub fn add_document(&mut self, resource: &Resource, bytes: &[u8]) -> Result<()> {
        let digest = blake3::hash(bytes).to_string();
        fs::write(self.work.path().join(&digest), bytes)
            .map_err(|error| self.cache.unwritable(&error))?;
        self.contents.files.insert(resource.file(), digest);
        Ok(())
    }

    /// Moves an archive in from elsewhere in the cache, and gives its new path. With no room for
    /// it, the package is recorded as lacking.
    pub fn add_archive(&mut self, archive: &Archive<'_>) -> Result<Option<PathBuf>> {
        let unwritable = |error| self.cache.unwritable(&error);
        let measured = File::open(archive.path).and_then(sha256_stream);
        let (size, sha256) = measured.map_err(unwritable)?;
        if size > self.room() {
            self.add_lacking(archive.name, archive.version, Shortfall::OverLimit);
            return Ok(None);
        }
        let digest = digest_of(archive.path).map_err(unwritable)?;
        let path = self.work.path().join(&digest);
        cache::rename(archive.path, &path).map_err(unwritable)?;

        self.archive_bytes += size;
        self.contents.files.insert(archive.resource.file(), digest);
        let file = archive.file.to_owned();
        let supply = Supply::Offered { file, size, sha256 };
        self.add_package(archive.name, archive.version, supply);
        Ok(Some(path))
    }

    pub fn add_lacking(&mut self, name: &str, version: &str, shortfall: Shortfall) {
        self.add_package(name, version, Supply::Lacking(shortfall));
    }

    fn add_package(&mut self, name: &str, version: &str, supply: Supply) {
        self.contents.packages.insert(Package {
            ecosystem: self.ecosystem,
            name: name.into(),
            version: version.into(),
            supply,
        });
    }

    pub fn publish(self, group: &Group, monitor: &Monitor) -> Result<Delivery> {
        let cache = self.cache;
        let bytes = serde_json::to_vec(&self.contents).map_err(Error::internal)?;
        let label: String = group.label().chars().take(MAX_LABEL_CHARS).collect();
        let label = file_name(&label.replace([' ', '/'], "-").replace('@', ""));
        let name = format!("{label}-{}", short_digest(&bytes));
        // Two groups may come to the same contents.
        let _turn = cache.wait_for_turn(&name, monitor)?;
        if let Some(delivery) = Delivery::open(&name, cache) {
            return Ok(delivery);
        }
        cache.evict(Area::Packages, &name)?;
        fs::write(self.work.path().join(CONTENTS_FILE), bytes)
            .map_err(|error| cache.unwritable(&error))?;
        Ok(Delivery {
            contents: self.contents,
            entry: cache.publish(self.work, Area::Packages, &name)?,
        })
    }
}

/// A file that was fetched, and what the registry says that it is.
pub struct Archive<'a> {
    pub path: &'a Path,
    pub name: &'a str,
    pub version: &'a str,
    /// Its name in the registry.
    pub file: &'a str,
    pub resource: Resource,
}

/// The records for a group of which nothing could be fetched.
pub fn all_lacking(group: &Group, shortfall: Shortfall) -> impl Iterator<Item = Package> {
    group.needed().map(move |want: &Want| Package {
        ecosystem: group.ecosystem,
        name: want.name.clone(),
        version: want.versions.clone(),
        supply: Supply::Lacking(match want.basis {
            Basis::OtherSource => Shortfall::OtherSource,
            Basis::Named | Basis::Indirect | Basis::Locked | Basis::Preferred => shortfall,
        }),
    })
}

fn digest_of(path: &Path) -> io::Result<String> {
    Ok(QuickDigest::of_file(path)?.as_hex().into())
}

pub fn short_digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..NAME_DIGITS].into()
}
