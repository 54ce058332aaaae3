//! The ops that write or read single files, and the helpers that they share with `disk`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;
use tenterhook_core::client::Keep;
use tenterhook_core::format::journal::Entry;
use tenterhook_core::util::json;
use tenterhook_core::util::text::fits_pattern;

use crate::private::DRAFT;

/// How much of a file's text the journal keeps.
const MAX_TEXT_BYTES: u64 = 1 << 20;

pub fn write(path: &str, text: &str) -> io::Result<Entry> {
    replace(path, |draft| fs::write(draft, text))?;
    Ok(Entry::Write {
        path: path.into(),
        text: text.into(),
    })
}

/// Sets one nested key of a JSON or TOML file.
pub fn set(path: &str, key: &[String], value: bool) -> io::Result<Entry> {
    let mut settings = json::parse_settings(path, &fs::read_to_string(path)?);
    json::set(&mut settings, key, Value::Bool(value));
    let text = if path.ends_with(".toml") {
        toml::to_string(&settings).map_err(io::Error::other)?
    } else {
        settings.to_string()
    };
    write(path, &text)
}

pub fn look(patterns: &BTreeMap<String, Keep>) -> Entry {
    let mut found = BTreeMap::new();
    for (pattern, keep) in patterns {
        let mut texts = BTreeMap::new();
        for path in expand(pattern) {
            let text = match keep {
                Keep::Path => String::new(),
                Keep::PathAndText => start_of(&path),
            };
            texts.insert(path, text);
        }
        found.insert(pattern.clone(), texts);
    }
    Entry::Look { found }
}

/// Has `make` create the file under another name, and renames it. So a reader sees either the old
/// file or the new one.
pub fn replace(path: &str, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    make_and_rename(Path::new(path), make)
        .map_err(|error| io::Error::other(format!("cannot write {path}: {error}")))
}

fn make_and_rename(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    make(Path::new(DRAFT))?;
    if fs::symlink_metadata(path).is_ok_and(|old| old.is_dir()) {
        fs::remove_dir_all(path)?;
    }
    fs::rename(DRAFT, path)
}

/// The start of a regular file's text, or nothing. To open a pipe could block for ever.
pub fn start_of(path: &str) -> String {
    let mut bytes = Vec::new();
    if Path::new(path).is_file()
        && let Ok(file) = File::open(path)
    {
        let _ = file.take(MAX_TEXT_BYTES).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The paths that exist and fit an absolute pattern, in which `*` stands for any part of one name.
pub fn expand(pattern: &str) -> BTreeSet<String> {
    let mut paths = BTreeSet::from([String::new()]);
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        let mut longer = BTreeSet::new();
        for folder in paths {
            for name in names_that_fit(&folder, part) {
                longer.insert(format!("{folder}/{name}"));
            }
        }
        paths = longer;
    }
    paths.retain(|path| fs::symlink_metadata(path).is_ok());
    paths
}

fn names_that_fit(folder: &str, pattern: &str) -> Vec<String> {
    if !pattern.contains('*') {
        return vec![pattern.into()];
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .filter(|name| fits_pattern(pattern, name))
        .collect()
}
