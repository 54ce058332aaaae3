//! Reads and writes pin files: the user's own, and those that the cache keeps from a first use.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tenterhook_core::format::pin::Pin;

use crate::error::{Error, Result};
use crate::folder::children;

/// Where a user's own pins are, relative to the current folder.
pub const USER_FOLDER: &str = ".tenterhook/pins";
const MAX_FILE_BYTES: u64 = 64 << 10;

/// The pins in a folder. A file that is not a valid pin is passed over.
pub fn in_folder(folder: &Path) -> Vec<Pin> {
    let mut pins = Vec::new();
    for path in children(folder) {
        if let Ok(Some(pin)) = read(&path) {
            pins.push(pin);
        }
    }
    pins
}

/// The pin in a file, which must have that pin's own name. `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<Pin>> {
    let metadata = match path.metadata() {
        Ok(metadata) => metadata,
        Err(error) if is_absent(&error) => return Ok(None),
        Err(error) => return Err(Error::unreadable(path, &error)),
    };
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(invalid_file(path, "it is not a file of at most 64 KiB"));
    }
    let text = read_text(path).map_err(|error| Error::unreadable(path, &error))?;
    let pin = Pin::parse(&text).map_err(|problem| invalid_file(path, &problem))?;
    if !path.ends_with(pin.file_name()) {
        let problem = format!(
            "it pins {} {} for {}",
            pin.client, pin.version, pin.platform
        );
        return Err(invalid_file(path, &problem));
    }
    Ok(Some(pin))
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    File::open(path)?
        .take(MAX_FILE_BYTES)
        .read_to_string(&mut text)?;
    Ok(text)
}

fn invalid_file(path: &Path, problem: &str) -> Error {
    Error::input(
        format!("{} is not a valid pin: {problem}", path.display()),
        "restore the file, or delete it and run `tenterhook pin` again",
    )
}

/// Refuses a malformed pin, before any of its fields becomes part of a path or of a command.
pub(super) fn require_valid(pin: &Pin) -> Result<()> {
    pin.validate().map_err(|problem| {
        Error::input(
            format!("the pin is not valid: {problem}"),
            "correct the pin",
        )
    })
}

/// Writes a pin file for the user to commit. A file that says something else is never overwritten.
pub fn write(pin: &Pin, folder: &Path) -> Result<PathBuf> {
    require_valid(pin)?;
    let path = folder.join(pin.file_name());
    let Some(existing) = read(&path)? else {
        create(pin, folder).map_err(|error| Error::unwritable(&path, &error))?;
        return Ok(path);
    };
    if existing != *pin {
        return Err(Error::input(
            format!(
                "{} already pins other bytes for {}",
                path.display(),
                pin.package
            ),
            "find out why they differ; delete the file to pin the version anew",
        ));
    }
    Ok(path)
}

fn create(pin: &Pin, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let builder = &mut tempfile::Builder::new();
    // A temporary file is private by default. This one gets the mode of any other new file.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = builder.tempfile_in(folder)?;
    file.write_all(pin.to_toml().as_bytes())?;
    file.persist_noclobber(folder.join(pin.file_name()))?;
    Ok(())
}
