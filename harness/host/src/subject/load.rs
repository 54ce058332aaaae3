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
use tenterhook_core::format::build::{
    Build, Commit, FileMode, FileState, SubjectKind, Tree, tree_digest,
};
use tenterhook_core::hook::declarations::{DEFAULT_HOOKS_FILE, named_files};
use tenterhook_core::hook::front_matter;
use tenterhook_core::util::digest::sha256;
use tenterhook_core::util::json;

use super::checkout::Checkout;
use super::find::{self, Conventions};
pub use super::select::LeftOut;
use super::snapshot::Snapshot;
use super::surroundings::Surroundings;
use super::work_tree::WorkTree;
use super::{commit, select};
use crate::error::Result;
use crate::folder::join_written;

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
    Folder(Arc<Folder>),
    Embedded(&'static Dir<'static>),
}

#[derive(Debug)]
struct Folder {
    /// As the user spelt it.
    path: PathBuf,
    /// With its links resolved.
    top: PathBuf,
    /// The folder of a marketplace that lists it, within which its links are followed.
    marketplace: Option<PathBuf>,
    work_tree: WorkTree,
    /// Set where the folder is a copy of a git revision, which lasts as long as this does.
    checkout: Option<Checkout>,
}

impl Loaded {
    pub fn from_folder(name: &str, folder: &Path, conventions: &Conventions) -> Result<Self> {
        Self::read(name, Folder::open(folder, None), conventions)
    }

    /// `folder` as it was at a revision of the repository that holds it.
    pub fn from_git(
        name: &str,
        folder: &Path,
        revision: &str,
        conventions: &Conventions,
    ) -> Result<Self> {
        let checkout = Checkout::new(folder, revision, conventions)?;
        Self::read(
            name,
            Folder::open(&checkout.folder(), Some(checkout)),
            conventions,
        )
    }

    pub fn from_embedded(name: &str, dir: &'static Dir<'static>) -> Self {
        let store = Store::Embedded(dir);
        let files = embedded_tree(dir, dir);
        // The synthetic plugin is nobody's private work, so a receipt keeps all its bytes.
        let texts = files
            .keys()
            .filter_map(|path| Some((path.clone(), store.text(path)?)));
        let build = Build {
            name: name.into(),
            texts: texts.collect(),
            files,
            ..Build::default()
        };
        Self::new(build, store, Snapshot::default(), Vec::new())
    }

    fn read(name: &str, mut folder: Folder, conventions: &Conventions) -> Result<Self> {
        let listing = find::listing_with_code(&folder.top, conventions);
        let mut declarations = folder.recorded_texts(conventions);
        declarations.extend(listing.clone().map(|it| (it.path, it.text)));
        let selected = select::files(
            &folder.path,
            folder.marketplace.as_deref(),
            &folder.work_tree,
            conventions,
            &declarations,
        )?;
        // Only now is the folder known to be within the limits. Git wrote a checkout as published.
        if folder.checkout.is_none() {
            folder
                .work_tree
                .read_line_ends(&selected.roots(&folder.top));
        }

        let (snapshot, files) = Snapshot::take(&selected.files, &folder.work_tree)?;
        let mut build = Build {
            name: name.into(),
            files,
            texts: folder.recorded_texts(conventions),
            listing,
            ..Build::default()
        };
        let mut texts = extra_texts(&folder, &build, conventions);
        texts.append(&mut build.texts);
        texts.retain(|path, _| folder.is_in_build(path, &build));
        build.texts = texts;
        if conventions.is_for_a_subject() {
            build.commit = match &folder.checkout {
                Some(checkout) => checkout
                    .commit
                    .clone()
                    .map(|id| Commit { id, dirty: false }),
                None => commit::of(&folder.top, &build, &selected, &folder.work_tree),
            };
        }
        let store = Store::Folder(Arc::new(folder));
        Ok(Self::new(build, store, snapshot, selected.left_out))
    }

    /// Adds to the build what follows from its files.
    fn new(mut build: Build, store: Store, snapshot: Snapshot, left_out: Vec<LeftOut>) -> Self {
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
        Self {
            build,
            left_out,
            store,
            snapshot: Arc::new(snapshot),
        }
    }

    /// The same build, less these files.
    pub fn without(&self, paths: &BTreeSet<String>) -> Self {
        let mut smaller = self.clone();
        let build = &mut smaller.build;
        build.files.retain(|path, _| !paths.contains(path));
        build.crlf.retain(|path| !paths.contains(path));
        build.digest = tree_digest(&build.files);
        smaller
    }

    /// The user's folder that holds the build. One that is embedded, fetched or a git revision has none.
    pub fn own_folder(&self) -> Option<&Path> {
        match &self.store {
            Store::Folder(folder) if folder.checkout.is_none() && self.build.source.is_none() => {
                Some(&folder.path)
            }
            Store::Folder(_) | Store::Embedded(_) => None,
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
        let Store::Folder(folder) = &self.store else {
            return Vec::new();
        };
        let mut executables = Vec::new();
        for (path, state) in &self.build.files {
            let may_be_code = match state.mode {
                FileMode::Executable => true,
                FileMode::File => path.ends_with(".so") || path.ends_with(".node"),
                FileMode::Link => false,
            };
            if may_be_code && is_elf(&folder.path.join(path)) {
                executables.push(folder.path.join(path));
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
                Store::Folder(_) => self.snapshot.append(path, archive, &mut header, &name)?,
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
    Build {
        texts: Folder::without_git(folder).recorded_texts(conventions),
        ..Build::default()
    }
}

/// The texts of the other files in which some client finds hooks: front matter, and settings that
/// seldom have any. The rest of those files stay out of the receipt.
fn extra_texts(
    folder: &Folder,
    build: &Build,
    conventions: &Conventions,
) -> BTreeMap<String, String> {
    if !conventions.is_for_a_subject() {
        return BTreeMap::new();
    }
    let mut trial = Build {
        texts: build.texts.clone(),
        ..Build::default()
    };
    for extra in &conventions.project_extras {
        let prefix = format!("{extra}/");
        let inner = build.files.keys().map(String::as_str);
        let inner = inner.filter(|path| path.starts_with(&prefix) && path.ends_with(".json"));
        for path in inner.chain([*extra]) {
            if let Some(text) = folder.text(path, MAX_TEXT_BYTES) {
                trial.texts.insert(path.into(), text);
            }
        }
    }
    for path in markdown_paths(folder, &build.files) {
        if let Some(text) = folder.text(&path, MAX_TEXT_BYTES)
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
fn markdown_paths(folder: &Folder, files: &Tree) -> Vec<String> {
    let own_files = files
        .iter()
        .filter(|(path, _)| !path.contains("node_modules/"));
    let mut paths = Vec::new();
    for (path, state) in own_files {
        if path.ends_with(".md") {
            paths.push(path.clone());
        } else if state.mode == FileMode::Link
            && let Some(real) = folder.real_path(path)
        {
            let prefix = format!("{real}/");
            let behind = files.range(prefix.clone()..);
            for inner in behind.map_while(|(file, _)| file.strip_prefix(&prefix)) {
                if inner.ends_with(".md") {
                    paths.push(format!("{path}/{inner}"));
                }
            }
        }
    }
    paths
}

impl Folder {
    fn open(path: &Path, checkout: Option<Checkout>) -> Self {
        let surroundings = Surroundings::of(path).ok();
        let marketplace = surroundings.as_ref().and_then(Surroundings::marketplace);
        let plain = Self::without_git(path);
        let mut work_tree = WorkTree::of(&plain.top);
        if work_tree.has_links()
            && let Some(marketplace) = marketplace
        {
            work_tree = WorkTree::of(marketplace);
        }
        Self {
            marketplace: marketplace.map(PathBuf::from),
            work_tree,
            checkout,
            ..plain
        }
    }

    fn without_git(path: &Path) -> Self {
        Self {
            path: path.into(),
            top: fs::canonicalize(path).unwrap_or_else(|_| path.into()),
            marketplace: None,
            work_tree: WorkTree::default(),
            checkout: None,
        }
    }

    /// Whether the guest finds a file at this path. The host may find one where it does not: behind
    /// a link to a file that stays out, such as a secret, or under another spelling of its name.
    fn is_in_build(&self, path: &str, build: &Build) -> bool {
        if !build.is_reached_by_link(path) {
            return build.files.contains_key(path);
        }
        self.real_path(path)
            .is_some_and(|real| build.files.contains_key(&real))
    }

    /// With its links resolved. `None` if it is missing or outside the folder.
    fn real_path(&self, path: &str) -> Option<String> {
        let real = self.work_tree.resolve(&self.top.join(path))?;
        real.starts_with(&self.top)
            .then(|| select::relative(&self.top, &real))
    }

    /// `None` for a file that is missing, large, or reached by a link that leaves the marketplace.
    fn text(&self, path: &str, max_bytes: u64) -> Option<String> {
        let real = self
            .work_tree
            .resolve(&join_written(&self.top, Path::new(path))?)?;
        let metadata = fs::metadata(&real).ok()?;
        let boundary = self.marketplace.as_ref().unwrap_or(&self.top);
        if !real.starts_with(boundary) || !metadata.is_file() || metadata.len() > max_bytes {
            return None;
        }
        let bytes = self.work_tree.read(&real).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The texts that a receipt keeps: manifests, declarations, and the files that those name.
    fn recorded_texts(&self, conventions: &Conventions) -> BTreeMap<String, String> {
        let mut wanted = vec![DEFAULT_HOOKS_FILE.to_owned()];
        let usual = conventions
            .manifests
            .iter()
            .chain(&conventions.project_files);
        wanted.extend(usual.map(ToString::to_string));
        for plain in &conventions.plain_manifests {
            wanted.push(plain.path.into());
            wanted.extend(plain.hooks_files.iter().map(ToString::to_string));
        }
        let mut texts = BTreeMap::new();
        while let Some(path) = wanted.pop() {
            let leaves_build = path.starts_with('/') || path.split('/').any(|part| part == "..");
            if leaves_build || texts.contains_key(&path) {
                continue;
            }
            if let Some(text) = self.text(&path, MAX_TEXT_BYTES) {
                wanted.extend(named_files(&json::parse(&text)));
                texts.insert(path, text);
            }
        }
        texts
    }
}

impl Store {
    fn text(&self, path: &str) -> Option<String> {
        self.text_up_to(path, MAX_TEXT_BYTES)
    }

    fn text_up_to(&self, path: &str, max_bytes: u64) -> Option<String> {
        match self {
            Self::Folder(folder) => folder.text(path, max_bytes),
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
