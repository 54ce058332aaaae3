//! [`Fetched`]: the folder that an address stands for, for as long as a command needs it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tenterhook_core::format::build::FetchedFrom;
use tenterhook_core::util::digest::sha256_stream;
use tenterhook_core::util::path::name_of;
use tenterhook_core::util::text::{excerpt, file_name};

use super::address::{Address, Repository};
use super::archive;
use crate::cache::Cache;
use crate::download::{clone_at, npm_archive};
use crate::error::{Error, Result};
use crate::folder::{children, temporary_folder};
use crate::progress::Monitor;
use crate::subject::Checkout;
use crate::subject::find::{self, Conventions};

const ARCHIVE_ENDINGS: [&str; 5] = [".gz", ".tar", ".tgz", ".zip", ".git"];

pub struct Fetched {
    pub folder: PathBuf,
    /// `None` for the user's own folder.
    pub source: Option<FetchedFrom>,
    /// Either removes the files when it is dropped.
    _temporary: Option<TempDir>,
    _checkout: Option<Checkout>,
}

impl Address {
    pub fn fetch(&self, cache: &Cache, monitor: &Monitor) -> Result<Fetched> {
        match self {
            Self::Folder(folder) => Ok(Fetched::at(folder.clone())),
            Self::Revision(folder, revision) => {
                let checkout = Checkout::new(folder, revision, &Conventions::of_all_clients())?;
                let id = checkout.commit.clone().unwrap_or_default();
                Ok(Fetched {
                    source: Some(self.with_id(id)),
                    folder: checkout.folder(),
                    _temporary: None,
                    _checkout: Some(checkout),
                })
            }
            Self::Git(repository) => self.cloned(repository, monitor),
            Self::Archive(path) => self.unpacked(path, &path.to_string_lossy()),
            Self::Npm(package) => {
                let downloads = temporary_folder()?;
                let monitor = monitor.anonymous();
                let archive = npm_archive(package, None, downloads.path(), cache, &monitor)?;
                let name = name_of(package);
                self.unpacked(&archive, name.split('@').next().unwrap_or_default())
            }
        }
    }

    fn with_id(&self, id: String) -> FetchedFrom {
        FetchedFrom {
            address: self.to_string(),
            id,
        }
    }

    fn cloned(&self, repository: &Repository, monitor: &Monitor) -> Result<Fetched> {
        let temporary = temporary_folder()?;
        let top = new_folder(temporary.path().join(folder_name(&repository.url)))?;
        let commit = clone_at(&repository.url, &repository.revision, &top, monitor)?;
        let folder = PathBuf::from_iter(top.join(&repository.inner).components());
        if !folder.is_dir() {
            let cause = format!("{self}: the repository has no such folder");
            return Err(Error::input(
                cause,
                "correct the `path` of the marketplace's entry",
            ));
        }
        Ok(self.kept_in(temporary, folder, commit))
    }

    /// The last part of `name` names the folder, and so a plugin that has no manifest.
    fn unpacked(&self, archive: &Path, name: &str) -> Result<Fetched> {
        let temporary = temporary_folder()?;
        let files = new_folder(temporary.path().join(".unpacked"))?;
        let digest =
            archive::unpack(archive, &files).and_then(|()| sha256_stream(File::open(archive)?));
        let (_, digest) = digest.map_err(|error| {
            let why = excerpt(error.to_string().lines().next().unwrap_or_default());
            Error::input(
                format!("{self} is no folder, and cannot be unpacked: {why}"),
                "name a plugin's folder, or a sound .tar.gz, .tar or .zip of it",
            )
        })?;
        let folder = temporary.path().join(folder_name(name));
        fs::rename(without_wrapper(files)?, &folder)
            .map_err(|error| Error::unwritable(&folder, &error))?;
        Ok(self.kept_in(temporary, folder, format!("sha256:{digest}")))
    }

    fn kept_in(&self, temporary: TempDir, folder: PathBuf, id: String) -> Fetched {
        Fetched {
            source: Some(self.with_id(id)),
            _temporary: Some(temporary),
            ..Fetched::at(folder)
        }
    }
}

impl Fetched {
    fn at(folder: PathBuf) -> Self {
        Self {
            folder,
            source: None,
            _temporary: None,
            _checkout: None,
        }
    }

    /// The same error, with the address in place of a temporary folder that the user never named.
    pub fn explain(&self, error: Error) -> Error {
        match &self.source {
            Some(source) => error.replacing(&self.folder.to_string_lossy(), &source.address),
            None => error,
        }
    }
}

fn new_folder(path: PathBuf) -> Result<PathBuf> {
    fs::create_dir(&path).map_err(|error| Error::unwritable(&path, &error))?;
    Ok(path)
}

fn folder_name(address: &str) -> String {
    let last = address.trim_end_matches('/').rsplit(['/', '\\']).next();
    let mut name = last.unwrap_or_default();
    for ending in ARCHIVE_ENDINGS {
        name = name.strip_suffix(ending).unwrap_or(name);
    }
    match name.trim_matches('.') {
        "" => "plugin".into(),
        name => file_name(name),
    }
}

/// Most archives hold one folder, and the plugin in that.
fn without_wrapper(files: PathBuf) -> Result<PathBuf> {
    let search = find::all(&files, &Conventions::of_all_clients())?;
    let is_plain_folder = |path: &Path| path.symlink_metadata().is_ok_and(|it| it.is_dir());
    match children(&files).as_slice() {
        [only] if search.is_empty() && is_plain_folder(only) => Ok(only.clone()),
        _ => Ok(files),
    }
}
