//! The packages that the sandbox's own registry offers, and how package managers are sent to it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::layout::SCRATCH;
use super::registry::{self, PIP_INDEX, UV_INDEX};

/// npm's own limit. Python has none, and no real name comes near it.
const MAX_NAME_BYTES: usize = 214;
const MAX_VERSION_BYTES: usize = 128;

/// One package that the host set out to fetch, and what came of that.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Package {
    pub ecosystem: Ecosystem,
    /// A Python package's name is normalized.
    pub name: String,
    /// Exact for a package on offer. Otherwise as it was asked for, which may be a range or empty.
    pub version: String,
    pub supply: Supply,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Ecosystem {
    Npm,
    Python,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Supply {
    /// This archive is on offer. Nothing installs it unasked.
    Offered {
        file: String,
        size: u64,
        sha256: String,
    },
    Lacking(Shortfall),
}

/// Why a package is not on offer.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Shortfall {
    /// The plugin itself names it, and the registry has no such package or version.
    NotPublished,
    /// A lock file or another package names it, so it was published, but this registry lacks it.
    /// A mirror may be incomplete.
    NotMirrored,
    /// It has no wheel for the sandbox's platform and Python, and nothing is built from source.
    NoWheel,
    /// It comes from a git repository, a URL or another index.
    OtherSource,
    /// The run's packages are too many or too large.
    OverLimit,
    /// It is not in the cache, and `--offline` was given.
    Offline,
    /// The host has no npm, or neither pip nor uv.
    NoPackageManager,
    /// The registry was out of reach, refused, or sent something unusable.
    FetchFailed,
}

impl Shortfall {
    /// Whether the plugin's users would lack the package too.
    pub fn is_plugins_fault(self) -> bool {
        self == Self::NotPublished
    }
}

impl Package {
    pub fn shortfall(&self) -> Option<Shortfall> {
        match self.supply {
            Supply::Offered { .. } => None,
            Supply::Lacking(shortfall) => Some(shortfall),
        }
    }
}

/// Why the sandbox's registry lacked what a `NotOffered` row names. `None` if the host never tried
/// to fetch it, as when it was first asked for in a run's last attempt.
pub fn shortfall_of(
    packages: &[Package],
    ecosystem: Ecosystem,
    name: &str,
    version: Option<&str>,
) -> Option<Shortfall> {
    packages
        .iter()
        .filter(|package| package.ecosystem == ecosystem && package.name == name)
        .filter(|package| version.is_none_or(|version| package.version == version))
        .filter_map(Package::shortfall)
        .min()
}

impl Ecosystem {
    /// Whether a registry could have a package of this name. No such name can be read as an option,
    /// a path or a URL.
    pub fn is_name(self, name: &str) -> bool {
        if name.len() > MAX_NAME_BYTES {
            return false;
        }
        match self {
            Self::Npm => is_npm_name(name),
            Self::Python => {
                is_word(name, "-")
                    && !name.ends_with('-')
                    && !name.contains("--")
                    && name == name.to_ascii_lowercase()
            }
        }
    }
}

fn is_npm_name(name: &str) -> bool {
    if let Some(scoped) = name.strip_prefix('@') {
        let Some((scope, base)) = scoped.split_once('/') else {
            return false;
        };
        return is_word(scope, "._-") && is_word(base.trim_start_matches('_'), "._-");
    }
    let is_reserved = ["node_modules", "favicon.ico"].contains(&&*name.to_ascii_lowercase());
    is_word(name, "._-") && !is_reserved && !looks_like_archive(name)
}

/// Whether this is one exact version that npm cannot take for anything else.
pub fn is_npm_version(text: &str) -> bool {
    text.len() <= MAX_VERSION_BYTES
        && semver::Version::parse(text).is_ok()
        && !looks_like_archive(text)
}

/// npm reads such a word as a file's name. In its own pattern, the dot of `tar.gz` is any character.
pub fn looks_like_archive(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let before_gz = text.strip_suffix("gz").and_then(|rest| {
        let mut characters = rest.chars();
        characters.next_back().map(|_| characters.as_str())
    });
    text.ends_with(".tgz") || before_gz.unwrap_or(&text).ends_with(".tar")
}

/// A letter or digit, and then those or any of `punctuation`.
pub(super) fn is_word(text: &str, punctuation: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// The variables that send each package manager to the sandbox's registry, and make it give up at
/// once on what is not there.
pub fn environment() -> BTreeMap<String, String> {
    let origin = registry::origin();
    let variables = [
        // bun, pnpm and yarn read this too.
        ("npm_config_registry", format!("{origin}/")),
        // A lock file's addresses name the registry of whoever wrote it.
        ("npm_config_replace_registry_host", "always".into()),
        ("npm_config_audit", "false".into()),
        ("npm_config_update_notifier", "false".into()),
        ("BUN_CONFIG_HTTP_RETRY_COUNT", "0".into()),
        ("UV_DEFAULT_INDEX", format!("{origin}{UV_INDEX}")),
        ("UV_HTTP_RETRIES", "0".into()),
        ("PIP_INDEX_URL", format!("{origin}{PIP_INDEX}")),
        ("PIP_RETRIES", "0".into()),
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1".into()),
        // In the home, these caches would count as files that the plugin left behind.
        ("BUN_INSTALL_CACHE_DIR", format!("{SCRATCH}/.cache/bun")),
        ("UV_CACHE_DIR", format!("{SCRATCH}/.cache/uv")),
        ("PIP_CACHE_DIR", format!("{SCRATCH}/.cache/pip")),
    ];
    variables.map(|(name, value)| (name.into(), value)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_be_an_option_a_path_or_an_archive() {
        for name in ["ms", "JSONStream", "lodash.get", "@babel/core", "@a/_b"] {
            assert!(Ecosystem::Npm.is_name(name), "{name}");
        }
        let hostile = "-x --registry=a . .. ../a a/b /a ~/a @a @a/ @a/../b @a/b/c @../a a.tgz \
            a.TAR a.tar.gz a.tar-gz a@1 git:a a%2fb é node_modules";
        for name in hostile.split_whitespace().chain(["", "a b", "a\n"]) {
            assert!(!Ecosystem::Npm.is_name(name), "{name}");
        }
        assert!(Ecosystem::Python.is_name("typing-extensions"));
        for name in ["-r", "a.whl", "a/b", "A", "a_b", "a-", ""] {
            assert!(!Ecosystem::Python.is_name(name), "{name}");
        }
        assert!(is_npm_version("1.0.0-rc.1"));
        assert!(!is_npm_version("1.0.0-a.tgz"));
    }

    #[test]
    fn a_missed_version_is_explained_only_by_its_own_record() {
        let lacking = |version: &str, shortfall| Package {
            ecosystem: Ecosystem::Npm,
            name: "a".into(),
            version: version.into(),
            supply: Supply::Lacking(shortfall),
        };
        let packages = [
            lacking("1.0.0", Shortfall::OverLimit),
            lacking("^9", Shortfall::NotPublished),
        ];
        let why = |name, version| shortfall_of(&packages, Ecosystem::Npm, name, version);
        assert_eq!(why("a", Some("1.0.0")), Some(Shortfall::OverLimit));
        assert_eq!(why("a", None), Some(Shortfall::NotPublished));
        assert_eq!(why("a", Some("2.0.0")), None);
        assert_eq!(why("b", None), None);
    }
}
