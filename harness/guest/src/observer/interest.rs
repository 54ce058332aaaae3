//! Tells the trees that a run asked for from the client's own housekeeping.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tenterhook_core::client::{RunSpec, may_be_started_as};
use tenterhook_core::format::observation::{Observation, Origin};
use tenterhook_core::hook::HookForm;
use tenterhook_core::util::path::name_of;

use super::obstacle::is_executable;

/// Clients run these for their own ends, dozens of times, and do without any that is missing.
const CLIENTS_HELPERS: [&str; 6] = ["git", "rg", "getconf", "lsb_release", "ps", "pgrep"];

pub fn is_worth_a_row(spec: &RunSpec<'_>, observation: &Observation) -> bool {
    if is_planned_or_declared(spec, observation) || !observation.left_running.is_empty() {
        return true;
    }
    let program = observation
        .argv
        .first()
        .map_or("", |program| name_of(program));
    // A helper that starts something else may be running the project's code, as git does.
    let is_housekeeping =
        CLIENTS_HELPERS.contains(&program) && observation.activity.programs.len() <= 1;
    !is_housekeeping && !observation.activity.is_empty()
}

/// A client also looks for its helpers in the shell that it runs a tool's command in.
pub fn drop_clients_searches(spec: &RunSpec<'_>, observation: &mut Observation) {
    if !is_planned_or_declared(spec, observation) {
        let missing = &mut observation.activity.missing_programs;
        missing.retain(|name| !CLIENTS_HELPERS.contains(&name.as_str()));
        observation.activity.gave_up_on = None;
    }
}

fn is_planned_or_declared(spec: &RunSpec<'_>, observation: &Observation) -> bool {
    match observation.origin {
        Origin::Recorder(_) | Origin::Guest | Origin::Direct => true,
        Origin::Client => spec
            .all_hooks()
            .any(|hook| may_be_started_as(hook, observation)),
    }
}

/// For each exec-form hook whose program is not on the search path, the last place where the
/// client will look for it. A client that finds none there starts no process at all.
pub fn absent_hooks(spec: &RunSpec<'_>, search_path: &str) -> BTreeSet<PathBuf> {
    let mut last_places = BTreeSet::new();
    for hook in spec.all_hooks().filter(|hook| hook.form == HookForm::Exec) {
        let name = hook.program();
        let mut places = search_path
            .split(':')
            .map(|folder| Path::new(folder).join(name));
        if !name.contains(['/', '$']) && !places.clone().any(|place| is_executable(&place)) {
            last_places.extend(places.next_back());
        }
    }
    last_places
}
