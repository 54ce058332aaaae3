//! Reads the user's signing key and `allowed_signers` file.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use tenterhook_core::format::signature::{BadKey, Key, Signers};

use crate::error::{Error, Result};

pub fn load_key(path: &Path) -> Result<Key> {
    let problem = match Key::parse(&read(path)?) {
        Ok(key) => return Ok(key),
        Err(BadKey::HasPassphrase) => "has a passphrase",
        Err(BadKey::NotEd25519) => "is not an OpenSSH Ed25519 private key",
    };
    Err(Error::input(
        format!("{} {problem}", path.display()),
        "use an Ed25519 key with no passphrase: ssh-keygen -t ed25519 -N '' -f KEY",
    ))
}

pub fn load_signers(path: &Path) -> Result<Signers> {
    Signers::parse(&read(path)?, Timestamp::now()).map_err(|problem| {
        Error::input(
            format!("{}: {problem}", path.display()),
            "write one line a key, such as: release@example.org ssh-ed25519 AAAA…",
        )
    })
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|error| Error::unreadable(path, &error))
}
