//! [`WorkTree`]: the files on this disk, as git would commit them.
//!
//! A checkout may lack what its repository holds. On Windows it has no execute bits, a link is a
//! small file with the target's path in it, and lines end in CRLF. Git's settings and index say
//! where that is so, on any system. Where git says nothing, the disk is taken at its word.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tenterhook_core::format::build::FileMode;
use tenterhook_guest::mode_of;

use super::git;
use crate::folder::join_written;

/// Linux follows no more links than this in one path, and takes no longer path.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: u64 = 4095;
/// So many paths fit on a command line on any system.
const PATHS_IN_A_COMMAND: usize = 50;
/// How a program begins: a script, the same after a byte order mark, and a Linux executable.
const PROGRAM_STARTS: [&[u8]; 3] = [b"#!", b"\xef\xbb\xbf#!", b"\x7fELF"];
/// The tracked files, and those that `git add` would add.
const LIST_LINE_ENDS: [&str; 7] = [
    "ls-files",
    "-z",
    "--eol",
    "--cached",
    "--others",
    "--exclude-standard",
    "--",
];

/// Every path here is absolute, with the links among its folders resolved.
#[derive(Debug, Default)]
pub struct WorkTree {
    /// The folder that was read, and each submodule under it.
    repositories: Vec<PathBuf>,
    ignores_case: bool,
    lacks_execute_bits: bool,
    has_links: bool,
    /// The index's modes, where the disk does not hold them.
    modes: HashMap<PathBuf, FileMode>,
    /// Files with CRLF that git would commit with LF.
    committed_with_lf: HashSet<PathBuf>,
    /// Files that every checkout has with CRLF, on any system, for their attribute `eol=crlf`.
    checked_out_with_crlf: HashSet<PathBuf>,
}

impl WorkTree {
    /// Knows the modes and links under a folder. Line ends take [`Self::read_line_ends`].
    pub fn of(real_folder: &Path) -> Self {
        let mut tree = Self {
            lacks_execute_bits: !cfg!(unix),
            ..Self::default()
        };
        if git::is_in_repository(real_folder) {
            tree.ignores_case = git::setting(real_folder, "core.ignoreCase") == Some(true);
            tree.add_repository(real_folder);
        }
        tree
    }

    fn add_repository(&mut self, folder: &Path) {
        let Some(entries) = git::staged(folder) else {
            return;
        };
        self.repositories.push(folder.into());
        self.lacks_execute_bits |= git::setting(folder, "core.fileMode") == Some(false);
        let lacks_links = git::setting(folder, "core.symlinks") == Some(false);
        for entry in entries {
            if entry.is_submodule_in(folder) {
                self.add_repository(&entry.path);
            }
            let is_link = entry.mode == Some(FileMode::Link);
            self.has_links |= is_link;
            let is_lacking = if is_link {
                lacks_links
            } else {
                self.lacks_execute_bits
            };
            if is_lacking && let Some(mode) = entry.mode {
                self.modes.insert(self.key(&entry.path), mode);
            }
        }
    }

    /// Learns the line ends of these files and folders. Git reads every file for that.
    pub fn read_line_ends(&mut self, paths: &[PathBuf]) {
        for folder in self.repositories.clone() {
            let mut wanted = Vec::new();
            for path in paths {
                if folder.starts_with(path) {
                    wanted.push(PathBuf::from("."));
                } else if let Ok(inner) = path.strip_prefix(&folder) {
                    wanted.push(inner.into());
                }
            }
            // Its third value, `input`, commits LF as `true` does.
            let arguments = ["config", "--type=bool-or-str", "core.autocrlf"];
            let autocrlf = git::ask(&folder, &arguments).is_some_and(|it| it.trim() != "false");
            for some in wanted.chunks(PATHS_IN_A_COMMAND) {
                let mut arguments = LIST_LINE_ENDS.map(PathBuf::from).to_vec();
                arguments.extend_from_slice(some);
                let listing = git::ask(&folder, &arguments).unwrap_or_default();
                for record in listing.split_terminator('\0') {
                    self.add_line_ends(&folder, record, autocrlf);
                }
            }
        }
    }

    /// A record is like `i/lf w/crlf attr/text=auto eol=lf`, a tab, and the path: the line ends in
    /// the index, those on the disk, and the attributes.
    fn add_line_ends(&mut self, folder: &Path, record: &str, autocrlf: bool) {
        let Some((columns, path)) = record.split_once('\t') else {
            return;
        };
        let columns = Vec::from_iter(columns.split_whitespace());
        let [index, disk, text_attribute, ..] = columns[..] else {
            return;
        };
        if !matches!(disk, "w/crlf" | "w/mixed") || matches!(index, "i/crlf" | "i/mixed") {
            return;
        }
        let is_converted = match text_attribute {
            "attr/" => autocrlf,
            "attr/-text" => false,
            _ => true,
        };
        let key = self.key(&folder.join(path));
        if columns.contains(&"eol=crlf") {
            self.checked_out_with_crlf.insert(key);
        } else if is_converted {
            self.committed_with_lf.insert(key);
        }
    }

    /// Where names have no case, the index and the disk may spell one differently.
    fn key(&self, path: &Path) -> PathBuf {
        if self.ignores_case {
            path.to_string_lossy().to_lowercase().into()
        } else {
            path.into()
        }
    }

    /// Whether the index has a link under the folder.
    pub fn has_links(&self) -> bool {
        self.has_links
    }

    pub fn is_committed_with_lf(&self, path: &Path) -> bool {
        self.committed_with_lf.contains(&self.key(path))
    }

    pub fn is_checked_out_with_crlf(&self, path: &Path) -> bool {
        self.checked_out_with_crlf.contains(&self.key(path))
    }

    /// `None` for a folder, socket or device.
    pub fn mode(&self, path: &Path, metadata: &Metadata) -> Option<FileMode> {
        let on_disk = mode_of(metadata)?;
        Some(match self.modes.get(&self.key(path)) {
            _ if on_disk == FileMode::Link => on_disk,
            Some(FileMode::Link) if !(1..=MAX_PATH_BYTES).contains(&metadata.len()) => on_disk,
            Some(staged) => *staged,
            // Nothing holds this file's bit, so it is not blamed for lacking one.
            None if self.lacks_execute_bits && looks_like_a_program(path) => FileMode::Executable,
            None => on_disk,
        })
    }

    /// The path that a link holds. `None` for anything else.
    pub fn link_target(&self, path: &Path) -> Option<PathBuf> {
        let metadata = fs::symlink_metadata(path).ok()?;
        if metadata.is_symlink() {
            return fs::read_link(path).ok().map(with_slashes);
        }
        let is_staged_as_link = self.modes.get(&self.key(path)) == Some(&FileMode::Link);
        if !is_staged_as_link || self.mode(path, &metadata) != Some(FileMode::Link) {
            return None;
        }
        let target = fs::read(path).ok()?;
        Some(String::from_utf8_lossy(&target).into_owned().into())
    }

    /// Like [`fs::canonicalize`], and takes any path, but also follows links that are stored as files.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let mut links_left = MAX_LINKS;
        self.resolve_counting(path, &mut links_left)
    }

    fn resolve_counting(&self, path: &Path, links_left: &mut usize) -> Option<PathBuf> {
        if path.as_os_str().len() as u64 > MAX_PATH_BYTES {
            return None;
        }
        // The disk resolves the path as far as the first such link.
        let (known, mut real) = path
            .ancestors()
            .find_map(|above| Some((above, fs::canonicalize(above).ok()?)))?;
        let mut rest = path.strip_prefix(known).ok()?.components();
        loop {
            if let Some(target) = self.link_target(&real) {
                *links_left = links_left.checked_sub(1)?;
                real =
                    self.resolve_counting(&join_written(real.parent()?, &target)?, links_left)?;
            }
            let Some(name) = rest.next() else {
                return Some(real);
            };
            real = fs::canonicalize(real.join(name)).ok()?;
        }
    }

    /// A file's contents.
    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let bytes = fs::read(path)?;
        if self.is_committed_with_lf(path) {
            return Ok(with_line_end(&bytes, b"\n"));
        }
        Ok(bytes)
    }
}

/// The text with this in place of each LF or CRLF.
pub fn with_line_end(text: &[u8], end: &[u8]) -> Vec<u8> {
    let mut converted = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        match line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")) {
            Some(content) => converted.extend(content.iter().chain(end)),
            None => converted.extend(line),
        }
    }
    converted
}

fn looks_like_a_program(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(8).read_to_end(&mut start));
    path.extension().is_some_and(|extension| extension == "sh")
        || (read.is_ok() && PROGRAM_STARTS.iter().any(|it| start.starts_with(it)))
}

/// On Unix a backslash is part of a name.
fn with_slashes(target: PathBuf) -> PathBuf {
    if cfg!(windows) {
        target.to_string_lossy().replace('\\', "/").into()
    } else {
        target
    }
}
