//! Whether the client loaded the subject. One bad key can cost a plugin all its hooks, and the user
//! is told nothing.

use crate::client::{Cited, SETUP_PHASE};
use crate::evidence::Facts;
use crate::format::Format;
use crate::format::inputs::{CheckPart, FolderIndex};
use crate::format::journal::Entry;
use crate::hook::declarations::{Defect, DefectKind, UncheckedReason};
use crate::hook::{Declaration, HookForm, Trigger};
use crate::rules::Rule;
use crate::verdict::finding::{Findings, Problem};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loading {
    /// Wholly or in part.
    Loaded,
    /// The client has none of the subject's hooks, and a finding says why.
    Dropped,
}

pub fn check_loaded(facts: &Facts<'_>, findings: &mut Findings) -> Loading {
    let declared = facts.spec.first_declarations();
    let installer_error = installer_error(facts);
    let client_error = facts
        .frames
        .load_errors
        .first()
        .or(installer_error.as_ref());
    let lost_every_hook = shows_no_hook(facts);
    // A client puts up with some defects, so most count only where the hooks are gone.
    let has_harmful_defect = declared.defects.iter().any(|defect| {
        let hides_hooks = facts.spec.format >= Format::V2 && defect.hides_hooks();
        defect.loses_hooks() || hides_hooks || lost_every_hook
    });

    if client_error.is_none() && !has_harmful_defect && unknown_defect(facts).is_none() {
        // A client that refuses the request to install has its finding from `verdict::client`.
        let install_was_refused = findings.has_broken(Rule::PluginLoaded);
        return if install_was_refused {
            Loading::Dropped
        } else {
            Loading::Loaded
        };
    }
    if installer_error.is_some() {
        // Every later call of the installer fails for the same reason.
        findings.retain(|problem| !matches!(problem, Problem::CommandFailed { .. }));
    }
    if lost_every_hook || !is_told_already(facts) {
        report(facts, client_error, lost_every_hook, findings);
    }
    if lost_every_hook {
        Loading::Dropped
    } else {
        Loading::Loaded
    }
}

/// `check`'s first run has told of a part that does not load. A later one notices any hook that it
/// loses besides.
pub fn is_told_already(facts: &Facts<'_>) -> bool {
    let part = facts.spec.inputs.check_part();
    facts.spec.format >= Format::V2
        && !matches!(part, None | Some(CheckPart::Hooks | CheckPart::Update))
}

/// `check` names each place whose hooks it cannot show, so that a pass does not seem to cover them.
pub fn note_unchecked(facts: &Facts<'_>, findings: &mut Findings) {
    for place in &facts.spec.first_declarations().unchecked {
        findings
            .warn(Problem::Unchecked(place.reason.clone()))
            .in_file(facts.spec.subject.folder, &place.file, place.line);
    }
    if facts.spec.format >= Format::V2 {
        note_misplaced(facts, findings);
    }
}

fn note_misplaced(facts: &Facts<'_>, findings: &mut Findings) {
    let spec = facts.spec;
    let build = &spec.inputs.builds[0];
    for place in spec.client.conventions.wrong_places {
        // A receipt has the text of such a file if a manifest names it.
        let is_unread = build.files.contains_key(place.file) && build.text(place.file).is_none();
        if place.kind == spec.inputs.subject && is_unread {
            findings
                .warn(Problem::Unchecked(UncheckedReason::Misplaced(place.meant)))
                .in_file(spec.subject.folder, place.file, 1);
        }
    }
}

fn report(
    facts: &Facts<'_>,
    client_error: Option<&Cited<String>>,
    lost_every_hook: bool,
    findings: &mut Findings,
) {
    let defect = likeliest_defect(facts)
        .or_else(|| unknown_defect(facts).filter(|_| client_error.is_none()));
    let problem = Problem::NotLoaded {
        lost_every_hook,
        defect: defect.clone().map(|(_, defect)| defect),
    };
    let finding = findings.fail(problem);
    if let Some(error) = client_error {
        finding.at([error.row]).quoting(error.fact.trim());
    }
    if let Some((folder, defect)) = defect {
        finding.in_file(folder, &defect.file, defect.line);
    } else {
        let said = client_error.map_or("", |error| &error.fact);
        finding.about(hook_named_in(facts, said));
    }
}

/// The output of the first call of the client's installer that failed before the first step.
fn installer_error(facts: &Facts<'_>) -> Option<Cited<String>> {
    let client = facts.spec.executable();
    for (row, entry) in facts.timeline.entries_of(SETUP_PHASE) {
        if let Entry::Exec { argv, exit, output } = entry
            && argv.first() == Some(&client)
            && *exit != Some(0)
        {
            return Some(Cited::new(row, output.clone()));
        }
    }
    None
}

/// By the client's first list of hooks or, if it cannot list them, because none ran.
fn shows_no_hook(facts: &Facts<'_>) -> bool {
    match facts.frames.listings.first() {
        Some(listing) => listing.fact.is_empty(),
        None => !facts.runs.iter().any(|run| run.is_under_test()),
    }
}

/// A client that cannot list hooks may drop a file for a flaw that is not known here. That shows
/// where no hook ran in `check`, though one of them fires in every session.
fn unknown_defect(facts: &Facts<'_>) -> Option<(FolderIndex, Defect)> {
    let spec = facts.spec;
    let fires_each_hook = spec.inputs.check_part() == Some(&CheckPart::Hooks);
    let client_is_silent = facts.frames.listings.is_empty() && facts.frames.troubles.is_empty();
    if spec.format == Format::V1 || !fires_each_hook || !client_is_silent || !shows_no_hook(facts) {
        return None;
    }
    let mut hooks = spec.first_declarations().hooks.iter();
    let hook = hooks.find(|hook| fires_in_every_session(facts, hook))?;
    let defect = Defect {
        file: hook.file.clone(),
        line: 1,
        kind: DefectKind::Unknown,
    };
    Some((hook.folder, defect))
}

fn fires_in_every_session(facts: &Facts<'_>, hook: &Declaration) -> bool {
    let is_unconditional = hook.form == HookForm::Shell
        && hook.matcher.is_empty()
        && hook.condition().is_none()
        && hook.component.is_none()
        && facts.spec.client.dialect.other_shell(hook).is_none();
    let mut firings = facts.spec.event(&hook.event).firings.iter();
    is_unconditional && firings.any(|it| matches!(it.trigger, Trigger::Launch | Trigger::Prompt))
}

/// The last defect of the first folder that has any, with that folder. A BOM is noted first, and
/// is the least likely to matter.
fn likeliest_defect(facts: &Facts<'_>) -> Option<(FolderIndex, Defect)> {
    let mut folders = facts.spec.declarations.iter().enumerate();
    folders.find_map(|(folder, declared)| Some((folder, declared.defects.last()?.clone())))
}

/// The client's error names the key that it dislikes, but not its line. Failing that, the first
/// hook shows which file is meant.
fn hook_named_in<'a>(facts: &Facts<'a>, error: &str) -> Option<&'a Declaration> {
    let hooks = &facts.spec.first_declarations().hooks;
    let named = hooks.iter().rfind(|hook| {
        error.contains(&format!("\"{}\",", hook.event))
            || error.contains(&format!(".{}", hook.event))
    });
    named.or(hooks.first())
}
