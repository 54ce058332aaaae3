//! [`Needs`]: the programs and packages that a run must find in the sandbox.
//!
//! Some can be seen in the subject's files, and the rest only show once a hook misses them. A note
//! in the cache keeps those, so that the next such run is made only once.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tenterhook_core::client::RunSpec;
use tenterhook_core::format::inputs::Inputs;
use tenterhook_core::format::journal::Entry;
use tenterhook_core::format::receipt::Receipt;
use tenterhook_core::format::registry::Asked;
use tenterhook_core::util::digest::sha256;

use super::programs;
use super::subject::Subject;
use crate::cache::Cache;
use crate::error::Result;
use crate::packages::{self, Demand, Group, Target};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Needs {
    pub programs: BTreeSet<String>,
    /// In the order in which they turned up, each once.
    pub groups: Vec<Group>,
}

impl Needs {
    /// What can be seen before the run.
    pub fn evident(spec: &RunSpec<'_>, subject: &Subject, target: Target) -> Self {
        let mut needs = Self::default();
        if spec.is_synthetic {
            return needs;
        }
        needs.programs = programs::named(spec, subject);
        for (loaded, declarations) in subject.folders().zip(&spec.declarations) {
            if !spec.is_inline()
                && let Some(installer) = spec.client.package_installer(&loaded.build)
            {
                needs.programs.insert(installer.program.into());
                needs.add_groups(packages::locked_by(loaded, installer.lock_file, target));
            }
            needs.add_groups(packages::needed_by_hooks(
                loaded,
                &declarations.hooks,
                target,
            ));
        }
        needs
    }

    /// What earlier runs like this one turned out to need.
    pub fn noted(inputs: &Inputs, cache: &Cache) -> Self {
        cache.read_note(&note_name(inputs)).unwrap_or_default()
    }

    /// Adds these to the note. Another run may have added to it meanwhile.
    pub fn note(&self, inputs: &Inputs, cache: &Cache) -> Result<()> {
        let mut all = Self::noted(inputs, cache);
        all.add(self.clone());
        cache.write_note(&note_name(inputs), &all)
    }

    pub fn add(&mut self, more: Self) {
        self.programs.extend(more.programs);
        self.add_groups(more.groups);
    }

    fn add_groups(&mut self, groups: Vec<Group>) {
        for group in groups {
            if !self.groups.contains(&group) {
                self.groups.push(group);
            }
        }
    }
}

/// All the runs of `check` on one subject share a note, since they fire the same hooks.
fn note_name(inputs: &Inputs) -> String {
    let mut key = vec![inputs.pin.entry_name()];
    if inputs.check_part().is_some() {
        key.extend(inputs.builds.last().map(|build| build.digest.clone()));
    } else {
        key.extend(inputs.folders().map(|build| build.digest.clone()));
        key.push(inputs.scenario.text.clone());
        key.extend(inputs.variation.clone());
    }
    format!("needs-{}", sha256(key.join("\0")))
}

/// What a run asked of the sandbox's registry in vain, and the commands that may have asked.
pub fn demand_in(receipt: &Receipt) -> Demand {
    let mut demand = Demand::default();
    for row in &receipt.rows {
        if let Some(activity) = row.entry.activity() {
            let started = activity.programs.iter();
            demand.commands.extend(started.map(|it| it.argv.clone()));
        }
        if let Entry::NotOffered {
            ecosystem,
            name,
            version,
        } = &row.entry
        {
            demand.missed.insert(Asked {
                ecosystem: *ecosystem,
                name: name.clone(),
                version: version.clone(),
            });
        }
    }
    demand
}
