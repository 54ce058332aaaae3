//! A pinned layer as an entry of the cache: a manifest, and each file under the name of its content.

use std::fs;
use std::path::PathBuf;

use tenterhook_core::util::digest;

use super::fetch::Fetch;
use crate::cache::{Area, Cache, HeldEntry};
use crate::error::{Error, Result};
use crate::platform::Platform;
use crate::sandbox::backend::Request;
use crate::sandbox::fingerprint::fingerprint;
use crate::sandbox::layers::Layer;
use crate::sandbox::toolbox::elf::LibcVersion;
use crate::sandbox::toolbox::object::{Item, Manifest, Object};
use crate::sandbox::toolbox::plan::program_path;

const MANIFEST: &str = "manifest.json";
/// Raised whenever the same archives should give another layer.
const REVISION: u32 = 1;

/// A layer whose files have just been hashed. It is safe from pruning while this value lives.
pub struct StoredLayer {
    pub layer: &'static Layer,
    platform: Platform,
    pub manifest: Manifest,
    entry: HeldEntry,
}

/// The name of the layer's entry, which changes with its pins.
pub fn entry_name(layer: &Layer, platform: Platform) -> String {
    let content = fingerprint(&(REVISION, layer.archives(platform), layer.links));
    let (platform, content) = (platform.name(), digest::short(&content));
    format!("{}-{platform}-{content}", layer.name)
}

/// Unpacks the layer from the bundle or a download, unless the cache has it whole.
pub fn obtain(layer: &'static Layer, request: Request) -> Result<StoredLayer> {
    let Request {
        platform,
        cache,
        monitor,
        ..
    } = request;
    let name = entry_name(layer, platform);
    if let Some(stored) = StoredLayer::open(layer, platform, cache) {
        return Ok(stored);
    }
    let _turn = cache.wait_for_turn(&name, monitor)?;
    // Another run may have fetched it while this one waited.
    if let Some(stored) = StoredLayer::open(layer, platform, cache) {
        return Ok(stored);
    }

    let work = cache.work_folder()?;
    let mut manifest = Fetch::new(layer, work.path(), request)?.all()?;
    for (program, target) in layer.links {
        manifest.insert(program_path(program), Item::Link(target.to_string()));
    }
    let json = serde_json::to_vec(&manifest).map_err(Error::internal)?;
    fs::write(work.path().join(MANIFEST), json).map_err(|error| cache.unwritable(&error))?;
    cache.evict(Area::Layers, &name)?;
    Ok(StoredLayer {
        layer,
        platform,
        manifest,
        entry: cache.publish(work, Area::Layers, &name)?,
    })
}

impl StoredLayer {
    /// `None` if the entry is missing or damaged.
    fn open(layer: &'static Layer, platform: Platform, cache: &Cache) -> Option<Self> {
        let entry = cache.hold(Area::Layers, &entry_name(layer, platform))?;
        let json = fs::read(entry.path().join(MANIFEST)).ok()?;
        let stored = Self {
            layer,
            platform,
            manifest: serde_json::from_slice(&json).ok()?,
            entry,
        };
        let is_whole = stored.manifest.values().all(|item| match item {
            Item::File(object) => object.is_at(&stored.file(object)),
            Item::Link(_) | Item::Folder => true,
        });
        is_whole.then_some(stored)
    }

    pub fn file(&self, object: &Object) -> PathBuf {
        self.entry.path().join(object.file_name())
    }

    /// The version of the C library that it brings, if it does.
    pub fn libc(&self) -> Option<LibcVersion> {
        let archives = self.layer.archives(self.platform);
        let libc = archives
            .iter()
            .find(|archive| archive.location.contains("/libc6_"))?;
        LibcVersion::parse(libc.version)
    }
}
