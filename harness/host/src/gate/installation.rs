//! Rules on the plugin as a whole: it loads, stays off when disabled, updates, and leaves nothing behind.

use std::collections::{BTreeMap, BTreeSet};

use super::attribute::observed;
use super::hook_runs::{Ending, Owner};
use super::{Case, faults};
use crate::journal::Entry;
use crate::json;
use crate::rules::{self, Findings, Verdict};
use crate::scenario::{Act, Action};
use crate::subject::{Kind, telling_paths};
use crate::text::{count, excerpt};

/// How `check` names the files that its own steps make.
const OWN_FILES: &str = "tenterhook-";

/// Returns whether the client dropped the subject's hooks.
pub fn check_loaded(case: &Case<'_>, findings: &mut Findings) -> bool {
    let (declared, reading) = (&case.brief.declared[0], case.reading);
    let ran = case.runs.iter().any(|run| run.owner == Owner::Subject);
    let lists_none = reading
        .listings
        .first()
        .map_or(!ran, |listing| listing.hooks.is_empty());
    let refused = findings
        .0
        .iter()
        .any(|finding| finding.rule == rules::PLUGIN_LOADED.id);
    let installer = case.entries_of(0).find_map(|(row, entry)| match entry {
        Entry::Exec { argv, exit, output }
            if *exit != Some(0) && argv.first() == Some(&case.brief.executable()) =>
        {
            Some((row, output.clone()))
        }
        _ => None,
    });
    let said = reading.load_errors.first().cloned().or(installer.clone());
    let defect = case
        .brief
        .declared
        .iter()
        .enumerate()
        .find_map(|(build, declared)| Some((build, declared.defects.last()?)));
    let loses_hooks = declared.defects.iter().any(|defect| defect.loses_hooks);
    if said.is_none() && !loses_hooks && (declared.defects.is_empty() || !lists_none) {
        return refused;
    }
    // Every later call of the installer fails for the same reason.
    if installer.is_some() {
        findings
            .0
            .retain(|finding| finding.rule != rules::COMMANDS_SUCCEEDED.id);
    }
    let what = if lists_none {
        "dropped the plugin's hooks"
    } else {
        "could not load part of the plugin"
    };
    let cause = defect
        .map(|(_, defect)| format!(": in {}, {}", defect.file, defect.what))
        .unwrap_or_default();
    let finding = findings.fail(
        &rules::PLUGIN_LOADED,
        format!("{} {what}{cause}", case.brief.client.name()),
    );
    finding
        .at(said.iter().map(|(row, _)| *row))
        .showing(said.as_ref().map_or("", |(_, said)| said.trim()));
    // The client's message names the key that it dislikes, but not its line.
    let is_named = |hook: &&crate::subject::declared::Declaration| {
        said.as_ref().is_some_and(|(_, said)| {
            said.contains(&format!("\"{}\",", hook.event))
                || said.contains(&format!(".{}", hook.event))
        })
    };
    match (
        defect,
        declared
            .hooks
            .iter()
            .rfind(is_named)
            .or(declared.hooks.first()),
    ) {
        (Some((build, defect)), _) => finding
            .in_file(build, &defect.file, defect.line)
            .fix(&defect.fix),
        (None, Some(hook)) => finding.about(0, hook).fix("correct what the client names"),
        (None, None) => finding,
    };
    lists_none
}

pub fn check_network(case: &Case<'_>, findings: &mut Findings) {
    let mut attempts: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    let mut during_a_command = false;
    for (row, entry) in case.entries().rev() {
        let Entry::Tripwire { line, model } = entry else {
            // A command's row follows all that it did. The client's installer fetches a plugin's npm packages.
            during_a_command = matches!(entry, Entry::Exec { .. });
            continue;
        };
        let phase = case.course.phase_of[row];
        let is_the_steps = case.step(phase).is_some_and(
            |step| matches!(&step.action, Action::Tool(tool) if tool.name.starts_with("Web")),
        );
        let is_the_clients = case
            .brief
            .client
            .own_hosts()
            .iter()
            .any(|host| line.contains(host));
        let is_a_hooks_address = case
            .brief
            .all_hooks()
            .any(|(_, hook)| line.ends_with(&format!(" {}", hook.command)));
        let judged_elsewhere = *model && case.is_probe(phase);
        let is_the_steps = is_the_steps || during_a_command;
        if !judged_elsewhere
            && (case.brief.synthetic || !(is_the_steps || is_the_clients || is_a_hooks_address))
        {
            attempts.entry(line).or_default().push(row);
        }
    }
    for (line, mut rows) in attempts {
        rows.reverse();
        let verdict = if case.brief.synthetic {
            Verdict::Fail
        } else {
            Verdict::Pass
        };
        let spans = |run: &&super::HookRun<'_>| {
            run.owner == Owner::Subject
                && run.rows[0] < rows[0]
                && run.rows.iter().any(|row| *row > rows[0])
        };
        let finding = findings.add(
            &rules::NO_NETWORK,
            verdict,
            format!(
                "the tripwire refused `{}`, {}",
                excerpt(line),
                count(rows.len(), "time")
            ),
        );
        let hook = case
            .runs_in(case.course.phase_of[rows[0]])
            .iter()
            .find(spans)
            .and_then(|run| Some((run.source.build, *run.source.declarations.first()?)));
        hook.into_iter().for_each(|(build, hook)| {
            _ = finding
                .about(build, hook)
                .fix("make sure that the hook works offline, and soon gives up")
        });
        finding.at(rows.into_iter().take(20));
    }
}

fn phase_of_act(case: &Case<'_>, act: Act) -> Option<usize> {
    case.phases().map(|(phase, _)| phase).find(|phase| {
        case.step(*phase)
            .is_some_and(|step| step.action == Action::Do(act))
    })
}

pub fn check_disabled(case: &Case<'_>, findings: &mut Findings) {
    let Some((restart, enable)) =
        phase_of_act(case, Act::Restart).zip(phase_of_act(case, Act::Enable))
    else {
        return;
    };
    let restarted = case.course.life_at(case.course.rows_of(enable).start);
    let mut told = BTreeSet::new();
    for run in (restart..enable).flat_map(|phase| case.runs_in(phase)) {
        if run.owner != Owner::Harness
            && case.course.life_at(run.rows[0]) == restarted
            && told.insert(&run.command)
        {
            let message = format!(
                "a {} hook still runs after disable and restart: {}",
                excerpt(&run.event),
                excerpt(&run.command)
            );
            let finding = findings
                .fail(&rules::DISABLED_STAYS_OFF, message)
                .at(run.rows.clone());
            run.source
                .declarations
                .first()
                .into_iter()
                .for_each(|hook| _ = finding.about(0, hook));
            finding.fix(
                "declare hooks only in the plugin, and never copy them into the user's settings",
            );
        }
    }
}

pub fn check_leftovers<'a>(case: &Case<'a>, findings: &mut Findings) {
    let survey = |(row, entry): (usize, &'a Entry)| {
        if let Entry::Survey { files, settings } = entry {
            Some((row, files, settings))
        } else {
            None
        }
    };
    let surveys: Vec<_> = case.entries().filter_map(survey).collect();
    let ([(first, before, old), (last, after, new)], Kind::Plugin) =
        (surveys.as_slice(), case.brief.inputs.subject)
    else {
        return;
    };
    let (places, (settings, own_keys)) = (&case.brief.places, case.brief.client.settings());
    let shown = |path: &String| {
        path.strip_prefix(&places.home).map_or_else(
            || path.replacen(&places.workspace, ".", 1),
            |inner| format!("~{inner}"),
        )
    };
    let is_left = |(path, digest): &(&String, &String)| {
        let is_routine = [OWN_FILES, "/.npm/", "/.gitconfig", "/__pycache__/"]
            .iter()
            .any(|part| path.contains(part))
            || (path.contains("/.git/")
                && !path.contains("/.git/hooks/")
                && !path.ends_with("/.git/config"));
        !is_routine
            && **path != format!("{}/{settings}", places.home)
            && before.get(*path) != Some(digest)
    };
    let files: Vec<String> = after
        .iter()
        .filter(is_left)
        .map(|(path, _)| shown(path))
        .collect();
    if !files.is_empty() {
        let message = format!(
            "{} left after uninstall: {}",
            count(files.len(), "file"),
            excerpt(&files.join(", "))
        );
        let listed = files
            .iter()
            .take(12)
            .filter(|_| files.len() > 3)
            .cloned()
            .collect::<Vec<_>>()
            .join("\n");
        findings
            .warn(&rules::NO_LEFTOVERS, message)
            .at([*first, *last])
            .showing(listed)
            .fix("keep state in ${CLAUDE_PLUGIN_DATA}, which is removed with the plugin");
    }
    let (old, new) = (
        json::parse_settings(settings, old),
        json::parse_settings(settings, new),
    );
    let is_empty = |value: &serde_json::Value| {
        value.is_null() || value.as_object().is_some_and(|fields| fields.is_empty())
    };
    for (key, value) in new
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| {
            !own_keys.contains(&key.as_str()) && old[key] != **value && !is_empty(value)
        })
    {
        let message = format!(
            "the setting `{}` in ~/{settings} is left changed after uninstall",
            excerpt(key)
        );
        findings
            .warn(&rules::NO_LEFTOVERS, message)
            .at([*first, *last])
            .showing(excerpt(&value.to_string()))
            .fix("leave the user's settings alone");
    }
}

/// For `check --from`: the builds are the old one and the new one, and the last named step follows a restart.
pub fn check_update(case: &Case<'_>, findings: &mut Findings) {
    let builds = &case.brief.inputs.builds;
    let named = case.phases().map(|(phase, _)| phase).filter(|phase| {
        case.step(*phase)
            .is_some_and(|step| step.observation().is_some())
    });
    let ([old, new], Some(last)) = (builds.as_slice(), named.last()) else {
        return;
    };
    if let Some(run) = case.runs.iter().find(|run| run.ending == Ending::Refused) {
        let message = format!(
            "after the update, {} skips the plugin's hooks until the user trusts them again, so a guard fails open",
            case.brief.client.name()
        );
        let finding = findings
            .warn(&rules::UPDATE_WINDOW, message)
            .at(run.rows.clone())
            .fix("tell users to review the hooks right after updating");
        run.source
            .declarations
            .first()
            .into_iter()
            .for_each(|hook| _ = finding.about(run.source.build, hook));
    }
    if old.digest == new.digest {
        findings
            .warn(
                &rules::UPDATE_DELIVERED,
                "the two builds are the same, so there was nothing to deliver",
            )
            .fix("give --from the last release");
    }
    let wanted = new.digest_of(&telling_paths(builds));
    let copies = case.entries_of(last).find_map(|(row, entry)| {
        if let Entry::Copies { copies } = entry {
            Some((row, copies))
        } else {
            None
        }
    });
    let Some((row, copies)) = copies else { return };
    let seen = observed(case, last);
    if let Some(run) = case
        .own_runs(last)
        .into_iter()
        .find(|run| faults::crashed(case, run))
    {
        findings
            .warn(
                &rules::UPDATE_DELIVERED,
                "a hook failed after the update, so its code is not shown to run",
            )
            .at(run.rows.clone())
            .showing(faults::output_of(run));
    }
    if seen != old.name && seen != "mixed" && copies.iter().any(|copy| copy.telling == wanted) {
        return;
    }
    let version = case
        .brief
        .declared_version(new)
        .filter(|version| case.brief.declared_version(old).as_ref() == Some(version));
    let cause = version
        .as_ref()
        .map(|version| format!(": both builds declare version {}", excerpt(version)))
        .unwrap_or_default();
    let finding = findings
        .fail(
            &rules::UPDATE_DELIVERED,
            format!("the update does not deliver the new files, even after a restart{cause}"),
        )
        .at([row]);
    let manifest = new
        .texts
        .iter()
        .find(|(path, _)| new.json(path) == case.brief.client.manifest(new));
    if let Some((path, text)) = manifest.filter(|_| version.is_some()) {
        finding
            .in_file(
                1,
                path,
                crate::text::line_at(text, text.find("\"version\"").unwrap_or(0)),
            )
            .fix("raise \"version\" in the manifest");
    }
}
