//! The `doctor` command: says what keeps a project's hooks from working.
//!
//! It examines the rules hook's registration with each client, then the settings of all three
//! hooks. It runs no client and changes nothing. A file that cannot be read becomes one more
//! finding, so that one run shows every problem.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use crate::afk::settings::Settings;
use crate::client::ClaudeOrCodex;
use crate::config;
use crate::error::{Error, Result};
use crate::registration::codex_trust::{CodexConfig, HookTrust};
use crate::registration::command;
use crate::registration::hooks_file::HooksFile;
use crate::rules::events::{self, EventKind};
use crate::rules::file::RulesFile;
use crate::ui_flag::globs::UiGlobs;

/// One line of the report.
pub enum Finding {
    Ok(String),
    /// Worth knowing, but no reason to fail.
    Note(String),
    Problem(String),
}

impl Finding {
    pub fn is_problem(&self) -> bool {
        matches!(self, Self::Problem(_))
    }
}

impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        Self::Problem(error.to_string())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ok(text) => write!(formatter, "ok       {text}"),
            Self::Note(text) => write!(formatter, "note     {text}"),
            Self::Problem(text) => write!(formatter, "problem  {text}"),
        }
    }
}

/// Examines the project at or above `folder`, for one client or for both.
pub fn examine(only_client: Option<ClaudeOrCodex>, folder: &Path) -> Vec<Finding> {
    let clients = match only_client {
        Some(client) => vec![client],
        None => vec![ClaudeOrCodex::Codex, ClaudeOrCodex::ClaudeCode],
    };
    let mut findings = Vec::new();
    let mut clients_in_use = Vec::new();
    for client in clients {
        match check_registration(client, folder) {
            Ok(None) => continue,
            Ok(Some(client_findings)) => findings.extend(client_findings),
            Err(error) => findings.push(error.into()),
        }
        clients_in_use.push(client);
    }
    if clients_in_use.is_empty() {
        findings.push(not_registered(only_client));
    }

    findings.extend(check_rules(folder, &clients_in_use));
    if let Err(error) = Settings::load(folder) {
        findings.push(error.into());
    }
    match UiGlobs::load(folder) {
        Ok(globs) => findings.extend(globs.bad_lines.into_iter().map(Finding::from)),
        Err(error) => findings.push(error.into()),
    }
    findings
}

fn not_registered(only_client: Option<ClaudeOrCodex>) -> Finding {
    let remedy = match only_client {
        Some(client) => run_init(client),
        None => format!(
            "{} or `--client claude-code`",
            run_init(ClaudeOrCodex::Codex)
        ),
    };
    Finding::Problem(format!(
        "the rules hook is missing from this project; unless it is installed as a plugin, {remedy}"
    ))
}

fn run_init(client: ClaudeOrCodex) -> String {
    format!("run `tenterhook-hooks init --client {}`", client.name())
}

/// Checks the nearest hooks file that runs the rules hook. Returns `None` if there is none.
fn check_registration(client: ClaudeOrCodex, folder: &Path) -> Result<Option<Vec<Finding>>> {
    let events = EventKind::all_on(client);
    for project in config::folders_up_to_repository_root(folder) {
        let file = HooksFile::open(client, project)?;
        if events
            .iter()
            .any(|&event| file.rules_handler(event).is_some())
        {
            let mut findings = check_hooks_file(client, &file);
            if client == ClaudeOrCodex::Codex {
                findings.extend(check_codex_trust(project, &file)?);
            }
            return Ok(Some(findings));
        }
    }
    Ok(None)
}

fn check_hooks_file(client: ClaudeOrCodex, file: &HooksFile) -> Vec<Finding> {
    let events = EventKind::all_on(client);
    let mut missing_events = Vec::new();
    let mut missing_programs = BTreeSet::new();
    for &event in &events {
        match file.rules_handler(event) {
            Some(handler) => missing_programs.extend(command::missing_program(handler.command)),
            None => missing_events.push(event),
        }
    }

    let name = client.name();
    let path = file.path.display();
    let remedy = run_init(client);
    let mut findings = Vec::new();
    if missing_events.is_empty() {
        let count = events.len();
        findings.push(Finding::Ok(format!(
            "{name}: all {count} events are registered in {path}"
        )));
    } else {
        let missing = events::list_names(&missing_events);
        findings.push(Finding::Problem(format!(
            "{name}: missing from {path}: {missing}; {remedy}"
        )));
    }
    for program in missing_programs {
        findings.push(Finding::Problem(format!(
            "{name}: the program {program} is missing; {remedy}"
        )));
    }
    if client == ClaudeOrCodex::Codex && file.has_byte_order_mark() {
        findings.push(Finding::Problem(format!(
            "{name}: cannot read {path}, which has a byte-order mark; {remedy}"
        )));
    }
    if client == ClaudeOrCodex::ClaudeCode && file.disables_all_hooks() {
        findings.push(Finding::Problem(format!(
            "{name}: {path} turns every hook off; remove `disableAllHooks`"
        )));
    }
    findings
}

fn check_codex_trust(project: &Path, file: &HooksFile) -> Result<Vec<Finding>> {
    let config = CodexConfig::load()?;
    let mut problems = Vec::new();
    if config.hooks_are_off() {
        let path = config.path.display();
        problems.push(format!(
            "codex: hooks are off; remove `features.hooks` from {path}"
        ));
    }
    if !config.trusts_project(project) {
        let path = project.display();
        problems.push(format!(
            "codex: the project {path} is untrusted; open it in Codex and trust it"
        ));
    }
    if let Some(events) = list_events_with(HookTrust::NeverApproved, &config, file) {
        problems.push(format!("codex: untrusted: {events}; approve them in Codex"));
    }
    if let Some(events) = list_events_with(HookTrust::ChangedSinceApproval, &config, file) {
        problems.push(format!(
            "codex: changed since approval, so untrusted: {events}; approve them in Codex"
        ));
    }
    if let Some(events) = list_events_with(HookTrust::Disabled, &config, file) {
        problems.push(format!("codex: disabled: {events}; enable them in Codex"));
    }

    if problems.is_empty() {
        let text = "codex: the project and its rules hooks are trusted";
        return Ok(vec![Finding::Ok(text.to_owned())]);
    }
    Ok(problems.into_iter().map(Finding::Problem).collect())
}

/// The names of the events whose rules hook has this trust, or `None` if there are none.
fn list_events_with(trust: HookTrust, config: &CodexConfig, file: &HooksFile) -> Option<String> {
    let mut found = Vec::new();
    for event in EventKind::all_on(ClaudeOrCodex::Codex) {
        if let Some(handler) = file.rules_handler(event)
            && config.hook_trust(&file.path, event, &handler) == trust
        {
            found.push(event);
        }
    }
    if found.is_empty() {
        return None;
    }
    Some(events::list_names(&found))
}

fn check_rules(folder: &Path, clients: &[ClaudeOrCodex]) -> Vec<Finding> {
    let rules = match RulesFile::load(folder) {
        Ok(Some(rules)) => rules,
        Ok(None) => {
            let text = ".tenterhook/rules.toml is missing; `init` writes one to start from";
            return vec![Finding::Problem(text.to_owned())];
        }
        Err(error) => return vec![error.into()],
    };
    let count = rules.rule_count();
    let mut findings = vec![Finding::Ok(format!(
        "rules in .tenterhook/rules.toml: {count}"
    ))];
    let review = rules.review();
    findings.extend(review.problems.into_iter().map(Finding::from));
    for note in review.notes {
        findings.push(Finding::Note(note.to_string()));
    }
    for &client in clients {
        for limitation in rules.limitations_on(client) {
            findings.push(Finding::Note(limitation.to_string()));
        }
    }
    findings
}
