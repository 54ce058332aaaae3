//! The ops that work on whole folders: staging a build, and taking the digests of what is there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::{fs, io};

use tenterhook_core::client::RunSpec;
use tenterhook_core::format::build::{
    Build, FileMode, FileState, Tree, telling_paths, tree_digest,
};
use tenterhook_core::format::inputs::FolderIndex;
use tenterhook_core::format::journal::{Entry, PluginCopy, WrittenFile};
use tenterhook_core::scenario::Action;
use walkdir::{DirEntry, WalkDir};

use super::files;
use crate::file_state::file_state;
use crate::private;

/// The most files and folders that a survey looks at.
const MAX_SURVEYED: usize = 20_000;

pub struct Disk<'a> {
    spec: &'a RunSpec<'a>,
    /// By root, the files that were last staged there.
    staged: BTreeMap<String, &'a Tree>,
    /// Only an update stages a folder for a second time.
    may_stage_again: bool,
    states: StateCache,
    /// The paths that any of the subject's builds has.
    all_paths: BTreeSet<&'a String>,
    /// Those on which the builds differ.
    telling_paths: Vec<&'a String>,
}

impl<'a> Disk<'a> {
    pub fn new(spec: &'a RunSpec<'a>) -> Self {
        let builds = &spec.inputs.builds;
        Self {
            spec,
            staged: BTreeMap::new(),
            may_stage_again: spec.has_action(|action| matches!(action, Action::Update(_))),
            states: StateCache::default(),
            all_paths: builds.iter().flat_map(|build| build.files.keys()).collect(),
            telling_paths: telling_paths(builds),
        }
    }

    /// Changes only the files in which this folder differs from the last one staged at `root`.
    pub fn stage(&mut self, folder: FolderIndex, root: &str) -> io::Result<Entry> {
        let inputs = self.spec.inputs;
        let build = inputs.folder(folder).ok_or(io::ErrorKind::NotFound)?;
        let before = self.staged.insert(root.into(), &build.files);
        let changes = build.changes_from(before);

        fs::create_dir_all(root)?;
        for path in &changes.to_remove {
            // A hook may have removed it already.
            let _ = fs::remove_file(format!("{root}/{path}"));
        }
        let mut written = Vec::new();
        for path in changes.to_write {
            written.push(self.stage_file(build, folder, root, path)?);
        }
        Ok(Entry::Stage {
            build: build.name.clone(),
            root: root.into(),
            written,
            removed: changes.to_remove.into_iter().cloned().collect(),
        })
    }

    pub fn copies(&mut self) -> Entry {
        let mut copies = Vec::new();
        for pattern in self.spec.roots() {
            for root in files::expand(pattern) {
                copies.push(self.read_copy(root));
            }
        }
        Entry::Copies { copies }
    }

    pub fn survey(&mut self) -> Entry {
        let spec = self.spec;
        let places = &spec.places;
        let paths = [&places.home, &places.workspace]
            .into_iter()
            .flat_map(WalkDir::new)
            .flatten()
            .map(DirEntry::into_path)
            .filter(|path| !is_clients_own(spec, path));

        let mut digests = BTreeMap::new();
        for path in paths.take(MAX_SURVEYED) {
            let path = path.to_string_lossy().into_owned();
            if let Some(state) = self.states.get(&path) {
                digests.insert(path, state.sha256);
            }
        }
        let settings_path = format!("{}/{}", places.home, spec.client.footprint.settings_file);
        Entry::Survey {
            files: digests,
            settings: files::start_of(&settings_path),
        }
    }

    /// What it gives is read back from the disk.
    fn stage_file(
        &mut self,
        build: &Build,
        folder: FolderIndex,
        root: &str,
        path: &str,
    ) -> io::Result<WrittenFile> {
        let source = format!("{}/{folder}/{path}", private::FOLDER);
        let target = format!("{root}/{path}");
        files::replace(&target, |draft| match build.files[path].mode {
            FileMode::Link => symlink(fs::read_link(&source)?, draft),
            FileMode::File | FileMode::Executable => fs::copy(&source, draft).map(drop),
        })?;
        // The sandbox's disk is memory, so what will not be staged again makes room.
        if !self.may_stage_again {
            fs::remove_file(&source)?;
        }
        let declares_hooks = build.texts.contains_key(path);
        Ok(WrittenFile {
            path: path.into(),
            state: self.states.get(&target).ok_or(io::ErrorKind::NotFound)?,
            text: declares_hooks.then(|| files::start_of(&target)),
        })
    }

    fn read_copy(&mut self, root: String) -> PluginCopy {
        let mut found = Tree::new();
        for &path in &self.all_paths {
            if let Some(state) = self.states.get(&format!("{root}/{path}")) {
                found.insert(path.clone(), state);
            }
        }
        let telling = self
            .telling_paths
            .iter()
            .filter_map(|&path| found.get_key_value(path));
        PluginCopy {
            root,
            digest: tree_digest(&found),
            telling: tree_digest(telling),
        }
    }
}

fn is_clients_own(spec: &RunSpec<'_>, path: &Path) -> bool {
    let owns_file = spec.client.footprint.owns_file;
    path.strip_prefix(&spec.places.home)
        .is_ok_and(|in_home| owns_file(&in_home.to_string_lossy()))
}

/// Hashes a file again only when it has changed.
#[derive(Default)]
struct StateCache(HashMap<FileVersion, Option<FileState>>);

#[derive(PartialEq, Eq, Hash)]
struct FileVersion {
    inode: u64,
    changed_seconds: i64,
    changed_nanoseconds: i64,
}

impl StateCache {
    /// None for a folder, and for a file that is missing or cannot be read.
    fn get(&mut self, path: &str) -> Option<FileState> {
        let metadata = fs::symlink_metadata(path).ok()?;
        let version = FileVersion {
            inode: metadata.ino(),
            changed_seconds: metadata.ctime(),
            changed_nanoseconds: metadata.ctime_nsec(),
        };
        let state = self
            .0
            .entry(version)
            .or_insert_with(|| file_state(Path::new(path)).unwrap_or_default());
        state.clone()
    }
}
