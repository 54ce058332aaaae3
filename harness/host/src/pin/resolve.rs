//! Finds the pin for a client and version, makes one on first use, and writes pin files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::archive::{self, Extract};
use super::format::{self, FORMAT, Origin, Pin, built_in};
use super::npm;
use super::obtain::EXECUTABLE;
use crate::cache::{CLIENTS, Cache, PINS};
use crate::error::{Error, Result};
use crate::progress::{Monitor, Progress};

/// Where a user's own pins are, relative to the current folder.
pub const USER_FOLDER: &str = ".tenterhook/pins";
const FILE_LIMIT: u64 = 64 << 10;

/// Where a client's releases are published.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub client: &'static str,
    /// The npm package whose versions are the client's releases.
    pub index: &'static str,
    /// The npm package, as `name@version`, that holds the executable for a version and platform.
    pub package: fn(version: &str, platform: &str) -> String,
    /// The executable's path in that package's archive.
    pub member: fn(platform: &str) -> String,
}

/// The release whose pin is wanted, and where that pin may come from.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub source: &'a Source,
    /// Three numbers, or `latest`.
    pub version: &'a str,
    /// The folder of the user's own pin files.
    pub pins_folder: &'a Path,
    /// Refuse a pin that is made on first use.
    pub locked: bool,
    /// The release's archive, to use in place of a download.
    pub archive: Option<&'a Path>,
}

/// This machine's platform, as pins name it.
pub fn platform() -> Result<&'static str> {
    match (std::env::consts::OS, std::env::consts::ARCH) {
        ("linux", "x86_64") => Ok("linux-x64"),
        ("linux", "aarch64") => Ok("linux-arm64"),
        (system, processor) => Err(Error::unavailable(
            format!("clients run on Linux x64 and arm64, and this is {system} on {processor}"),
            "run this on Linux; `tenterhook replay` works anywhere",
        )),
    }
}

/// The built-in pin, else the user's in `pins_dir`, else one made on first use, which `locked` refuses.
/// npm is asked only what `latest` is, and about a version that this cache has never seen.
pub fn resolve(request: &Request, cache: &Cache, monitor: &Monitor) -> Result<(Pin, Origin)> {
    let Request {
        source,
        version,
        pins_folder: pins_dir,
        locked,
        archive,
    } = *request;
    let (client, platform) = (source.client, platform()?);
    let version = match version {
        "latest" => npm::view(&format!("{}@latest", source.index), "version", monitor)?
            .as_str()
            .unwrap_or("")
            .into(),
        version => version.to_owned(),
    };
    if !format::is_version(&version) {
        let remedy = format!("give all three numbers, as in {client}@1.2.3, or {client}@latest");
        return Err(Error::input(
            format!("{version:?} is not a version"),
            remedy,
        ));
    }
    let name = format::file_name(client, &version, platform);
    if let Some(pin) = built_in().iter().find(|pin| pin.file_name() == name) {
        if !pin.agrees_with_lock() {
            return Err(Error::internal(format!(
                "the built-in pin {name} disagrees with package-lock.json"
            )));
        }
        return Ok((pin.clone(), Origin::BuiltIn));
    }
    if let Some(pin) = read(pins_dir, &name)? {
        return Ok((pin, Origin::File));
    }
    if locked {
        return Err(Error::input(
            format!(
                "--locked needs a pin for {client} {version}, and there is no {}",
                pins_dir.join(name).display()
            ),
            format!("run `tenterhook pin {client}@{version}` and commit the file"),
        ));
    }
    let remembered = || read(&cache.root().join(PINS), &name).ok().flatten();
    if let Some(pin) = remembered() {
        return Ok((pin, Origin::FirstUse));
    }
    let _turn = cache.turn(&name, monitor)?;
    let pin = match remembered() {
        Some(pin) => pin,
        None => {
            let sri = published_sri(&(source.package)(&version, platform), monitor)?;
            first_use(source, &version, &sri, archive, cache, monitor)?
        }
    };
    Ok((pin, Origin::FirstUse))
}

/// The pins in a folder that can be read.
pub fn in_folder(folder: &Path) -> Vec<Pin> {
    let names = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    names
        .filter_map(|name| read(folder, &name).ok().flatten())
        .collect()
}

fn published_sri(package: &str, monitor: &Monitor) -> Result<String> {
    monitor.tell(Progress::Phase(format!("looking up {package}")));
    let integrity = npm::view(package, "dist.integrity", monitor)?;
    let sri = integrity
        .as_str()
        .unwrap_or_default()
        .split_whitespace()
        .find(|sri| format::is_sri(sri));
    sri.map(str::to_owned).ok_or_else(|| {
        Error::unavailable(
            format!("the npm registry gives no SHA-512 for {package}"),
            "use a registry that does",
        )
    })
}

/// Measures an archive that has the registry's SRI. The executable stays in the cache, so nothing is fetched twice.
pub(super) fn first_use(
    source: &Source,
    version: &str,
    sri: &str,
    archive: Option<&Path>,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Pin> {
    let platform = platform()?;
    let (package, member, work) = (
        (source.package)(version, platform),
        (source.member)(platform),
        cache.work()?,
    );
    let path = match archive {
        Some(path) => path.to_owned(),
        None => npm::pack(&package, None, work.path(), cache, monitor)?,
    };
    monitor.tell(Progress::Phase(format!(
        "pinning {} {version}",
        source.client
    )));
    let copy = work.path().join(EXECUTABLE);
    let reading = archive::read(
        &path,
        Some(Extract {
            member: &member,
            to: &copy,
        }),
        cache,
        monitor,
    )?;
    if reading.archive.sri != sri {
        let subject = archive.map_or("the archive that npm fetched".into(), |path| {
            path.display().to_string()
        });
        return Err(Error::input(
            format!(
                "{subject} has SRI {}, but the registry gives {sri} for {package}",
                reading.archive.sri
            ),
            format!("fetch it again with `npm pack {package}`"),
        ));
    }
    let unusable = |problem| {
        Error::input(
            format!("cannot pin {package}: {problem}"),
            "choose a newer version",
        )
    };
    let executable = reading
        .member
        .ok_or_else(|| Error::internal("no member was read"))?
        .map_err(unusable)?;
    let pin = Pin {
        format: FORMAT,
        client: source.client.into(),
        version: version.into(),
        platform: platform.into(),
        package: package.clone(),
        archive: reading.archive,
        executable,
    };
    pin.validate().map_err(unusable)?;
    let entry = cache.hold_or_create(CLIENTS, &pin.entry_name())?;
    fs::rename(copy, entry.path().join(EXECUTABLE)).map_err(|error| cache.unwritable(&error))?;
    cache.put(PINS, &pin.file_name(), pin.to_toml().as_bytes())?;
    Ok(pin)
}

fn read(folder: &Path, name: &str) -> Result<Option<Pin>> {
    let path = folder.join(name);
    let invalid = |problem: &str| {
        let remedy = "restore the file, or delete it and run `tenterhook pin` again";
        Error::input(
            format!("{} is not a valid pin: {problem}", path.display()),
            remedy,
        )
    };
    match path.metadata() {
        Ok(metadata) if metadata.is_file() && metadata.len() <= FILE_LIMIT => {}
        Ok(_) => return Err(invalid("it is not a file of at most 64 KiB")),
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            return Ok(None);
        }
        Err(error) => return Err(Error::unreadable(&path, &error)),
    }
    let mut text = String::new();
    File::open(&path)
        .and_then(|file| file.take(FILE_LIMIT).read_to_string(&mut text))
        .map_err(|error| Error::unreadable(&path, &error))?;
    let pin = Pin::parse(&text).map_err(|problem| invalid(&problem))?;
    if pin.file_name() != name {
        return Err(invalid(&format!(
            "it pins {} {} for {}",
            pin.client, pin.version, pin.platform
        )));
    }
    Ok(Some(pin))
}

/// Writes a pin file for the user to commit. A file that says something else is never overwritten.
pub fn write(pin: &Pin, pins_dir: &Path) -> Result<PathBuf> {
    pin.validate().map_err(|problem| {
        Error::input(
            format!("the pin is not valid: {problem}"),
            "correct the pin",
        )
    })?;
    let path = pins_dir.join(pin.file_name());
    match read(pins_dir, &pin.file_name())? {
        Some(existing) if existing == *pin => return Ok(path),
        Some(_) => {
            let cause = format!(
                "{} already pins other bytes for {}",
                path.display(),
                pin.package
            );
            return Err(Error::input(
                cause,
                "find out why they differ; delete the file to pin the version anew",
            ));
        }
        None => {}
    }
    let create = || {
        fs::create_dir_all(pins_dir)?;
        let builder = &mut tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.tempfile_in(pins_dir)?;
        file.write_all(pin.to_toml().as_bytes())?;
        file.persist_noclobber(&path)?;
        Ok(())
    };
    create().map_err(|error| Error::unwritable(&path, &error))?;
    Ok(path)
}

/// The client's stable releases, oldest first.
pub fn published_versions(source: &Source) -> Result<Vec<String>> {
    Ok(stable_versions(&npm::view(
        source.index,
        "versions",
        &Monitor::silent(),
    )?))
}

pub(super) fn stable_versions(listed: &serde_json::Value) -> Vec<String> {
    // npm prints a list of one as a bare string.
    let listed = listed
        .as_array()
        .map_or(std::slice::from_ref(listed), Vec::as_slice);
    let parsed = listed
        .iter()
        .filter_map(|version| semver::Version::parse(version.as_str()?).ok());
    let stable: std::collections::BTreeSet<_> =
        parsed.filter(|version| version.pre.is_empty()).collect();
    stable.iter().map(ToString::to_string).collect()
}
