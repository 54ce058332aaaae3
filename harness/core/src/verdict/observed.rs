//! Whose hook code ran in a step: what a probe reports, and what `build` expects.

use super::diagnosis::crashed;
use super::stale::stale_file;
use crate::client::PhaseIndex;
use crate::evidence::{BuildOfRun, Facts, RunEnding, build_of};
use crate::format::frozen::NoBuild;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observed<'a> {
    Build(&'a str),
    No(NoBuild),
}

impl<'a> Observed<'a> {
    /// As a scenario and a report spell it. No build may have one of the other outcomes' names.
    pub fn as_str(self) -> &'a str {
        match self {
            Self::Build(name) => name,
            Self::No(outcome) => outcome.as_str(),
        }
    }
}

pub fn observed<'a>(facts: &Facts<'a>, phase: PhaseIndex) -> Observed<'a> {
    if facts.has_run_of_unknown_owner(phase) {
        return Observed::No(NoBuild::Unattributed);
    }
    let runs = facts.runs_that_show_the_build(phase);
    if runs.iter().any(|run| run.ending == RunEnding::Refused) {
        return Observed::No(NoBuild::Refused);
    }
    if runs.iter().any(|run| crashed(facts, run)) {
        return Observed::No(NoBuild::Crashed);
    }
    let mut stale_files = runs.iter().filter_map(|run| stale_file(facts, run));
    if stale_files.any(|file| file.is_code) {
        return Observed::No(NoBuild::Mixed);
    }

    let mut builds: Vec<BuildOfRun<'a>> = runs.iter().map(|run| build_of(facts, run)).collect();
    builds.dedup();
    match builds.as_slice() {
        [] => Observed::No(NoBuild::Absent),
        [BuildOfRun::Named(name)] => Observed::Build(name),
        several if several.contains(&BuildOfRun::Unattributed) => {
            Observed::No(NoBuild::Unattributed)
        }
        _ => Observed::No(NoBuild::Mixed),
    }
}
