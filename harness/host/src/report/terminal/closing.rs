//! The end of a command's output: what its runs do not prove, and how to replay them.

use std::path::Path;

use tenterhook_core::advice::audit::CAN_HIDE;
use tenterhook_core::report::Report;
use tenterhook_core::util::text::count;

use crate::report::escape::shell_word;
use crate::report::notes::{self, IS_A_REPLAY, RunKind};
use crate::report::style::{BOLD, DIM, paint, wrapped};
use crate::run::Judged;

/// Lines are broken at `columns`, if the terminal's width is known.
pub fn closing(
    all: &[Judged],
    receipts: Option<&Path>,
    kind: RunKind,
    columns: Option<usize>,
) -> String {
    // A built-in experiment is there for its proof, and a user's run for its verdict.
    let mut lines = if all.iter().any(|judged| judged.report.built_in) {
        in_full(all)
    } else {
        vec![in_short(all)]
    };
    if all.iter().any(Judged::is_an_audit) {
        lines.insert(0, CAN_HIDE.into());
    }
    lines.extend(what_could_not_be_limited(all));
    if kind == RunKind::Replayed {
        lines.push(IS_A_REPLAY.into());
    }
    if let Some(columns) = columns {
        lines = lines.iter().map(|line| wrapped(line, columns)).collect();
    }

    let mut text = format!("\n{}\n", paint(DIM, &lines.join("\n")));
    if let Some(path) = receipts {
        let command = format!("tenterhook replay {}", shell_word(path));
        text += &format!("Replay: {}\n", paint(BOLD, &command));
    }
    text
}

fn in_full(all: &[Judged]) -> Vec<String> {
    let reports = || all.iter().map(|judged| &judged.report);
    let mut lines = Vec::new();
    if let [only] = all {
        lines.push(requests_and_control(&only.report));
    }
    lines.extend(notes::commits(reports()));
    lines.extend(limits(all));
    lines.push(match notes::signers(reports()) {
        Some(signers) => notes::authorship(Some(&signers)),
        None => "Not authenticated: no signature was verified (see --sign and --signers).".into(),
    });
    lines
}

fn in_short(all: &[Judged]) -> String {
    let reports = || all.iter().map(|judged| &judged.report);
    let mut sentences = Vec::from_iter(notes::commits(reports()));
    sentences.push(match notes::signers(reports()) {
        Some(signers) => notes::authorship(Some(&signers)),
        None => "Not authenticated.".into(),
    });
    sentences.push("Limits of this proof: see --json, or `report --html`.".into());
    sentences.join(" ")
}

/// It matters most where the plugin is a stranger's.
fn what_could_not_be_limited(all: &[Judged]) -> Option<String> {
    let is_fetched = |run: &Judged| run.report.builds.iter().any(|it| it.source.is_some());
    let foreign = all
        .iter()
        .find(|run| run.is_an_audit() || is_fetched(run))?;
    let container = foreign.container.as_ref()?;
    let gaps = container.not_enforced.join(", ");
    let sandbox = &container.sandbox;
    (!gaps.is_empty()).then(|| format!("The {sandbox} sandbox could not enforce: {gaps}."))
}

fn requests_and_control(report: &Report) -> String {
    let mut line = format!("{}.", count(report.model_requests, "model request"));
    if let Some(control) = report.control.as_ref().filter(|control| control.caught) {
        line += &format!(
            " Negative control: {} was caught by {}.",
            control.name, control.rule
        );
    }
    line
}

fn limits(all: &[Judged]) -> Option<String> {
    // A report's first limit names its client. Of several runs, the headings have said that.
    let skipped = if all.len() == 1 { 0 } else { 1 };
    let limits = notes::distinct(
        all.iter()
            .flat_map(|judged| judged.report.limits.iter().skip(skipped)),
    );
    (!limits.is_empty()).then(|| format!("Limits: {}", limits.join(" ")))
}
