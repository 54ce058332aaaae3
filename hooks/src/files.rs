//! Reading the files that people edit, and writing files whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

const MAX_MIB: u64 = 4;

/// A text file's content without its byte-order mark, or `None` where there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        Err(error) => return Err(Error::io("read", path, error)),
        Ok(size) if size as u64 > MAX_MIB << 20 => {
            return Err(Error::in_file(path, format!("over the limit of {MAX_MIB} MiB; shorten it")));
        }
        Ok(_) => {}
    }
    // Windows PowerShell's `>` writes UTF-16.
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).map_err(|_| Error::in_file(path, "damaged UTF-16; save it as UTF-8"))
    };
    match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).map(str::to_owned).map_err(|error| {
            Error::at_line(path, line_at(rest, error.valid_up_to()), "not UTF-8 text; save the file as UTF-8")
        }),
    }
    .map(Some)
}

/// The line, from 1, that holds a byte offset.
pub fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// Replaces a file in one step, so that no reader sees half of it. It keeps its permissions.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let draft = path.with_added_extension(format!("{}.tmp", std::process::id()));
    let write = || -> io::Result<()> {
        // One left by a killed process with the same id would stand in the way.
        let _ = fs::remove_file(&draft);
        let mut file = File::create_new(&draft)?;
        if let Ok(old) = fs::metadata(path) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(content)?;
        drop(file);
        fs::rename(&draft, path)
    };
    write().map_err(|error| {
        let _ = fs::remove_file(&draft);
        Error::io("write", path, error)
    })
}

/// Writes a file unless there is one, and says whether it did.
pub fn create_if_absent(path: &Path, content: &[u8]) -> Result<bool> {
    match File::create_new(path).and_then(|mut file| file.write_all(content)) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(Error::io("write", path, error)),
    }
}

pub fn create_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |folder| fs::create_dir_all(folder).map_err(|e| Error::io("create", folder, e)))
}

/// A file stem for an id: the id itself where that is a plain name on every platform, else `@` and its digest.
pub fn stem_for(id: &str) -> String {
    let plain = (1..=128).contains(&id.len())
        && !id.starts_with('.')
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let head = id.split('.').next().unwrap_or(id).to_ascii_lowercase();
    let device = matches!(
        head.as_bytes(),
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
    );
    if plain && !device { id.to_owned() } else { format!("@{}", hex::encode(Sha256::digest(id))) }
}
