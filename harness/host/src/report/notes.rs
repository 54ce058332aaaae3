//! What every format says of a finding beyond its message, and of a run beyond its verdict.

use std::collections::BTreeSet;
use std::path::{Component, PathBuf};

use tenterhook_core::advice::audit::listed;
use tenterhook_core::format::build::Commit;
use tenterhook_core::report::{Costs, HookLine, Report, ReportedFinding};
use tenterhook_core::rules::{Severity, Verdict};
use tenterhook_core::util::digest::short;
use tenterhook_core::util::text::{count, excerpt};

use super::escape::shell_word;
use crate::run::Judged;

/// Whether a command made its runs, or read them from receipts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RunKind {
    New,
    Replayed,
}

pub const IS_A_REPLAY: &str = "This is a replay of stored evidence, not a new run.";

const MAX_COMMITS: usize = 6;
const MAX_CASES: usize = 40;

/// A labelled line.
pub struct Note {
    pub label: &'static str,
    pub text: String,
}

impl Note {
    pub fn new(label: &'static str, text: impl Into<String>) -> Self {
        Self {
            label,
            text: text.into(),
        }
    }
}

/// Those of these labelled texts that are there.
pub fn present(notes: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Vec<Note> {
    notes
        .into_iter()
        .filter_map(|(label, text)| Some(Note::new(label, text?)))
        .collect()
}

pub fn notes_on(finding: &ReportedFinding, judged: &Judged) -> Vec<Note> {
    present([
        ("at", places_of(finding, judged)),
        ("each", cases_of(finding)),
        ("cause", finding.cause.clone()),
        ("output", finding.evidence.clone()),
        ("fix", finding.fix.clone()),
        ("also at", other_places(finding)),
        ("scenario", finding.reproduction.clone()),
    ])
}

/// The scenario's line, then the hook's.
fn places_of(finding: &ReportedFinding, judged: &Judged) -> Option<String> {
    let mut places = Vec::new();
    match (finding.scenario_line, &judged.scenario_path) {
        (Some(line), Some(path)) => places.push(format!("{}:{line}", path.display())),
        (Some(line), None) => places.push(format!("line {line} of the scenario")),
        (None, _) => {}
    }
    if let (Some(file), Some(line)) = (file_of(finding, judged), finding.line) {
        places.push(format!("{}:{line}", file.display()));
    }
    (!places.is_empty()).then(|| places.join(", "))
}

/// A line for each, where the finding stands for several steps or rows.
pub fn cases_of(finding: &ReportedFinding) -> Option<String> {
    let mut lines = Vec::from_iter(finding.alike.iter().take(MAX_CASES).cloned());
    if finding.alike.len() > MAX_CASES {
        lines.push(format!(
            "…and {} more, which --json lists",
            finding.alike.len() - MAX_CASES
        ));
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// For a failure that happened in a step or a row.
pub fn show_command(finding: &ReportedFinding, judged: &Judged) -> Option<String> {
    let (kind, number) = finding.step_or_row?.kind_and_number();
    let receipt = shell_word(judged.receipt.as_ref()?);
    (finding.verdict == Verdict::Fail)
        .then(|| format!("tenterhook show {receipt} --{kind} {number}"))
}

pub fn other_places(finding: &ReportedFinding) -> Option<String> {
    let others = finding.also_at.iter();
    let places = Vec::from_iter(others.map(|it| format!("{}:{}", it.file, it.line)));
    (!places.is_empty()).then(|| places.join(", "))
}

/// `None` where the hooks add nothing that was measured.
pub fn cost_in_words(costs: &Costs) -> Option<String> {
    let mut parts = Vec::new();
    for (cost, occasion) in [
        (costs.call, "call"),
        (costs.prompt, "prompt"),
        (costs.session, "session"),
    ] {
        let ms = cost.ms;
        if cost.context_chars > 0 {
            let context = count(cost.context_chars, "character");
            parts.push(format!("{ms} ms and {context} of context a {occasion}"));
        } else if ms > 0 {
            parts.push(format!("{ms} ms a {occasion}"));
        }
    }
    (!parts.is_empty()).then(|| parts.join("; "))
}

/// The path by which the user knows a finding's file. On a replay, it is relative to the plugin.
pub fn file_of(finding: &ReportedFinding, judged: &Judged) -> Option<PathBuf> {
    let folder = judged
        .build_paths
        .get(finding.folder)
        .cloned()
        .flatten()
        .unwrap_or_default();
    let path = folder.join(finding.file.as_ref()?);
    Some(
        path.components()
            .filter(|part| *part != Component::CurDir)
            .collect(),
    )
}

/// A finding as plain lines.
pub fn in_words(finding: &ReportedFinding, judged: &Judged) -> String {
    let mut words = format!("{} [{}]", finding.message, finding.rule);
    for Note { label, text } in notes_on(finding, judged) {
        words += &format!("\n{label}: {text}");
    }
    words
}

pub fn severity_word(finding: &ReportedFinding) -> &'static str {
    if finding.severity == Severity::Error {
        "error"
    } else {
        "warning"
    }
}

/// A hook's event, with its matcher if it has one.
pub fn hook_name(hook: &HookLine) -> String {
    format!("{} {}", hook.event, hook.matcher).trim().to_owned()
}

/// What is wrong with the hook, or else what came of it.
pub fn hook_remark(hook: &HookLine) -> &str {
    hook.problem.as_deref().unwrap_or(hook.effect.as_str())
}

/// Who signed, if every one of these reports had its signature verified.
pub fn signers<'a>(reports: impl IntoIterator<Item = &'a Report>) -> Option<String> {
    let signers = reports
        .into_iter()
        .map(|report| report.signed_by.as_deref());
    let signers: BTreeSet<&str> = signers.collect::<Option<_>>()?;
    Some(Vec::from_iter(signers).join(", "))
}

pub fn authorship(signers: Option<&str>) -> String {
    match signers {
        Some(signers) => format!("Authenticated: signed by {signers}."),
        None => "Not authenticated: no signature was verified.".into(),
    }
}

/// A sentence that names each commit or archive that these runs tested, if there is one.
pub fn commits<'a>(reports: impl IntoIterator<Item = &'a Report>) -> Option<String> {
    let mut named = Vec::new();
    for build in reports.into_iter().flat_map(|report| &report.builds) {
        if let Some(source) = &build.source {
            named.push(excerpt(&source.address) + " at " + &excerpt(&source.id));
        } else if let Some(commit) = &build.commit {
            named.push(format!(
                "commit {} ({})",
                excerpt(short(&commit.id)),
                state_of(commit)
            ));
        }
    }
    (!named.is_empty()).then(|| format!("Tested {}.", listed(distinct(&named), MAX_COMMITS)))
}

pub fn state_of(commit: &Commit) -> &'static str {
    if commit.dirty { "dirty" } else { "clean" }
}

/// Each text once, in the order in which they first come.
pub fn distinct<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    texts
        .into_iter()
        .map(String::as_str)
        .filter(|text| seen.insert(*text))
        .collect()
}
