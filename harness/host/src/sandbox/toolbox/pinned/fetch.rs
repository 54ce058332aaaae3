//! Gets a layer's archives, from the bundle or by download, holds each to its pin, and unpacks it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use tenterhook_core::util::digest;

use super::mirror::Mirror;
use super::unpack;
use crate::download;
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::sandbox::backend::Request;
use crate::sandbox::layers::{Archive, Layer, Source};
use crate::sandbox::toolbox::object::Manifest;

const PARALLEL_DOWNLOADS: usize = 6;

/// The fetching of one layer's archives into `folder`.
pub struct Fetch<'a> {
    archives: Vec<Archive>,
    /// Set if one of Debian's archives must be downloaded.
    mirror: Option<Mirror>,
    folder: &'a Path,
    request: Request<'a>,
}

impl<'a> Fetch<'a> {
    pub fn new(layer: &Layer, folder: &'a Path, request: Request<'a>) -> Result<Self> {
        let mut archives = layer.archives(request.platform);
        // The largest is taken first, so that it is not left to the end.
        archives.sort_by_key(|archive| archive.size);
        let mut fetch = Self {
            archives,
            mirror: None,
            folder,
            request,
        };
        let what = format!("the toolbox's layer {}", layer.name);
        let is_bundled = |archive| fetch.bundled(archive).is_some();
        if fetch.archives.iter().all(is_bundled) {
            request
                .monitor
                .tell(Progress::Phase(format!("unpacking {what}")));
            return Ok(fetch);
        }
        request.monitor.check_may_fetch(&what)?;
        fetch.mirror = (!layer.is_portable()).then(Mirror::find).transpose()?;
        request
            .monitor
            .tell(Progress::Phase(format!("fetching {what}")));
        Ok(fetch)
    }

    /// No two archives of a layer have a file at one path, so their order does not matter.
    pub fn all(&self) -> Result<Manifest> {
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
        let cache = self.request.cache;
        self.request.monitor.check()?;
        let work = cache.work_folder()?;
        let (path, remedy) = match self.bundled(&archive) {
            Some(path) => (path, "install tenterhook again"),
            None => (
                self.download(archive, work.path())?,
                "try again; if it still differs, check your mirror",
            ),
        };
        let found = File::open(&path).and_then(digest::sha256_stream);
        let (_, sha256) = found.map_err(|error| Error::unreadable(&path, &error))?;
        if sha256 != archive.sha256 {
            let location = archive.location;
            let cause = format!("{location} has SHA-256 {sha256}, and not the pinned one");
            return Err(Error::unavailable(cause, remedy));
        }
        let partial = work.path().join("partial");
        unpack::unpack(&archive, &path, &partial, self.folder)
            .map_err(|error| cache.unwritable(&error))
    }

    fn bundled(&self, archive: &Archive) -> Option<PathBuf> {
        match archive.source {
            Source::Debian => self.request.installation.debian_archive(archive.location),
            Source::Npm | Source::Pypi => None,
        }
    }

    fn download(&self, archive: Archive, into: &Path) -> Result<PathBuf> {
        let Request {
            platform,
            cache,
            monitor,
            ..
        } = self.request;
        let Archive { location, size, .. } = archive;
        let path = match (archive.source, &self.mirror) {
            (Source::Debian, Some(mirror)) => mirror.download(archive, into, monitor),
            (Source::Debian, None) => Err(Error::internal("a Debian package has no mirror")),
            (Source::Npm, _) => download::npm_archive(location, Some(size), into, cache, monitor),
            (Source::Pypi, _) => download::wheel(location, platform, into, monitor),
        };
        // That a registry lacks a pinned version is not the user's mistake.
        path.map_err(Error::into_unavailable)
    }
}
