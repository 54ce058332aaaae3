//! Markdown, as GitHub renders it: the grid, what each run observed, the findings and the limits.

use std::collections::BTreeSet;

use super::behaviour::{self, Comparison, Line};
use super::grid::{Batch, Entry, Mark, cell_of};
use super::overview::MANY;
use super::{legible, notes_on};
use crate::rules::{Finding, Severity};
use crate::run::Judged;
use crate::text::clipped;

/// How every such file begins.
pub const SIGN: &str = "<!-- tenterhook report -->";
/// With the clipping of each, this keeps a page well below the 1 MiB that a job's summary may have.
const MAX_FINDINGS: usize = 100;

pub fn page(batch: &Batch, replayed: bool) -> String {
    let grid = batch.grid();
    let mut page = format!(
        "{SIGN}\n## tenterhook: {}\n\n{}.\n",
        batch.worst().word(),
        batch.tally()
    );
    if !grid.rows.is_empty() {
        let (corner, headings) = grid.headings();
        let cell = |entries: &[Entry]| {
            entries
                .iter()
                .map(|entry| badge(entry.mark))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let rows = grid
            .lines()
            .map(|(title, cells)| [text(title)].into_iter().chain(cells.into_iter().map(cell)));
        page += &table(corner, &headings, rows);
    }
    let comparisons = match grid.clients.len() {
        1 if batch.size() <= MANY => each_alone(batch, &grid),
        _ => behaviour::comparisons(batch, &grid),
    };
    for Comparison {
        title,
        headings,
        lines,
    } in &comparisons
    {
        if comparisons.len() <= MANY || lines.iter().any(Line::differs) {
            let value = |value: &Option<String>| value.as_deref().map_or("-".into(), text);
            let rows = lines.iter().map(|line| {
                [text(&line.what)]
                    .into_iter()
                    .chain(line.values.iter().map(value))
            });
            page += &table(title, headings, rows);
        }
    }
    page + &findings(batch) + &limits(batch, replayed)
}

/// With one client there is nothing to compare, and each run has a table of its own.
fn each_alone<'a>(batch: &Batch, grid: &'a super::grid::Grid) -> Vec<Comparison<'a>> {
    let alone = |(title, cells): (&'a str, Vec<&[Entry]>)| {
        let facts = behaviour::outline(&batch.judged[cells[0].first()?.run?].report);
        let lines: Vec<_> = facts
            .into_iter()
            .map(|(what, value)| Line {
                what,
                values: vec![Some(value)],
            })
            .collect();
        (!lines.is_empty()).then(|| Comparison {
            title,
            headings: vec!["observed"],
            lines,
        })
    };
    grid.lines().filter_map(alone).collect()
}

fn badge(mark: Mark) -> String {
    if mark == Mark::Pass {
        mark.word().into()
    } else {
        format!("**{}**", mark.word())
    }
}

fn table(
    corner: &str,
    headings: &[&str],
    rows: impl Iterator<Item = impl Iterator<Item = String>>,
) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let head = line(
        [corner]
            .iter()
            .chain(headings)
            .map(|heading| text(heading))
            .collect(),
    );
    let body: String = rows.map(|row| line(row.collect())).collect();
    format!("\n{head}{}|\n{body}", "|---".repeat(headings.len() + 1))
}

fn findings(batch: &Batch) -> String {
    let mut all: Vec<(&Judged, &Finding)> = batch
        .judged
        .iter()
        .flat_map(|judged| judged.report.findings.iter().map(move |one| (judged, one)))
        .collect();
    all.sort_by_key(|(_, finding)| finding.severity != Severity::Error);
    let errors: BTreeSet<_> = batch
        .broken
        .iter()
        .map(|one| (one.error.to_string(), one.error.remedy()))
        .collect();
    let mut items: Vec<String> = errors
        .iter()
        .map(|(cause, remedy)| format!("- **error**: {}\n  - fix: {}\n", text(cause), text(remedy)))
        .collect();
    items.extend(
        all.iter()
            .take(MAX_FINDINGS)
            .map(|(judged, one)| finding(one, judged)),
    );
    items.extend(
        (all.len() > MAX_FINDINGS).then(|| format!("- and {} more\n", all.len() - MAX_FINDINGS)),
    );
    if items.is_empty() {
        String::new()
    } else {
        format!("\n### Findings\n\n{}", items.concat())
    }
}

fn finding(finding: &Finding, judged: &Judged) -> String {
    let (severity, (title, client)) = (
        if finding.severity == Severity::Error {
            "error"
        } else {
            "warning"
        },
        cell_of(judged),
    );
    let notes = [("run", format!("{title} on {}", client.replace('@', " ")))]
        .into_iter()
        .chain(notes_on(finding, judged));
    let notes: String = notes
        .map(|(name, note)| format!("  - {name}: {}\n", text(&note)))
        .collect();
    format!(
        "- **{severity}** `{}`: {}\n{notes}",
        finding.rule,
        text(&finding.message)
    )
}

fn limits(batch: &Batch, replayed: bool) -> String {
    let reports = || {
        batch
            .judged
            .iter()
            .filter(|judged| judged.receipt.is_some())
            .map(|judged| &judged.report)
    };
    if reports().next().is_none() {
        return String::new();
    }
    let mut limits = vec![match reports()
        .map(|report| report.signed_by.as_deref())
        .collect::<Option<BTreeSet<_>>>()
    {
        Some(signers) => format!(
            "Authenticated: signed by {}.",
            Vec::from_iter(signers).join(", ")
        ),
        None => "Not authenticated: no signature was verified.".into(),
    }];
    limits.extend(replayed.then(|| "This is a replay of stored evidence, not a new run.".into()));
    let mut seen = BTreeSet::new();
    limits.extend(
        reports()
            .flat_map(|report| &report.limits)
            .filter(|limit| seen.insert(*limit))
            .cloned(),
    );
    format!(
        "\n### Limits\n\n{}",
        limits
            .iter()
            .map(|limit| format!("- {}\n", text(limit)))
            .collect::<String>()
    )
}

/// Any text as one line that makes no markup, link or table cell.
fn text(text: &str) -> String {
    let mut line = String::new();
    for c in clipped(&legible(text.trim()), 600).chars() {
        // GitHub makes links of bare addresses.
        let joins = c == '.' && line.ends_with("www") || c == '/' && line.ends_with(':');
        match c {
            '\n' => line += "<br>",
            '&' => line += "&amp;",
            '<' => line += "&lt;",
            '>' => line += "&gt;",
            '|' => line += "&#124;",
            _ if joins || "\\`*_[]#~!$".contains(c) => line.extend(['\\', c]),
            _ => line.push(c),
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text_on_one_line() {
        assert_eq!(
            text("<b>|`a`\n# [x](http://h) &lt; *\\\u{1b}"),
            r"&lt;b&gt;&#124;\`a\`<br>\# \[x\](http:\//h) &amp;lt; \*\\\\u{1b}"
        );
    }
}
