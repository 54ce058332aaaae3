//! A verdict as people and programs read it. Everything here returns text, and prints nothing.

pub mod behaviour;
pub mod controls;
pub mod diagnostic;
pub mod grid;
pub mod html;
pub mod junit;
pub mod markdown;
pub mod missing;
pub mod overview;
pub mod rules;
pub mod terminal;
pub mod workflow;

use serde::Serialize;

use crate::rules::Finding;
use crate::run::Judged;

/// One line of `--json`: the report, and where its receipt is.
pub fn json_line(judged: &Judged, more: impl Serialize) -> String {
    #[derive(Serialize)]
    struct Line<'a, T> {
        #[serde(flatten)]
        report: &'a crate::gate::outcome::Report,
        receipt: Option<std::borrow::Cow<'a, str>>,
        #[serde(flatten)]
        more: T,
    }
    let receipt = judged.receipt.as_ref().map(|path| path.to_string_lossy());
    json_text(&Line {
        report: &judged.report,
        receipt,
        more,
    })
}

/// JSON on one line, with the escapes that JSON does not ask for but a terminal and a CI runner do.
pub fn json_text(value: &impl Serialize) -> String {
    let line = serde_json::to_string(value)
        .unwrap_or_default()
        .replace("##[", "##\\u005b");
    line.chars()
        .map(|c| {
            if c.is_control() {
                format!("\\u{:04x}", c as u32)
            } else {
                c.into()
            }
        })
        .collect()
}

/// Text for a document: what a terminal would obey, or XML forbids, is spelt out.
fn legible(text: &str) -> String {
    crate::text::printable(text)
        .replace('\u{fffe}', "\\u{fffe}")
        .replace('\u{ffff}', "\\u{ffff}")
}

/// What a finding has to say beyond its message, as labelled lines.
fn notes_on(finding: &Finding, judged: &Judged) -> Vec<(&'static str, String)> {
    let scenario = finding
        .scenario_line
        .map(|line| match &judged.scenario_path {
            Some(path) => format!("{}:{line}", path.display()),
            None => format!("line {line} of the scenario"),
        });
    let hook = diagnostic::file_of(finding, judged)
        .zip(finding.line)
        .map(|(file, line)| format!("{file}:{line}"));
    let place = scenario
        .into_iter()
        .chain(hook)
        .reduce(|scenario, hook| format!("{scenario}, {hook}"));
    let notes = [
        ("at", &place),
        ("cause", &finding.cause),
        ("output", &finding.evidence),
        ("fix", &finding.fix),
    ];
    notes
        .into_iter()
        .filter_map(|(name, note)| Some((name, note.clone()?)))
        .collect()
}

/// A finding as plain lines.
fn in_words(finding: &Finding, judged: &Judged) -> String {
    let notes: String = notes_on(finding, judged)
        .iter()
        .map(|(name, note)| format!("\n{name}: {note}"))
        .collect();
    format!("{} [{}]{notes}", finding.message, finding.rule)
}

/// A path as a word of a shell command.
pub fn shell_word(path: &std::path::Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), |quoted| quoted.into_owned())
}
