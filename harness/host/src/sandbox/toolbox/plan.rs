//! The list of what a toolbox holds. Adding a program to it adds the libraries that it needs.
//!
//! Throughout, a `source` is a path on the machine, and a `path` is one in the sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenterhook_core::util::path::folder_of;

use super::elf::{self, LibcVersion, LoadNeeds};
use super::machine;
use super::object::Object;
use crate::folder::children;
use crate::sandbox::paths::under_usr;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// By path. Every path is absolute and under `/usr`.
    pub nodes: BTreeMap<String, Node>,
    /// The machine's files and folders whose change makes this plan out of date.
    pub sources: BTreeSet<PathBuf>,
    pub support_folders: BTreeSet<SupportFolder>,
    /// The first loader that a program asked for.
    pub loader: Option<Loader>,
    /// The newest version of the C library that a file of the machine asks for.
    pub newest_libc: LibcVersion,
    machine_library_folders: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub enum Node {
    /// A copy of this file of the machine.
    File(PathBuf),
    /// A file of a pinned layer, which the cache has as `stored`.
    Pinned {
        stored: PathBuf,
        object: Object,
    },
    /// A symbolic link with this target.
    Link(String),
    Folder,
}

/// A folder that serves one program, such as Python's standard library.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SupportFolder {
    pub program: String,
    pub path: String,
}

/// The dynamic loader.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loader {
    /// The path by which programs name it.
    pub path: String,
    /// The folder of the toolbox that it searches.
    pub library_folder: String,
}

/// The name of something that a program needs, and that this machine cannot supply.
pub type Missing = String;

/// Tells by its name whether a file or folder is to be left out of a copied folder.
pub type Skip = fn(&str) -> bool;

/// A folder that a program names for its libraries.
#[derive(Clone)]
struct SearchFolder {
    source: PathBuf,
    /// Its path in the toolbox, if it is named relative to the program and so must move with it.
    moved_to: Option<String>,
}

/// The folder of an ELF file, which that file calls `$ORIGIN`.
#[derive(Clone, Copy)]
struct Origin<'a> {
    source: &'a Path,
    path: &'a str,
}

impl SearchFolder {
    /// `None` for a folder that depends on something unknown, such as the working directory.
    fn expand(folder: &str, origin: Option<Origin>) -> Option<Self> {
        if folder.starts_with('/') {
            return Some(Self {
                source: folder.into(),
                moved_to: None,
            });
        }
        let rest = folder
            .strip_prefix("$ORIGIN")
            .or(folder.strip_prefix("${ORIGIN}"))?;
        let origin = origin?;
        Some(Self {
            source: origin.source.join(rest.trim_start_matches('/')),
            moved_to: under_usr(&format!("{}{rest}", origin.path)),
        })
    }
}

impl Plan {
    pub fn new() -> Self {
        Self {
            machine_library_folders: machine::library_folders(),
            ..Self::default()
        }
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.nodes.contains_key(&program_path(name))
    }

    /// Adds a symbolic link, unless the path is taken.
    pub fn add_link(&mut self, path: &str, target: &str) {
        self.nodes
            .entry(path.into())
            .or_insert_with(|| Node::Link(target.into()));
    }

    /// Adds a file, with its libraries if it is a program. On failure the file is not added.
    pub fn add_file(&mut self, source: &Path, path: &str) -> Result<(), Missing> {
        self.sources.insert(source.into());
        self.add_with_libraries(source, path, &[])
    }

    /// Adds the loader and libraries of a file that is not itself in the toolbox. A missing library
    /// is an error, but the others are still added.
    pub fn add_needs(&mut self, needs: &LoadNeeds) -> Result<(), Missing> {
        self.satisfy(needs, None, &[])
    }

    /// `inherited` are the folders named by the program that needs this file.
    fn add_with_libraries(
        &mut self,
        source: &Path,
        path: &str,
        inherited: &[SearchFolder],
    ) -> Result<(), Missing> {
        if self.nodes.contains_key(path) {
            return Ok(());
        }
        let real = match fs::canonicalize(source) {
            // A program that may be run but not read cannot be copied.
            Ok(real) if File::open(&real).is_ok() => real,
            _ => return Err(source.display().to_string()),
        };
        // Before its libraries, which may need each other.
        self.nodes.insert(path.into(), Node::File(real.clone()));
        let Some(needs) = elf::needs(&real) else {
            return Ok(());
        };
        self.sources.insert(source.into());
        let origin = Origin {
            source: real.parent().unwrap_or(&real),
            path: folder_of(path),
        };
        let result = self.satisfy(&needs, Some(origin), inherited);
        if result.is_err() {
            self.nodes.remove(path);
        }
        result
    }

    fn satisfy(
        &mut self,
        needs: &LoadNeeds,
        origin: Option<Origin>,
        inherited: &[SearchFolder],
    ) -> Result<(), Missing> {
        self.newest_libc = self.newest_libc.max(needs.libc);
        if let Some(loader) = &needs.loader {
            self.add_loader(loader)?;
        }
        let mut search: Vec<_> = needs
            .search_folders
            .iter()
            .filter_map(|folder| SearchFolder::expand(folder, origin))
            .collect();
        search.extend_from_slice(inherited);

        let mut first_failure = Ok(());
        for library in &needs.libraries {
            let added = match library.rsplit_once('/') {
                Some((folder, name)) => {
                    self.add_library(name, SearchFolder::expand(folder, origin).as_slice())
                }
                None => self.add_library(library, &search),
            };
            first_failure = first_failure.and(added);
        }
        first_failure
    }

    fn add_library(&mut self, name: &str, search: &[SearchFolder]) -> Result<(), Missing> {
        let found = self.find_library(name, search).ok_or(name)?;
        let folder = match (&found.moved_to, &self.loader) {
            (Some(moved_to), _) => moved_to,
            (None, Some(loader)) => &loader.library_folder,
            (None, None) => "/usr/lib",
        };
        let path = format!("{folder}/{name}");
        self.add_with_libraries(&found.source.join(name), &path, search)
    }

    /// The first folder with a library of this name for this machine's processor.
    fn find_library(&self, name: &str, search: &[SearchFolder]) -> Option<SearchFolder> {
        let standard = self
            .machine_library_folders
            .iter()
            .map(|folder| SearchFolder {
                source: folder.clone(),
                moved_to: None,
            });
        let mut folders = search.iter().cloned().chain(standard);
        folders.find(|folder| elf::needs(&folder.source.join(name)).is_some())
    }

    fn add_loader(&mut self, loader: &str) -> Result<(), Missing> {
        let source = Path::new(loader);
        let path = match under_usr(loader) {
            Some(path) if path.starts_with("/usr/lib") => path,
            _ => return Err(loader.into()),
        };
        if self.nodes.contains_key(&path) {
            return Ok(());
        }
        if elf::needs(source).is_none() {
            return Err(loader.into());
        }
        // With no `ld.so.cache` to consult, a loader searches the folder that it was installed in.
        let library_folder = installed_folder(source).unwrap_or_else(|| folder_of(&path).into());
        self.loader.get_or_insert(Loader {
            path: loader.into(),
            library_folder,
        });
        self.add_file(source, &path)
    }

    /// Adds a folder that `program` needs, if the machine has it. Links in it are followed.
    pub fn add_support_folder(&mut self, program: &str, source: &Path, path: &str, skip: Skip) {
        self.sources.insert(source.into());
        if source.is_dir() {
            self.support_folders.insert(SupportFolder {
                program: program.into(),
                path: path.into(),
            });
            self.add_folder(source, path, skip, &mut Vec::new());
        }
    }

    /// `ancestors` are the real folders that are being added, by which a loop of links is seen.
    fn add_folder(&mut self, source: &Path, path: &str, skip: Skip, ancestors: &mut Vec<PathBuf>) {
        let Ok(real) = fs::canonicalize(source) else {
            return;
        };
        if ancestors.contains(&real) {
            return;
        }
        self.nodes.entry(path.into()).or_insert(Node::Folder);
        ancestors.push(real);
        let mut children = children(source);
        children.sort();
        for child in children {
            let name = match child.file_name().and_then(|name| name.to_str()) {
                Some(name) if !skip(name) => name,
                _ => continue,
            };
            let child_path = format!("{path}/{name}");
            if child.is_dir() {
                self.add_folder(&child, &child_path, skip, ancestors);
            } else if child.is_file() {
                // A module whose library is missing does not load on the machine either.
                let _ = self.add_with_libraries(&child, &child_path, &[]);
            }
        }
        ancestors.pop();
    }
}

/// Where a program of this name goes.
pub fn program_path(name: &str) -> String {
    format!("/usr/bin/{name}")
}

/// The name of the program that this path is, if it is one.
pub fn program_at(path: &str) -> Option<&str> {
    path.strip_prefix("/usr/bin/")
}

/// The folder that really holds a file, as a path in the sandbox.
pub fn installed_folder(source: &Path) -> Option<String> {
    let real = fs::canonicalize(source).ok()?;
    under_usr(real.parent()?.to_str()?)
}
