//! A client as the user asks for it, `NAME` or `NAME@VERSION`, and the fetching of it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use semver::Version;
use tenterhook_core::client::{Client, Profile};
use tenterhook_core::clients;
use tenterhook_core::format::pin::Origin;
use tenterhook_core::util::text::suggestion;

use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::pin::{self, CachedClient};
use crate::platform::Platform;
use crate::progress::Monitor;

/// A client at a version. Its clones share one download.
#[derive(Clone)]
pub struct WantedClient {
    pub client: &'static dyn Client,
    /// A version number, or a dist-tag such as `latest`.
    pub version: String,
    /// The user's own copy of its npm archive.
    pub archive: Option<PathBuf>,
    /// The user wrote `all`, so a subject need not have hooks for it.
    pub is_one_of_all: bool,
    obtained: Arc<OnceLock<Result<ObtainedClient>>>,
}

/// A client that is pinned, verified and in the cache.
pub struct ObtainedClient {
    pub cached: CachedClient,
    /// Where its pin came from.
    pub origin: Origin,
}

impl WantedClient {
    pub fn new(client: &'static dyn Client, version: String) -> Self {
        Self {
            client,
            version,
            archive: None,
            is_one_of_all: false,
            obtained: Arc::default(),
        }
    }

    /// Reads `NAME`, `NAME@VERSION` or `NAME@TAG`.
    pub fn parse(text: &str) -> Result<Self> {
        let Some((name, version)) = text.split_once('@') else {
            let client = client_named(text)?;
            return Ok(Self::new(client, client.profile().default_version.into()));
        };
        let client = client_named(name)?;
        if !pin::is_dist_tag(version) {
            check_version(client.profile(), version)?;
        }
        Ok(Self::new(client, version.into()))
    }

    pub fn profile(&self) -> &'static Profile {
        self.client.profile()
    }

    /// `NAME@VERSION`.
    pub fn label(&self) -> String {
        format!("{}@{}", self.profile().name, self.version)
    }

    /// Whether the version is a dist-tag, whose number only the registry knows.
    pub fn is_tag(&self) -> bool {
        pin::is_dist_tag(&self.version)
    }

    /// Asks for its pin, which may be made on first use.
    pub fn pin_request<'a>(
        &'a self,
        platform: Platform,
        pins_folder: &'a Path,
    ) -> pin::Request<'a> {
        pin::Request {
            client: self.profile().name,
            releases: &self.profile().releases,
            version: &self.version,
            platform,
            pins_folder,
            locked: false,
            archive: self.archive.as_deref(),
        }
    }

    /// Pins, fetches and verifies the client. Only the first call does the work, or fails to.
    ///
    /// With `locked`, a version that has no pin yet is refused.
    pub fn obtain(
        &self,
        platform: Platform,
        pins_folder: &Path,
        locked: bool,
        cache: &Cache,
        monitor: &Monitor,
    ) -> Result<&ObtainedClient> {
        let obtained = self.obtained.get_or_init(|| {
            let monitor = &monitor.timed();
            let request = pin::Request {
                locked,
                ..self.pin_request(platform, pins_folder)
            };
            let (pin, origin) = pin::resolve(&request, cache, monitor)?;
            let cached = pin::obtain(&pin, request.archive, cache, monitor)?;
            Ok(ObtainedClient { cached, origin })
        });
        obtained.as_ref().map_err(Error::clone)
    }
}

fn client_named(name: &str) -> Result<&'static dyn Client> {
    if let Some(client) = clients::named(name) {
        return Ok(client);
    }
    let names = clients::names();
    let remedy = match names.iter().find(|full| full.starts_with(name)) {
        Some(full) if !name.is_empty() => format!("did you mean `{full}`?"),
        _ => suggestion(name, &names),
    };
    Err(Error::input(format!("unknown client `{name}`"), remedy))
}

fn check_version(client: &Profile, text: &str) -> Result<()> {
    let name = client.name;
    let Ok(version) = Version::parse(text) else {
        return Err(Error::input(
            format!("`{text}` is not a version"),
            format!("write {name}@{} or {name}@latest", client.default_version),
        ));
    };
    let oldest = Version::parse(client.oldest_version).map_err(Error::internal)?;
    if version < oldest {
        return Err(Error::unavailable(
            format!("{name} {version} is older than tenterhook can drive"),
            format!("use {oldest} or later"),
        ));
    }
    Ok(())
}
