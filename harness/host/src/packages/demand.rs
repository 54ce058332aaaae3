//! Chooses the groups to fetch for what a run asked the sandbox's registry in vain.
//!
//! A package manager gives up at its first miss. So a miss is traced to the file or command that
//! it came from, and all that this declares is fetched at once.

use std::collections::BTreeSet;

use semver::Version;
use tenterhook_core::format::package::{Ecosystem, Package, is_npm_version, shortfall_of};
use tenterhook_core::format::registry::Asked;

use super::commands::{self, Request};
use super::declared;
use super::group::{Basis, Group, Target, Want};
use super::npm::Range;
use crate::subject::load::Loaded;

/// What was seen in one attempt. It comes from the sandbox, so none of it is trusted.
#[derive(Default)]
pub struct Demand {
    pub missed: BTreeSet<Asked>,
    /// Each program that was started, with its arguments.
    pub commands: BTreeSet<Vec<String>>,
}

/// `fetched` are the groups that the attempt had, and `packages` what came of them.
pub fn groups_for<'a>(
    demand: &Demand,
    folders: impl Iterator<Item = &'a Loaded>,
    fetched: &[Group],
    packages: &[Package],
    target: Target,
) -> Vec<Group> {
    let mut missed: Vec<&Asked> = demand.missed.iter().collect();
    missed.retain(|asked| is_valid(asked) && !is_explained(asked, packages));

    let mut candidates = Vec::new();
    for command in &demand.commands {
        if let Some(Request::Packages(group)) = commands::in_words(command) {
            candidates.push(group);
        }
    }
    candidates.retain(|group| !fetched.contains(group));
    // A Python package that is on offer in another version leaves no miss.
    let mut groups: Vec<Group> = candidates
        .extract_if(.., |group| is_python_offered_in_part(group, packages))
        .collect();
    if missed.is_empty() {
        return groups;
    }
    candidates.extend(folders.flat_map(|loaded| declared::all_in(loaded, target)));
    candidates.retain(|group| !fetched.contains(group));
    groups.extend(choose(missed, candidates, packages));
    groups
}

/// The likeliest of `candidates` for the misses, and then groups for those that none holds.
pub(super) fn choose(
    mut missed: Vec<&Asked>,
    mut candidates: Vec<Group>,
    packages: &[Package],
) -> Vec<Group> {
    let mut groups = Vec::new();
    while let Some(index) = likeliest(&candidates, &missed) {
        let group = candidates.remove(index);
        let held: Vec<&Asked> = missed.extract_if(.., |it| fit(&group, it) > 0).collect();
        let is_python = group.ecosystem == Ecosystem::Python;
        groups.push(group);
        // With the name on offer, a second script that needs another version would leave no miss.
        if is_python {
            groups.extend(candidates.extract_if(.., |other| score(other, &held) > 0));
        }
    }
    // npm went by a `package.json` where a lock file was fetched, and so chose newer versions.
    if missed.iter().any(|asked| asked.version.is_some()) {
        groups.extend(candidates.extract_if(.., |group| is_npm_offered_by_name(group, packages)));
    }
    for ecosystem in [Ecosystem::Npm, Ecosystem::Python] {
        let own = missed.iter().filter(|asked| asked.ecosystem == ecosystem);
        groups.extend(Group::of(ecosystem, own.map(|asked| want_for(asked))));
    }
    groups
}

fn is_valid(asked: &Asked) -> bool {
    asked.ecosystem.is_name(&asked.name) && asked.version.as_deref().is_none_or(is_npm_version)
}

/// Whether the host has already tried to fetch it.
fn is_explained(asked: &Asked, packages: &[Package]) -> bool {
    let version = asked.version.as_deref();
    shortfall_of(packages, asked.ecosystem, &asked.name, version).is_some()
}

fn want_for(asked: &Asked) -> Want {
    match &asked.version {
        // A listing or a lock file gave its address.
        Some(version) => Want::new(&asked.name, version, Basis::Indirect),
        None => Want::new(&asked.name, "", Basis::Named),
    }
}

/// The first of the groups with the best score, unless none holds any miss.
fn likeliest(groups: &[Group], missed: &[&Asked]) -> Option<usize> {
    let scores = groups.iter().map(|group| score(group, missed)).enumerate();
    let (index, best) = scores.rev().max_by_key(|(_, score)| *score)?;
    (best > 0).then_some(index)
}

fn score(group: &Group, missed: &[&Asked]) -> usize {
    missed.iter().map(|asked| fit(group, asked)).sum()
}

/// 0 if the group does not hold it, and else more where the group explains the request better:
/// npm asks for a listing when it follows a range, and for an archive when it follows a lock file.
fn fit(group: &Group, asked: &Asked) -> usize {
    if group.ecosystem != asked.ecosystem {
        return 0;
    }
    let from_name = group
        .wants
        .range(Want::new(&asked.name, "", Basis::Named)..);
    let fits = from_name
        .take_while(|want| want.name == asked.name)
        .map(|want| match (want.basis, &asked.version) {
            (Basis::Preferred | Basis::OtherSource, _) => 0,
            (Basis::Named | Basis::Indirect, None) => 2,
            (Basis::Locked, None) => 1,
            (Basis::Locked, Some(version)) => 2 * usize::from(want.versions == *version),
            (Basis::Named | Basis::Indirect, Some(version)) => usize::from(allows(want, version)),
        });
    fits.max().unwrap_or(0)
}

fn allows(want: &Want, version: &str) -> bool {
    match (Range::parse(&want.versions), Version::parse(version)) {
        (Some(range), Ok(version)) => range.holds(&version),
        _ => false,
    }
}

fn is_offered(ecosystem: Ecosystem, want: &Want, packages: &[Package]) -> bool {
    // The list is sorted by ecosystem and name.
    let found =
        packages.binary_search_by(|it| (it.ecosystem, &it.name).cmp(&(ecosystem, &want.name)));
    found.is_ok()
}

fn is_python_offered_in_part(group: &Group, packages: &[Package]) -> bool {
    let mut with_versions = group.needed().filter(|want| !want.versions.is_empty());
    group.ecosystem == Ecosystem::Python
        && with_versions.any(|want| is_offered(group.ecosystem, want, packages))
}

fn is_npm_offered_by_name(group: &Group, packages: &[Package]) -> bool {
    group.ecosystem == Ecosystem::Npm
        && group
            .needed()
            .all(|want| want.basis != Basis::Locked && is_offered(group.ecosystem, want, packages))
}
