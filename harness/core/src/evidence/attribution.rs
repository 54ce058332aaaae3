//! Whose hook a run was: which plugin, which declaration, and which build's files.
//!
//! A client reads a declaration when it loads a plugin, and a script each time that it runs. So the
//! two may come from different builds, and each is worked out by itself.

use super::facts::Facts;
use super::hook_run::{HookRun, Owner};
use crate::format::build::{Build, telling_paths, tree_digest};
use crate::format::inputs::FolderIndex;
use crate::format::journal::{Entry, PluginCopy};
use crate::hook::marker::{self, BLOCKER};
use crate::hook::{Declaration, HookForm, matcher};
use crate::util::json::Lenient;

/// Sets the run's owner and declarations, and its command if no witness gave one.
pub fn find_owner<'a>(facts: &Facts<'a>, run: &mut HookRun<'a>) {
    let (ours, others): (Vec<_>, Vec<_>) = candidates(facts, run)
        .into_iter()
        .partition(|hook| facts.spec.is_build(hook.folder));
    run.owner = owner(facts, run, !ours.is_empty(), others.first().copied());

    if run.is_under_test() {
        run.source.declared_by = ours.iter().map(|hook| hook.folder).collect();
        run.source.declared_by.dedup();
    }
    let mut found = if run.is_under_test() { ours } else { others };
    let Some(&first) = found.first() else {
        return;
    };
    if run.command.is_empty() {
        // With no command to go by, different declarations cannot be told apart.
        if found.iter().any(|hook| hook.command != first.command) {
            return;
        }
        run.command = first.command.clone();
    }
    found.retain(|hook| hook.folder == first.folder);
    run.source.declarations = found;
}

fn owner(
    facts: &Facts<'_>,
    run: &HookRun<'_>,
    may_be_ours: bool,
    other: Option<&Declaration>,
) -> Owner {
    let spec = facts.spec;
    if run.command == marker::command(BLOCKER) {
        return Owner::Harness;
    }
    // A witness that names the plugin settles it.
    match (run.root, &run.plugin) {
        (Some(root), _) if is_subjects_root(facts, root) => return Owner::Subject,
        (None, Some(name)) if !spec.is_project() && *name == spec.subject.name => {
            return Owner::Subject;
        }
        (None, Some(name)) => return Owner::OtherPlugin(name.clone()),
        _ => {}
    }
    match other {
        Some(_) if may_be_ours => Owner::Unknown,
        Some(hook) => Owner::OtherPlugin(spec.plugin_of(hook.folder).name.clone()),
        None if may_be_ours => Owner::Subject,
        None if run.command.is_empty() => Owner::Unknown,
        None => Owner::Settings,
    }
}

/// A project's hooks are given no plugin root.
fn is_subjects_root(facts: &Facts<'_>, root: &str) -> bool {
    !facts.spec.is_project() && facts.spec.is_root(root)
}

/// The declarations that could have made this run.
fn candidates<'a>(facts: &Facts<'a>, run: &HookRun<'_>) -> Vec<&'a Declaration> {
    let mut found: Vec<&Declaration> = facts
        .spec
        .all_hooks()
        .filter(|hook| hook.event == run.event && could_come_from(facts, run, hook.folder))
        .collect();

    if run.command.is_empty() {
        // Had a shell-form hook started, the recorder would have given its command.
        if run.succeeded() {
            found.retain(|hook| leaves_no_trace(hook.form));
        }
        prefer(&mut found, |hook| leaves_no_trace(hook.form));
        // And an exec-form hook has a line in the log.
        prefer(&mut found, |hook| hook.form != HookForm::Exec);
    } else {
        found.retain(|hook| hook.could_be(&run.command, run.root) || hook.program() == run.command);
        prefer(&mut found, |hook| hook.is_exactly(&run.command, run.root));
    }
    if !run.matched_value.is_empty() {
        let values = matched_values(facts, run);
        prefer(&mut found, |hook| {
            matcher::selects_any(&hook.matcher, &values)
        });
    }
    prefer(&mut found, |hook| fits_condition(hook, run));
    found
}

/// Keeps the declarations that pass the test, unless none does.
fn prefer(found: &mut Vec<&Declaration>, test: impl Fn(&Declaration) -> bool) {
    if found.iter().any(|hook| test(hook)) {
        found.retain(|hook| test(hook));
    }
}

fn leaves_no_trace(form: HookForm) -> bool {
    !matches!(form, HookForm::Shell | HookForm::Model)
}

fn could_come_from(facts: &Facts<'_>, run: &HookRun<'_>, folder: FolderIndex) -> bool {
    let spec = facts.spec;
    if let Some(root) = run.root {
        return spec.is_build(folder) == is_subjects_root(facts, root);
    }
    if let Some(name) = &run.plugin {
        return spec.plugin_of(folder).name == *name;
    }
    // The recorder sees the root of any plugin's hook, so one that it saw without is no plugin's.
    let was_recorded = run.input.is_observed() && run.marker.is_none();
    !was_recorded || (spec.is_project() && spec.is_build(folder))
}

/// A tool may go by several names, and a matcher may select it by any.
fn matched_values(facts: &Facts<'_>, run: &HookRun<'_>) -> Vec<String> {
    if let Some(step) = facts.step(run.phase) {
        let names = facts.spec.client.dialect.tool_names(&step.action);
        if names.contains(&run.matched_value) {
            return names;
        }
    }
    vec![run.matched_value.clone()]
}

/// Whether the call holds every word of the declaration's `if`, as in `Bash(git push *)`.
fn fits_condition(hook: &Declaration, run: &HookRun<'_>) -> bool {
    let Some((_tool, pattern)) = hook.condition().unwrap_or_default().split_once('(') else {
        return true;
    };
    let input = run.input.tool_input().strings();
    let mut words = pattern
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.all(|word| input.iter().any(|text| text.contains(word)))
}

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
        let copy = copy_used_by(run, snapshot);
        run.source.files_digest = copy.map(|copy| copy.digest.as_str());
        run.source.files_of = build_in(copy, &digests, last_staged);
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
    if let Some(build) = run.source.files_of
        && build != run.folder()
        && run.source.declared_by.contains(&build)
    {
        let mut found = candidates(facts, run);
        found.retain(|hook| hook.folder == build);
        run.source.declarations = found;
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
    let declared_by = run.source.declared_by.as_slice();
    let files_of = run.source.files_of;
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
