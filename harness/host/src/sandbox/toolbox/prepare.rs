//! Finds the toolbox for a request in the cache, or builds it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use tenterhook_core::format::sandbox::ToolboxKind;

use super::arrangement::Arrangement;
use super::cached::Toolbox;
use super::compose::{OutsideNeeds, compose};
use super::machine::{self, Machine};
use super::pinned::{self, StoredLayer};
use super::recipe::{Failures, Recipe};
use super::shims;
use super::stamp::Stamp;
use crate::cache::{Cache, TOOLBOX_TURN};
use crate::error::{Error, ErrorKind, Result};
use crate::progress::Progress;
use crate::sandbox::backend::Request;
use crate::sandbox::fingerprint::fingerprint;
use crate::sandbox::options::Tools;

/// Raised whenever the same request should give another toolbox.
const REVISION: u32 = 2;

/// What the runs of one command have learnt about toolboxes.
#[derive(Default)]
pub struct Toolboxes {
    /// The entries of those whose every file has been hashed.
    verified: Mutex<BTreeSet<String>>,
    /// A layer that could not be had is not asked for again.
    failures: Mutex<Failures>,
}

impl Toolboxes {
    /// The toolbox for a request, with the libraries that `executables` need as well.
    pub fn prepare(
        &self,
        request: Request,
        executables: &[&Path],
        arrangement: Arrangement,
    ) -> Result<Toolbox> {
        let machine = Machine::lending_to(request.platform);
        let needs = if machine.can_lend {
            OutsideNeeds::read(executables, request.tools)
        } else {
            OutsideNeeds::default()
        };
        self.fulfil(&Order {
            request,
            machine,
            needs,
            arrangement,
        })
    }

    pub(super) fn fulfil(&self, order: &Order) -> Result<Toolbox> {
        let tools = order.request.tools;
        check_names(tools)?;
        // Each round that gives no toolbox has learnt of one more layer that cannot be had.
        loop {
            let recipe = Recipe::choose(tools, &order.machine, &lock(&self.failures))?;
            if let Some(toolbox) = self.find_or_build(&recipe, order)? {
                return Ok(toolbox.in_place_of(describe(&recipe.not_had)));
            }
        }
    }

    /// `None` if one of the recipe's layers turns out not to be had.
    fn find_or_build(&self, recipe: &Recipe, order: &Order) -> Result<Option<Toolbox>> {
        let request = order.request;
        let Request { cache, monitor, .. } = request;
        let note_name = format!("toolbox-{}", fingerprint(&Key::new(recipe, order)));
        if let Some(toolbox) = self.find(&note_name, cache) {
            return Ok(Some(toolbox));
        }
        let Some(layers) = self.obtain_layers(recipe, request)? else {
            return Ok(None);
        };
        let _turn = cache.wait_for_turn(TOOLBOX_TURN, monitor)?;
        // Another run may have built it while this one waited.
        if let Some(toolbox) = self.find(&note_name, cache) {
            return Ok(Some(toolbox));
        }

        if request.tools.full {
            monitor.tell(Progress::Phase("building the toolbox".into()));
        }
        let composition = compose(
            recipe,
            &layers,
            &order.needs,
            request.tools,
            &order.machine,
            request.platform,
        )?;
        // Ctrl-C also ends the programs that were being asked where their files are. A plan that
        // lacks their answers must not be remembered.
        monitor.check()?;
        let toolbox = Toolbox::build(composition, order.arrangement, &note_name, cache, monitor)?;
        lock(&self.verified).insert(toolbox.entry_name());
        Ok(Some(toolbox))
    }

    fn find(&self, note_name: &str, cache: &Cache) -> Option<Toolbox> {
        let toolbox = Toolbox::from_note(note_name, cache)?;
        // Runs that start together wait here, so that only one of them reads the files.
        let mut verified = lock(&self.verified);
        if !verified.contains(&toolbox.entry_name()) && !toolbox.is_whole() {
            return None;
        }
        verified.insert(toolbox.entry_name());
        Some(toolbox)
    }

    /// `None` if one cannot be had, which is then among the failures.
    fn obtain_layers(&self, recipe: &Recipe, request: Request) -> Result<Option<Vec<StoredLayer>>> {
        let mut layers = Vec::new();
        for layer in &recipe.layers {
            match pinned::obtain(layer, request) {
                Ok(stored) => layers.push(stored),
                Err(error) => {
                    // Neither Ctrl-C nor the deadline is a reason to try something else.
                    if error.kind() == ErrorKind::Internal || request.monitor.check().is_err() {
                        return Err(error);
                    }
                    lock(&self.failures).insert(layer.name, error);
                    return Ok(None);
                }
            }
        }
        Ok(Some(layers))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn describe(failures: &Failures) -> BTreeMap<String, String> {
    let mut described = BTreeMap::new();
    for (layer, error) in failures {
        described.insert(layer.to_string(), format!("{error}; {}", error.remedy()));
    }
    described
}

/// A request, with all else that shapes its toolbox.
pub(super) struct Order<'a> {
    pub request: Request<'a>,
    pub machine: Machine,
    pub needs: OutsideNeeds,
    pub arrangement: Arrangement,
}

/// All that decides which toolbox a request gets, as far as is known without running a program.
#[derive(Serialize)]
struct Key<'a> {
    revision: u32,
    kind: ToolboxKind,
    arrangement: Arrangement,
    /// By the names of their entries in the cache, which follow from their pins.
    layers: Vec<String>,
    full: bool,
    only_libraries: bool,
    extra: &'a [String],
    without: &'a [String],
    needs: &'a OutsideNeeds,
    programs: Vec<WantedProgram<'a>>,
    version_variables: BTreeMap<String, String>,
}

/// A program that is wanted of the machine, and the first file of that name on `PATH`.
#[derive(Serialize)]
struct WantedProgram<'a> {
    name: &'a str,
    path: Option<PathBuf>,
    stamp: Option<Stamp>,
}

impl<'a> Key<'a> {
    fn new(recipe: &Recipe<'a>, order: &'a Order) -> Self {
        let request = order.request;
        let mut programs = Vec::new();
        for name in &recipe.programs {
            let path = order.machine.find(name);
            let stamp = path.as_deref().and_then(Stamp::of);
            programs.push(WantedProgram { name, path, stamp });
        }
        let layers = recipe
            .layers
            .iter()
            .map(|layer| pinned::entry_name(layer, request.platform));
        Self {
            revision: REVISION,
            kind: recipe.kind,
            arrangement: order.arrangement,
            layers: layers.collect(),
            full: request.tools.full,
            only_libraries: request.tools.only_libraries,
            extra: &request.tools.extra,
            without: &request.tools.without,
            needs: &order.needs,
            programs,
            version_variables: shims::version_variables(),
        }
    }
}

/// Refuses options that no toolbox can meet.
fn check_names(tools: &Tools) -> Result<()> {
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
    Ok(())
}
