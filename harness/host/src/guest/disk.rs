//! The ops that change or read the sandbox's files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::Value;

use super::PRIVATE;
use crate::brief::{Brief, MARKET};
use crate::journal::{Entry, PluginCopy, Written};
use crate::subject::load::file_state;
use crate::subject::{FileState, Mode, Tree, telling_paths, tree_digest};
use crate::text::fits_pattern;

const MAX_TEXT: u64 = 1 << 20;
const MAX_SURVEYED: usize = 20_000;

pub fn receive(brief: &Brief<'_>, archive: &mut impl Read) -> io::Result<()> {
    for folder in [
        &brief.places.home,
        &brief.places.workspace,
        MARKET,
        PRIVATE,
        "/sandbox/tmp",
    ] {
        fs::create_dir_all(folder)?;
    }
    tar::Archive::new(&mut *archive).unpack(PRIVATE)?;
    io::copy(archive, &mut io::sink()).map(drop)
}

pub struct Disk<'a> {
    brief: &'a Brief<'a>,
    /// The files last staged at each root.
    staged: BTreeMap<String, &'a Tree>,
    /// Digests by inode and change time, so that an unchanged file is hashed once.
    known: HashMap<(u64, i64, i64), Option<FileState>>,
    all_paths: BTreeSet<&'a String>,
    telling: Vec<&'a String>,
}

impl<'a> Disk<'a> {
    pub fn new(brief: &'a Brief<'a>) -> Self {
        let builds = &brief.inputs.builds;
        let all_paths = builds.iter().flat_map(|build| build.files.keys()).collect();
        Self {
            brief,
            staged: BTreeMap::new(),
            known: HashMap::new(),
            all_paths,
            telling: telling_paths(builds),
        }
    }

    pub fn stage(&mut self, folder: usize, root: &str) -> io::Result<Entry> {
        let build = self
            .brief
            .inputs
            .folders()
            .nth(folder)
            .ok_or(io::ErrorKind::NotFound)?;
        let before = self.staged.insert(root.into(), &build.files);
        let (changed, removed) = build.changes_from(before);
        fs::create_dir_all(root)?;
        for path in &removed {
            let _ = fs::remove_file(format!("{root}/{path}"));
        }
        let mut written = Vec::new();
        for path in changed {
            let (source, target) = (
                format!("{PRIVATE}/{folder}/{path}"),
                format!("{root}/{path}"),
            );
            replace(&target, |draft| match build.files[path].mode {
                Mode::Link => std::os::unix::fs::symlink(fs::read_link(&source)?, draft),
                _ => fs::copy(&source, draft).map(drop),
            })?;
            let state = self.state(&target).ok_or(io::ErrorKind::NotFound)?;
            let text = build.texts.contains_key(path).then(|| head(&target));
            written.push(Written {
                path: path.clone(),
                state,
                text,
            });
        }
        Ok(Entry::Stage {
            build: build.name.clone(),
            root: root.into(),
            written,
            removed: removed.into_iter().cloned().collect(),
        })
    }

    pub fn copies(&mut self) -> Entry {
        let mut copies = Vec::new();
        for root in self
            .brief
            .roots()
            .iter()
            .flat_map(|pattern| expand(pattern))
        {
            let paths = self.all_paths.clone().into_iter();
            let found: Tree = paths
                .filter_map(|path| Some((path.clone(), self.state(&format!("{root}/{path}"))?)))
                .collect();
            let telling = tree_digest(
                self.telling
                    .iter()
                    .filter_map(|path| found.get_key_value(*path)),
            );
            copies.push(PluginCopy {
                root,
                digest: tree_digest(&found),
                telling,
            });
        }
        Entry::Copies { copies }
    }

    pub fn survey(&mut self) -> Entry {
        let (places, client) = (&self.brief.places, self.brief.client);
        let mut walk = ignore::WalkBuilder::new(&places.home);
        let paths = walk
            .add(&places.workspace)
            .standard_filters(false)
            .build()
            .flatten()
            .map(ignore::DirEntry::into_path);
        let is_own = |path: &Path| {
            path.strip_prefix(&places.home)
                .is_ok_and(|inner| client.owns_file(&inner.to_string_lossy()))
        };
        let paths = paths
            .filter(|path| !is_own(path))
            .take(MAX_SURVEYED)
            .map(|path| path.to_string_lossy().into_owned());
        let files = paths
            .filter_map(|path| Some((path.clone(), self.state(&path)?.sha256)))
            .collect();
        Entry::Survey {
            files,
            settings: head(&format!("{}/{}", places.home, client.settings().0)),
        }
    }

    fn state(&mut self, path: &str) -> Option<FileState> {
        let metadata = fs::symlink_metadata(path).ok()?;
        let key = (metadata.ino(), metadata.ctime(), metadata.ctime_nsec());
        self.known
            .entry(key)
            .or_insert_with(|| file_state(Path::new(path)).ok().flatten())
            .clone()
    }
}

/// The file is made elsewhere and renamed, so a reader sees the old one or the new one.
fn replace(path: &str, make: impl FnOnce(&str) -> io::Result<()>) -> io::Result<()> {
    let draft = format!("{PRIVATE}/draft");
    let placed = Path::new(path)
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| make(&draft));
    if fs::symlink_metadata(path).is_ok_and(|old| old.is_dir()) {
        fs::remove_dir_all(path)?;
    }
    placed
        .and_then(|()| fs::rename(&draft, path))
        .map_err(|error| io::Error::other(format!("cannot write {path}: {error}")))
}

pub fn write(path: &str, text: &str) -> io::Result<Entry> {
    replace(path, |draft| fs::write(draft, text))?;
    Ok(Entry::Write {
        path: path.into(),
        text: text.into(),
    })
}

pub fn set(path: &str, key: &[String], value: bool) -> io::Result<Entry> {
    let mut settings = crate::json::parse_settings(path, &fs::read_to_string(path)?);
    crate::json::set(&mut settings, key, Value::Bool(value));
    let text = if path.ends_with(".toml") {
        toml::to_string(&settings).map_err(io::Error::other)?
    } else {
        settings.to_string()
    };
    write(path, &text)
}

pub fn look(patterns: &BTreeMap<String, bool>) -> Entry {
    let matches = |pattern, read: bool| {
        expand(pattern)
            .into_iter()
            .map(|path| (path.clone(), if read { head(&path) } else { String::new() }))
            .collect()
    };
    Entry::Look {
        found: patterns
            .iter()
            .map(|(pattern, read)| (pattern.clone(), matches(pattern, *read)))
            .collect(),
    }
}

/// The start of a regular file, or nothing.
pub fn head(path: &str) -> String {
    let mut bytes = Vec::new();
    if Path::new(path).is_file() {
        let _ = fs::File::open(path).and_then(|file| file.take(MAX_TEXT).read_to_end(&mut bytes));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The paths that exist and fit an absolute pattern, in which `*` stands for any part of one name.
fn expand(pattern: &str) -> BTreeSet<String> {
    let mut paths = BTreeSet::from([String::new()]);
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        let names = |folder: &String| -> Vec<String> {
            if !part.contains('*') {
                return vec![part.into()];
            }
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries
                .map(|entry| entry.file_name().to_string_lossy().into_owned())
                .filter(|name| fits_pattern(part, name))
                .collect()
        };
        paths = paths
            .iter()
            .flat_map(|folder| {
                names(folder)
                    .into_iter()
                    .map(move |name| format!("{folder}/{name}"))
            })
            .collect();
    }
    paths.retain(|path| fs::symlink_metadata(path).is_ok());
    paths
}
