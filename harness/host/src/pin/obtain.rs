//! Puts a pinned client's executable in the cache, from an archive that matches the pin.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tenterhook_core::format::pin::{Archive, Executable, Pin};
use tenterhook_core::format::sandbox::FileDigest;

use super::{archive, file};
use crate::cache::{self, Area, Cache, HeldEntry};
use crate::download;
use crate::error::{Error, Result};
use crate::progress::{Monitor, Progress};
use crate::quick_digest::{Digests, QuickDigest};

/// The files of a client's entry in the cache.
pub(super) const EXECUTABLE: &str = "executable";
const DIGESTS: &str = "digests.json";

/// A client whose executable matched its pin when it entered the cache.
///
/// It cannot be pruned while this value lives. A sandbox hashes it again before it runs.
#[derive(Clone, Debug)]
pub struct CachedClient {
    pin: Pin,
    /// The archive that the user gave, which takes the place of any download.
    archive: Option<PathBuf>,
    entry: Arc<HeldEntry>,
}

/// Fetches and verifies the client, unless the cache has it. An `archive` is checked either way.
pub fn obtain(
    pin: &Pin,
    archive: Option<&Path>,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<CachedClient> {
    file::require_valid(pin)?;
    let users_archive = archive.map(|path| Candidate::from_user(pin, path));
    if let Some(candidate) = &users_archive {
        candidate.check_size()?;
    }
    let client = CachedClient {
        pin: pin.clone(),
        archive: archive.map(Path::to_owned),
        entry: Arc::new(cache.hold_or_create(Area::Clients, &pin.entry_name())?),
    };
    if !client.is_present() {
        let _turn = cache.wait_for_turn(&pin.entry_name(), monitor)?;
        // Another run may have filled the entry while this one waited.
        if !client.is_present() {
            client.fill(cache, monitor)?;
            return Ok(client);
        }
    }
    if let Some(candidate) = &users_archive {
        candidate.check_digests(&archive::measure(&candidate.path, monitor)?)?;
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

    /// What a sandbox compares its copy with. `None` if the executable is damaged.
    pub(crate) fn digests(&self) -> Option<Digests> {
        let recorded = fs::read(self.entry.path().join(DIGESTS)).unwrap_or_default();
        match serde_json::from_slice(&recorded) {
            Ok(digests) if self.is_pinned(&digests) => Some(digests),
            _ => self.verify(),
        }
    }

    /// Whether the cached executable still has the pinned digest. This reads all of it.
    pub(crate) fn is_intact(&self) -> bool {
        self.verify().is_some()
    }

    /// Holds the executable to its pin, and records its digests anew if it matches.
    fn verify(&self) -> Option<Digests> {
        let digests = Digests::of_file(&self.path()).ok()?;
        self.is_pinned(&digests).then(|| {
            self.record(&digests);
            digests
        })
    }

    fn is_pinned(&self, digests: &Digests) -> bool {
        let pinned = &self.pin.executable;
        digests.stored.size == pinned.size && digests.stored.sha256 == pinned.sha256
    }

    /// The record only saves time. One that is lost or half written is made again.
    fn record(&self, digests: &Digests) {
        if let Ok(json) = serde_json::to_vec(digests) {
            let _ = fs::write(self.entry.path().join(DIGESTS), json);
        }
    }

    /// Rebuilds a damaged entry, unless another run has just done so.
    pub(crate) fn repair(&self, cache: &Cache, monitor: &Monitor) -> Result<()> {
        let _turn = cache.wait_for_turn(&self.pin.entry_name(), monitor)?;
        if self.is_intact() {
            return Ok(());
        }
        monitor.tell(Progress::Phase(format!(
            "replacing the damaged copy of {} in the cache",
            self.pin.client
        )));
        self.fill(cache, monitor)
    }

    /// Whether the entry has a file of the pinned size.
    fn is_present(&self) -> bool {
        let Ok(metadata) = self.path().metadata() else {
            return false;
        };
        metadata.is_file() && metadata.len() == self.pin.executable.size
    }

    /// Copies the executable into the entry, if both it and its archive match the pin.
    fn fill(&self, cache: &Cache, monitor: &Monitor) -> Result<()> {
        let pin = &self.pin;
        let work = cache.work_folder()?;
        let candidate = match &self.archive {
            Some(path) => Candidate::from_user(pin, path),
            None => Candidate::download(pin, work.path(), cache, monitor)?,
        };
        candidate.check_size()?;

        monitor.tell(Progress::Phase(format!(
            "verifying {} {}",
            pin.client, pin.version
        )));
        let member = &pin.executable.member;
        let copy = work.path().join(EXECUTABLE);
        let found = archive::extract(&candidate.path, member, &copy, cache, monitor)?;
        candidate.check_digests(&found.archive)?;
        check_executable(pin, found.executable)?;
        let quick = QuickDigest::of_file(&copy).map_err(|error| cache.unwritable(&error))?;
        let stored = FileDigest {
            size: pin.executable.size,
            sha256: pin.executable.sha256.clone(),
        };
        self.record(&Digests { stored, quick });
        cache::rename(&copy, &self.path()).map_err(|error| cache.unwritable(&error))
    }
}

/// The archive has matched the pin by now, so a mismatch here means that the pin is wrong.
fn check_executable(pin: &Pin, found: Result<Executable, String>) -> Result<()> {
    let problem = match found {
        Ok(executable) if executable == pin.executable => return Ok(()),
        Ok(Executable {
            member,
            size,
            sha256,
        }) => format!("its {member} has {size} bytes and SHA-256 {sha256}"),
        Err(problem) => problem,
    };
    let package = &pin.package;
    Err(Error::input(
        format!("the archive of {package} does not hold the pinned executable: {problem}"),
        "the pin's [executable] is wrong: delete the pin file and run `tenterhook pin` again",
    ))
}

/// A file that should be a pin's archive.
struct Candidate<'a> {
    pin: &'a Pin,
    path: PathBuf,
    supplier: Supplier,
}

/// Where an archive came from, which decides the remedy for a mismatch.
enum Supplier {
    User,
    Npm,
}

impl<'a> Candidate<'a> {
    fn from_user(pin: &'a Pin, path: &Path) -> Self {
        Self {
            pin,
            path: path.into(),
            supplier: Supplier::User,
        }
    }

    fn download(pin: &'a Pin, folder: &Path, cache: &Cache, monitor: &Monitor) -> Result<Self> {
        let path =
            download::npm_archive(&pin.package, Some(pin.archive.size), folder, cache, monitor)?;
        Ok(Self {
            pin,
            path,
            supplier: Supplier::Npm,
        })
    }

    fn check_size(&self) -> Result<()> {
        let size = archive::size(&self.path)?;
        let pinned = self.pin.archive.size;
        if size == pinned {
            return Ok(());
        }
        let problem = if size < pinned {
            format!("is truncated, or another archive: its size is {size} bytes")
        } else {
            format!("is another archive: its size is {size} bytes")
        };
        Err(self.mismatch(&problem, &pinned.to_string()))
    }

    fn check_digests(&self, found: &Archive) -> Result<()> {
        let pinned = &self.pin.archive;
        if found.sha256 != pinned.sha256 {
            let problem = format!("is altered: its SHA-256 is {}", found.sha256);
            return Err(self.mismatch(&problem, &pinned.sha256));
        }
        if found.sri != pinned.sri {
            let problem = format!("is altered: its SRI is {}", found.sri);
            return Err(self.mismatch(&problem, &pinned.sri));
        }
        Ok(())
    }

    fn mismatch(&self, problem: &str, pinned: &str) -> Error {
        let package = &self.pin.package;
        let difference = format!("{problem}, but the pin of {package} says {pinned}");
        match self.supplier {
            Supplier::User => Error::input(
                format!("{} {difference}", self.path.display()),
                format!("fetch it again with `npm pack {package}`, or drop --archive"),
            ),
            Supplier::Npm => Error::input(
                format!("the archive that npm fetched {difference}"),
                "try again; if it still differs, check your npm mirror before you change the pin",
            ),
        }
    }
}
