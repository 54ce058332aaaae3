//! Chooses the version of each pinned runtime: the scenario's, else one that the subject allows.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use pep508_rs::pep440_rs::VersionSpecifiers;
use regex::Regex;
use semver::Version;
use tenterhook_core::client::RunSpec;
use tenterhook_core::scenario::Runtime;
use tenterhook_core::util::json;
use tenterhook_core::util::text::without_bom;

use super::subject::Subject;
use crate::error::{Error, Result};
use crate::packages::Range;
use crate::sandbox::{Layer, WantedLayer};

/// In `pyproject.toml` or a script's header, with the versions as the group.
static REQUIRES_PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^(?:#\s*)?requires-python\s*=\s*["']([^"']+)"#).expect("a valid pattern")
});

static NUMBERED_PYTHON: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\bpython(3\.\d+)").expect("a valid pattern"));

/// The layers that the scenario chooses, and those that have one of the `sought` programs.
pub fn wanted_layers(
    spec: &RunSpec<'_>,
    subject: &Subject,
    sought: &BTreeSet<String>,
) -> Result<Vec<WantedLayer>> {
    let mut wanted = Vec::new();
    for runtime in Runtime::ALL {
        if let Some(version) = spec.chosen_runtime(runtime) {
            wanted.push(WantedLayer {
                layer: pinned_version(runtime, version)?,
                is_required: true,
            });
        } else if is_sought(runtime, sought) {
            wanted.push(WantedLayer {
                layer: default_version(runtime, subject),
                is_required: false,
            });
        }
    }
    for layer in Layer::OPTIONAL {
        if layer.runtime.is_none() && has_any(layer, sought) {
            wanted.push(WantedLayer {
                layer,
                is_required: false,
            });
        }
    }
    Ok(wanted)
}

fn is_sought(runtime: Runtime, sought: &BTreeSet<String>) -> bool {
    // uv would download a Python of its own.
    (runtime == Runtime::Python && is_sought(Runtime::Uv, sought))
        || Layer::of_runtime(runtime).any(|layer| has_any(layer, sought))
}

fn has_any(layer: &Layer, programs: &BTreeSet<String>) -> bool {
    layer.programs.iter().any(|name| programs.contains(*name))
}

/// The first two numbers of the Python that a run has, if it has one. Wheels must fit it.
pub fn python_version(spec: &RunSpec<'_>, subject: &Subject) -> Result<&'static str> {
    let layer = match spec.chosen_runtime(Runtime::Python) {
        Some(version) => pinned_version(Runtime::Python, version)?,
        None => default_version(Runtime::Python, subject),
    };
    Ok(layer.name.trim_start_matches("python-"))
}

/// The layer whose version begins with these numbers.
pub fn pinned_version(runtime: Runtime, numbers: &str) -> Result<&'static Layer> {
    let start = format!("{numbers}.");
    let mut layers = Layer::of_runtime(runtime);
    layers
        .find(|layer| format!("{}.", layer.version()).starts_with(&start))
        .ok_or_else(|| {
            let versions: Vec<&str> = Layer::of_runtime(runtime).map(Layer::version).collect();
            Error::input(
                format!("{runtime} {numbers} is not pinned"),
                format!("give the first numbers of {}", versions.join(" or ")),
            )
        })
}

/// The first version that the subject allows. If it allows none, the first all the same.
fn default_version(runtime: Runtime, subject: &Subject) -> &'static Layer {
    let all: Vec<_> = Layer::of_runtime(runtime).collect();
    let allowed = match runtime {
        Runtime::Node => allowed_nodes(subject),
        Runtime::Python => allowed_pythons(subject),
        Runtime::Bun | Runtime::Uv => Vec::new(),
    };
    allowed.first().unwrap_or(&all[0])
}

/// The pinned versions of node that the subject's `engines` does not exclude, the newest first.
pub fn allowed_nodes(subject: &Subject) -> Vec<&'static Layer> {
    let mut allowed: Vec<_> = Layer::of_runtime(Runtime::Node).collect();
    for build in &subject.builds {
        let manifest = json::parse(&build.text("package.json").unwrap_or_default());
        if let Some(range) = manifest["engines"]["node"].as_str() {
            allowed.retain(|layer| npm_range_allows(range, layer.version()));
        }
    }
    allowed
}

/// A range that cannot be read excludes nothing.
fn npm_range_allows(range: &str, version: &str) -> bool {
    match (Range::parse(range), Version::parse(version)) {
        (Some(range), Ok(version)) => range.holds(&version),
        _ => true,
    }
}

/// The pinned versions of Python that every script and project of the subject can run on.
fn allowed_pythons(subject: &Subject) -> Vec<&'static Layer> {
    let mut allowed: Vec<_> = Layer::of_runtime(Runtime::Python).collect();
    for required in python_requirements(subject) {
        allowed.retain(|layer| {
            let version = layer.version().parse();
            version.is_ok_and(|version| required.contains(&version))
        });
    }
    allowed
}

fn python_requirements(subject: &Subject) -> Vec<VersionSpecifiers> {
    let mut requirements = Vec::new();
    for loaded in &subject.builds {
        let files = loaded.build.files.keys();
        let own_files = files.filter(|path| path.ends_with(".py") || *path == "pyproject.toml");
        for text in own_files
            .chain(loaded.build.scripts())
            .filter_map(|path| loaded.text(path))
        {
            let groups = REQUIRES_PYTHON.captures(&text);
            requirements.extend(groups.and_then(|groups| groups[1].parse().ok()));
        }
        // A hook may call one of them by its number.
        let mut declarations = loaded.build.texts.values();
        if let Some(groups) = declarations.find_map(|text| NUMBERED_PYTHON.captures(text)) {
            requirements.extend(format!("=={}.*", &groups[1]).parse().ok());
        }
        let pinned = loaded.text(".python-version").unwrap_or_default();
        requirements.extend(python_named_by(&pinned));
    }
    requirements
}

/// Any patch release of the first version in a `.python-version` file.
fn python_named_by(file: &str) -> Option<VersionSpecifiers> {
    let mut lines = without_bom(file).lines().map(str::trim);
    let version = lines.find(|line| !line.is_empty() && !line.starts_with('#'))?;
    let numbers: Vec<&str> = version.split('.').take(2).collect();
    format!("=={}.*", numbers.join(".")).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn majors_allowed_by(range: &str) -> Vec<u32> {
        let allows = |major: &u32| npm_range_allows(range, &format!("{major}.9.1"));
        [20, 22, 24].into_iter().filter(allows).collect()
    }

    #[test]
    fn engines_are_read_as_npm_reads_them() {
        assert_eq!(majors_allowed_by(">=22"), [22, 24]);
        assert_eq!(majors_allowed_by(">= v20.0.0 < 23"), [20, 22]);
        assert_eq!(majors_allowed_by("^20.3 || >=24"), [20, 24]);
        assert_eq!(majors_allowed_by("22"), [22]);
        assert_eq!(majors_allowed_by("^22.0.0-0"), [22]);
        assert_eq!(majors_allowed_by("20.x"), [20]);
        assert_eq!(majors_allowed_by("18 - 22"), [20, 22]);
        for anything in ["*", "", "lts"] {
            assert_eq!(majors_allowed_by(anything), [20, 22, 24]);
        }
    }

    #[test]
    fn a_python_version_file_names_its_first_version_however_it_was_saved() {
        let wanted: VersionSpecifiers = "==3.13.*".parse().unwrap();
        for file in [
            "3.13\n",
            "3.13.1",
            "3.13\n3.12\n",
            "\u{feff}3.13\r\n",
            "# For the hooks.\n\n3.13\n",
        ] {
            assert_eq!(python_named_by(file).as_ref(), Some(&wanted), "{file:?}");
        }
        assert_eq!(python_named_by(""), None);
    }

    #[test]
    fn a_version_is_chosen_by_its_first_numbers() {
        let name_of = |runtime, numbers| Some(pinned_version(runtime, numbers).ok()?.name);
        assert_eq!(name_of(Runtime::Node, "22"), Some("node-22"));
        assert_eq!(name_of(Runtime::Python, "3.13"), Some("python-3.13"));
        assert_eq!(name_of(Runtime::Python, "3.1"), None);
        assert_eq!(name_of(Runtime::Node, "18"), None);
    }
}
