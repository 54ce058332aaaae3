//! Ties a run to its plugin and its declaration, by what the witnesses say of its command.

use crate::evidence::facts::Facts;
use crate::evidence::hook_run::{HookRun, Owner};
use crate::format::inputs::FolderIndex;
use crate::hook::marker::{self, BLOCKER};
use crate::hook::{Declaration, HookForm, matcher};
use crate::util::json::Lenient;

/// Sets the run's owner and declarations, and its command if no witness gave one.
pub fn find_owner<'a>(facts: &Facts<'a>, run: &mut HookRun<'a>) {
    let (ours, others): (Vec<_>, Vec<_>) = candidates(facts, run)
        .into_iter()
        .partition(|hook| facts.spec.is_build(hook.folder));
    run.owner = owner(facts, run, &ours, &others);

    if run.is_under_test() {
        run.attribution.declared_by = ours.iter().map(|hook| hook.folder).collect();
        run.attribution.declared_by.dedup();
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
    run.attribution.declarations = found;
}

/// `ours` are the subject's declarations that could have made the run, and `others` the rest.
fn owner(
    facts: &Facts<'_>,
    run: &HookRun<'_>,
    ours: &[&Declaration],
    others: &[&Declaration],
) -> Owner {
    let spec = facts.spec;
    if run.command == marker::command(BLOCKER) {
        return Owner::Harness;
    }
    // A witness that names the plugin settles it.
    if let Some(root) = run.root {
        if is_subjects_root(facts, root) {
            return Owner::Subject;
        }
    } else if let Some(name) = &run.plugin {
        if !spec.is_project() && *name == spec.subject.name {
            return Owner::Subject;
        }
        return Owner::OtherPlugin(name.clone());
    }
    let may_be_ours = !ours.is_empty();
    match others.first() {
        Some(_) if may_be_ours => Owner::Unknown,
        Some(hook) => Owner::OtherPlugin(spec.plugin_of(hook.folder).name.clone()),
        None if may_be_ours => Owner::Subject,
        None if run.command.is_empty() => Owner::Unknown,
        None => Owner::Settings,
    }
}

/// Of a project's hooks, only a skill's are given a root, which is that skill's folder.
fn is_subjects_root(facts: &Facts<'_>, root: &str) -> bool {
    let spec = facts.spec;
    if !spec.is_project() {
        return spec.is_root(root);
    }
    let mut of_components = spec.subject_hooks().filter(|hook| hook.component.is_some());
    of_components.any(|hook| spec.absolute(&hook.file).starts_with(&format!("{root}/")))
}

/// The declarations that could have made this run.
pub fn candidates<'a>(facts: &Facts<'a>, run: &HookRun<'_>) -> Vec<&'a Declaration> {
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

/// The recorder sees a shell-form hook, and the stand-in sees one that asks a model.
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
