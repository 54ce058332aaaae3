//! Reads one requirement, such as `httpx[cli]>=0.27; python_version < "3.13"`.

use std::sync::LazyLock;

use pep508_rs::pep440_rs::VersionSpecifiers;
use pep508_rs::{MarkerEnvironment, MarkerEnvironmentBuilder, Requirement, VersionOrUrl};
use regex::Regex;
use tenterhook_core::format::package::Ecosystem;

use crate::error::{Error, Result};
use crate::packages::group::{Basis, Target, Want};

/// A marker's cost can grow much faster than its length.
const MAX_BYTES: usize = 500;

/// A name and its extras, up to what may follow them. The groups are the name and that next sign.
/// `pep508_rs` panics on a name or an extra that ends in punctuation, so none may reach it.
static BEGINNING: LazyLock<Regex> = LazyLock::new(|| {
    let name = "[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?";
    let extras = format!(r"\[ *(?:{name} *(?:, *{name} *)*)?\]");
    Regex::new(&format!(r"^({name}) *(?:{extras})? *([<>=!~(;@]|$)")).expect("a valid pattern")
});

/// `None` for what is no requirement on a named package, such as an option, a path or a bare URL.
pub fn want(text: &str, basis: Basis) -> Option<Want> {
    let text = text.trim();
    let beginning = BEGINNING.captures(text)?;
    let name = normalized(&beginning[1]);
    if !Ecosystem::Python.is_name(&name) || is_file_name(&beginning[1]) {
        return None;
    }
    if &beginning[2] == "@" {
        return Some(Want::new(name, "", Basis::OtherSource));
    }
    parse(text)?;
    Some(Want::new(name, text[beginning[1].len()..].trim(), basis))
}

fn is_file_name(name: &str) -> bool {
    [".whl", ".tar.gz", ".zip", ".txt", ".py"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

/// `None` for one with a URL, which the parser would fill with this process's variables.
pub fn parse(text: &str) -> Option<Requirement> {
    if text.len() > MAX_BYTES || &BEGINNING.captures(text)?[2] == "@" {
        return None;
    }
    text.parse().ok()
}

pub fn specifiers(requirement: &Requirement) -> VersionSpecifiers {
    match &requirement.version_or_url {
        Some(VersionOrUrl::VersionSpecifier(specifiers)) => specifiers.clone(),
        Some(VersionOrUrl::Url(_)) | None => VersionSpecifiers::empty(),
    }
}

/// The one spelling of a package's name.
pub fn normalized(name: &str) -> String {
    let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("-").to_ascii_lowercase()
}

/// What markers are compared with.
pub fn marker_environment(target: Target) -> Result<MarkerEnvironment> {
    // Markers hardly ever tell one patch release from the next, but do name early ones.
    let full_version = format!("{}.2", target.python);
    MarkerEnvironment::try_from(MarkerEnvironmentBuilder {
        implementation_name: "cpython",
        implementation_version: &full_version,
        os_name: "posix",
        platform_machine: target.platform.processor(),
        platform_python_implementation: "CPython",
        platform_release: "",
        platform_system: "Linux",
        platform_version: "",
        python_full_version: &full_version,
        python_version: target.python,
        sys_platform: "linux",
    })
    .map_err(Error::internal)
}
