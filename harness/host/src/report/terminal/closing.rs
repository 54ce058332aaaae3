//! The end of a command's output: what its runs do not prove, and how to replay them.

use std::path::Path;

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
    let mut lines = Vec::new();
    if let [only] = all {
        lines.push(requests_and_control(&only.report));
    }
    lines.extend(notes::commits(all.iter().map(|judged| &judged.report)));
    lines.extend(limits(all));
    let authorship = authorship(all);
    lines.push(if kind == RunKind::Replayed {
        format!("{IS_A_REPLAY} {authorship}")
    } else {
        authorship
    });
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

fn authorship(all: &[Judged]) -> String {
    match notes::signers(all.iter().map(|judged| &judged.report)) {
        Some(signers) => notes::authorship(Some(&signers)),
        None => "Not authenticated: no signature was verified (see --sign and --signers).".into(),
    }
}
