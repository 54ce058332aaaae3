//! Puts a pinned client's executable in the cache, from an archive that matches the pin.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::archive::{self, Extract};
use super::format::Pin;
use super::npm;
use crate::cache::{CLIENTS, Cache, Held};
use crate::digest;
use crate::error::{Error, Result};
use crate::progress::{Monitor, Progress};

pub(super) const EXECUTABLE: &str = "executable";

/// A client whose executable matched its pin when it entered the cache, and which cannot be pruned meanwhile.
/// A sandbox hashes it again before it runs.
#[derive(Clone, Debug)]
pub struct CachedClient {
    pin: Pin,
    archive: Option<PathBuf>,
    entry: Arc<Held>,
}

/// Fetches and verifies the client, unless the cache has it. An `archive` is checked either way.
pub fn obtain(
    pin: &Pin,
    archive: Option<&Path>,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<CachedClient> {
    pin.validate().map_err(|problem| {
        Error::input(
            format!("the pin is not valid: {problem}"),
            "correct the pin",
        )
    })?;
    if let Some(archive) = archive {
        check_size(pin, archive, Supplier::User)?;
    }
    let entry = Arc::new(cache.hold_or_create(CLIENTS, &pin.entry_name())?);
    let client = CachedClient {
        pin: pin.clone(),
        archive: archive.map(Path::to_owned),
        entry,
    };
    if !client.is_present() {
        let _turn = cache.turn(&pin.entry_name(), monitor)?;
        if !client.is_present() {
            return client.fill(cache, monitor).map(|()| client);
        }
    }
    if let Some(archive) = archive {
        check_digests(
            pin,
            archive,
            &archive::read(archive, None, cache, monitor)?.archive,
            Supplier::User,
        )?;
    }
    Ok(client)
}

impl CachedClient {
    pub fn pin(&self) -> &Pin {
        &self.pin
    }

    /// The cached executable, with mode 0600.
    pub(crate) fn path(&self) -> PathBuf {
        self.entry.path().join(EXECUTABLE)
    }

    /// Hashes the cached executable.
    pub(crate) fn is_intact(&self) -> bool {
        let found = File::open(self.path()).and_then(digest::sha256_stream);
        found.is_ok_and(|(_, sha256)| sha256 == self.pin.executable.sha256)
    }

    /// Rebuilds a damaged entry, unless another run has just done so.
    pub(crate) fn repair(&self, cache: &Cache, monitor: &Monitor) -> Result<()> {
        let _turn = cache.turn(&self.pin.entry_name(), monitor)?;
        if self.is_intact() {
            return Ok(());
        }
        monitor.tell(Progress::Phase(format!(
            "replacing the damaged copy of {} in the cache",
            self.pin.client
        )));
        self.fill(cache, monitor)
    }

    fn is_present(&self) -> bool {
        self.path()
            .metadata()
            .is_ok_and(|metadata| metadata.is_file() && metadata.len() == self.pin.executable.size)
    }

    fn fill(&self, cache: &Cache, monitor: &Monitor) -> Result<()> {
        let (pin, work) = (&self.pin, cache.work()?);
        let (path, supplier) = match &self.archive {
            Some(path) => (path.clone(), Supplier::User),
            None => (
                npm::pack(
                    &pin.package,
                    Some(pin.archive.size),
                    work.path(),
                    cache,
                    monitor,
                )?,
                Supplier::Npm,
            ),
        };
        check_size(pin, &path, supplier)?;
        monitor.tell(Progress::Phase(format!(
            "verifying {} {}",
            pin.client, pin.version
        )));
        let copy = work.path().join(EXECUTABLE);
        let reading = archive::read(
            &path,
            Some(Extract {
                member: &pin.executable.member,
                to: &copy,
            }),
            cache,
            monitor,
        )?;
        check_digests(pin, &path, &reading.archive, supplier)?;
        let problem = match reading.member {
            Some(Ok(found)) if found == pin.executable => {
                return fs::rename(copy, self.path()).map_err(|error| cache.unwritable(&error));
            }
            Some(Ok(found)) => format!(
                "its {} has {} bytes and SHA-256 {}",
                found.member, found.size, found.sha256
            ),
            Some(Err(problem)) => problem,
            None => return Err(Error::internal("no member was read")),
        };
        Err(Error::input(
            format!(
                "the archive of {} does not hold the pinned executable: {problem}",
                pin.package
            ),
            "the pin's [executable] is wrong: delete the pin file and run `tenterhook pin` again",
        ))
    }
}

#[derive(Clone, Copy)]
enum Supplier {
    User,
    Npm,
}

fn check_size(pin: &Pin, path: &Path, supplier: Supplier) -> Result<()> {
    let (size, pinned) = (archive::open(path)?.1, pin.archive.size);
    if size == pinned {
        return Ok(());
    }
    let what = if size < pinned {
        "is truncated, or another archive"
    } else {
        "is another archive"
    };
    Err(mismatch(
        pin,
        path,
        supplier,
        &format!("{what}: its size is {size} bytes"),
        &pinned.to_string(),
    ))
}

fn check_digests(pin: &Pin, path: &Path, found: &super::Archive, supplier: Supplier) -> Result<()> {
    let pinned = &pin.archive;
    for (name, found, pinned) in [
        ("SHA-256", &found.sha256, &pinned.sha256),
        ("SRI", &found.sri, &pinned.sri),
    ] {
        if found != pinned {
            return Err(mismatch(
                pin,
                path,
                supplier,
                &format!("is altered: its {name} is {found}"),
                pinned,
            ));
        }
    }
    Ok(())
}

fn mismatch(pin: &Pin, path: &Path, supplier: Supplier, found: &str, pinned: &str) -> Error {
    let (subject, remedy) = match supplier {
        Supplier::User => (
            path.display().to_string(),
            format!(
                "fetch it again with `npm pack {}`, or drop --archive",
                pin.package
            ),
        ),
        Supplier::Npm => (
            "the archive that npm fetched".into(),
            "try again; if it still differs, check your npm mirror before you change the pin"
                .into(),
        ),
    };
    Error::input(
        format!(
            "{subject} {found}, but the pin of {} says {pinned}",
            pin.package
        ),
        remedy,
    )
}
