//! [`Group`]: the packages that one file or one command asks for together.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tenterhook_core::format::package::{Ecosystem, Shortfall};

use crate::platform::Platform;

/// It is fetched and cached as a whole, with all that it depends on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Group {
    pub ecosystem: Ecosystem,
    pub wants: BTreeSet<Want>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Want {
    pub name: String,
    /// For npm a range or a dist-tag. For Python, all that follows the name in a requirement.
    pub versions: String,
    pub basis: Basis,
}

/// How a package comes to be wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Basis {
    /// The subject names it.
    Named,
    /// Another package depends on it.
    Indirect,
    /// A lock file names this version, and names its dependencies too.
    Locked,
    /// A lock file names this version, for use if anything turns out to need the package.
    Preferred,
    /// It is to come from a git repository or a URL, so it is not fetched.
    OtherSource,
}

/// The sandbox that packages are chosen for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub platform: Platform,
    /// Such as `3.11`.
    pub python: &'static str,
}

impl Group {
    /// `None` if nothing is wanted.
    pub fn of(ecosystem: Ecosystem, wants: impl IntoIterator<Item = Want>) -> Option<Self> {
        let group = Self {
            ecosystem,
            wants: wants.into_iter().collect(),
        };
        let is_empty = group.needed().next().is_none();
        (!is_empty).then_some(group)
    }

    /// The wants that are more than a preference.
    pub fn needed(&self) -> impl Iterator<Item = &Want> {
        let wants = self.wants.iter();
        wants.filter(|want| want.basis != Basis::Preferred)
    }

    /// For people to know it by, such as `ms and 2 more`.
    pub fn label(&self) -> String {
        let first = self.needed().next().map_or("", |want| &want.name);
        match self.needed().count() {
            0 | 1 => first.into(),
            count => format!("{first} and {} more", count - 1),
        }
    }
}

impl Want {
    pub fn new(name: impl Into<String>, versions: impl Into<String>, basis: Basis) -> Self {
        Self {
            name: name.into(),
            versions: versions.into(),
            basis,
        }
    }
}

impl Basis {
    /// What it means that the registry has no such package or version.
    pub fn when_absent(self) -> Shortfall {
        match self {
            Self::Named => Shortfall::NotPublished,
            Self::Indirect | Self::Locked | Self::Preferred => Shortfall::NotMirrored,
            Self::OtherSource => Shortfall::OtherSource,
        }
    }
}

impl Target {
    pub fn npm_processor(self) -> &'static str {
        match self.platform {
            Platform::LinuxX64 => "x64",
            Platform::LinuxArm64 => "arm64",
        }
    }
}
