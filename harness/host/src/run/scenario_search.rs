//! Finds the scenario files that an argument of `run` stands for, and those that it leaves out.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use ignore::{DirEntry, WalkBuilder};
use regex::Regex;
use tenterhook_core::scenario;
use tenterhook_core::util::text::{suggestion, without_bom};
use walkdir::WalkDir;

use super::project_file::PROJECT_FILE;
use crate::builtin;
use crate::error::{Error, Result};

/// What is in these is never the user's own scenario.
const FOREIGN_FOLDERS: [&str; 2] = ["node_modules", ".git"];

/// Other tools keep TOML files too, and one of ours has such a line. It is looked for in the text,
/// since a scenario with a syntax error must not be passed over.
static SIGN_OF_A_SCENARIO: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?imRx) ^ [\ \t]* (?:
          \[\[ \s* ["']? (?: step | guard )
        | \[ \s* ["']? (?: step | builds ) ["']? \s* [\].]
        | ["']? (?: step | builds ) ["']? \s* [=.]
        | ["']? plugin ["']? \s* =
        | expect \s* (?: = \s* [\[{] | \. )
    )"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// The scenario files that an argument stands for, where it is not a built-in's name.
pub fn find_all(argument: &Path) -> Result<Vec<PathBuf>> {
    if argument.is_dir() {
        return scenarios_in(argument);
    }
    let looks_like_path = argument.extension().is_some() || argument.components().count() > 1;
    if looks_like_path || argument.exists() {
        return Ok(vec![argument.into()]);
    }
    let name = argument.to_string_lossy();
    let cause = format!("`{name}` is neither a built-in scenario nor a file");
    Err(Error::input(cause, suggestion(&name, &builtin::names())))
}

/// The `tenterhook.toml` of the current folder, or else of the nearest one above it.
pub fn nearest_scenario() -> Result<PathBuf> {
    let here = env::current_dir().map_err(|error| Error::unreadable(Path::new("."), &error))?;
    let levels = here
        .ancestors()
        .position(|folder| folder.join(PROJECT_FILE).is_file());
    let Some(levels) = levels else {
        return Err(Error::input(
            format!("there is no {PROJECT_FILE} in this folder or above it"),
            "name a scenario, or have `tenterhook init` write one",
        ));
    };
    Ok(PathBuf::from_iter(vec![".."; levels]).join(PROJECT_FILE))
}

fn scenarios_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let walk = WalkBuilder::new(folder)
        .parents(false)
        .git_global(false)
        .filter_entry(|entry| !is_foreign(entry.file_name()))
        .sort_by_file_path(Path::cmp)
        .build();
    let found: Vec<PathBuf> = walk
        .flatten()
        .map(DirEntry::into_path)
        .filter(|path| is_scenario(path))
        .collect();
    if found.is_empty() {
        return Err(Error::input(
            format!("{} holds no scenario", folder.display()),
            "`tenterhook init` writes one, and `tenterhook check` needs none",
        ));
    }
    Ok(found)
}

/// The scenarios under a folder that are not among `taken`, and the folders that cannot be read.
///
/// A hidden, ignored or linked folder often holds a copy of the project, so its scenarios are only
/// named. `taken` holds canonical paths.
pub fn passed_over(folder: &Path, taken: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut candidates = Vec::new();
    let mut left = Vec::new();
    let walk = WalkDir::new(folder).into_iter();
    for entry in walk.filter_entry(|entry| !is_foreign(entry.file_name())) {
        match entry {
            // A link may lead anywhere, so only the folder at its end is looked into.
            Ok(link) if link.path_is_symlink() && link.path().is_dir() => {
                let inside = fs::read_dir(link.path()).into_iter().flatten().flatten();
                candidates.extend(inside.map(|entry| entry.path()));
            }
            Ok(entry) => candidates.push(entry.into_path()),
            Err(error) => left.extend(error.path().map(PathBuf::from)),
        }
    }
    for path in candidates {
        if is_scenario(&path) && fs::canonicalize(&path).is_ok_and(|real| !taken.contains(&real)) {
            left.push(path);
        }
    }
    left
}

fn is_foreign(name: &OsStr) -> bool {
    FOREIGN_FOLDERS.iter().any(|foreign| name == *foreign)
}

/// A TOML file that cannot be read as text may be one. It counts, so that reading it says why not.
fn is_scenario(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    // macOS keeps the attributes of `NAME` in `._NAME`.
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !extension.eq_ignore_ascii_case("toml") || name.starts_with("._") || path.is_dir() {
        return false;
    }
    let Ok(bytes) = fs::read(path) else {
        return true;
    };
    // No TOML has a zero byte, and UTF-16 is full of them.
    bytes.contains(&0) || reads_as_scenario(without_bom(&String::from_utf8_lossy(&bytes)))
}

fn reads_as_scenario(text: &str) -> bool {
    let document: toml::Table = text.parse().unwrap_or_default();
    document.contains_key("step")
        || (SIGN_OF_A_SCENARIO.is_match(text) && !scenario::holds_only_project(text))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn a_scenario_is_known_in_any_spelling_and_with_any_syntax_error(
            steps in r#"[ \t]{0,2}(\[\[ ?(step|Step|"step"|'step') ?\]\]|(step|"step") ?= ?\[\])"#,
            line_end in "\n|\r\n|\r",
            rest in "\\PC{0,20}",
        ) {
            let text = ["# mine", &steps, &rest].join(&line_end);
            prop_assert!(reads_as_scenario(&text));
        }
    }

    #[test]
    fn another_tools_settings_are_no_scenario() {
        for text in [
            "[tool.ruff]\nline-length = 100",
            "[plugin]\nplugins = []\nsteps = 3\nexpect = 'x'",
            "name = {{ template }}",
            "[project]\nsetup = ['make']",
        ] {
            assert!(!reads_as_scenario(text), "{text}");
        }
    }

    #[test]
    fn a_scenario_is_either_found_or_named_as_passed_over() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let utf16: Vec<u8> = "[[step]]"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        fs::create_dir(root.join(".hidden")).unwrap();
        fs::write(root.join(".ignore"), "ignored.toml").unwrap();
        fs::write(root.join("b.toml"), utf16).unwrap();
        for name in ["a.TOML", "._a.toml", "ignored.toml", ".hidden/c.toml"] {
            fs::write(root.join(name), "[[step]]").unwrap();
        }

        let found = find_all(&root).unwrap();
        assert_eq!(found, ["a.TOML", "b.toml"].map(|name| root.join(name)));
        let mut left = passed_over(&root, &BTreeSet::from_iter(found));
        left.sort();
        assert_eq!(
            left,
            [".hidden/c.toml", "ignored.toml"].map(|name| root.join(name))
        );
    }
}
