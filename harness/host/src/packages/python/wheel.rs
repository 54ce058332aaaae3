//! What a wheel is, by its file's name, and what it needs, by its metadata.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use pep508_rs::pep440_rs::Version;
use pep508_rs::{ExtraName, MarkerEnvironment};
use tenterhook_core::format::registry::is_wheel;

use super::requirement::{self, normalized};
use crate::packages::group::{Basis, Want};

const MAX_METADATA_BYTES: u64 = 1 << 20;
/// Each requirement is tried with each extra.
const MAX_EXTRAS: usize = 500;

pub struct Wheel {
    pub file: String,
    pub name: String,
    pub version: Version,
    /// Those that apply in the sandbox.
    requirements: Vec<Conditional>,
    extras: BTreeSet<ExtraName>,
}

/// A requirement without its marker, and the extra that brings it in, if it takes one.
struct Conditional {
    text: String,
    extra: Option<ExtraName>,
}

impl Wheel {
    /// The name and version are those under which the index lists the file.
    pub fn read(path: &Path, environment: &MarkerEnvironment) -> Option<Self> {
        let file = path.file_name()?.to_str().filter(|file| is_wheel(file))?;
        let metadata = metadata_in(path)?;
        let extras = header_values(&metadata, "Provides-Extra");
        let mut wheel = Self {
            file: file.into(),
            name: normalized(file.split('-').next()?),
            version: version_in(file)?,
            requirements: Vec::new(),
            extras: extras.take(MAX_EXTRAS).flat_map(str::parse).collect(),
        };
        for line in header_values(&metadata, "Requires-Dist") {
            wheel.add_requirement(line, environment);
        }
        Some(wheel)
    }

    fn add_requirement(&mut self, line: &str, environment: &MarkerEnvironment) {
        let (text, marker) = line.split_once(';').unwrap_or((line, ""));
        // The marker is read apart, so that it counts for a requirement with a URL too.
        let condition = match marker {
            "" => requirement::parse("any"),
            marker => requirement::parse(&format!("any;{marker}")),
        };
        let Some(condition) = condition else {
            return;
        };
        let mut extras = vec![None];
        if !condition.evaluate_markers(environment, &[]) {
            let all = self.extras.iter().cloned();
            extras = all
                .filter(|it| condition.evaluate_markers(environment, std::slice::from_ref(it)))
                .map(Some)
                .collect();
        }
        for extra in extras {
            let text = text.trim().to_owned();
            self.requirements.push(Conditional { text, extra });
        }
    }

    /// What it needs by itself or, given an extra, what that adds.
    pub fn wants(&self, extra: Option<&ExtraName>) -> impl Iterator<Item = Want> {
        let requirements = self.requirements.iter();
        requirements
            .filter(move |it| it.extra.as_ref() == extra)
            .filter_map(|it| requirement::want(&it.text, Basis::Indirect))
    }

    /// Its metadata as if there were no other system, and no other Python.
    pub fn metadata_for_sandbox(&self) -> String {
        let Self { name, version, .. } = self;
        let mut text = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
        for extra in &self.extras {
            text.push_str(&format!("Provides-Extra: {extra}\n"));
        }
        for requirement in &self.requirements {
            text.push_str(&format!("Requires-Dist: {}", requirement.text));
            if let Some(extra) = &requirement.extra {
                text.push_str(&format!(" ; extra == '{extra}'"));
            }
            text.push('\n');
        }
        text
    }
}

/// The version in the name of a wheel or a source distribution.
pub fn version_in(file: &str) -> Option<Version> {
    let text = match file.strip_suffix(".whl") {
        Some(stem) => stem.split('-').nth(1)?,
        None => {
            let stem = file.trim_end_matches(".tar.gz").trim_end_matches(".zip");
            stem.rsplit('-').next()?
        }
    };
    text.parse().ok()
}

fn metadata_in(path: &Path) -> Option<String> {
    let mut archive = zip::ZipArchive::new(File::open(path).ok()?).ok()?;
    let index = archive.file_names().position(|name| {
        let parts = name.as_ref().ok().and_then(|name| name.split_once('/'));
        parts.is_some_and(|(folder, file)| folder.ends_with(".dist-info") && file == "METADATA")
    })?;
    let mut bytes = Vec::new();
    let entry = archive.by_index(index).ok()?;
    entry
        .take(MAX_METADATA_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn header_values<'a>(metadata: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let headers = metadata.lines().take_while(|line| !line.is_empty());
    headers
        .filter_map(|line| line.split_once(':'))
        .filter(move |(found, _)| found.eq_ignore_ascii_case(key))
        .map(|(_, value)| value.trim())
}
