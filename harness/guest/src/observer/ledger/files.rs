//! The files that were read, written and not found.

use std::path::Path;

use libc::{O_ACCMODE, O_CREAT, O_RDONLY, O_WRONLY};
use tenterhook_core::format::observation::MAX_ITEMS;
use tenterhook_core::util::path::{folder_of, name_of};

use super::{Ledger, is_present};
use crate::observer::file_list::bulk_folder_of;
use crate::observer::obstacle::is_executable;
use crate::observer::paths;

/// Each `file` is as the caller spelt it, since a link may give `..` another meaning.
impl Ledger {
    pub fn probe(&mut self, file: &Path) {
        let path = paths::tidy(file);
        if self.searches.contains_key(name_of(&path)) && is_executable(file) {
            self.searches.remove(name_of(&path));
        } else if self.search_folders.contains(folder_of(&path)) {
            if !file.exists() {
                self.search_in_vain(&path, false);
            }
        } else if self.is_worth_missing(&path) && !file.exists() {
            self.miss(&path);
        }
    }

    pub fn open(&mut self, file: &Path, flags: i32) {
        let path = paths::tidy(file);
        let mode = flags & O_ACCMODE;
        let may_create = flags & O_CREAT != 0;
        let only_reads = mode == O_RDONLY && !may_create;
        let is_telling = if only_reads {
            paths::is_worth_reading(&path) || self.is_worth_missing(&path)
        } else {
            !paths::is_never_telling(&path)
        };
        if !is_telling {
            return;
        }
        match file.metadata() {
            Ok(found) if found.is_dir() => {}
            Ok(_) => {
                if mode != O_WRONLY && paths::is_worth_reading(&path) {
                    self.read.add(as_read(&path));
                }
                if mode != O_RDONLY {
                    self.latest_search = None;
                    self.written.add(&path);
                }
            }
            Err(_) if may_create && file.parent().is_some_and(Path::exists) => self.write(file),
            Err(_) => self.miss(&path),
        }
    }

    pub fn write(&mut self, file: &Path) {
        let path = paths::tidy(file);
        if paths::is_never_telling(&path) {
            return;
        }
        self.latest_search = None;
        self.written.add(&path);
        if self.written.paths.contains(&path) && self.made.len() < MAX_ITEMS && !is_present(file) {
            self.made.insert(path);
        }
    }

    pub fn remove(&mut self, file: &Path) {
        let path = paths::tidy(file);
        if self.made.remove(&path) {
            self.written.paths.remove(&path);
            self.read.paths.remove(&path);
            self.not_found.paths.remove(&path);
        } else if !paths::is_never_telling(&path) && is_present(file) {
            self.written.add(&path);
        }
    }

    pub(super) fn miss(&mut self, path: &str) {
        // The loader tries each folder that a binary names, and then asks whether it exists.
        if is_library(path) {
            self.library_folder = folder_of(path).into();
            return;
        }
        // A tool that works well looks in vain for much in its own folders.
        let is_a_tools_own = bulk_folder_of(path).is_some() || as_read(path) != path;
        let is_telling =
            paths::is_worth_missing(path) && !is_a_tools_own && path != self.library_folder;
        if is_telling || self.operands.contains(path) {
            self.not_found.add(path);
        }
    }

    /// A file that a program was told to use always is.
    fn is_worth_missing(&self, path: &str) -> bool {
        paths::is_worth_missing(path) || self.operands.contains(path)
    }
}

fn is_library(path: &str) -> bool {
    let name = name_of(path);
    name.starts_with("lib") && (name.ends_with(".so") || name.contains(".so."))
}

/// Git reads, and looks for, dozens of its own files. Only those that it writes tell anything.
fn as_read(path: &str) -> &str {
    const REPOSITORY: &str = "/.git/";
    path.find(REPOSITORY)
        .map_or(path, |start| &path[..start + REPOSITORY.len()])
}
