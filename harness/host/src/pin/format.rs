//! The pin file: its fields, what makes one valid, and the built-in ones. Pure.

use std::sync::LazyLock;

use base64::Engine;
use include_dir::{Dir, include_dir};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest;

pub(super) const FORMAT: u32 = 1;
/// No archive or executable may be larger: it has to fit in a sandbox's memory.
pub(super) const SIZE_LIMIT: u64 = 1 << 30;
const PLATFORMS: [&str; 2] = ["linux-x64", "linux-arm64"];

static FOLDER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/pins");

/// One release of a client for one platform, down to the bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub format: u32,
    /// `claude-code` or `codex`.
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
    /// The executable's file name, which it keeps inside the sandbox.
    pub fn program(&self) -> &str {
        self.executable
            .member
            .rsplit('/')
            .next()
            .unwrap_or_default()
    }

    /// The name of this pin's file.
    pub fn file_name(&self) -> String {
        file_name(&self.client, &self.version, &self.platform)
    }

    /// The name of the client's folder in the cache.
    pub(crate) fn entry_name(&self) -> String {
        format!(
            "{}-{}-{}-{}",
            self.client,
            self.version,
            self.platform,
            digest::short(&self.executable.sha256)
        )
    }

    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let pin: Self = toml::from_str(text).map_err(|error| {
            let before = error
                .span()
                .and_then(|span| text.get(..span.start))
                .unwrap_or_default();
            format!(
                "line {}: {}",
                before.matches('\n').count() + 1,
                error.message().escape_debug()
            )
        })?;
        pin.validate().map(|()| pin)
    }

    pub(super) fn to_toml(&self) -> String {
        toml::to_string(self).expect("a valid pin holds only strings and small integers")
    }

    /// Refuses any field that is malformed, and so any that could act as a path or an npm option.
    pub fn validate(&self) -> Result<(), String> {
        let Self {
            format,
            client,
            version,
            platform,
            package,
            archive,
            executable,
        } = self;
        let size = |size: &u64| (1..=SIZE_LIMIT).contains(size);
        let checks: [(bool, &str, &dyn std::fmt::Debug, &str); 11] = [
            (*format == FORMAT, "format", format, "1"),
            (
                is_name(client),
                "client",
                client,
                "a name such as claude-code",
            ),
            (
                is_version(version),
                "version",
                version,
                "a version such as 2.1.296",
            ),
            (
                PLATFORMS.contains(&platform.as_str()),
                "platform",
                platform,
                "linux-x64 or linux-arm64",
            ),
            (
                is_package(package),
                "package",
                package,
                "an npm package as name@version",
            ),
            (
                size(&archive.size),
                "archive.size",
                &archive.size,
                "between 1 byte and 1 GiB",
            ),
            (
                is_sha256(&archive.sha256),
                "archive.sha256",
                &archive.sha256,
                "64 lower-case hex digits",
            ),
            (
                is_sri(&archive.sri),
                "archive.sri",
                &archive.sri,
                "sha512- and 64 bytes in base64",
            ),
            (
                executable.member.split('/').all(is_name),
                "executable.member",
                &executable.member,
                "a relative path",
            ),
            (
                size(&executable.size),
                "executable.size",
                &executable.size,
                "between 1 byte and 1 GiB",
            ),
            (
                is_sha256(&executable.sha256),
                "executable.sha256",
                &executable.sha256,
                "64 lower-case hex digits",
            ),
        ];
        match checks.iter().find(|(holds, ..)| !holds) {
            Some((_, field, value, wanted)) => {
                Err(format!("{field} is {value:?}, but must be {wanted}"))
            }
            None => Ok(()),
        }
    }

    /// Whether the lockfile that npm wrote gives this package the same SRI.
    pub(super) fn agrees_with_lock(&self) -> bool {
        let lock = FOLDER
            .get_file("package-lock.json")
            .map(|file| file.contents())
            .unwrap_or_default();
        let lock: serde_json::Value = serde_json::from_slice(lock).unwrap_or_default();
        let Some((name, version)) = self.package.rsplit_once('@') else {
            return false;
        };
        let mut packages = lock["packages"]
            .as_object()
            .into_iter()
            .flat_map(|packages| packages.values());
        packages.any(|entry| {
            entry["name"] == name
                && entry["version"] == version
                && entry["integrity"] == self.archive.sri.as_str()
        })
    }
}

/// The pins that are released with tenterhook, for every platform.
pub fn built_in() -> &'static [Pin] {
    static PINS: LazyLock<Vec<Pin>> = LazyLock::new(|| {
        let files = FOLDER.files().filter(|file| {
            file.path()
                .extension()
                .is_some_and(|ending| ending == "toml")
        });
        let parsed = files.map(|file| Pin::parse(file.contents_utf8().unwrap_or_default()));
        parsed
            .collect::<Result<_, _>>()
            .expect("a unit test parses every built-in pin")
    });
    &PINS
}

pub(super) fn file_name(client: &str, version: &str, platform: &str) -> String {
    format!("{client}-{version}-{platform}.toml")
}

pub(super) fn is_version(text: &str) -> bool {
    is_name(text) && semver::Version::parse(text).is_ok()
}

fn is_name(text: &str) -> bool {
    text.len() <= 100
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

fn is_package(text: &str) -> bool {
    let Some((name, version)) = text.rsplit_once('@') else {
        return false;
    };
    let named = match name.strip_prefix('@') {
        Some(scoped) => scoped
            .split_once('/')
            .is_some_and(|(scope, name)| is_name(scope) && is_name(name)),
        None => is_name(name),
    };
    // npm reads anything with an archive's ending as a local file.
    named
        && is_version(version)
        && ![".tgz", ".tar", ".gz"]
            .iter()
            .any(|ending| text.to_lowercase().ends_with(ending))
}

fn is_sha256(text: &str) -> bool {
    text.len() == 64
        && text
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

pub(super) fn is_sri(text: &str) -> bool {
    let digest = text
        .strip_prefix("sha512-")
        .map(|digest| base64::prelude::BASE64_STANDARD.decode(digest));
    matches!(digest, Some(Ok(digest)) if digest.len() == 64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn every_built_in_pin_agrees_with_the_lock_and_is_written_as_tenterhook_writes_it() {
        assert_eq!(built_in().len(), 4);
        for pin in built_in() {
            assert!(pin.agrees_with_lock(), "{}", pin.package);
            let text = FOLDER
                .get_file(pin.file_name())
                .unwrap()
                .contents_utf8()
                .unwrap();
            assert_eq!(text.replace('\r', ""), pin.to_toml());
        }
    }

    #[test]
    fn a_changed_sri_disagrees_with_the_lock() {
        let mut pin = built_in()[0].clone();
        pin.archive.sri = built_in()[1].archive.sri.clone();
        assert!(!pin.agrees_with_lock());
    }

    #[test]
    fn the_lock_holds_no_download_address() {
        assert!(
            !FOLDER
                .get_file("package-lock.json")
                .unwrap()
                .contents_utf8()
                .unwrap()
                .contains("://")
        );
    }

    #[test]
    fn a_bom_and_crlf_change_nothing() {
        let pin = &built_in()[0];
        assert_eq!(
            &Pin::parse(&format!(
                "\u{feff}\r\n{}",
                pin.to_toml().replace('\n', "\r\n")
            ))
            .unwrap(),
            pin
        );
    }

    #[test]
    fn an_unknown_key_is_refused_with_its_line() {
        let problem =
            Pin::parse(&format!("\ncolour = 1\n{}", built_in()[0].to_toml())).unwrap_err();
        assert!(
            problem.starts_with("line 2: unknown field `colour`"),
            "{problem}"
        );
    }

    #[test]
    fn no_package_can_be_an_option_a_path_or_a_range() {
        for text in [
            "--x@1.0.0",
            "../x@1.0.0",
            "a/b@1.0.0",
            "x@file:.",
            "x@^1.0.0",
            "x@1.0.0-a.tgz",
            "x",
            "@a@1.0.0",
        ] {
            assert!(!is_package(text), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_edited_pin_is_refused_or_still_names_one_plain_file(at in 0usize..430, cut in 0usize..6, text in "[./a\\\\\" \n-]{0,4}") {
            let mut edited = built_in()[0].to_toml();
            edited.replace_range(at..at + cut, &text);
            if let Ok(pin) = Pin::parse(&edited) {
                for name in [pin.entry_name(), pin.file_name(), pin.program().to_owned()] {
                    prop_assert!(!name.contains(['/', '\\']) && !name.starts_with(['.', '-']) && !name.is_empty());
                }
                prop_assert_eq!(Pin::parse(&pin.to_toml()), Ok(pin));
            }
        }
    }
}
