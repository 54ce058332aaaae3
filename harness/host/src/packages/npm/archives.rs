//! Gets the archives of chosen versions, from the cache or else from npm.
//!
//! An archive is found by the digest that the registry gives for that name and version. So no
//! package can pass for another, whatever its own `package.json` says.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha512};
use tenterhook_core::format::package::Shortfall;
use tenterhook_core::format::registry::{Resource, npm_file_name};
use tenterhook_core::util::digest::sha256;

use crate::cache::{Area, Cache, OBJECT_EXTENSION};
use crate::download::NpmBatch;
use crate::error::Result;
use crate::packages::delivery::{Archive, Draft, MAX_BYTES};

const MAX_SHRINKWRAP_BYTES: u64 = 32 << 20;

/// One version of one package.
pub struct Release {
    pub name: String,
    pub version: String,
    pub integrity: String,
    pub has_shrinkwrap: bool,
}

impl Release {
    fn spec(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }
}

/// Adds each to the draft, or the reason why not. Gives the archives that hold a lock file.
pub fn fetch_archives(
    releases: &[Release],
    npm: &mut NpmBatch<'_>,
    draft: &mut Draft<'_>,
    cache: &Cache,
) -> Result<Vec<PathBuf>> {
    let work = cache.work_folder()?;
    let shared = cache.create_area(Area::Archives)?;
    let mut found = Vec::new();
    let mut specs = Vec::new();
    for (index, release) in releases.iter().enumerate() {
        let path = work.path().join(index.to_string());
        if !take_shared(release, &shared, &path) {
            specs.push(release.spec());
        }
        found.push(path);
    }
    let failures = npm.archives(&specs, draft.room())?;

    let mut with_shrinkwrap = Vec::new();
    for (release, path) in releases.iter().zip(found) {
        if let Some(content) = npm.content(&release.integrity)
            && !path.exists()
        {
            fs::copy(content, &path).map_err(|error| cache.unwritable(&error))?;
            // The link only saves a later download.
            let _ = fs::hard_link(&path, shared_path(release, &shared));
        }
        if !path.exists() {
            let shortfall = failures.get(&release.spec()).copied();
            let shortfall = shortfall.unwrap_or(Shortfall::FetchFailed);
            draft.add_lacking(&release.name, &release.version, shortfall);
            continue;
        }
        let added = add(release, &path, draft)?;
        with_shrinkwrap.extend(added.filter(|_| release.has_shrinkwrap));
    }
    Ok(with_shrinkwrap)
}

fn add(release: &Release, path: &Path, draft: &mut Draft<'_>) -> Result<Option<PathBuf>> {
    let Release { name, version, .. } = release;
    draft.add_archive(&Archive {
        path,
        name,
        version,
        file: &npm_file_name(name, version),
        resource: Resource::NpmArchive {
            name: name.clone(),
            version: version.clone(),
        },
    })
}

fn shared_path(release: &Release, shared: &Path) -> PathBuf {
    shared.join(format!("{}.{OBJECT_EXTENSION}", sha256(&release.integrity)))
}

/// Links another group's copy to `path`, if there is one with the registry's SHA-512.
fn take_shared(release: &Release, shared: &Path, path: &Path) -> bool {
    let copy = shared_path(release, shared);
    if fs::hard_link(&copy, path).is_err() {
        return false;
    }
    if integrity_of(path).is_ok_and(|found| found == release.integrity) {
        return true;
    }
    let _ = fs::remove_file(copy);
    let _ = fs::remove_file(path);
    false
}

fn integrity_of(path: &Path) -> io::Result<String> {
    let digest = Sha512::digest(fs::read(path)?);
    Ok(format!("sha512-{}", BASE64_STANDARD.encode(digest)))
}

/// The text of the lock file at the top of an archive. Nothing is unpacked to the disk.
pub fn shrinkwrap_in(path: &Path) -> Option<String> {
    let unpacked = GzDecoder::new(File::open(path).ok()?).take(MAX_BYTES);
    let mut archive = tar::Archive::new(unpacked);
    for entry in archive.entries().ok()? {
        let entry = entry.ok()?;
        let path = entry.path().ok()?.into_owned();
        if path.iter().skip(1).eq(["npm-shrinkwrap.json"]) {
            return io::read_to_string(entry.take(MAX_SHRINKWRAP_BYTES)).ok();
        }
    }
    None
}
