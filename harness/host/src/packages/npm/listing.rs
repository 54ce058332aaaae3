//! What a registry says of one package: its versions, and what each depends on.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use semver::Version;
use serde_json::{Map, Value, json};
use tenterhook_core::format::package::is_npm_version;
use tenterhook_core::format::registry::Resource;
use tenterhook_core::util::json::Lenient;

use super::range::Range;

/// What a package manager reads of a version. The rest is most of a listing's size.
const KEPT_KEYS: [&str; 14] = [
    "dependencies",
    "optionalDependencies",
    "peerDependencies",
    "peerDependenciesMeta",
    "bundleDependencies",
    "bin",
    "directories",
    "engines",
    "os",
    "cpu",
    "libc",
    "deprecated",
    "hasInstallScript",
    "_hasShrinkwrap",
];
const INSTALL_SCRIPTS: [&str; 3] = ["preinstall", "install", "postinstall"];

pub struct Listing {
    name: String,
    tags: Value,
    /// The dates of the versions, which some settings of a package manager need.
    times: Value,
    versions: BTreeMap<Version, Value>,
}

impl Listing {
    /// A version is known by its key in `document`, never by what its manifest claims.
    pub fn new(name: &str, document: &Value) -> Self {
        let mut versions = BTreeMap::new();
        for (text, manifest) in document["versions"].fields() {
            if is_npm_version(text)
                && let Ok(version) = Version::parse(text)
            {
                versions.insert(version, trimmed(name, text, manifest));
            }
        }
        Self {
            name: name.into(),
            tags: document["dist-tags"].clone(),
            times: document["time"].clone(),
            versions,
        }
    }

    pub fn manifest(&self, version: &Version) -> &Value {
        self.versions.get(version).unwrap_or(&Value::Null)
    }

    /// The version that npm takes for a range or a dist-tag.
    pub fn choose(&self, wanted: &str) -> Option<&Version> {
        let Some(range) = Range::parse(wanted) else {
            return self.tagged(wanted);
        };
        let takes_any = ["", "*"].contains(&wanted);
        if let Some(latest) = self.tagged("latest")
            && (takes_any || range.holds(latest))
            && !self.is_deprecated(latest)
        {
            return Some(latest);
        }
        let fitting = self.versions.keys().filter(|version| range.holds(version));
        fitting.max_by_key(|version| (!self.is_deprecated(version), *version))
    }

    fn tagged(&self, tag: &str) -> Option<&Version> {
        let version = Version::parse(self.tags[tag].text()).ok()?;
        Some(self.versions.get_key_value(&version)?.0)
    }

    fn is_deprecated(&self, version: &Version) -> bool {
        let notice = &self.manifest(version)["deprecated"];
        *notice == true || !notice.text().is_empty()
    }

    /// The registry's strongest digest of a version's archive, such as `sha512-…`.
    pub fn integrity(&self, version: &Version) -> String {
        let dist = &self.manifest(version)["dist"];
        let mut digests = dist["integrity"].text().split_whitespace();
        if let Some(sha512) = digests.find(|digest| digest.starts_with("sha512-")) {
            return sha512.into();
        }
        let sha1 = hex::decode(dist["shasum"].text()).unwrap_or_default();
        format!("sha1-{}", BASE64_STANDARD.encode(sha1))
    }

    /// As the sandbox's registry serves it.
    pub fn into_document(self) -> Value {
        let versions = self.versions.into_iter();
        let versions = versions.map(|(version, manifest)| (version.to_string(), manifest));
        let mut document = json!({ "name": self.name });
        document["versions"] = Value::Object(versions.collect());
        for (key, value) in [("dist-tags", self.tags), ("time", self.times)] {
            if value.is_object() {
                document[key] = value;
            }
        }
        document
    }
}

fn trimmed(name: &str, version: &str, manifest: &Value) -> Value {
    let mut kept = Map::new();
    for key in KEPT_KEYS {
        if let Some(value) = manifest.get(key) {
            kept.insert(key.into(), value.clone());
        }
    }
    let mut kept = Value::Object(kept);
    if INSTALL_SCRIPTS
        .iter()
        .any(|it| manifest["scripts"][it].is_string())
    {
        kept["hasInstallScript"] = json!(true);
    }
    let archive = Resource::NpmArchive {
        name: name.into(),
        version: version.into(),
    };
    kept["name"] = json!(name);
    kept["version"] = json!(version);
    kept["dist"] = json!({ "tarball": archive.url() });
    for key in ["integrity", "shasum"] {
        if let Some(digest) = manifest["dist"].get(key) {
            kept["dist"][key] = digest.clone();
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_choice_is_the_latest_that_fits_and_is_not_deprecated() {
        let document = json!({
            "dist-tags": { "latest": "2.0.0", "next": "3.0.0-rc.1" },
            "versions": {
                "1.0.0": {}, "1.1.0": { "deprecated": "broken" }, "2.0.0": {}, "2.1.0": {},
                "3.0.0-rc.1": {}, "4.0.0-a.tgz": {},
            },
        });
        let listing = Listing::new("a", &document);
        for (wanted, expected) in [
            ("", Some("2.0.0")),
            ("^2", Some("2.0.0")),
            (">2.0.0", Some("2.1.0")),
            ("^1", Some("1.0.0")),
            ("1.1.0", Some("1.1.0")),
            ("next", Some("3.0.0-rc.1")),
            ("beta", None),
            ("4.0.0-a.tgz", None),
        ] {
            let chosen = listing.choose(wanted).map(Version::to_string);
            assert_eq!(chosen.as_deref(), expected, "{wanted}");
        }
    }
}
