//! The end of `check`'s first run, which disables the plugin, restarts, enables and uninstalls it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::client::PhaseIndex;
use crate::evidence::{Facts, Owner};
use crate::format::journal::{Entry, RowIndex};
use crate::format::layout::SAMPLE_PREFIX;
use crate::scenario::{Act, Action};
use crate::util::json::{self, Lenient};
use crate::util::text::contains_any;
use crate::verdict::finding::{Findings, Problem};

/// Between the restart and the enabling, the new process runs no hook of the subject's.
pub fn check_stays_off(facts: &Facts<'_>, findings: &mut Findings) {
    let Some(restart) = phase_of(facts, Act::Restart) else {
        return;
    };
    let Some(enable) = phase_of(facts, Act::Enable) else {
        return;
    };
    let restarted = facts.timeline.process_at(facts.first_row(enable));
    let mut reported = BTreeSet::new();
    for run in (restart..enable).flat_map(|phase| facts.runs_in(phase)) {
        let is_of_new_process = facts.timeline.process_at(run.first_row()) == restarted;
        if is_of_new_process && !stays_on(facts, &run.owner) && reported.insert(&run.command) {
            let problem = Problem::RunsWhileDisabled {
                event: run.event.clone(),
                command: run.command.clone(),
            };
            findings
                .fail(problem)
                .about(run.declaration())
                .at(run.rows.clone());
        }
    }
}

/// The harness's hooks are not disabled, and neither are the plugins that the subject depends on.
fn stays_on(facts: &Facts<'_>, owner: &Owner) -> bool {
    let mut alongside = facts.spec.alongside.iter();
    *owner == Owner::Harness
        || matches!(owner, Owner::OtherPlugin(name) if alongside.any(|other| other.name == *name))
}

fn phase_of(facts: &Facts<'_>, act: Act) -> Option<PhaseIndex> {
    let mut phases = facts.timeline.phases_ended();
    phases.find(|phase| {
        facts
            .step(*phase)
            .is_some_and(|step| step.action == Action::Do(act))
    })
}

/// The home and the workspace at one moment.
struct Survey<'a> {
    row: RowIndex,
    digests: &'a BTreeMap<String, String>,
    settings: Value,
}

/// Compares the survey before the install with the one after the uninstall.
pub fn check_leftovers(facts: &Facts<'_>, findings: &mut Findings) {
    let surveys = surveys(facts);
    let [before, after] = surveys.as_slice() else {
        return;
    };
    if facts.spec.is_project() {
        return;
    }
    let files = files_left(facts, before, after);
    if !files.is_empty() {
        findings
            .warn(Problem::FilesLeft(files))
            .at([before.row, after.row]);
    }
    let own_keys = facts.spec.client.footprint.settings_keys;
    for (key, value) in after.settings.fields() {
        if before.settings[key] != *value && !is_empty(value) && !own_keys.contains(&key.as_str()) {
            let problem = Problem::SettingLeft {
                key: key.clone(),
                value: value.clone(),
            };
            findings.warn(problem).at([before.row, after.row]);
        }
    }
}

fn surveys<'a>(facts: &Facts<'a>) -> Vec<Survey<'a>> {
    let settings_file = facts.spec.client.footprint.settings_file;
    let mut found = Vec::new();
    for (row, entry) in facts.timeline.entries() {
        if let Entry::Survey { files, settings } = entry {
            found.push(Survey {
                row,
                digests: files,
                settings: json::parse_settings(settings_file, settings),
            });
        }
    }
    found
}

fn files_left(facts: &Facts<'_>, before: &Survey<'_>, after: &Survey<'_>) -> Vec<String> {
    let places = &facts.spec.places;
    // The settings are compared key by key.
    let settings_path = format!(
        "{}/{}",
        places.home, facts.spec.client.footprint.settings_file
    );
    let mut left = Vec::new();
    for (path, digest) in after.digests {
        let is_changed = before.digests.get(path) != Some(digest) && *path != settings_path;
        if is_changed && !is_routine(path) && !is_written_by_a_step(facts, path) {
            left.push(places.abbreviated(path));
        }
    }
    left
}

/// To fit a hook's matcher or its `if`, a step may write a file of any name.
fn is_written_by_a_step(facts: &Facts<'_>, path: &str) -> bool {
    facts.spec.has_action(|action| {
        let named = match action {
            Action::Write(write) => Some(write.path.as_str()),
            Action::Tool(tool) => tool.input.get("file_path").and_then(Value::as_str),
            Action::Fire(occasion) => occasion.value.as_deref(),
            Action::Prompt(_)
            | Action::Probe(_)
            | Action::Bash(_)
            | Action::Read(_)
            | Action::Subagent(_)
            | Action::Skill(_)
            | Action::Update(_)
            | Action::Do(_) => None,
        };
        named.is_some_and(|named| facts.spec.absolute(named) == path)
    })
}

/// Whether `check`'s own steps, or ordinary use of git, a package manager or Python, account for the file.
fn is_routine(path: &str) -> bool {
    let changes_how_git_behaves = path.contains("/.git/hooks/") || path.ends_with("/.git/config");
    let is_gits_own = path.contains("/.git/") && !changes_how_git_behaves;
    let routine_parts = [
        SAMPLE_PREFIX,
        "/.npm/",
        "/.gitconfig",
        "/__pycache__/",
        "/.bun/install/cache/",
        "/uv/tools/.",
        "/uv/credentials/",
    ];
    is_gits_own || contains_any(path, &routine_parts)
}

fn is_empty(setting: &Value) -> bool {
    setting.is_null() || setting.as_object().is_some_and(|fields| fields.is_empty())
}
