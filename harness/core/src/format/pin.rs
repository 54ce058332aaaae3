//! The pin: one release of a client for one platform, down to the bytes.
//!
//! A pin is a TOML file, and is repeated in each receipt. Its fields become paths and arguments
//! of npm, so [`Pin::validate`] is strict.

use std::fmt::Debug;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::package::is_word;
use crate::util::digest;
use crate::util::path::name_of;
use crate::util::text::{line_at, without_bom};

/// The version of the pin file, which is apart from the receipt's.
pub const FORMAT: u32 = 1;
/// No archive or executable may be larger: it has to fit in a sandbox's memory.
pub const SIZE_LIMIT: u64 = 1 << 30;
const PLATFORMS: [&str; 2] = ["linux-x64", "linux-arm64"];
const MAX_NAME_LENGTH: usize = 100;

/// One release of a client for one platform, down to the bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub format: u32,
    /// The client's name, as `--client` takes it.
    pub client: String,
    pub version: String,
    /// `linux-x64` or `linux-arm64`.
    pub platform: String,
    /// The npm package, as `name@version`.
    pub package: String,
    pub archive: Archive,
    pub executable: Executable,
}

/// The file that `npm pack` writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Archive {
    pub size: u64,
    pub sha256: String,
    /// npm's integrity string: `sha512-` and the digest in base64.
    pub sri: String,
}

/// The one member of the archive that is ever read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Executable {
    pub member: String,
    pub size: u64,
    pub sha256: String,
}

/// Where a run's pin came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// Released with tenterhook.
    BuiltIn,
    /// The user's own pin file.
    File,
    /// Taken from the registry when this machine first used the version.
    FirstUse,
}

impl Pin {
    /// Reads a pin file. The error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = without_bom(text);
        let pin: Self = toml::from_str(text).map_err(|error| {
            let line = line_at(text, error.span().unwrap_or_default().start);
            format!("line {line}: {}", error.message().escape_debug())
        })?;
        pin.validate()?;
        Ok(pin)
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a valid pin holds only strings and small integers")
    }

    /// Refuses any field that is malformed, and so any that could act as a path or an npm option.
    pub fn validate(&self) -> Result<(), String> {
        if self.format != FORMAT {
            return malformed("format", self.format, "1");
        }
        if !is_name(&self.client) {
            return malformed("client", &self.client, "a name, as --client takes it");
        }
        if !is_version(&self.version) {
            return malformed("version", &self.version, "a version such as 2.1.296");
        }
        if !PLATFORMS.contains(&self.platform.as_str()) {
            return malformed("platform", &self.platform, &PLATFORMS.join(" or "));
        }
        if !is_package(&self.package) {
            return malformed("package", &self.package, "an npm package as name@version");
        }
        let Self {
            archive,
            executable,
            ..
        } = self;
        validate_file("archive", archive.size, &archive.sha256)?;
        if !is_sri(&archive.sri) {
            return malformed(
                "archive.sri",
                &archive.sri,
                "sha512- and 64 bytes in base64",
            );
        }
        if !executable.member.split('/').all(is_name) {
            return malformed("executable.member", &executable.member, "a relative path");
        }
        validate_file("executable", executable.size, &executable.sha256)
    }

    /// The executable's file name, which it keeps inside the sandbox.
    pub fn program(&self) -> &str {
        name_of(&self.executable.member)
    }

    /// The name of this pin's file.
    pub fn file_name(&self) -> String {
        file_name(&self.client, &self.version, &self.platform)
    }

    /// The name of the client's folder in the cache.
    pub fn entry_name(&self) -> String {
        let digest = digest::short(&self.executable.sha256);
        format!(
            "{}-{}-{}-{digest}",
            self.client, self.version, self.platform
        )
    }

    /// Whether both pins claim to be the same release, whatever their digests.
    pub fn is_same_release(&self, other: &Self) -> bool {
        self.client == other.client
            && self.version == other.version
            && self.platform == other.platform
    }
}

pub fn file_name(client: &str, version: &str, platform: &str) -> String {
    format!("{client}-{version}-{platform}.toml")
}

pub fn is_version(text: &str) -> bool {
    is_name(text) && semver::Version::parse(text).is_ok()
}

pub fn is_sri(text: &str) -> bool {
    let Some(encoded) = text.strip_prefix("sha512-") else {
        return false;
    };
    BASE64_STANDARD
        .decode(encoded)
        .is_ok_and(|digest| digest.len() == 64)
}

fn malformed(field: &str, value: impl Debug, wanted: &str) -> Result<(), String> {
    Err(format!("{field} is {value:?}, but must be {wanted}"))
}

fn validate_file(table: &str, size: u64, sha256: &str) -> Result<(), String> {
    if !(1..=SIZE_LIMIT).contains(&size) {
        return malformed(&format!("{table}.size"), size, "between 1 byte and 1 GiB");
    }
    if !is_sha256(sha256) {
        return malformed(
            &format!("{table}.sha256"),
            sha256,
            "64 lower-case hex digits",
        );
    }
    Ok(())
}

/// Whether this is safe as one part of a path, and cannot be taken for an option.
fn is_name(text: &str) -> bool {
    text.len() <= MAX_NAME_LENGTH && is_word(text, "._-")
}

pub(super) fn is_package(text: &str) -> bool {
    let Some((name, version)) = text.rsplit_once('@') else {
        return false;
    };
    // npm reads anything with an archive's ending as a local file.
    let lower_case = text.to_lowercase();
    let is_archive = [".tgz", ".tar", ".gz"]
        .iter()
        .any(|ending| lower_case.ends_with(ending));
    is_package_name(name) && is_version(version) && !is_archive
}

/// `NAME` or `@SCOPE/NAME`.
fn is_package_name(text: &str) -> bool {
    let Some(scoped) = text.strip_prefix('@') else {
        return is_name(text);
    };
    scoped
        .split_once('/')
        .is_some_and(|(scope, name)| is_name(scope) && is_name(name))
}

fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'))
}
