//! The toolbox: the libraries and programs that a sandbox takes from this machine, as a cached `/usr`.
//!
//! A note in the cache ties a request to a toolbox and to the metadata of the files that it came from.
//! While those still match, nothing is run, read or hashed.

mod elf;
mod machine;
mod plan;
mod recipes;
mod store;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use machine::{Machine, Stamp};
pub use plan::parent;
pub use recipes::is_left_out;
use serde::{Deserialize, Serialize};
pub use store::{FIXED_TIME, Item, Manifest, Object};

use super::Tools;
use super::rootfs::fingerprint;
use crate::cache::{Area, Cache, HeldEntry, TOOLBOX_TURN};
use crate::digest;
use crate::error::{Error, Result};
use crate::progress::{Monitor, Progress};

/// The machine's `sh`, which keeps its name because some shells behave by it.
pub const SH: &str = "/usr/libexec/tenterhook/sh";
/// Raised whenever the same request should give another toolbox.
const REVISION: u32 = 1;
const ROOT: &str = "root";
const MANIFEST: &str = "manifest.json";

/// A toolbox in the cache, safe from pruning while this value lives.
pub struct Toolbox {
    entry: HeldEntry,
    note: Note,
}

#[derive(Serialize, Deserialize)]
struct Note {
    digest: String,
    tools: Vec<String>,
    support: BTreeSet<(String, String)>,
    loader: Option<(String, String)>,
    sources: Vec<(PathBuf, Stamp)>,
    /// The programs and libraries in the cached copy, which are checked on every use.
    copies: Vec<(String, Object)>,
}

/// Whether a shell on this machine would find the program.
pub fn on_this_machine(program: &str) -> bool {
    Machine::current().candidates(program).next().is_some()
}

/// Whether a full toolbox has this program unasked, where the machine does.
pub fn is_usual_tool(program: &str) -> bool {
    program == "sh"
        || recipes::wanted(&Tools {
            full: true,
            ..Tools::default()
        })
        .any(|usual| usual == program)
}

/// The toolbox for these options that can also load `programs`.
pub fn prepare(
    tools: &Tools,
    programs: &[&Path],
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Toolbox> {
    prepare_from(&Machine::current(), tools, programs, cache, monitor)
}

fn prepare_from(
    machine: &Machine,
    tools: &Tools,
    programs: &[&Path],
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Toolbox> {
    check_names(tools, machine)?;
    let required: Vec<_> = programs
        .iter()
        .filter_map(|program| elf::needs(program))
        .collect();
    let optional: BTreeSet<_> = tools
        .libraries_for
        .iter()
        .filter_map(|program| elf::needs(program))
        .collect();
    let optional = Vec::from_iter(optional);
    let found: Vec<_> = recipes::wanted(tools)
        .map(|name| (name, machine.candidates(name).next()))
        .collect();
    let stamps: Vec<_> = found
        .iter()
        .map(|(_, path)| path.as_deref().map(Stamp::of))
        .collect();
    let versions = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.into_string().ok()?;
        let selects = name.ends_with("ENV_VERSION")
            || name.ends_with("_VERSION")
                && ["ASDF_", "MISE_"]
                    .iter()
                    .any(|start| name.starts_with(start));
        selects.then(|| (name, value.to_string_lossy().into_owned()))
    });
    let request = (
        REVISION,
        tools.full,
        &tools.without,
        &required,
        &optional,
        found,
        stamps,
        BTreeSet::from_iter(versions),
    );
    let name = format!("toolbox-{}", fingerprint(&request));

    if let Some(toolbox) = Toolbox::cached(&name, cache) {
        return Ok(toolbox);
    }
    let _turn = cache.wait_for_turn(TOOLBOX_TURN, monitor)?;
    if let Some(toolbox) = Toolbox::cached(&name, cache) {
        return Ok(toolbox);
    }
    if tools.full {
        monitor.tell(Progress::Phase("building the toolbox".into()));
    }
    let plan = recipes::plan(tools, &required, &optional, machine)?;
    // Ctrl-C also ends the programs that were being asked, and their silence must not be remembered.
    if monitor.interrupted() {
        return Err(Error::interrupted());
    }
    let toolbox = Toolbox::build(plan, cache, monitor)?;
    cache.write_note(&name, &toolbox.note)?;
    Ok(toolbox)
}

fn check_names(tools: &Tools, machine: &Machine) -> Result<()> {
    if let Some(name) = tools
        .extra
        .iter()
        .chain(&tools.without)
        .find(|name| !machine::is_program_name(name))
    {
        return Err(Error::input(
            format!("{name:?} is not a program's name"),
            "give a name with no folder, such as jq",
        ));
    }
    if tools.without.iter().any(|name| name == "sh") {
        return Err(Error::input(
            "a sandbox cannot do without sh",
            "leave out another program",
        ));
    }
    match tools
        .extra
        .iter()
        .find(|name| !is_left_out(name, tools) && machine.candidates(name).next().is_none())
    {
        Some(name) => Err(Error::unavailable(
            format!("the sandbox is to have {name}, which is not on this machine's PATH"),
            format!("install {name}, or take it out of `tools`"),
        )),
        None => Ok(()),
    }
}

impl Toolbox {
    fn cached(name: &str, cache: &Cache) -> Option<Self> {
        let note: Note = cache.read_note(name)?;
        let toolbox = Self {
            entry: cache.hold(Area::Toolboxes, digest::short(&note.digest))?,
            note,
        };
        let current = toolbox
            .note
            .sources
            .iter()
            .all(|(path, stamp)| Stamp::of(path) == *stamp);
        let whole = toolbox
            .note
            .copies
            .iter()
            .all(|(path, object)| object.is_at(&toolbox.file(path)));
        (current && whole).then_some(toolbox)
    }

    fn build(plan: plan::Plan, cache: &Cache, monitor: &Monitor) -> Result<Self> {
        let watched = plan.watched.iter().filter(|path| path.to_str().is_some());
        let sources = watched
            .map(|path| (path.clone(), Stamp::of(path)))
            .collect();
        let work = cache.work_folder()?;
        let manifest = store::build(&plan, &work.path().join(ROOT), &work, cache, monitor)?;
        let listing = serde_json::to_vec(&manifest).map_err(Error::internal)?;
        fs::write(work.path().join(MANIFEST), &listing)
            .map_err(|error| cache.unwritable(&error))?;
        let digest = digest::sha256(&listing);
        let files = || {
            manifest.iter().filter_map(|(path, item)| match item {
                Item::File(object) => Some((path, object)),
                _ => None,
            })
        };

        // Another request may have given the same toolbox, and a run may be using it.
        let existing = cache
            .hold(Area::Toolboxes, digest::short(&digest))
            .filter(|entry| {
                fs::read(entry.path().join(MANIFEST)).is_ok_and(|found| found == listing)
                    && files().all(|(path, object)| {
                        object.is_at(&entry.path().join(ROOT).join(&path[1..]))
                    })
            });
        let entry = match existing {
            Some(entry) => entry,
            None => {
                cache.evict(Area::Toolboxes, digest::short(&digest))?;
                cache.publish(work, Area::Toolboxes, digest::short(&digest))?
            }
        };
        let is_support = |path: &str| {
            plan.support
                .iter()
                .any(|(_, folder)| Path::new(path).starts_with(folder))
        };
        let note = Note {
            digest,
            tools: manifest
                .keys()
                .filter_map(|path| path.strip_prefix("/usr/bin/"))
                .map(str::to_owned)
                .collect(),
            copies: files()
                .filter(|(path, _)| !is_support(path))
                .map(|(path, file)| (path.clone(), file.clone()))
                .collect(),
            support: plan.support,
            loader: plan.loader,
            sources,
        };
        Ok(Self { entry, note })
    }

    /// The digest of every path, mode and byte in it.
    pub fn digest(&self) -> &str {
        &self.note.digest
    }

    pub fn tools(&self) -> &[String] {
        &self.note.tools
    }

    /// The folder that holds its `usr`.
    pub fn root(&self) -> PathBuf {
        self.entry.path().join(ROOT)
    }

    /// The cached copy of a file, by its path in the sandbox.
    pub fn file(&self, path: &str) -> PathBuf {
        self.root().join(path.trim_start_matches('/'))
    }

    /// The folders that serve one program each, with that program's name.
    pub fn support(&self) -> &BTreeSet<(String, String)> {
        &self.note.support
    }

    /// The loader's usual path, and the folder that holds the libraries.
    pub fn loader(&self) -> Option<&(String, String)> {
        self.note.loader.as_ref()
    }

    /// `None` if the cached list is damaged.
    pub fn manifest(&self) -> Option<Manifest> {
        let listing = fs::read(self.entry.path().join(MANIFEST)).ok()?;
        serde_json::from_slice(&listing)
            .ok()
            .filter(|_| digest::sha256(&listing) == self.note.digest)
    }
}
