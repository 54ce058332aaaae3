//! Reads a build from a folder, a git revision or the embedded fixtures.
//!
//! A [`Build`] holds digests and a few texts. [`Loaded`] also remembers where the bytes are, so
//! that it can send them to the guest.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use include_dir::{Dir, DirEntry};
use tenterhook_core::clients;
use tenterhook_core::format::build::{Build, FileMode, FileState, SubjectKind, Tree, tree_digest};
use tenterhook_core::hook::declarations::{DEFAULT_HOOKS_FILE, named_files};
use tenterhook_core::hook::front_matter;
use tenterhook_core::util::digest::sha256;
use tenterhook_core::util::json;

use super::checkout::Checkout;
use super::find::{self, Conventions};
use super::select;
pub use super::select::LeftOut;
use super::snapshot::Snapshot;
use super::surroundings::Surroundings;
use crate::error::Result;
use crate::folder::text_within;

/// A larger file is not read as a declaration or a script.
const MAX_TEXT_BYTES: u64 = 1 << 20;
const MAX_LONG_TEXT_BYTES: u64 = 32 << 20;
const ELF_MAGIC: [u8; 4] = *b"\x7fELF";

/// A build, and where its bytes are.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub build: Build,
    pub left_out: Vec<LeftOut>,
    store: Store,
    /// Empty for an embedded build.
    snapshot: Arc<Snapshot>,
}

#[derive(Clone, Debug)]
enum Store {
    Folder {
        path: PathBuf,
        /// The folder of a marketplace that lists it, within which its links are followed.
        marketplace: Option<PathBuf>,
        /// Set where the folder is a copy of a git revision, which lasts as long as this does.
        checkout: Option<Arc<Checkout>>,
    },
    Embedded(&'static Dir<'static>),
}

impl Loaded {
    pub fn from_folder(name: &str, folder: &Path, conventions: &Conventions) -> Result<Self> {
        Self::read(name, Store::of_folder(folder), conventions)
    }

    /// `folder` as it was at a revision of the repository that holds it.
    pub fn from_git(
        name: &str,
        folder: &Path,
        revision: &str,
        conventions: &Conventions,
    ) -> Result<Self> {
        let checkout = Checkout::new(folder, revision)?;
        let store = Store::Folder {
            path: checkout.folder(),
            marketplace: None,
            checkout: Some(Arc::new(checkout)),
        };
        Self::read(name, store, conventions)
    }

    pub fn from_embedded(
        name: &str,
        dir: &'static Dir<'static>,
        conventions: &Conventions,
    ) -> Result<Self> {
        Self::read(name, Store::Embedded(dir), conventions)
    }

    fn read(name: &str, store: Store, conventions: &Conventions) -> Result<Self> {
        let mut build = Build {
            name: name.into(),
            texts: store.recorded_texts(conventions),
            ..Build::default()
        };
        let mut left_out = Vec::new();
        let mut snapshot = Snapshot::default();
        match &store {
            Store::Embedded(dir) => build.files = embedded_tree(dir, dir),
            Store::Folder {
                path, marketplace, ..
            } => {
                let top = fs::canonicalize(path).unwrap_or_else(|_| path.clone());
                build.listing = find::listing_with_hooks(&top, conventions);
                let mut declarations = build.texts.clone();
                declarations.extend(build.listing.clone().map(|it| (it.path, it.text)));
                let selected =
                    select::files(path, marketplace.as_deref(), conventions, &declarations)?;
                left_out = selected.left_out;
                (snapshot, build.files) = Snapshot::take(selected.files)?;
                let extras = extra_texts(&store, &top, &build, conventions);
                build.texts.extend(extras);
                // A link may lead to a file that stays out of the sandbox, such as a secret.
                build.texts.retain(|path, _| {
                    let state = build.files.get(path);
                    state.is_some_and(|state| state.mode != FileMode::Link)
                        || real_path(&top, path).is_some_and(|real| build.files.contains_key(&real))
                });
            }
        }
        build.digest = tree_digest(&build.files);
        build.crlf = build
            .scripts()
            .filter(|path| {
                store
                    .text(path)
                    .is_some_and(|text| starts_with_crlf_line(&text))
            })
            .cloned()
            .collect();
        Ok(Self {
            build,
            left_out,
            store,
            snapshot: Arc::new(snapshot),
        })
    }

    /// The user's folder that holds the build. An embedded build or a git revision has none.
    pub fn own_folder(&self) -> Option<&Path> {
        match &self.store {
            Store::Folder { path, checkout, .. } if checkout.is_none() => Some(path),
            Store::Folder { .. } | Store::Embedded(_) => None,
        }
    }

    /// A small file's text.
    pub fn text(&self, path: &str) -> Option<String> {
        self.store.text(path)
    }

    /// The text of a file that may be as large as a lock file.
    pub fn long_text(&self, path: &str) -> Option<String> {
        self.store.text_up_to(path, MAX_LONG_TEXT_BYTES)
    }

    /// The build's own programs and libraries, whose libraries the sandbox must have.
    pub fn executables(&self) -> Vec<PathBuf> {
        let Store::Folder { path: folder, .. } = &self.store else {
            return Vec::new();
        };
        let mut executables = Vec::new();
        for (path, state) in &self.build.files {
            let may_be_code = match state.mode {
                FileMode::Executable => true,
                FileMode::File => path.ends_with(".so") || path.ends_with(".node"),
                FileMode::Link => false,
            };
            if may_be_code && is_elf(&folder.join(path)) {
                executables.push(folder.join(path));
            }
        }
        executables
    }

    /// Appends every file under `prefix`, with its execute bit and its bytes as they are.
    pub fn append_to(
        &self,
        archive: &mut tar::Builder<impl Write>,
        prefix: &str,
    ) -> io::Result<()> {
        for (path, state) in &self.build.files {
            let name = format!("{prefix}/{path}");
            let mut header = tar::Header::new_gnu();
            header.set_mode(match state.mode {
                FileMode::Executable => 0o755,
                FileMode::File | FileMode::Link => 0o644,
            });
            match &self.store {
                Store::Folder { .. } => self.snapshot.append(path, archive, &mut header, &name)?,
                Store::Embedded(dir) => {
                    let file = dir.get_file(dir.path().join(path));
                    let bytes = file.map(|file| file.contents()).unwrap_or_default();
                    header.set_size(bytes.len() as u64);
                    archive.append_data(&mut header, name, bytes)?;
                }
            }
        }
        Ok(())
    }
}

/// A folder's manifests and declarations alone, as a build with no files. It costs next to nothing.
pub fn declarations_in(folder: &Path, conventions: &Conventions) -> Build {
    let store = Store::Folder {
        path: folder.into(),
        marketplace: None,
        checkout: None,
    };
    Build {
        texts: store.recorded_texts(conventions),
        ..Build::default()
    }
}

/// The texts of the other files in which some client finds hooks: front matter, and settings that
/// seldom have any. The rest of those files stay out of the receipt.
fn extra_texts(
    store: &Store,
    top: &Path,
    build: &Build,
    conventions: &Conventions,
) -> BTreeMap<String, String> {
    if conventions.manifests.is_empty() {
        return BTreeMap::new();
    }
    let mut trial = Build {
        texts: build.texts.clone(),
        ..Build::default()
    };
    for path in &conventions.project_extras {
        if let Some(text) = store.text(path) {
            trial.texts.insert(path.to_string(), text);
        }
    }
    for path in markdown_paths(top, &build.files) {
        if let Some(text) = store.text(&path)
            && front_matter::section(&text, "hooks").is_some()
        {
            trial.texts.insert(path, text);
        }
    }

    let mut declaring = BTreeSet::new();
    for client in clients::ALL {
        for kind in [SubjectKind::Plugin, SubjectKind::Project] {
            let declared = client.profile().dialect.declarations(&trial, kind);
            declaring.extend(declared.files().cloned());
        }
    }
    trial.texts.retain(|path, _| declaring.contains(path));
    trial.texts
}

/// Each Markdown file, by its own path and by the path through any link to a folder that holds it.
fn markdown_paths(top: &Path, files: &Tree) -> Vec<String> {
    let own_files = files
        .iter()
        .filter(|(path, _)| !path.contains("node_modules/"));
    let mut paths = Vec::new();
    for (path, state) in own_files {
        if path.ends_with(".md") {
            paths.push(path.clone());
        } else if state.mode == FileMode::Link
            && let Some(real) = real_path(top, path)
        {
            let folder = format!("{real}/");
            let behind = files.range(folder.clone()..);
            for inner in behind.map_while(|(file, _)| file.strip_prefix(&folder)) {
                if inner.ends_with(".md") {
                    paths.push(format!("{path}/{inner}"));
                }
            }
        }
    }
    paths
}

/// With its links resolved, as `top`'s are. `None` if it is missing or outside `top`.
fn real_path(top: &Path, path: &str) -> Option<String> {
    let real = fs::canonicalize(top.join(path)).ok()?;
    real.starts_with(top).then(|| select::relative(top, &real))
}

impl Store {
    fn of_folder(folder: &Path) -> Self {
        let surroundings = Surroundings::of(folder).ok();
        let marketplace = surroundings.as_ref().and_then(Surroundings::marketplace);
        Self::Folder {
            path: folder.into(),
            marketplace: marketplace.map(PathBuf::from),
            checkout: None,
        }
    }

    /// The texts that a receipt keeps: manifests, declarations, and the files that those name.
    fn recorded_texts(&self, conventions: &Conventions) -> BTreeMap<String, String> {
        let mut wanted = vec![DEFAULT_HOOKS_FILE.to_owned()];
        let usual = conventions
            .manifests
            .iter()
            .chain(&conventions.project_files);
        wanted.extend(usual.map(ToString::to_string));
        // The synthetic plugin is nobody's private work, so a receipt keeps all its bytes.
        if let Self::Embedded(dir) = self {
            wanted.extend(embedded_tree(dir, dir).into_keys());
        }
        let mut texts = BTreeMap::new();
        while let Some(path) = wanted.pop() {
            let leaves_build = path.starts_with('/') || path.split('/').any(|part| part == "..");
            if leaves_build || texts.contains_key(&path) {
                continue;
            }
            if let Some(text) = self.text(&path) {
                wanted.extend(named_files(&json::parse(&text)));
                texts.insert(path, text);
            }
        }
        texts
    }

    fn text(&self, path: &str) -> Option<String> {
        self.text_up_to(path, MAX_TEXT_BYTES)
    }

    fn text_up_to(&self, path: &str, max_bytes: u64) -> Option<String> {
        match self {
            Self::Folder {
                path: folder,
                marketplace,
                ..
            } => {
                let boundary = marketplace.as_ref().unwrap_or(folder);
                text_within(boundary, &folder.join(path), max_bytes)
            }
            Self::Embedded(dir) => {
                let file = dir.get_file(dir.path().join(path))?;
                file.contents_utf8().map(String::from)
            }
        }
    }
}

fn starts_with_crlf_line(text: &str) -> bool {
    let first_line = text.split('\n').next().unwrap_or_default();
    first_line.ends_with('\r')
}

fn is_elf(path: &Path) -> bool {
    let mut magic = [0; ELF_MAGIC.len()];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && magic == ELF_MAGIC
}

/// The files at any depth of `dir`, by their paths from `top`.
fn embedded_tree(top: &Dir<'_>, dir: &Dir<'_>) -> Tree {
    let mut tree = Tree::new();
    for entry in dir.entries() {
        match entry {
            DirEntry::Dir(inner) => tree.extend(embedded_tree(top, inner)),
            DirEntry::File(file) => {
                let state = FileState {
                    mode: FileMode::File,
                    sha256: sha256(file.contents()),
                };
                tree.insert(select::relative(top.path(), file.path()), state);
            }
        }
    }
    tree
}
