//! Reads a build from a folder, a git revision or the embedded fixtures, and sends its files to the guest.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use include_dir::{Dir, DirEntry};
use tempfile::TempDir;

use super::declared::named_files;
use super::find::{Conventions, DEFAULT_HOOKS_FILE};
use super::{Build, FileState, Mode, Tree, tree_digest};
use crate::digest::{sha256, sha256_stream};
use crate::error::{Error, Result};
use crate::text::excerpt;

const MAX_FILES: usize = 100_000;
const MAX_BYTES: u64 = 300 << 20;
const MAX_DECLARATION_BYTES: u64 = 1 << 20;
/// An ignored folder below this size is copied, since it may be a build product that a hook runs.
const LARGE_IGNORED_FOLDER: u64 = 32 << 20;

/// A build, and where its bytes are.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub build: Build,
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    Folder {
        path: PathBuf,
        _checkout: Option<Arc<TempDir>>,
    },
    Embedded(&'static Dir<'static>),
}

impl Loaded {
    pub fn from_folder(name: &str, folder: &Path, conventions: &Conventions) -> Result<Self> {
        Self::read(
            name,
            Place::Folder {
                path: folder.into(),
                _checkout: None,
            },
            conventions,
        )
    }

    pub fn from_embedded(
        name: &str,
        dir: &'static Dir<'static>,
        conventions: &Conventions,
    ) -> Result<Self> {
        Self::read(name, Place::Embedded(dir), conventions)
    }

    /// `folder` as it was at a revision of the repository that holds it. The repository is only read.
    pub fn from_git(
        name: &str,
        folder: &Path,
        revision: &str,
        conventions: &Conventions,
    ) -> Result<Self> {
        let checkout = tempfile::tempdir()
            .map_err(|error| Error::unwritable(&std::env::temp_dir(), &error))?;
        let path = checkout.path().join("files");
        let git = |arguments: &[&str], at: &Path| {
            let mut command = Command::new("git");
            command
                .arg("-C")
                .arg(at)
                .args(arguments)
                .env("GIT_INDEX_FILE", checkout.path().join("index"));
            let output = command.stdin(Stdio::null()).output();
            let output = output
                .map_err(|_| Error::unavailable("a `git:` build needs git", "install git"))?;
            if output.status.success() {
                return Ok(String::from_utf8_lossy(&output.stdout)
                    .trim_end()
                    .to_owned());
            }
            let said = excerpt(&String::from_utf8_lossy(&output.stderr));
            let cause = format!(
                "git cannot read {} at `{revision}`: {said}",
                folder.display()
            );
            Err(Error::input(
                cause,
                "name a tag, branch or commit that holds it; a shallow clone needs `git fetch --tags`",
            ))
        };
        let top = PathBuf::from(git(&["rev-parse", "--show-toplevel"], folder)?);
        let prefix = git(&["rev-parse", "--show-prefix"], folder)?;
        git(
            &[
                "read-tree",
                "--end-of-options",
                &format!("{revision}:{prefix}"),
            ],
            &top,
        )?;
        git(
            &[
                "checkout-index",
                "--all",
                &format!("--prefix={}/", path.display()),
            ],
            &top,
        )?;
        Self::read(
            name,
            Place::Folder {
                path,
                _checkout: Some(Arc::new(checkout)),
            },
            conventions,
        )
    }

    fn read(name: &str, place: Place, conventions: &Conventions) -> Result<Self> {
        let mut texts = BTreeMap::new();
        let mut wanted: Vec<String> = [
            &conventions.manifests[..],
            &conventions.project_files,
            &[DEFAULT_HOOKS_FILE],
        ]
        .concat()
        .into_iter()
        .map(String::from)
        .collect();
        // The synthetic plugin is nobody's private work, so a receipt keeps all its bytes.
        if let Place::Embedded(dir) = &place {
            wanted.extend(embedded_tree(dir, dir).into_keys());
        }
        while let Some(path) = wanted.pop() {
            let inside = !path.starts_with('/') && !path.split('/').any(|part| part == "..");
            if let Some(text) = place
                .text(&path)
                .filter(|_| inside && !texts.contains_key(&path))
            {
                wanted.extend(named_files(&crate::json::parse(&text)));
                texts.insert(path, text);
            }
        }
        let files = match &place {
            Place::Embedded(dir) => embedded_tree(dir, dir),
            Place::Folder { path, .. } => Walk::new(path, conventions, &texts).tree()?,
        };
        texts.retain(|path, _| files.contains_key(path));
        let mut build = Build {
            name: name.into(),
            digest: tree_digest(&files),
            files,
            texts,
            crlf: Vec::new(),
        };
        let has_crlf = |path: &&String| {
            place.text(path).is_some_and(|text| {
                text.split('\n')
                    .next()
                    .is_some_and(|line| line.ends_with('\r'))
            })
        };
        build.crlf = build.scripts().filter(has_crlf).cloned().collect();
        Ok(Self { build, place })
    }

    /// A small file's text.
    pub fn text(&self, path: &str) -> Option<String> {
        self.place.text(path)
    }

    /// The build's own programs, whose libraries the sandbox must have.
    pub fn executables(&self) -> Vec<PathBuf> {
        let Place::Folder { path: folder, .. } = &self.place else {
            return Vec::new();
        };
        let is_elf = |path: &PathBuf| {
            let mut magic = [0; 4];
            fs::File::open(path)
                .and_then(|mut file| file.read_exact(&mut magic))
                .is_ok()
                && magic == *b"\x7fELF"
        };
        let runnable = |(path, state): &(&String, &FileState)| {
            state.mode == Mode::Executable
                || (state.mode == Mode::File && (path.ends_with(".so") || path.ends_with(".node")))
        };
        self.build
            .files
            .iter()
            .filter(runnable)
            .map(|(path, _)| folder.join(path))
            .filter(is_elf)
            .collect()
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
            header.set_mode(if state.mode == Mode::Executable {
                0o755
            } else {
                0o644
            });
            header.set_size(0);
            match &self.place {
                Place::Folder { path: folder, .. } if state.mode == Mode::Link => {
                    header.set_entry_type(tar::EntryType::Symlink);
                    archive.append_link(&mut header, name, fs::read_link(folder.join(path))?)?;
                }
                Place::Folder { path: folder, .. } => {
                    let file = fs::File::open(folder.join(path))?;
                    let size = file.metadata()?.len();
                    header.set_size(size);
                    archive.append_data(&mut header, name, file.take(size))?;
                }
                Place::Embedded(dir) => {
                    let bytes = dir
                        .get_file(dir.path().join(path))
                        .map_or(&[][..], |file| file.contents());
                    header.set_size(bytes.len() as u64);
                    archive.append_data(&mut header, name, bytes)?;
                }
            }
        }
        Ok(())
    }
}

impl Place {
    fn text(&self, path: &str) -> Option<String> {
        match self {
            Self::Embedded(dir) => dir
                .get_file(dir.path().join(path))?
                .contents_utf8()
                .map(String::from),
            Self::Folder { path: folder, .. } => {
                let real = fs::canonicalize(folder.join(path)).ok()?;
                let small = fs::metadata(&real)
                    .is_ok_and(|file| file.is_file() && file.len() <= MAX_DECLARATION_BYTES);
                let bytes = (small && real.starts_with(fs::canonicalize(folder).ok()?))
                    .then(|| fs::read(real))?;
                Some(String::from_utf8_lossy(&bytes.ok()?).into_owned())
            }
        }
    }
}

fn embedded_tree(top: &Dir<'_>, dir: &Dir<'_>) -> Tree {
    let entry = |entry: &DirEntry<'_>| match entry {
        DirEntry::Dir(inner) => embedded_tree(top, inner),
        DirEntry::File(file) => {
            let path = file
                .path()
                .strip_prefix(top.path())
                .unwrap_or(file.path())
                .to_string_lossy()
                .into_owned();
            [(
                path,
                FileState {
                    mode: Mode::File,
                    sha256: sha256(file.contents()),
                },
            )]
            .into()
        }
    };
    dir.entries().iter().flat_map(entry).collect()
}

/// A file as a build records it, or `None` for a folder, socket or device.
pub fn file_state(path: &Path) -> io::Result<Option<FileState>> {
    let metadata = fs::symlink_metadata(path)?;
    if metadata.is_symlink() {
        let target = fs::read_link(path)?;
        return Ok(Some(FileState {
            mode: Mode::Link,
            sha256: sha256(target.as_os_str().as_encoded_bytes()),
        }));
    }
    if !metadata.is_file() {
        return Ok(None);
    }
    #[cfg(unix)]
    let executable = std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0;
    #[cfg(not(unix))]
    let executable = false;
    let mode = if executable {
        Mode::Executable
    } else {
        Mode::File
    };
    Ok(Some(FileState {
        mode,
        sha256: sha256_stream(fs::File::open(path)?)?.1,
    }))
}

/// Chooses the files of a folder that belong to a build.
struct Walk<'a> {
    top: &'a Path,
    conventions: &'a Conventions,
    declarations: &'a BTreeMap<String, String>,
    tracked: HashSet<PathBuf>,
}

impl<'a> Walk<'a> {
    fn new(
        top: &'a Path,
        conventions: &'a Conventions,
        declarations: &'a BTreeMap<String, String>,
    ) -> Self {
        let mut walk = ignore::WalkBuilder::new(top);
        walk.hidden(false)
            .require_git(false)
            .git_global(false)
            .ignore(false);
        walk.filter_entry(|entry| {
            !matches!(entry.file_name().to_str(), Some(".git" | "node_modules"))
        });
        let tracked = walk
            .build()
            .flatten()
            .take(2 * MAX_FILES)
            .map(ignore::DirEntry::into_path)
            .collect();
        Self {
            top,
            conventions,
            declarations,
            tracked,
        }
    }

    fn tree(&self) -> Result<Tree> {
        let (mut chosen, mut bytes) = (Vec::new(), 0);
        let mut folders = vec![(self.top.to_path_buf(), false)];
        while let Some((folder, needed)) = folders.pop() {
            for entry in fs::read_dir(&folder)
                .map_err(|error| Error::unreadable(&folder, &error))?
                .flatten()
            {
                let (path, name) = (
                    entry.path(),
                    entry.file_name().to_string_lossy().into_owned(),
                );
                let metadata = entry
                    .metadata()
                    .map_err(|error| Error::unreadable(&path, &error))?;
                let relative = self.relative(&path);
                let ignored = !needed && !self.tracked.contains(&path);
                let private = (ignored && name.starts_with(".env"))
                    || self.conventions.private_files.contains(&&*relative);
                if name == ".git" || private {
                    continue;
                }
                if !metadata.is_dir() {
                    bytes += metadata.len();
                    chosen.push(path);
                } else if name == "node_modules" || !is_bulk(&path, ignored) {
                    folders.push((path, needed || ignored || name == "node_modules"));
                } else {
                    chosen.extend(self.named_inside(&relative));
                }
                if chosen.len() > MAX_FILES || bytes > MAX_BYTES {
                    let cause = format!(
                        "{} holds over {MAX_FILES} files or {} MiB",
                        self.top.display(),
                        MAX_BYTES >> 20
                    );
                    return Err(Error::input(
                        cause,
                        "name the plugin's own folder, or list large folders in .gitignore",
                    ));
                }
            }
        }
        let state = |path: PathBuf| match file_state(&path) {
            Ok(state) => state.map(|state| Ok((self.relative(&path), state))),
            Err(error) => Some(Err(Error::unreadable(&path, &error))),
        };
        chosen.into_iter().filter_map(state).collect()
    }

    fn relative(&self, path: &Path) -> String {
        path.strip_prefix(self.top)
            .unwrap_or(path)
            .to_string_lossy()
            .into_owned()
    }

    /// The files of a skipped folder that a declaration names, such as `target/release/hook`.
    fn named_inside(&self, folder: &str) -> Vec<PathBuf> {
        let prefix = format!("{folder}/");
        let mentions = self
            .declarations
            .values()
            .flat_map(|text| text.match_indices(&prefix).map(|(at, _)| &text[at..]));
        let paths = mentions.filter_map(|rest| rest.split(['"', '\'', '\\', ' ', ';']).next());
        paths
            .filter(|path| !path.contains(".."))
            .map(|path| self.top.join(path))
            .filter(|path| path.is_file())
            .collect()
    }
}

/// A cache by its own tag, cargo's output, or a large ignored folder.
fn is_bulk(folder: &Path, ignored: bool) -> bool {
    let is_venv = folder.join("pyvenv.cfg").exists();
    let is_target =
        folder.ends_with("target") && (ignored || folder.with_file_name("Cargo.toml").exists());
    if is_target || (folder.join("CACHEDIR.TAG").exists() && !is_venv) {
        return true;
    }
    let files = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
        .flatten();
    let mut sizes = files
        .filter_map(|entry| entry.metadata().ok())
        .map(|metadata| metadata.len().max(4096));
    ignored
        && sizes
            .try_fold(0, |total, size| {
                Some(total + size).filter(|sum| *sum < LARGE_IGNORED_FOLDER)
            })
            .is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_hook_needs_is_copied_and_bulk_and_secrets_are_not() {
        let top = tempfile::tempdir().unwrap();
        for (path, text) in [
            (".gitignore", "target\nnode_modules\ndist\n.env\nbig\n"),
            (
                "hooks/hooks.json",
                "\"${CLAUDE_PLUGIN_ROOT}/target/release/hook\"",
            ),
            ("target/release/hook", ""),
            ("target/debug/junk", ""),
            ("node_modules/a/target/index.js", ""),
            ("dist/index.js", ""),
            ("big/blob", ""),
            (".git/HEAD", ""),
            (".env", ""),
        ] {
            fs::create_dir_all(top.path().join(path).parent().unwrap()).unwrap();
            fs::write(top.path().join(path), text).unwrap();
        }
        fs::File::create(top.path().join("big/blob"))
            .unwrap()
            .set_len(LARGE_IGNORED_FOLDER)
            .unwrap();
        let build = Loaded::from_folder("b", top.path(), &Conventions::default())
            .unwrap()
            .build;
        let copied = [
            ".gitignore",
            "dist/index.js",
            "hooks/hooks.json",
            "node_modules/a/target/index.js",
            "target/release/hook",
        ];
        assert_eq!(Vec::from_iter(build.files.keys()), copied);
        assert_eq!(Vec::from_iter(build.texts.keys()), ["hooks/hooks.json"]);
    }
}
