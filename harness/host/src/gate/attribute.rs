//! Whose hook a run was: which plugin, which declaration, and which build's files.

use super::Case;
use super::hook_runs::{Ending, HookRun, Owner};
use crate::emitter::{self, BLOCKER};
use crate::journal::{Entry, PluginCopy};
use crate::json::Lenient;
use crate::subject::declared::{Declaration, Form};
use crate::subject::{Build, Kind, matcher, telling_paths};

/// Builds are known by their index.
#[derive(Clone, Debug, Default)]
pub struct Attribution<'a> {
    /// The declarations that this run answers to, all in one build. A repeated command runs once.
    pub declarations: Vec<&'a Declaration>,
    pub build: usize,
    pub declared_by: Vec<usize>,
    pub files_of: Option<usize>,
    pub files_digest: Option<&'a str>,
}

/// The declarations that could have made this run, with the folder of each.
fn candidates<'a>(case: &Case<'a>, run: &HookRun<'_>) -> Vec<(usize, &'a Declaration)> {
    let brief = case.brief;
    let plugin_of =
        |folder: usize| &brief.plugins[(folder + 1).saturating_sub(brief.inputs.builds.len())];
    let is_placed = |folder: usize| match (run.root, run.plugin) {
        (Some(root), _) => {
            (folder < brief.inputs.builds.len())
                == (brief.is_root(root) && brief.inputs.subject == Kind::Plugin)
        }
        (None, Some(plugin)) => plugin_of(folder) == plugin,
        // The recorder would have seen a plugin's root.
        (None, None) => {
            run.input.is_null()
                || run.marker.is_some()
                || (brief.inputs.subject == Kind::Project && folder < brief.inputs.builds.len())
        }
    };
    let mut found: Vec<_> = brief
        .all_hooks()
        .filter(|(folder, hook)| hook.event == run.event && is_placed(*folder))
        .collect();
    let mut prefer = |test: &dyn Fn(&Declaration) -> bool, required: bool| {
        if required || found.iter().any(|(_, hook)| test(hook)) {
            found.retain(|(_, hook)| test(hook));
        }
    };
    if run.command.is_empty() {
        prefer(
            &|hook| !matches!(hook.form, Form::Shell | Form::Model),
            run.exit == Some(0),
        );
        prefer(&|hook| hook.form != Form::Exec, false);
    } else {
        prefer(
            &|hook| {
                hook.is_command(&run.command, run.root) || hook.handler["command"] == *run.command
            },
            true,
        );
        prefer(&|hook| hook.is_exactly(&run.command, run.root), false);
    }
    let mut names = case
        .step(run.phase)
        .map(|step| brief.client.tool_names(&step.action))
        .unwrap_or_default();
    if !names.contains(&run.subject) {
        names = vec![run.subject.clone()];
    }
    prefer(
        &|hook| {
            run.subject.is_empty()
                || !matcher::select(&hook.matcher, names.iter().map(String::as_str)).is_empty()
        },
        false,
    );
    prefer(&|hook| fits_condition(hook, run), false);
    found
}

/// Whether the call holds every word of the declaration's `if`, as in `Bash(git push *)`.
fn fits_condition(hook: &Declaration, run: &HookRun<'_>) -> bool {
    let pattern = hook.handler["if"]
        .text()
        .split_once('(')
        .map_or("", |(_, pattern)| pattern);
    let input = run.input["tool_input"].strings();
    pattern
        .split(|c: char| !c.is_alphanumeric())
        .all(|word| word.is_empty() || input.iter().any(|text| text.contains(word)))
}

pub fn name_owner<'a>(case: &Case<'a>, run: &mut HookRun<'a>) {
    let (brief, found) = (case.brief, candidates(case, run));
    let builds = brief.inputs.builds.len();
    let (ours, others): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|(folder, _)| *folder < builds);
    let is_plugin = brief.inputs.subject == Kind::Plugin;
    run.owner = match (run.root, run.plugin, others.first()) {
        _ if run.command == emitter::command(BLOCKER) => Owner::Harness,
        (Some(root), ..) if is_plugin && brief.is_root(root) => Owner::Subject,
        (None, Some(plugin), _) if is_plugin && plugin == brief.plugins[0] => Owner::Subject,
        (None, Some(plugin), _) => Owner::Other(plugin.into()),
        (_, _, Some(_)) if !ours.is_empty() => Owner::Unknown,
        (_, _, Some((folder, _))) => Owner::Other(brief.plugins[folder + 1 - builds].clone()),
        _ if !ours.is_empty() => Owner::Subject,
        _ if run.command.is_empty() => Owner::Unknown,
        _ => Owner::Other("settings".into()),
    };
    let found = if run.owner == Owner::Subject {
        ours
    } else {
        others
    };
    // With no command to go by, several declarations of one build cannot be told apart.
    let ambiguous = run.command.is_empty()
        && found
            .iter()
            .any(|(_, hook)| hook.command != found[0].1.command);
    if let Some((build, first)) = found.first().filter(|_| !ambiguous) {
        if run.command.is_empty() {
            run.command = first.command.clone();
        }
        run.source.build = *build;
        run.source.declarations = found
            .iter()
            .filter(|(folder, _)| folder == build)
            .map(|(_, hook)| *hook)
            .collect();
    }
    run.source.declared_by = found
        .iter()
        .map(|(folder, _)| *folder)
        .filter(|folder| *folder < builds)
        .collect();
    run.source.declared_by.dedup();
}

/// For a hook that the client failed to launch and does not name: the one command of its event that did not run.
pub fn only_command_left(case: &Case<'_>, run: &HookRun<'_>, seen: &[&String]) -> Option<String> {
    let has_run = |hook: &Declaration| seen.iter().any(|command| hook.is_command(command, None));
    let is_selected = |hook: &Declaration| {
        run.subject.is_empty() || !matcher::select(&hook.matcher, [&*run.subject]).is_empty()
    };
    let mut left = case
        .brief
        .all_hooks()
        .map(|(_, hook)| hook)
        .filter(|hook| hook.event == run.event && is_selected(hook) && !has_run(hook));
    let first = left.next()?;
    left.all(|other| other.command == first.command)
        .then(|| first.command.clone())
}

/// Whether there is any hook that the recorder could have missed here.
pub fn may_be_untraced(case: &Case<'_>, run: &HookRun<'_>) -> bool {
    !run.command.is_empty()
        || case
            .brief
            .all_hooks()
            .any(|(_, hook)| hook.event == run.event && hook.form != Form::Shell)
}

/// Finds whose files each run had, from the snapshot before it. `runs` is in the journal's order.
pub fn name_builds<'a>(case: &Case<'a>, runs: &mut [HookRun<'a>]) {
    let builds = &case.brief.inputs.builds;
    let telling = telling_paths(builds);
    let digests: Vec<String> = builds
        .iter()
        .map(|build| build.digest_of(&telling))
        .collect();
    let (mut copies, mut newest, mut entries): (&[PluginCopy], usize, _) =
        (&[], 0, case.entries().peekable());
    for run in runs.iter_mut().filter(|run| run.owner == Owner::Subject) {
        while let Some((_, entry)) = entries.next_if(|(row, _)| *row < run.rows[0]) {
            match entry {
                Entry::Copies { copies: seen } => copies = seen,
                Entry::Stage { build, .. } => {
                    newest = builds
                        .iter()
                        .position(|known| known.name == *build)
                        .unwrap_or(newest)
                }
                _ => {}
            }
        }
        let is_its = |copy: &&PluginCopy| {
            run.root.map_or_else(
                || run.command.contains(&format!("{}/", copy.root)),
                |root| root == copy.root,
            )
        };
        let copy = copies.iter().find(is_its).or(copies
            .first()
            .filter(|_| copies.len() == 1 && run.root.is_none()));
        let holds = |build: &usize| {
            builds.len() == 1 || copy.is_some_and(|copy| copy.telling == digests[*build])
        };
        run.source.files_of = [newest].into_iter().chain(0..builds.len()).find(holds);
        run.source.files_digest = copy.map(|copy| copy.digest.as_str());
        if let Some(build) = run
            .source
            .files_of
            .filter(|build| run.source.declared_by.contains(build) && *build != run.source.build)
        {
            run.source.declarations = candidates(case, run)
                .into_iter()
                .filter(|(folder, _)| *folder == build)
                .map(|(_, hook)| hook)
                .collect();
            run.source.build = build;
        }
    }
}

/// The name of the build whose code this run was, or `mixed` or `unattributed`.
fn build_of<'a>(case: &Case<'a>, run: &HookRun<'a>) -> &'a str {
    let builds = &case.brief.inputs.builds;
    let reads_files = run
        .source
        .declarations
        .first()
        .is_none_or(|hook| hook.command.contains(['/', '$']));
    match (
        run.marker,
        run.source.declared_by.as_slice(),
        run.source.files_of,
    ) {
        (Some(marker), ..) => marker,
        (_, declared, Some(files)) if declared.is_empty() || declared.contains(&files) => {
            &builds[files].name
        }
        (_, [declared], Some(files))
            if !reads_files || same_code(&builds[*declared], &builds[files]) =>
        {
            &builds[*declared].name
        }
        (_, _, Some(_)) => "mixed",
        (_, [declared], None) if !reads_files => &builds[*declared].name,
        (_, _, None) => "unattributed",
    }
}

/// Whether two builds differ only in manifests, declarations and prose.
fn same_code(one: &Build, other: &Build) -> bool {
    let code = |build: &Build| {
        let files = build
            .files
            .iter()
            .filter(|(path, _)| !build.texts.contains_key(*path) && !path.ends_with(".md"));
        crate::subject::tree_digest(files)
    };
    code(one) == code(other)
}

/// Whose hook code ran in a step: a build's name, or one of the outcomes that no build may be named.
pub fn observed<'a>(case: &Case<'a>, phase: usize) -> &'a str {
    let counts = |run: &&HookRun<'_>| !case.is_probe(phase) || run.event == "UserPromptSubmit";
    let mut runs: Vec<_> = case.own_runs(phase).into_iter().filter(counts).collect();
    if runs.is_empty() && !case.is_probe(phase) {
        runs = case.startup_runs(phase);
    }
    // A restart is asked about the process that it starts.
    if runs.iter().any(|run| run.event == "SessionStart") {
        runs.retain(|run| run.event != "SessionEnd");
    }
    let names: Vec<&str> = runs.iter().map(|run| build_of(case, run)).collect();
    match names.first() {
        _ if case
            .runs_in(phase)
            .iter()
            .filter(counts)
            .any(|run| run.owner == Owner::Unknown) =>
        {
            "unattributed"
        }
        _ if runs.iter().any(|run| run.ending == Ending::Refused) => "refused",
        _ if runs.iter().any(|run| super::faults::crashed(case, run)) => "crashed",
        _ if names.contains(&"unattributed") => "unattributed",
        Some(name) if names.iter().all(|other| other == name) => name,
        Some(_) => "mixed",
        None => "absent",
    }
}
