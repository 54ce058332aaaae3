//! `doctor`: says what keeps a project's hooks from working. It runs no client and changes nothing.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use super::events;
use super::file::Rules;
use super::registry::Registry;
use super::trust::{Standing, Trust};
use crate::client::ClaudeOrCodex;
use crate::error::Result;
use crate::{afk, config, ui_flag};

pub enum Finding {
    Fine(String),
    Note(String),
    Problem(String),
}

use Finding::{Fine, Note, Problem};

impl Finding {
    pub fn is_problem(&self) -> bool {
        matches!(self, Problem(_))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fine(text) => write!(formatter, "ok       {text}"),
            Note(text) => write!(formatter, "note     {text}"),
            Problem(text) => write!(formatter, "problem  {text}"),
        }
    }
}

pub fn examine(only: Option<ClaudeOrCodex>, folder: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut clients = Vec::new();
    for client in only.map_or(
        vec![ClaudeOrCodex::Codex, ClaudeOrCodex::ClaudeCode],
        |client| vec![client],
    ) {
        match registration(client, folder) {
            Ok(None) => continue,
            Ok(Some(found)) => findings.extend(found),
            Err(error) => findings.push(Problem(error.to_string())),
        }
        clients.push(client);
    }
    if clients.is_empty() {
        let client = only.map_or("codex` or `--client claude-code", ClaudeOrCodex::name);
        findings.push(Problem(format!(
            "the rules hook is missing from this project; unless it is installed as a plugin, \
             run `tenterhook-hooks init --client {client}`"
        )));
    }
    match Rules::load(folder) {
        Ok(Some(rules)) => {
            findings.push(Fine(format!(
                "rules in .tenterhook/rules.toml: {}",
                rules.count()
            )));
            let notes = clients
                .iter()
                .flat_map(|client| rules.without_effect(*client));
            findings.extend(notes.map(|note| Note(note.to_string())));
        }
        Ok(None) => findings.push(Problem(
            ".tenterhook/rules.toml is missing; `init` writes one to start from".into(),
        )),
        Err(error) => findings.push(Problem(error.to_string())),
    }
    let glob_faults = ui_flag::globs::UiGlobs::load(folder)
        .map_or_else(|error| vec![error], |globs| globs.bad_lines);
    let others = afk::settings::Settings::load(folder)
        .err()
        .into_iter()
        .chain(glob_faults);
    findings.extend(others.map(|error| Problem(error.to_string())));
    findings
}

/// `None` where the hook is not registered with this client at all.
fn registration(client: ClaudeOrCodex, folder: &Path) -> Result<Option<Vec<Finding>>> {
    for project in config::folders_up_to_repository_root(folder) {
        let registry = Registry::open(client, project)?;
        if events::of(client).any(|event| registry.entry(event).is_some()) {
            let mut findings = entries(client, &registry);
            if client == ClaudeOrCodex::Codex {
                findings.extend(codex_trust(project, &registry)?);
            }
            return Ok(Some(findings));
        }
    }
    Ok(None)
}

fn entries(client: ClaudeOrCodex, registry: &Registry) -> Vec<Finding> {
    let (name, path) = (client.name(), registry.path.display());
    let remedy = format!("run `tenterhook-hooks init --client {name}`");
    let missing: Vec<&str> = events::of(client)
        .filter(|event| registry.entry(event).is_none())
        .collect();
    let mut findings = vec![if missing.is_empty() {
        Fine(format!(
            "{name}: all {} events are registered in {path}",
            events::of(client).count()
        ))
    } else {
        Problem(format!(
            "{name}: missing from {path}: {}; {remedy}",
            missing.join(", ")
        ))
    }];
    let gone: BTreeSet<String> = events::of(client)
        .filter_map(|event| registry.entry(event)?.missing_program())
        .collect();
    findings.extend(gone.iter().map(|program| {
        Problem(format!(
            "{name}: the program {program} is missing; {remedy}"
        ))
    }));
    if client == ClaudeOrCodex::Codex && registry.has_mark() {
        findings.push(Problem(format!(
            "{name}: cannot read {path}, which has a byte-order mark; {remedy}"
        )));
    }
    if client == ClaudeOrCodex::ClaudeCode && registry.content["disableAllHooks"] == true {
        findings.push(Problem(format!(
            "{name}: {path} turns every hook off; remove `disableAllHooks`"
        )));
    }
    findings
}

fn codex_trust(project: &Path, registry: &Registry) -> Result<Vec<Finding>> {
    let trust = Trust::load()?;
    let mut findings = Vec::new();
    if trust.hooks_are_off() {
        findings.push(Problem(format!(
            "codex: hooks are off; remove `features.hooks` from {}",
            trust.path.display()
        )));
    }
    if !trust.covers_project(project) {
        findings.push(Problem(format!(
            "codex: the project {} is untrusted; open it in Codex and trust it",
            project.display()
        )));
    }
    for (standing, state, remedy) in [
        (Standing::Untrusted, "untrusted", "approve"),
        (
            Standing::Changed,
            "changed since approval, so untrusted",
            "approve",
        ),
        (Standing::Disabled, "disabled", "enable"),
    ] {
        let stands_so = |event: &&str| {
            registry
                .entry(event)
                .is_some_and(|entry| trust.standing(&registry.path, event, &entry) == standing)
        };
        let events: Vec<&str> = events::of(ClaudeOrCodex::Codex).filter(stands_so).collect();
        if !events.is_empty() {
            findings.push(Problem(format!(
                "codex: {state}: {}; {remedy} them in Codex",
                events.join(", ")
            )));
        }
    }
    if findings.is_empty() {
        findings.push(Fine(
            "codex: the project and its rules hooks are trusted".into(),
        ));
    }
    Ok(findings)
}
