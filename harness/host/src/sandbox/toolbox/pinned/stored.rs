//! A pinned layer as an entry of the cache: a manifest, and each file under the name of its content.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use tenterhook_core::util::digest;

use super::mirror::Mirror;
use super::unpack;
use crate::cache::{Area, Cache, HeldEntry};
use crate::error::{Error, Result};
use crate::progress::{Monitor, Progress};
use crate::sandbox::fingerprint::fingerprint;
use crate::sandbox::layers::{Archive, Layer, Source};
use crate::sandbox::toolbox::elf::LibcVersion;
use crate::sandbox::toolbox::object::{Item, Manifest, Object};
use crate::sandbox::toolbox::plan::program_path;
use crate::{download, pin};

const MANIFEST: &str = "manifest.json";
const PARALLEL_DOWNLOADS: usize = 6;
/// Raised whenever the same archives should give another layer.
const REVISION: u32 = 1;

/// A layer whose files have just been hashed. It is safe from pruning while this value lives.
pub struct StoredLayer {
    pub layer: &'static Layer,
    pub manifest: Manifest,
    entry: HeldEntry,
}

/// The name of the layer's entry, which changes with its pins.
pub fn entry_name(layer: &Layer) -> Result<String> {
    let platform = pin::platform()?;
    let content = fingerprint(&(REVISION, layer.archives(platform), layer.links));
    Ok(format!(
        "{}-{platform}-{}",
        layer.name,
        digest::short(&content)
    ))
}

/// Fetches and unpacks the layer, unless the cache has it whole.
pub fn obtain(layer: &'static Layer, cache: &Cache, monitor: &Monitor) -> Result<StoredLayer> {
    let name = entry_name(layer)?;
    if let Some(stored) = StoredLayer::open(layer, &name, cache) {
        return Ok(stored);
    }
    monitor.check_may_fetch(&format!("the toolbox's layer {}", layer.name))?;
    let _turn = cache.wait_for_turn(&name, monitor)?;
    // Another run may have fetched it while this one waited.
    if let Some(stored) = StoredLayer::open(layer, &name, cache) {
        return Ok(stored);
    }

    let work = cache.work_folder()?;
    let mut manifest = Fetch::new(layer, work.path(), cache, monitor)?.all()?;
    for (program, target) in layer.links {
        manifest.insert(program_path(program), Item::Link(target.to_string()));
    }
    let json = serde_json::to_vec(&manifest).map_err(Error::internal)?;
    fs::write(work.path().join(MANIFEST), json).map_err(|error| cache.unwritable(&error))?;
    cache.evict(Area::Layers, &name)?;
    Ok(StoredLayer {
        layer,
        manifest,
        entry: cache.publish(work, Area::Layers, &name)?,
    })
}

impl StoredLayer {
    /// `None` if the entry is missing or damaged.
    fn open(layer: &'static Layer, name: &str, cache: &Cache) -> Option<Self> {
        let entry = cache.hold(Area::Layers, name)?;
        let json = fs::read(entry.path().join(MANIFEST)).ok()?;
        let stored = Self {
            layer,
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
        let archives = self.layer.archives(pin::platform().ok()?);
        let libc = archives
            .iter()
            .find(|archive| archive.location.contains("/libc6_"))?;
        LibcVersion::parse(libc.version)
    }
}

/// The fetching of one layer's archives into `folder`.
struct Fetch<'a> {
    archives: Vec<Archive>,
    /// Set if any archive is Debian's.
    mirror: Option<Mirror>,
    folder: &'a Path,
    cache: &'a Cache,
    monitor: &'a Monitor,
}

impl<'a> Fetch<'a> {
    fn new(
        layer: &Layer,
        folder: &'a Path,
        cache: &'a Cache,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let mirror = (!layer.is_portable()).then(Mirror::find).transpose()?;
        let phase = format!("fetching the toolbox's layer {}", layer.name);
        monitor.tell(Progress::Phase(phase));
        Ok(Self {
            archives: layer.archives(pin::platform()?),
            mirror,
            folder,
            cache,
            monitor,
        })
    }

    /// No two archives of a layer have a file at one path, so their order does not matter.
    fn all(&self) -> Result<Manifest> {
        let waiting = Mutex::new(self.archives.clone());
        thread::scope(|scope| {
            let threads: Vec<_> = (0..PARALLEL_DOWNLOADS)
                .map(|_| scope.spawn(|| self.work_off(&waiting)))
                .collect();
            let mut manifest = Manifest::new();
            for thread in threads {
                let joined = thread
                    .join()
                    .map_err(|_| Error::internal("a download failed"));
                manifest.extend(joined??);
            }
            Ok(manifest)
        })
    }

    /// Takes archives until none is left. A failure leaves none for the other threads.
    fn work_off(&self, waiting: &Mutex<Vec<Archive>>) -> Result<Manifest> {
        let next = || waiting.lock().ok()?.pop();
        let mut manifest = Manifest::new();
        while let Some(archive) = next() {
            match self.one(archive) {
                Ok(files) => manifest.extend(files),
                Err(error) => {
                    while next().is_some() {}
                    return Err(error);
                }
            }
        }
        Ok(manifest)
    }

    fn one(&self, archive: Archive) -> Result<Manifest> {
        let Self { cache, monitor, .. } = self;
        let work = cache.work_folder()?;
        let Archive { location, size, .. } = archive;
        let path = match (archive.source, &self.mirror) {
            (Source::Debian, Some(mirror)) => mirror.download(archive, work.path(), monitor),
            (Source::Debian, None) => Err(Error::internal("a Debian package has no mirror")),
            (Source::Npm, _) => {
                download::npm_archive(location, Some(size), work.path(), cache, monitor)
            }
            (Source::Pypi, _) => download::wheel(location, pin::platform()?, work.path(), monitor),
        };
        // That a registry lacks a pinned version is not the user's mistake.
        let path = path.map_err(Error::into_unavailable)?;
        let found = File::open(&path).and_then(digest::sha256_stream);
        let (_, sha256) = found.map_err(|error| cache.unwritable(&error))?;
        if sha256 != archive.sha256 {
            return Err(Error::unavailable(
                format!("the download of {location} has SHA-256 {sha256}, and not the pinned one"),
                "try again; if it still differs, check your mirror",
            ));
        }
        let partial = work.path().join("partial");
        unpack::unpack(&archive, &path, &partial, self.folder)
            .map_err(|error| cache.unwritable(&error))
    }
}
