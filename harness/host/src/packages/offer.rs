//! [`Offer`]: the deliveries of one run, merged into the files of the sandbox's registry.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::{Value, json};
use tenterhook_core::format::package::{Ecosystem, Package, Shortfall, Supply};
use tenterhook_core::format::registry::{self, Resource};

use super::delivery::{self, Delivery, MAX_BYTES, MAX_PACKAGES};
use super::group::Group;

/// uv's `exclude-newer` refuses a file that has no date, and pip does not tell the real one.
const UPLOAD_TIME: &str = "2000-01-01T00:00:00Z";

#[derive(Clone, Default)]
pub struct Offer {
    packages: BTreeSet<Package>,
    /// By path in the registry.
    files: BTreeMap<String, OfferedFile>,
}

#[derive(Clone)]
struct OfferedFile {
    delivery: Arc<Delivery>,
    digest: String,
    fetched: SystemTime,
}

impl Offer {
    pub(super) fn add(&mut self, delivery: Arc<Delivery>, fetched: SystemTime) {
        self.packages.extend(delivery.contents.packages.clone());
        for (path, digest) in &delivery.contents.files {
            // Of two listings of a package, only the later is sure to have the other's versions.
            if self.files.get(path).is_none_or(|it| it.fetched < fetched) {
                let file = OfferedFile {
                    delivery: delivery.clone(),
                    digest: digest.clone(),
                    fetched,
                };
                self.files.insert(path.clone(), file);
            }
        }
    }

    pub(super) fn add_lacking(&mut self, group: &Group, shortfall: Shortfall) {
        self.packages
            .extend(delivery::all_lacking(group, shortfall));
    }

    pub(super) fn has_room_for(&self, delivery: &Delivery) -> bool {
        let all = self.packages.union(&delivery.contents.packages);
        let sizes: Vec<u64> = all.filter_map(size_on_offer).collect();
        sizes.len() <= MAX_PACKAGES && sizes.iter().sum::<u64>() <= MAX_BYTES
    }

    /// For the run's inputs. What one group lacks is left out if another has that very version.
    pub fn packages(&self) -> Vec<Package> {
        let offered = self.packages.iter().filter(|it| it.shortfall().is_none());
        let offered: BTreeSet<_> = offered.map(identity).collect();
        let mut packages = Vec::from_iter(self.packages.iter().cloned());
        packages.retain(|it| it.shortfall().is_none() || !offered.contains(&identity(it)));
        packages
    }

    /// Whether a run would go the same way, and leave the same inputs, with either.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.packages == other.packages && self.files.keys().eq(other.files.keys())
    }

    /// Appends the registry's files to the archive that the guest unpacks.
    pub fn append_to(&self, archive: &mut tar::Builder<impl Write>) -> io::Result<()> {
        for (path, offered) in &self.files {
            let file = File::open(offered.delivery.path_of(&offered.digest))?;
            append(archive, path, file.metadata()?.len(), file)?;
        }
        let packages = self.packages();
        for (path, text) in python_listings(&packages) {
            append(archive, &path, text.len() as u64, text.as_bytes())?;
        }
        for path in lacking_marks(&packages) {
            append(archive, &path, 0, io::empty())?;
        }
        Ok(())
    }
}

fn identity(package: &Package) -> (Ecosystem, &str, &str) {
    (package.ecosystem, &package.name, &package.version)
}

fn size_on_offer(package: &Package) -> Option<u64> {
    match package.supply {
        Supply::Offered { size, .. } => Some(size),
        Supply::Lacking(_) => None,
    }
}

fn append(
    archive: &mut tar::Builder<impl Write>,
    path: &str,
    size: u64,
    bytes: impl Read,
) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_mode(0o444);
    header.set_size(size);
    let path = format!("{}/{path}", registry::FOLDER);
    archive.append_data(&mut header, path, bytes.take(size))
}

fn lacking_marks(packages: &[Package]) -> BTreeSet<String> {
    let lacking = packages.iter().filter(|it| it.shortfall().is_some());
    lacking
        .map(|package| registry::lacking_mark(package.ecosystem, &package.name))
        .collect()
}

/// The pages of a Python index, in its JSON form, by their paths in the registry.
fn python_listings(packages: &[Package]) -> BTreeMap<String, String> {
    let mut listings = BTreeMap::new();
    let python = packages
        .iter()
        .filter(|it| it.ecosystem == Ecosystem::Python);
    for versions in Vec::from_iter(python).chunk_by(|a, b| a.name == b.name) {
        let name = &versions[0].name;
        let mut for_pip = Vec::new();
        let mut for_uv = Vec::new();
        for package in versions {
            if let Supply::Offered { file, sha256, .. } = &package.supply {
                let mut wheel = listed_file(file, sha256);
                for_pip.push(wheel.clone());
                wheel["core-metadata"] = json!(true);
                for_uv.extend([wheel, stand_in_for_other_systems(package, sha256)]);
            }
        }
        if !for_pip.is_empty() {
            let resource = Resource::PipListing { name: name.clone() };
            listings.insert(resource.file(), python_listing(name, &for_pip));
            let resource = Resource::UvListing { name: name.clone() };
            listings.insert(resource.file(), python_listing(name, &for_uv));
        }
    }
    listings
}

fn listed_file(file: &str, sha256: &str) -> Value {
    json!({
        "filename": file,
        "url": Resource::Wheel { file: file.into() }.url(),
        "hashes": { "sha256": sha256 },
        "upload-time": UPLOAD_TIME,
    })
}

/// uv resolves a project for every Python that it supports, and refuses a version that has nothing
/// for one of them. A source distribution would do for all. It is never asked for, as the wheel fits.
fn stand_in_for_other_systems(package: &Package, sha256: &str) -> Value {
    let name = package.name.replace('-', "_");
    listed_file(&format!("{name}-{}.tar.gz", package.version), sha256)
}

fn python_listing(name: &str, wheels: &[Value]) -> String {
    json!({ "meta": { "api-version": "1.0" }, "name": name, "files": wheels }).to_string()
}
