//! Finds every version that a group needs, a level of dependencies at a time, and fetches them.

use std::collections::{BTreeMap, BTreeSet};

use semver::Version;
use serde_json::Value;
use tenterhook_core::format::package::{Ecosystem, Shortfall};
use tenterhook_core::format::registry::Resource;

use super::archives::{Release, fetch_archives, shrinkwrap_in};
use super::listing::Listing;
use super::manifest::{Manifest, locked_groups};
use super::range::Range;
use crate::cache::Cache;
use crate::download::NpmBatch;
use crate::error::Result;
use crate::packages::delivery::{Draft, MAX_PACKAGES};
use crate::packages::group::{Basis, Group, Target, Want};
use crate::progress::Monitor;

/// Each level is one start of npm. Real trees are less than half as deep.
const MAX_LEVELS: usize = 40;

pub fn fetch(
    group: &Group,
    target: Target,
    draft: &mut Draft<'_>,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<()> {
    let work = cache.work_folder()?;
    let mut npm = NpmBatch::new(&work.path().join("npm"), monitor)?;
    let mut tree = Tree {
        processor: target.npm_processor(),
        ..Tree::default()
    };
    let mut wants: Vec<Want> = group.needed().cloned().collect();
    while !wants.is_empty() {
        while !wants.is_empty() {
            tree.look_up(&wants, &mut npm)?;
            wants = tree.resolve_level(wants, draft);
        }
        let releases = std::mem::take(&mut tree.unfetched);
        for archive in fetch_archives(&releases, &mut npm, draft, cache)? {
            // A package may bring a lock file of its own, which npm obeys.
            let lock = shrinkwrap_in(&archive).unwrap_or_default();
            let [for_use, _] = locked_groups("npm-shrinkwrap.json", &lock, tree.processor);
            wants.extend(for_use.into_iter().flat_map(|group| group.wants));
        }
    }
    for (name, listing) in tree.listings {
        if let Ok(listing) = listing {
            let text = listing.into_document().to_string();
            draft.add_document(&Resource::NpmListing { name }, text.as_bytes())?;
        }
    }
    Ok(())
}

#[derive(Default)]
struct Tree {
    processor: &'static str,
    listings: BTreeMap<String, Result<Listing, Shortfall>>,
    levels: usize,
    seen: BTreeSet<Want>,
    chosen: BTreeMap<String, BTreeSet<Version>>,
    release_count: usize,
    /// The chosen versions whose dependencies have been added.
    followed: BTreeSet<(String, Version)>,
    unfetched: Vec<Release>,
}

impl Tree {
    fn look_up(&mut self, wants: &[Want], npm: &mut NpmBatch<'_>) -> Result<()> {
        let mut names = BTreeSet::new();
        for want in wants {
            let is_new = !self.listings.contains_key(&want.name);
            if is_new && want.basis != Basis::OtherSource && Ecosystem::Npm.is_name(&want.name) {
                names.insert(want.name.clone());
            }
        }
        self.levels += 1;
        if self.levels > MAX_LEVELS || self.listings.len() + names.len() > MAX_PACKAGES {
            return Ok(());
        }
        let listings = &mut self.listings;
        let shortfalls = npm.listings(&Vec::from_iter(names), &mut |name, document| {
            listings.insert(name.into(), Ok(Listing::new(name, &document)));
        })?;
        listings.extend(shortfalls.into_iter().map(|(name, why)| (name, Err(why))));
        Ok(())
    }

    /// Gives the wants of the next level.
    fn resolve_level(&mut self, wants: Vec<Want>, draft: &mut Draft<'_>) -> Vec<Want> {
        let mut dependencies = Vec::new();
        let mut peers = Vec::new();
        for want in wants {
            if !self.seen.insert(want.clone()) {
                continue;
            }
            match self.choose(&want) {
                Err(shortfall) => draft.add_lacking(&want.name, &want.versions, shortfall),
                Ok(version) if want.basis != Basis::Locked => {
                    if self.followed.insert((want.name.clone(), version.clone()))
                        && let Some(Ok(listing)) = self.listings.get(&want.name)
                    {
                        let manifest = Manifest(listing.manifest(&version));
                        dependencies.extend(manifest.dependencies(Basis::Indirect));
                        peers.extend(manifest.peers(Basis::Indirect));
                    }
                }
                Ok(_) => {}
            }
        }
        // npm takes a peer from what is there, where it can.
        peers.retain(|peer| !self.has_chosen_for(peer));
        [dependencies, peers].concat()
    }

    /// A package for another platform is chosen too, since npm resolves its dependencies, but its
    /// archive is not fetched.
    fn choose(&mut self, want: &Want) -> Result<Version, Shortfall> {
        let listing = match self.listings.get(&want.name) {
            _ if want.basis == Basis::OtherSource => return Err(Shortfall::OtherSource),
            None => return Err(Shortfall::OverLimit),
            Some(Err(Shortfall::NotPublished)) => return Err(want.basis.when_absent()),
            Some(Err(shortfall)) => return Err(*shortfall),
            Some(Ok(listing)) => listing,
        };
        let Some(version) = listing.choose(&want.versions) else {
            return Err(want.basis.when_absent());
        };
        let manifest = listing.manifest(version);
        if !is_installed(want, manifest, self.processor) {
            return Ok(version.clone());
        }
        let chosen = self.chosen.entry(want.name.clone()).or_default();
        if !chosen.contains(version) {
            if self.release_count == MAX_PACKAGES {
                return Err(Shortfall::OverLimit);
            }
            self.release_count += 1;
            chosen.insert(version.clone());
            self.unfetched.push(Release {
                name: want.name.clone(),
                version: version.to_string(),
                integrity: listing.integrity(version),
                has_shrinkwrap: manifest["_hasShrinkwrap"] == true,
            });
        }
        Ok(version.clone())
    }

    fn has_chosen_for(&self, want: &Want) -> bool {
        let Some(range) = Range::parse(&want.versions) else {
            return false;
        };
        let mut chosen = self.chosen.get(&want.name).into_iter().flatten();
        chosen.any(|version| range.holds(version))
    }
}

/// bun, and npm where a lock file does not say, install a package for either C library.
fn is_installed(want: &Want, manifest: &Value, processor: &str) -> bool {
    let manifest = Manifest(manifest);
    let is_exact = want.basis == Basis::Locked;
    manifest.fits_system(processor) && (is_exact || manifest.fits_c_library())
}
