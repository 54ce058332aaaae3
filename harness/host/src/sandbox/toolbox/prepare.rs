//! Finds the toolbox for a request in the cache, or builds it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::cached::Toolbox;
use super::elf::{self, Needs};
use super::machine::{self, Machine, Stamp};
use super::{programs, recipes};
use crate::cache::{Cache, TOOLBOX_TURN};
use crate::error::{Error, Result};
use crate::progress::{Monitor, Progress};
use crate::sandbox::fingerprint::fingerprint;
use crate::sandbox::options::Tools;

/// Raised whenever the same request should give another toolbox.
const REVISION: u32 = 1;

/// The toolbox for these options, with the libraries that `executables` need as well.
pub fn prepare(
    tools: &Tools,
    executables: &[&Path],
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Toolbox> {
    prepare_from(&Machine::current(), tools, executables, cache, monitor)
}

pub(super) fn prepare_from(
    machine: &Machine,
    tools: &Tools,
    executables: &[&Path],
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Toolbox> {
    check_names(tools, machine)?;
    let key = Key::new(machine, tools, executables);
    let note_name = format!("toolbox-{}", fingerprint(&key));
    if let Some(toolbox) = Toolbox::from_note(&note_name, cache) {
        return Ok(toolbox);
    }
    let _turn = cache.wait_for_turn(TOOLBOX_TURN, monitor)?;
    // Another run may have built it while this one waited.
    if let Some(toolbox) = Toolbox::from_note(&note_name, cache) {
        return Ok(toolbox);
    }

    if tools.full {
        monitor.tell(Progress::Phase("building the toolbox".into()));
    }
    let plan = recipes::plan(tools, &key.required, &key.optional, machine)?;
    // Ctrl-C also ends the programs that were being asked where their files are. A plan that lacks
    // their answers must not be remembered.
    if monitor.interrupted() {
        return Err(Error::interrupted());
    }
    Toolbox::build(plan, &note_name, cache, monitor)
}

/// All that decides which toolbox a request gets, as far as is known without running a program.
#[derive(Serialize)]
struct Key<'a> {
    revision: u32,
    full: bool,
    without: &'a [String],
    /// What the client and the guest need in order to load.
    required: Vec<Needs>,
    /// What the subject's own executables need.
    optional: BTreeSet<Needs>,
    programs: Vec<WantedProgram<'a>>,
    version_variables: BTreeMap<String, String>,
}

/// A wanted program, and the first file of that name on `PATH`.
#[derive(Serialize)]
struct WantedProgram<'a> {
    name: &'a str,
    path: Option<PathBuf>,
    stamp: Option<Stamp>,
}

impl<'a> Key<'a> {
    fn new(machine: &Machine, tools: &'a Tools, executables: &[&Path]) -> Self {
        let mut programs = Vec::new();
        for name in programs::wanted(tools) {
            let path = machine.find(name);
            let stamp = path.as_deref().and_then(Stamp::of);
            programs.push(WantedProgram { name, path, stamp });
        }
        Self {
            revision: REVISION,
            full: tools.full,
            without: &tools.without,
            required: executables
                .iter()
                .filter_map(|path| elf::needs(path))
                .collect(),
            optional: tools
                .libraries_for
                .iter()
                .filter_map(|path| elf::needs(path))
                .collect(),
            programs,
            version_variables: machine::version_variables(),
        }
    }
}

/// Refuses options that no toolbox from this machine can meet.
fn check_names(tools: &Tools, machine: &Machine) -> Result<()> {
    for name in tools.extra.iter().chain(&tools.without) {
        if !machine::is_program_name(name) {
            return Err(Error::input(
                format!("{name:?} is not a program's name"),
                "give a name with no folder, such as jq",
            ));
        }
    }
    if tools.without.iter().any(|name| name == "sh") {
        return Err(Error::input(
            "a sandbox cannot do without sh",
            "leave out another program",
        ));
    }
    for name in &tools.extra {
        if !programs::is_left_out(name, tools) && machine.find(name).is_none() {
            return Err(Error::unavailable(
                format!("the sandbox is to have {name}, which is not on this machine's PATH"),
                format!("install {name}, or take it out of `tools`"),
            ));
        }
    }
    Ok(())
}
