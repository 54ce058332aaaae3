//! File operations that the hooks share: reading the text that people edit, writing without
//! losing or tearing a file, and making safe file names.

use std::env;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

const MAX_TEXT_MIB: u64 = 4;
const MAX_TEXT_BYTES: u64 = MAX_TEXT_MIB * 1024 * 1024;

/// Reads a text file, or returns `None` if there is no such file.
///
/// The file is UTF-8, or UTF-16 with a byte-order mark as Windows PowerShell's `>` writes it.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let bytes = match read_at_most(path, MAX_TEXT_BYTES + 1) {
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(Error::io("read", path, error)),
    };
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        let message = format!("over the limit of {MAX_TEXT_MIB} MiB; shorten it");
        return Err(Error::in_file(path, message));
    }

    let (text, encoding, is_malformed) = UTF_8.decode(&bytes);
    if is_malformed {
        return Err(malformed_text_error(path, &text, encoding));
    }
    Ok(Some(text.into_owned()))
}

fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn malformed_text_error(path: &Path, decoded: &str, encoding: &'static Encoding) -> Error {
    if encoding != UTF_8 {
        return Error::in_file(path, "damaged UTF-16; save it as UTF-8");
    }
    let offset = decoded.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
    let line = line_number_at(decoded, offset);
    Error::at_line(path, line, "not UTF-8 text; save the file as UTF-8")
}

/// The number, from 1, of the line that holds a byte offset.
pub fn line_number_at(text: &str, offset: usize) -> usize {
    let bytes_before = text.bytes().take(offset);
    1 + bytes_before.filter(|&byte| byte == b'\n').count()
}

/// Replaces a file in one step, so that no reader sees half of it. It keeps its permissions.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let draft = path.with_added_extension(format!("{}.tmp", std::process::id()));
    // A draft left by a killed process with the same id would stand in the way.
    let _ = fs::remove_file(&draft);
    if let Err(error) = write_then_rename(&draft, path, content) {
        let _ = fs::remove_file(&draft);
        return Err(Error::io("write", path, error));
    }
    Ok(())
}

fn write_then_rename(draft: &Path, target: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = File::create_new(draft)?;
    if let Ok(metadata) = fs::metadata(target) {
        file.set_permissions(metadata.permissions())?;
    }
    file.write_all(content)?;
    drop(file);
    fs::rename(draft, target)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Creation {
    Created,
    AlreadyExists,
}

/// Writes a new file. One that exists is left as it is.
pub fn create_if_absent(path: &Path, content: &[u8]) -> Result<Creation> {
    match File::create_new(path).and_then(|mut file| file.write_all(content)) {
        Ok(()) => Ok(Creation::Created),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(Creation::AlreadyExists),
        Err(error) => Err(Error::io("write", path, error)),
    }
}

/// Creates the folder that will hold `path`.
pub fn create_parent(path: &Path) -> Result<()> {
    let Some(folder) = path.parent() else {
        return Ok(());
    };
    fs::create_dir_all(folder).map_err(|error| Error::io("create", folder, error))
}

/// The path in an environment variable, unless that is unset or empty.
pub fn path_from_env(variable: &str) -> Option<PathBuf> {
    let value = env::var_os(variable)?;
    if value.is_empty() {
        return None;
    }
    Some(PathBuf::from(value))
}

/// The file stem under which to store an id that a client chose.
///
/// It is the id itself where that is safe on every platform, and otherwise `@` and the id's
/// SHA-256. A safe id has no `@`, so the two forms cannot collide.
pub fn file_stem_for_id(id: &str) -> String {
    if is_plain_name(id) && !is_windows_device(id) {
        id.to_owned()
    } else {
        format!("@{}", hex::encode(Sha256::digest(id)))
    }
}

fn is_plain_name(name: &str) -> bool {
    let has_plain_characters = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    has_plain_characters && (1..=128).contains(&name.len()) && !name.starts_with('.')
}

/// Windows reserves these names in every folder, whatever their case or extension.
fn is_windows_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).to_ascii_lowercase();
    match stem.as_bytes() {
        b"con" | b"prn" | b"aux" | b"nul" => true,
        [b'c', b'o', b'm', digit] | [b'l', b'p', b't', digit] => digit.is_ascii_digit(),
        _ => false,
    }
}
