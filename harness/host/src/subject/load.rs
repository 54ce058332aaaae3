//! Reads a build from a folder, a git revision or the embedded fixtures.
//!
//! A [`Build`] holds digests and a few texts. [`Loaded`] also remembers where the bytes are, so
//! that it can send them to the guest.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use include_dir::{Dir, DirEntry};
use tenterhook_core::format::build::{Build, FileMode, FileState, Tree, tree_digest};
use tenterhook_core::hook::declarations::{DEFAULT_HOOKS_FILE, named_files};
use tenterhook_core::util::digest::sha256;
use tenterhook_core::util::json;
use tenterhook_guest::file_state;

use super::checkout::Checkout;
use super::find::Conventions;
use super::select;
pub use super::select::LeftOut;
use crate::error::{Error, Result};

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
}

#[derive(Clone, Debug)]
enum Store {
    Folder {
        path: PathBuf,
        /// Set where the folder is a copy of a git revision, which lasts as long as this does.
        checkout: Option<Arc<Checkout>>,
    },
    Embedded(&'static Dir<'static>),
}

impl Loaded {
    pub fn from_folder(name: &str, folder: &Path, conventions: &Conventions) -> Result<Self> {
        let store = Store::Folder {
            path: folder.into(),
            checkout: None,
        };
        Self::read(name, store, conventions)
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
        let mut texts = store.recorded_texts(conventions);
        let mut left_out = Vec::new();
        let files = match &store {
            Store::Embedded(dir) => embedded_tree(dir, dir),
            Store::Folder { path, .. } => {
                let selected = select::files(path, conventions, &texts)?;
                left_out = selected.left_out;
                folder_tree(path, &selected.files)?
            }
        };
        texts.retain(|path, _| files.contains_key(path));
        let mut build = Build {
            name: name.into(),
            digest: tree_digest(&files),
            files,
            texts,
            crlf: Vec::new(),
        };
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
        })
    }

    /// The user's folder that holds the build. An embedded build or a git revision has none.
    pub fn own_folder(&self) -> Option<&Path> {
        match &self.store {
            Store::Folder { path, checkout } if checkout.is_none() => Some(path),
            Store::Folder { .. } | Store::Embedded(_) => None,
        }
    }

    /// A small file's text.
    pub fn text(&self, path: &str) -> Option<String> {
        self.store.text(path)
    }

    /// The text of a file that may be as large as a lock file.
    pub fn long_text(&self, path: &str) -> Option<String> {
        match &self.store {
            Store::Folder { path: folder, .. } => text_within(folder, path, MAX_LONG_TEXT_BYTES),
            Store::Embedded(_) => self.text(path),
        }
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
                Store::Folder { path: folder, .. } if state.mode == FileMode::Link => {
                    header.set_entry_type(tar::EntryType::Symlink);
                    header.set_size(0);
                    archive.append_link(&mut header, name, fs::read_link(folder.join(path))?)?;
                }
                Store::Folder { path: folder, .. } => {
                    let file = File::open(folder.join(path))?;
                    let size = file.metadata()?.len();
                    header.set_size(size);
                    archive.append_data(&mut header, name, file.take(size))?;
                }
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
        checkout: None,
    };
    Build {
        name: String::new(),
        digest: String::new(),
        files: Tree::new(),
        texts: store.recorded_texts(conventions),
        crlf: Vec::new(),
    }
}

impl Store {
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
        match self {
            Self::Folder { path: folder, .. } => text_within(folder, path, MAX_TEXT_BYTES),
            Self::Embedded(dir) => {
                let file = dir.get_file(dir.path().join(path))?;
                file.contents_utf8().map(String::from)
            }
        }
    }
}

/// `None` for a file that is missing, large, or reached by a link that leaves the folder.
fn text_within(folder: &Path, path: &str, max_bytes: u64) -> Option<String> {
    let real = fs::canonicalize(folder.join(path)).ok()?;
    let metadata = fs::metadata(&real).ok()?;
    let is_within = real.starts_with(fs::canonicalize(folder).ok()?);
    if !is_within || !metadata.is_file() || metadata.len() > max_bytes {
        return None;
    }
    let bytes = fs::read(real).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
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

fn folder_tree(top: &Path, files: &[PathBuf]) -> Result<Tree> {
    let mut tree = Tree::new();
    for path in files {
        let state = file_state(path).map_err(|error| Error::unreadable(path, &error))?;
        if let Some(state) = state {
            tree.insert(select::relative(top, path), state);
        }
    }
    Ok(tree)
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
