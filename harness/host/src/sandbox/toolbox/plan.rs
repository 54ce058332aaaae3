//! The list of what a toolbox holds, and the closure that brings each program's libraries along.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::elf::{self, Needs};
use super::machine;

/// Every path is absolute and under `/usr`.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub nodes: BTreeMap<String, Node>,
    /// The machine's files and folders whose change makes this plan out of date.
    pub watched: BTreeSet<PathBuf>,
    /// Folders that serve one program: the program's name, and the folder.
    pub support: BTreeSet<(String, String)>,
    /// The loader's usual path, and the folder of the toolbox that it searches.
    pub loader: Option<(String, String)>,
    library_folders: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub enum Node {
    File(PathBuf),
    Link(String),
    Folder,
}

/// A library or loader that cannot be supplied.
pub type Missing = String;

/// A folder to search for libraries: on the machine and, if it moves with its program, in the toolbox.
type Search = (PathBuf, Option<String>);

impl Plan {
    pub fn new() -> Self {
        Self {
            library_folders: machine::library_folders(),
            ..Self::default()
        }
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.nodes.contains_key(&format!("/usr/bin/{name}"))
    }

    pub fn link(&mut self, path: &str, target: &str) {
        self.nodes
            .entry(path.into())
            .or_insert_with(|| Node::Link(target.into()));
    }

    /// Adds a file, with its libraries if it is a program. On failure the file is not added.
    pub fn file(&mut self, source: &Path, path: &str) -> Result<(), Missing> {
        self.watched.insert(source.into());
        self.add(source, path, &[])
    }

    fn add(&mut self, source: &Path, path: &str, inherited: &[Search]) -> Result<(), Missing> {
        if self.nodes.contains_key(path) {
            return Ok(());
        }
        // A program that may be run but not read cannot be copied.
        let real = fs::canonicalize(source)
            .ok()
            .filter(|real| fs::File::open(real).is_ok());
        let real = real.ok_or_else(|| source.display().to_string())?;
        // Before its libraries, which may need each other.
        self.nodes.insert(path.into(), Node::File(real.clone()));
        let Some(needs) = elf::needs(&real) else {
            return Ok(());
        };
        self.watched.insert(source.into());
        let origin = (real.parent().unwrap_or(&real), parent(path));
        self.satisfy(&needs, Some(origin), inherited)
            .inspect_err(|_| drop(self.nodes.remove(path)))
    }

    /// Adds the loader and libraries of a file that is not itself in the toolbox. It goes on past a missing one.
    pub fn libraries(&mut self, needs: &Needs) -> Result<(), Missing> {
        self.satisfy(needs, None, &[])
    }

    fn satisfy(
        &mut self,
        needs: &Needs,
        origin: Option<(&Path, &str)>,
        inherited: &[Search],
    ) -> Result<(), Missing> {
        if let Some(loader) = &needs.loader {
            self.add_loader(loader)?;
        }
        let expand = |folder: &str| match ["$ORIGIN", "${ORIGIN}"]
            .iter()
            .find_map(|word| folder.strip_prefix(word))
        {
            Some(rest) => origin.map(|(source, path)| {
                (
                    source.join(rest.trim_start_matches('/')),
                    under_usr(&format!("{path}{rest}")),
                )
            }),
            None => folder.starts_with('/').then(|| (folder.into(), None)),
        };
        let mut search: Vec<Search> = needs
            .search
            .iter()
            .filter_map(|folder| expand(folder))
            .collect();
        search.extend_from_slice(inherited);
        let mut result = Ok(());
        for library in &needs.libraries {
            let added = match library.rsplit_once('/') {
                Some((folder, name)) => self.add_library(name, &Vec::from_iter(expand(folder))),
                None => self.add_library(library, &search),
            };
            result = result.and(added);
        }
        result
    }

    fn add_library(&mut self, name: &str, search: &[Search]) -> Result<(), Missing> {
        let flat = self
            .loader
            .as_ref()
            .map_or("/usr/lib", |(_, folder)| folder)
            .to_owned();
        let standard = self.library_folders.iter().map(|folder| (folder, &None));
        let mut folders = search
            .iter()
            .map(|(folder, moved)| (folder, moved))
            .chain(standard);
        let found = folders.find(|(folder, _)| elf::needs(&folder.join(name)).is_some());
        let (source, moved) = found
            .map(|(folder, moved)| (folder.join(name), moved.clone()))
            .ok_or(name)?;
        self.add(
            &source,
            &format!("{}/{name}", moved.unwrap_or(flat)),
            search,
        )
    }

    fn add_loader(&mut self, loader: &str) -> Result<(), Missing> {
        let path = under_usr(loader)
            .filter(|path| path.starts_with("/usr/lib"))
            .ok_or(loader)?;
        if self.nodes.contains_key(&path) {
            return Ok(());
        }
        if elf::needs(Path::new(loader)).is_none() {
            return Err(loader.into());
        }
        // With no cache to consult, a loader searches the folder that it was installed in.
        let installed = fs::canonicalize(loader)
            .ok()
            .and_then(|real| under_usr(real.parent()?.to_str()?));
        self.loader.get_or_insert((
            loader.into(),
            installed.unwrap_or_else(|| parent(&path).into()),
        ));
        self.file(Path::new(loader), &path)
    }

    /// Adds a folder that `program` needs, following links. `skip` is asked about each name in it.
    pub fn tree(&mut self, program: &str, source: &Path, path: &str, skip: &dyn Fn(&str) -> bool) {
        self.watched.insert(source.into());
        if source.is_dir() {
            self.support.insert((program.into(), path.into()));
            self.walk(source, path, skip, &mut Vec::new());
        }
    }

    fn walk(
        &mut self,
        source: &Path,
        path: &str,
        skip: &dyn Fn(&str) -> bool,
        above: &mut Vec<PathBuf>,
    ) {
        let Some(real) = fs::canonicalize(source)
            .ok()
            .filter(|real| !above.contains(real))
        else {
            return;
        };
        self.nodes.entry(path.into()).or_insert(Node::Folder);
        above.push(real);
        let entries = fs::read_dir(source).into_iter().flatten().flatten();
        let names: BTreeSet<_> = entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        for name in names.iter().filter(|name| !skip(name)) {
            let (source, path) = (source.join(name), format!("{path}/{name}"));
            if source.is_dir() {
                self.walk(&source, &path, skip, above);
            } else if source.is_file() {
                // A module whose library is missing does not load on the machine either.
                let _ = self.add(&source, &path, &[]);
            }
        }
        above.pop();
    }
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// Where an absolute path lands in a root whose `/bin` and `/lib` are links into `/usr`, if it lands there.
pub fn under_usr(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.strip_prefix('/')?.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    match *parts.first()? {
        "usr" => Some(format!("/{}", parts.join("/"))),
        "bin" | "lib" | "lib64" => Some(format!("/usr/{}", parts.join("/"))),
        _ => None,
    }
}
