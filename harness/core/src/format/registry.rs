//! What the sandbox's registry serves: the address of each thing, and the file that holds it.
//!
//! The host makes every file, and the guest only hands them out. npm's part is at the root, since
//! npm keeps the path of an address in a lock file when it replaces the host.

use super::layout::REGISTRY_PORT;
use super::package::{Ecosystem, is_npm_version, is_word};
use crate::util::path::name_of;

/// The folder of the guest's stdin that holds the registry's files.
pub const FOLDER: &str = "registry";

pub(super) const UV_INDEX: &str = "/-/uv/";
pub(super) const PIP_INDEX: &str = "/-/pip/";
const WHEELS: &str = "/-/wheels/";
const METADATA_SUFFIX: &str = ".metadata";

pub fn origin() -> String {
    format!("http://127.0.0.1:{REGISTRY_PORT}")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resource {
    /// Every version that a package has, on offer or not, so that npm chooses as it would outside.
    NpmListing {
        name: String,
    },
    NpmArchive {
        name: String,
        version: String,
    },
    /// The wheels on offer, each with a [`Resource::WheelMetadata`].
    UvListing {
        name: String,
    },
    /// The same without those, since pip may compare them with the wheel's own.
    PipListing {
        name: String,
    },
    Wheel {
        file: String,
    },
    /// A wheel's requirements, less those for other systems. uv resolves a project for all systems
    /// at once, and would otherwise ask for them.
    WheelMetadata {
        file: String,
    },
}

/// A package, or one version of it, that was asked for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Asked {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub version: Option<String>,
}

impl Resource {
    /// What a request's target stands for. Each part of the result is safe in a path.
    pub fn at(target: &str) -> Option<Self> {
        let path = decoded(target.split('?').next()?);
        if let Some(name) = path.strip_prefix(UV_INDEX) {
            return python_name(name).map(|name| Self::UvListing { name });
        }
        if let Some(name) = path.strip_prefix(PIP_INDEX) {
            return python_name(name).map(|name| Self::PipListing { name });
        }
        if let Some(file) = path.strip_prefix(WHEELS) {
            return match file.strip_suffix(METADATA_SUFFIX) {
                Some(file) => is_wheel(file).then(|| Self::WheelMetadata { file: file.into() }),
                None => is_wheel(file).then(|| Self::Wheel { file: file.into() }),
            };
        }
        if let Some((package, file)) = path.rsplit_once("/-/") {
            return npm_archive(package, file);
        }
        let name = path.strip_prefix('/')?;
        let is_name = Ecosystem::Npm.is_name(name);
        is_name.then(|| Self::NpmListing { name: name.into() })
    }

    /// The target of a request for it.
    pub fn target(&self) -> String {
        match self {
            Self::NpmListing { name } => format!("/{name}"),
            Self::NpmArchive { name, version } => {
                format!("/{name}/-/{}", npm_file_name(name, version))
            }
            Self::UvListing { name } => format!("{UV_INDEX}{name}/"),
            Self::PipListing { name } => format!("{PIP_INDEX}{name}/"),
            Self::Wheel { file } => format!("{WHEELS}{file}"),
            Self::WheelMetadata { file } => format!("{WHEELS}{file}{METADATA_SUFFIX}"),
        }
    }

    pub fn url(&self) -> String {
        origin() + &self.target()
    }

    /// The file that holds it, within [`FOLDER`].
    pub fn file(&self) -> String {
        match self {
            Self::NpmListing { name } => format!("npm/{name}/listing"),
            Self::NpmArchive { name, version } => format!("npm/{name}/{version}.tgz"),
            Self::UvListing { name } => format!("uv/{name}"),
            Self::PipListing { name } => format!("pip/{name}"),
            Self::Wheel { file } => format!("wheels/{file}"),
            Self::WheelMetadata { file } => format!("metadata/{file}"),
        }
    }

    pub fn content_type(&self) -> &'static str {
        match self {
            Self::NpmListing { .. } => "application/json",
            Self::UvListing { .. } | Self::PipListing { .. } => {
                "application/vnd.pypi.simple.v1+json"
            }
            Self::NpmArchive { .. } | Self::Wheel { .. } | Self::WheelMetadata { .. } => {
                "application/octet-stream"
            }
        }
    }

    /// What a request for it asks of the host. A wheel is known only from a listing, which names
    /// none that is lacking.
    pub fn asked(&self) -> Option<Asked> {
        let (ecosystem, name, version) = match self {
            Self::NpmListing { name } => (Ecosystem::Npm, name, None),
            Self::NpmArchive { name, version } => (Ecosystem::Npm, name, Some(version.clone())),
            Self::UvListing { name } | Self::PipListing { name } => (Ecosystem::Python, name, None),
            Self::Wheel { .. } | Self::WheelMetadata { .. } => return None,
        };
        Some(Asked {
            ecosystem,
            name: name.clone(),
            version,
        })
    }
}

/// The empty file, within [`FOLDER`], which says that some version of a package is lacking. A
/// package manager that finds no fitting version in a listing gives up with no further request, so
/// the request for that listing counts as a miss.
pub fn lacking_mark(ecosystem: Ecosystem, name: &str) -> String {
    match ecosystem {
        Ecosystem::Npm => format!("npm/{name}/lacking"),
        Ecosystem::Python => format!("lacking/{name}"),
    }
}

/// The name under which a registry publishes an npm archive.
pub fn npm_file_name(name: &str, version: &str) -> String {
    format!("{}-{version}.tgz", name_of(name))
}

/// Whether this is a wheel's name, with nothing in it that a path or an address would mind.
pub fn is_wheel(file: &str) -> bool {
    is_word(file, "._-+!") && file.ends_with(".whl")
}

/// A mirror puts a path of its own before the name, and may repeat the scope before the file.
fn npm_archive(package: &str, file: &str) -> Option<Resource> {
    let (above, base) = package.rsplit_once('/')?;
    let name = match name_of(above) {
        scope if scope.starts_with('@') => format!("{scope}/{base}"),
        _ => base.to_owned(),
    };
    let version = name_of(file).strip_prefix(base)?;
    let version = version.strip_prefix('-')?.strip_suffix(".tgz")?.to_owned();
    let is_valid = Ecosystem::Npm.is_name(&name) && is_npm_version(&version);
    is_valid.then_some(Resource::NpmArchive { name, version })
}

fn python_name(text: &str) -> Option<String> {
    let name = text.trim_end_matches('/');
    Ecosystem::Python.is_name(name).then(|| name.into())
}

/// Only these characters of a valid name or version are ever escaped.
fn decoded(path: &str) -> String {
    let mut path = path.to_owned();
    for (escape, character) in [("%2f", "/"), ("%40", "@"), ("%2b", "+"), ("%21", "!")] {
        path = path.replace(escape, character);
        path = path.replace(&escape.to_uppercase(), character);
    }
    path
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn an_archive_is_found_under_any_mirrors_address() {
        let archive = Resource::NpmArchive {
            name: "@a/b-1".into(),
            version: "2.0.0-rc.1".into(),
        };
        for target in [
            "/@a/b-1/-/b-1-2.0.0-rc.1.tgz",
            "/%40a%2Fb-1/-/b-1-2.0.0-rc.1.tgz?cache=0",
            "/api/npm/all/@a/b-1/-/@a/b-1-2.0.0-rc.1.tgz",
        ] {
            assert_eq!(Resource::at(target).as_ref(), Some(&archive), "{target}");
        }
        assert_eq!(Resource::at("/-/npm/v1/security/advisories/bulk"), None);
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn no_target_leads_out_of_the_folder(
            target in r"(/|/-/uv/|/-/wheels/|/a/-/)(a|@a|\.\.|/|%2f|/-/|-1\.0\.0\.tgz|\.whl){0,5}",
        ) {
            if let Some(resource) = Resource::at(&target) {
                let file = resource.file();
                prop_assert!(file.split('/').all(|part| !["", ".", ".."].contains(&part)));
                prop_assert_eq!(Resource::at(&resource.target()), Some(resource));
            }
        }
    }
}
