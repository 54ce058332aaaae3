//! Adds the plugins that a subject depends on, as a client's installer does for a user.

use std::collections::BTreeSet;
use std::path::Path;

use tenterhook_core::client::PluginDependency;
use tenterhook_core::clients;
use tenterhook_core::format::build::{Build, SubjectKind};

use super::subject::Subject;
use crate::error::Result;
use crate::subject::find::Conventions;
use crate::subject::load::Loaded;
use crate::subject::surroundings::Surroundings;

/// Installs them alongside, at any depth, from the marketplace above the subject's `folder`.
///
/// One that is not there is passed over. The client that needs it then calls the run unsupported.
pub fn add(subject: &mut Subject, folder: &Path) -> Result<()> {
    if subject.kind != SubjectKind::Plugin {
        return Ok(());
    }
    let mut present = BTreeSet::new();
    let mut pending = Vec::new();
    for loaded in subject.builds.iter().chain(&subject.alongside) {
        present.extend(names_of(&loaded.build));
        pending.extend(dependencies_of(&loaded.build));
    }
    present.extend(
        subject
            .alongside
            .iter()
            .map(|loaded| loaded.build.name.clone()),
    );

    let surroundings = Surroundings::of(folder)?;
    while let Some(dependency) = pending.pop() {
        if present.insert(dependency.name.clone())
            && let Some(found) = surroundings.find_dependency(&dependency)
        {
            let conventions = Conventions::of_all_clients();
            let loaded = Loaded::from_folder(&dependency.name, &found, &conventions)?;
            pending.extend(dependencies_of(&loaded.build));
            subject.alongside.push(loaded);
        }
    }
    Ok(())
}

fn names_of(build: &Build) -> Vec<String> {
    let manifests = clients::ALL.map(|client| client.profile().dialect.manifest(build));
    let names = manifests
        .iter()
        .filter_map(|manifest| manifest["name"].as_str());
    names.map(String::from).collect()
}

fn dependencies_of(build: &Build) -> Vec<PluginDependency> {
    let by_client = clients::ALL.map(|client| client.profile().dialect.dependencies(build));
    by_client.concat()
}
