//! Ties a run under test to the build whose files were in place, and says whose code it then was.

use super::owner::candidates;
use crate::evidence::facts::Facts;
use crate::evidence::hook_run::HookRun;
use crate::format::build::{Build, telling_paths, tree_digest};
use crate::format::inputs::FolderIndex;
use crate::format::journal::{Entry, PluginCopy};

/// Finds whose files each run under test had, from the last snapshot before it. `runs` is in the
/// journal's order.
pub fn find_files<'a>(facts: &Facts<'a>, runs: &mut [HookRun<'a>]) {
    let builds = &facts.spec.inputs.builds;
    let telling = telling_paths(builds);
    let digests: Vec<String> = builds
        .iter()
        .map(|build| build.digest_of(&telling))
        .collect();

    let mut entries = facts.timeline.entries().peekable();
    let mut snapshot: &[PluginCopy] = &[];
    let mut last_staged = 0;
    for run in runs.iter_mut().filter(|run| run.is_under_test()) {
        while let Some((_, entry)) = entries.next_if(|(row, _)| *row < run.first_row()) {
            if let Entry::Copies { copies } = entry {
                snapshot = copies;
            } else if let Entry::Stage { build, .. } = entry {
                last_staged = facts.spec.inputs.build_index(build).unwrap_or(last_staged);
            }
        }
        // A project has one copy, whatever root a skill of it is given.
        let copy = if facts.spec.is_project() {
            snapshot.first()
        } else {
            copy_used_by(run, snapshot)
        };
        run.attribution.files_digest = copy.map(|copy| copy.digest.as_str());
        run.attribution.files_of = build_in(copy, &digests, last_staged);
        prefer_declarations_beside_files(facts, run);
    }
}

fn copy_used_by<'a>(run: &HookRun<'_>, copies: &'a [PluginCopy]) -> Option<&'a PluginCopy> {
    match (run.root, copies) {
        (Some(root), _) => copies.iter().find(|copy| copy.root == root),
        (None, [only]) => Some(only),
        (None, _) => copies
            .iter()
            .find(|copy| run.command.contains(&format!("{}/", copy.root))),
    }
}

/// `digests` are those of each build's telling paths. Of equal builds, the one staged last counts.
fn build_in(
    copy: Option<&PluginCopy>,
    digests: &[String],
    last_staged: FolderIndex,
) -> Option<FolderIndex> {
    if digests.len() == 1 {
        return Some(0);
    }
    let telling = &copy?.telling;
    if digests[last_staged] == *telling {
        return Some(last_staged);
    }
    digests.iter().position(|digest| digest == telling)
}

/// Where several builds declare a hook alike, findings point into the one whose files ran.
fn prefer_declarations_beside_files<'a>(facts: &Facts<'a>, run: &mut HookRun<'a>) {
    if let Some(build) = run.attribution.files_of
        && build != run.folder()
        && run.attribution.declared_by.contains(&build)
    {
        let mut found = candidates(facts, run);
        found.retain(|hook| hook.folder == build);
        run.attribution.declarations = found;
    }
}

/// Whose code one run was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildOfRun<'a> {
    Named(&'a str),
    /// One build's declaration ran another's script.
    Mixed,
    Unattributed,
}

pub fn build_of<'a>(facts: &Facts<'a>, run: &HookRun<'a>) -> BuildOfRun<'a> {
    if let Some(label) = run.marker {
        return BuildOfRun::Named(label);
    }
    let builds = &facts.spec.inputs.builds;
    let declared_by = run.attribution.declared_by.as_slice();
    let files_of = run.attribution.files_of;
    if let Some(files) = files_of
        && (declared_by.is_empty() || declared_by.contains(&files))
    {
        return BuildOfRun::Named(&builds[files].name);
    }
    // The files are another build's, or unknown. That is harmless if they cannot have mattered.
    if let [declared] = *declared_by {
        let reads_files = run
            .declaration()
            .is_none_or(|hook| hook.command.contains(['/', '$']));
        let has_same_code = files_of
            .is_some_and(|files| code_digest(&builds[files]) == code_digest(&builds[declared]));
        if !reads_files || has_same_code {
            return BuildOfRun::Named(&builds[declared].name);
        }
    }
    if files_of.is_some() {
        BuildOfRun::Mixed
    } else {
        BuildOfRun::Unattributed
    }
}

/// Over all but a build's manifests, declarations and prose.
fn code_digest(build: &Build) -> String {
    let files = build.files.iter();
    tree_digest(
        files.filter(|(path, _)| !build.texts.contains_key(*path) && !path.ends_with(".md")),
    )
}
