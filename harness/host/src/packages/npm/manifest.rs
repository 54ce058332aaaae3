//! Reads the wants in a `package.json`, a lock file or a command's argument.
//!
//! Only names and versions are taken. No address is ever read.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tenterhook_core::format::package::{Ecosystem, is_npm_version};
use tenterhook_core::util::json::{self, Lenient};

use super::range::Range;
use crate::packages::group::{Basis, Group, Want};

pub const LOCK_FILES: [&str; 5] = [
    "npm-shrinkwrap.json",
    "package-lock.json",
    "bun.lock",
    "pnpm-lock.yaml",
    "yarn.lock",
];

/// How the sources begin that lie within the subject, and so need no fetching.
const LOCAL_SOURCES: [&str; 6] = ["file:", "link:", "workspace:", "portal:", ".", "/"];

/// An entry of a lock file that is not JSON. The groups are the name and the version.
static TEXT_LOCK_ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?xm)
          ^\s*"[^"]+":\s*\["(@?[^@"]+)@([^"]+)"                   # bun
        | ^\x20\x20'?/?(@?[^@\s']+)@([^\s(':]+)                   # pnpm
        | ^"?(@?[^@\s"]+)@.*:\r?\n\x20\x20version:?\x20"?([^\s"]+) # yarn"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// The operating systems or processors on a line of `bun.lock`. The groups are the key and value.
static BUN_PLATFORM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(os|cpu)": ("[^"]*"|\[[^\]]*\])"#).expect("a valid pattern"));

/// A `package.json`, or what a registry says of one version.
pub struct Manifest<'a>(pub &'a Value);

impl Manifest<'_> {
    /// A group for use, and one for development.
    pub fn groups(&self) -> [Option<Group>; 2] {
        let mut for_use = self.dependencies(Basis::Named);
        for_use.extend(self.peers(Basis::Named));
        let for_development = self.wants_under("devDependencies", Basis::Named);
        [for_use, for_development].map(|wants| Group::of(Ecosystem::Npm, wants))
    }

    /// The optional ones too, but not those that the package's archive holds.
    pub fn dependencies(&self, basis: Basis) -> Vec<Want> {
        let mut wants = self.wants_under("dependencies", basis);
        // An optional package that the registry lacks is nobody's fault.
        wants.extend(self.wants_under("optionalDependencies", Basis::Indirect));
        if basis != Basis::Named {
            let bundled = self.0["bundleDependencies"].strings();
            wants.retain(|want| !bundled.contains(&want.name.as_str()));
        }
        wants
    }

    /// Those that npm installs unasked.
    pub fn peers(&self, basis: Basis) -> Vec<Want> {
        let mut wants = self.wants_under("peerDependencies", basis);
        wants.retain(|want| self.0["peerDependenciesMeta"][&want.name]["optional"] != true);
        wants
    }

    /// Whether it is for Linux on this processor, as npm names it.
    pub fn fits_system(&self, processor: &str) -> bool {
        allows(&self.0["os"], "linux") && allows(&self.0["cpu"], processor)
    }

    pub fn fits_c_library(&self) -> bool {
        allows(&self.0["libc"], "glibc")
    }

    fn wants_under(&self, key: &str, basis: Basis) -> Vec<Want> {
        let declared = self.0[key].fields();
        declared
            .filter_map(|(name, source)| want(name, source.as_str()?, basis))
            .collect()
    }
}

/// A list such as `["linux", "!win32"]`.
fn allows(list: &Value, wanted: &str) -> bool {
    let words = list.strings();
    if words.iter().any(|it| it.strip_prefix('!') == Some(wanted)) {
        return false;
    }
    words.contains(&wanted) || words.iter().all(|it| it.starts_with('!') || *it == "any")
}

/// `None` for what no registry could have, and for a source within the subject.
fn want(name: &str, source: &str, basis: Basis) -> Option<Want> {
    let (name, source) = match source.strip_prefix("npm:") {
        Some(alias) => split_at_version(alias),
        None => (name, source.trim()),
    };
    if !Ecosystem::Npm.is_name(name) || LOCAL_SOURCES.iter().any(|it| source.starts_with(it)) {
        return None;
    }
    let is_tag = !source.starts_with('@') && Ecosystem::Npm.is_name(source);
    Some(if is_tag || Range::parse(source).is_some() {
        Want::new(name, source, basis)
    } else {
        Want::new(name, "", Basis::OtherSource)
    })
}

/// Reads `NAME`, `NAME@VERSIONS` or `ALIAS@npm:NAME@VERSIONS`.
pub fn want_in_command(argument: &str) -> Option<Want> {
    let (name, source) = split_at_version(argument);
    want(name, source, Basis::Named).filter(|want| want.basis == Basis::Named)
}

fn split_at_version(text: &str) -> (&str, &str) {
    match text.match_indices('@').find(|(index, _)| *index > 0) {
        Some((index, _)) => (&text[..index], &text[index + 1..]),
        None => (text, ""),
    }
}

/// A lock file's group for use and, where it tells the two apart, its group for development.
pub fn locked_groups(file_name: &str, text: &str, processor: &str) -> [Option<Group>; 2] {
    let mut for_use = Vec::new();
    let mut for_development = Vec::new();
    if file_name.ends_with(".json") {
        for (name, entry) in npm_lock_entries(&json::parse(text)) {
            let is_provided = ["link", "inBundle", "bundled"].map(|key| entry[key] == true);
            let fits = Manifest(entry).fits_system(processor) && Manifest(entry).fits_c_library();
            if is_provided.contains(&true) || !fits {
                continue;
            }
            let want = locked(entry["name"].as_str().unwrap_or(name), locked_source(entry));
            if entry["dev"] == true {
                for_development.extend(want);
            } else {
                for_use.extend(want);
            }
        }
    } else {
        for entry in TEXT_LOCK_ENTRY.captures_iter(text) {
            let (_, [name, version]) = entry.extract();
            if is_bun_line_for(&text[entry.get_match().end()..], processor) {
                for_use.extend(locked(name, version));
            }
        }
    }
    [for_use, for_development].map(|wants| Group::of(Ecosystem::Npm, wants))
}

/// The entries of any version of npm's format, each with the name of its folder.
fn npm_lock_entries(lock: &Value) -> Vec<(&str, &Value)> {
    let mut entries = Vec::new();
    for (path, entry) in lock["packages"].fields() {
        if let Some((_, name)) = path.rsplit_once("node_modules/") {
            entries.push((name, entry));
        }
    }
    if lock["packages"].is_null() {
        let mut parents = vec![lock];
        while let Some(parent) = parents.pop() {
            for (name, entry) in parent["dependencies"].fields() {
                entries.push((name.as_str(), entry));
                parents.push(entry);
            }
        }
    }
    entries
}

/// An entry from git has a version too, which need not be the registry's.
fn locked_source(entry: &Value) -> &str {
    match entry["resolved"].as_str() {
        Some(address) if !address.contains("/-/") && !address.contains("/download/") => address,
        Some(_) | None => entry["version"].text(),
    }
}

fn locked(name: &str, source: &str) -> Option<Want> {
    let want = want(name, source, Basis::Locked)?;
    (want.basis == Basis::OtherSource || is_npm_version(&want.versions)).then_some(want)
}

/// `rest` begins within an entry's line. The lines of other formats name no platform.
fn is_bun_line_for(rest: &str, processor: &str) -> bool {
    // Each entry begins a line, so no text is searched twice.
    let line = rest.lines().next().unwrap_or_default();
    BUN_PLATFORM.captures_iter(line).all(|groups| {
        let wanted = if &groups[1] == "os" {
            "linux"
        } else {
            processor
        };
        allows(&json::parse(&groups[2]), wanted)
    })
}
