//! Finds the pin for a client's version, or makes one when the version is first used.

use std::collections::BTreeSet;
use std::path::Path;

use semver::Version;
use tenterhook_core::client::Releases;
use tenterhook_core::format::pin::{self, FORMAT, Origin, Pin};

use super::obtain::EXECUTABLE;
use super::{archive, file};
use crate::builtin;
use crate::cache::{self, Area, Cache};
use crate::download;
use crate::error::{Error, Result};
use crate::platform::Platform;
use crate::progress::{Monitor, Progress};

/// The release whose pin is wanted, and where that pin may come from.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub client: &'a str,
    pub releases: &'a Releases,
    /// Three numbers, or a dist-tag such as `latest`.
    pub version: &'a str,
    pub platform: Platform,
    /// The folder of the user's own pin files.
    pub pins_folder: &'a Path,
    /// Refuse a pin that is made on first use.
    pub locked: bool,
    /// The release's archive, to use in place of a download.
    pub archive: Option<&'a Path>,
}

/// The built-in pin, else the user's own, else one made on first use.
///
/// npm is asked only what a dist-tag stands for, and about a version that this cache has never seen.
pub fn resolve(request: &Request, cache: &Cache, monitor: &Monitor) -> Result<(Pin, Origin)> {
    let client = request.client;
    let platform = request.platform.name();
    let version = exact_version(request, monitor)?;
    let file_name = pin::file_name(client, &version, platform);

    if let Some(pin) = built_in_pin(&file_name)? {
        return Ok((pin, Origin::BuiltIn));
    }
    let users_file = request.pins_folder.join(&file_name);
    if let Some(pin) = file::read(&users_file)? {
        return Ok((pin, Origin::File));
    }
    if request.locked {
        let path = users_file.display();
        return Err(Error::input(
            format!("--locked needs a pin for {client} {version}, and there is no {path}"),
            format!("run `tenterhook pin {client}@{version}` and commit the file"),
        ));
    }

    let cached_file = cache.area_path(Area::Pins).join(&file_name);
    if let Ok(Some(pin)) = file::read(&cached_file) {
        return Ok((pin, Origin::FirstUse));
    }
    let _turn = cache.wait_for_turn(&file_name, monitor)?;
    // Another run may have made the pin while this one waited.
    if let Ok(Some(pin)) = file::read(&cached_file) {
        return Ok((pin, Origin::FirstUse));
    }
    let package = (request.releases.package)(&version, platform);
    let sri = published_sri(&package, monitor)?;
    let exact_request = Request {
        version: &version,
        ..*request
    };
    let pin = pin_on_first_use(&exact_request, &sri, cache, monitor)?;
    Ok((pin, Origin::FirstUse))
}

/// Whether `text` is a name that a registry may give to a release, such as `latest` or `stable`.
///
/// npm reads `x` and `v2` as ranges, so no tag can look like them.
pub fn is_dist_tag(text: &str) -> bool {
    let is_range = text == "x" || text.starts_with('v') && text[1..].starts_with(char::is_numeric);
    let is_word = text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    is_word && !is_range
}

/// The requested version, with a dist-tag looked up.
fn exact_version(request: &Request, monitor: &Monitor) -> Result<String> {
    let client = request.client;
    let index = request.releases.index;
    let version = if is_dist_tag(request.version) {
        let tagged = format!("{index}@{}", request.version);
        download::npm_field(&tagged, "version", monitor)?.concat()
    } else {
        request.version.to_owned()
    };
    if !pin::is_version(&version) {
        return Err(Error::input(
            format!("{version:?} is not a version"),
            format!("give all three numbers, as in {client}@1.2.3, or {client}@latest"),
        ));
    }
    Ok(version)
}

fn built_in_pin(file_name: &str) -> Result<Option<Pin>> {
    let Some(pin) = builtin::pins()
        .iter()
        .find(|pin| pin.file_name() == file_name)
    else {
        return Ok(None);
    };
    if !builtin::lock_agrees_with(pin) {
        return Err(Error::internal(format!(
            "the built-in pin {file_name} disagrees with package-lock.json"
        )));
    }
    Ok(Some(pin.clone()))
}

/// The SHA-512 that the registry gives for a package's archive.
fn published_sri(package: &str, monitor: &Monitor) -> Result<String> {
    monitor.tell(Progress::Phase(format!("looking up {package}")));
    let integrity = download::npm_field(package, "dist.integrity", monitor)?.join(" ");
    let mut digests = integrity.split_whitespace();
    match digests.find(|digest| pin::is_sri(digest)) {
        Some(sri) => Ok(sri.to_owned()),
        None => Err(Error::unavailable(
            format!("the npm registry gives no SHA-512 for {package}"),
            "use a registry that does",
        )),
    }
}

/// Makes a pin by measuring an archive, which must have the registry's SRI.
///
/// The pin and the executable both stay in the cache, so nothing is fetched twice.
pub(super) fn pin_on_first_use(
    request: &Request,
    sri: &str,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Pin> {
    let Request {
        client,
        releases,
        version,
        ..
    } = *request;
    let platform = request.platform.name();
    let package = (releases.package)(version, platform);
    let work = cache.work_folder()?;
    let archive_path = match request.archive {
        Some(path) => path.to_owned(),
        None => download::npm_archive(&package, None, work.path(), cache, monitor)?,
    };

    monitor.tell(Progress::Phase(format!("pinning {client} {version}")));
    let member = (releases.member)(platform);
    let copy = work.path().join(EXECUTABLE);
    let found = archive::extract(&archive_path, &member, &copy, cache, monitor)?;
    if found.archive.sri != sri {
        return Err(wrong_sri(request, &package, &found.archive.sri, sri));
    }
    let pin = Pin {
        format: FORMAT,
        client: client.into(),
        version: version.into(),
        platform: platform.into(),
        package: package.clone(),
        archive: found.archive,
        executable: found
            .executable
            .map_err(|problem| cannot_pin(&package, &problem))?,
    };
    pin.validate()
        .map_err(|problem| cannot_pin(&package, &problem))?;

    let entry = cache.hold_or_create(Area::Clients, &pin.entry_name())?;
    cache::rename(&copy, &entry.path().join(EXECUTABLE))
        .map_err(|error| cache.unwritable(&error))?;
    cache.write_file(Area::Pins, &pin.file_name(), pin.to_toml().as_bytes())?;
    Ok(pin)
}

fn wrong_sri(request: &Request, package: &str, found: &str, published: &str) -> Error {
    let archive = match request.archive {
        Some(path) => path.display().to_string(),
        None => "the archive that npm fetched".into(),
    };
    Error::input(
        format!("{archive} has SRI {found}, but the registry gives {published} for {package}"),
        format!("fetch it again with `npm pack {package}`"),
    )
}

fn cannot_pin(package: &str, problem: &str) -> Error {
    Error::input(
        format!("cannot pin {package}: {problem}"),
        "choose a newer version",
    )
}

/// The client's stable releases, oldest first.
pub fn published_versions(releases: &Releases, monitor: &Monitor) -> Result<Vec<String>> {
    let listed = download::npm_field(releases.index, "versions", monitor)?;
    Ok(stable_versions(&listed))
}

pub(super) fn stable_versions(listed: &[String]) -> Vec<String> {
    let mut stable = BTreeSet::new();
    for text in listed {
        if let Ok(version) = Version::parse(text)
            && version.pre.is_empty()
        {
            stable.insert(version);
        }
    }
    stable.iter().map(Version::to_string).collect()
}
