//! The layers of the pinned toolbox: what each gives, and the archives that it is made of.
//!
//! `pins/toolbox` lists the archives, by digest. A run takes [`Layer::SHELL`], nearly always
//! [`Layer::UNIX`], and those of the others that it needs.

use tenterhook_core::scenario::Runtime;

use crate::builtin;
use crate::platform::Platform;

#[derive(Debug, PartialEq, Eq)]
pub struct Layer {
    /// As `pins/toolbox` has it.
    pub name: &'static str,
    /// Set where a scenario may choose among its versions.
    pub runtime: Option<Runtime>,
    /// The programs for whose sake it is fetched, the main one first.
    pub programs: &'static [&'static str],
    /// Programs that the archives' install scripts would make: name and target.
    pub links: &'static [(&'static str, &'static str)],
    /// Folders that only the main program of this very version can use.
    pub support_folders: &'static [&'static str],
}

/// One file to fetch.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Archive {
    pub source: Source,
    pub version: &'static str,
    /// A path on a Debian mirror, or what npm or pip is asked for.
    pub location: &'static str,
    pub size: u64,
    pub sha256: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Source {
    Debian,
    Npm,
    Pypi,
}

const NO_LAYER: Layer = Layer {
    name: "",
    runtime: None,
    programs: &[],
    links: &[],
    support_folders: &[],
};

const NODE: Layer = Layer {
    runtime: Some(Runtime::Node),
    programs: &["node", "npm", "npx"],
    links: &[
        ("npm", "/usr/lib/node_modules/npm/bin/npm-cli.js"),
        ("npx", "/usr/lib/node_modules/npm/bin/npx-cli.js"),
    ],
    support_folders: &["/usr/lib/node_modules/npm"],
    ..NO_LAYER
};

impl Layer {
    /// `sh` and the C library.
    pub const SHELL: &Self = &Self {
        name: "shell",
        ..NO_LAYER
    };

    /// Bash, the usual Unix tools, git, curl and jq.
    pub const UNIX: &Self = &Self {
        name: "unix",
        programs: &["git"],
        links: &[("awk", "gawk"), ("which", "which.debianutils")],
        support_folders: &["/usr/lib/git-core", "/usr/share/git-core"],
        ..NO_LAYER
    };

    /// Of a runtime's versions, the default comes first.
    pub const OPTIONAL: &[Self] = &[
        Self {
            name: "node-24",
            ..NODE
        },
        Self {
            name: "node-22",
            ..NODE
        },
        Self {
            name: "node-20",
            ..NODE
        },
        Self {
            name: "bun",
            runtime: Some(Runtime::Bun),
            programs: &["bun", "bunx"],
            links: &[("bunx", "bun")],
            ..NO_LAYER
        },
        Self {
            name: "uv",
            runtime: Some(Runtime::Uv),
            programs: &["uv", "uvx"],
            ..NO_LAYER
        },
        Self {
            name: "python-3.11",
            runtime: Some(Runtime::Python),
            programs: &["python3", "python", "pip", "pip3", "python3.11"],
            links: &[("python3", "python3.11"), ("python", "python3.11")],
            support_folders: &["/usr/lib/python3.11", "/usr/lib/python3"],
        },
        Self {
            name: "python-3.13",
            runtime: Some(Runtime::Python),
            programs: &["python3", "python", "pip", "pip3", "python3.13"],
            links: &[("python3", "python3.13"), ("python", "python3.13")],
            support_folders: &["/usr/lib/python3.13", "/usr/lib/python3"],
        },
        Self {
            name: "perl",
            programs: &["perl", "shasum"],
            support_folders: &["/usr/share/perl"],
            ..NO_LAYER
        },
    ];

    /// The versions of a runtime, the default first.
    pub fn of_runtime(runtime: Runtime) -> impl Iterator<Item = &'static Self> {
        Self::OPTIONAL
            .iter()
            .filter(move |layer| layer.runtime == Some(runtime))
    }

    /// The first optional layer that has this program.
    pub fn with_program(program: &str) -> Option<&'static Self> {
        Self::OPTIONAL
            .iter()
            .find(|layer| layer.programs.contains(&program))
    }

    pub fn archives(&self, platform: Platform) -> Vec<Archive> {
        let lines = builtin::toolbox_pins(platform.name()).lines();
        lines
            .filter_map(|line| line.strip_prefix(self.name)?.strip_prefix(' '))
            .map(|fields| Archive::parse(fields).expect("a unit test reads every line"))
            .collect()
    }

    /// That of its first archive, without Debian's revision. It is the same on each platform.
    pub fn version(&self) -> &'static str {
        let version = self.archives(Platform::LinuxX64)[0].version;
        version.split_once('-').map_or(version, |(own, _)| own)
    }

    /// Whether it also runs among the machine's libraries. Debian's packages need Debian's.
    pub fn is_portable(&self) -> bool {
        let archives = self.archives(Platform::LinuxX64);
        archives
            .iter()
            .all(|archive| archive.source != Source::Debian)
    }
}

impl Archive {
    fn parse(fields: &'static str) -> Option<Self> {
        let mut fields = fields.split_whitespace();
        let source = match fields.next()? {
            "debian" => Source::Debian,
            "npm" => Source::Npm,
            "pypi" => Source::Pypi,
            _ => return None,
        };
        Some(Self {
            source,
            version: fields.next()?,
            location: fields.next()?,
            size: fields.next()?.parse().ok()?,
            sha256: fields.next()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_pins_belongs_to_a_layer_of_one_version_on_both_platforms() {
        let mut counted = 0;
        for layer in [Layer::SHELL, Layer::UNIX]
            .into_iter()
            .chain(Layer::OPTIONAL)
        {
            let arm = layer.archives(Platform::LinuxArm64);
            assert!(arm[0].version.starts_with(layer.version()), "{layer:?}");
            assert_eq!(arm.len(), layer.archives(Platform::LinuxX64).len());
            counted += arm.len();
        }
        let lines = builtin::toolbox_pins("linux-arm64").lines();
        assert_eq!(counted, lines.filter(|line| !line.starts_with('#')).count());
    }
}
