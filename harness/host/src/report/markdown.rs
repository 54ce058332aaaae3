//! Markdown, as GitHub renders it: the grid, what each run observed, the findings and the limits.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use tenterhook_core::report::{Report, ReportedFinding};
use tenterhook_core::rules::Severity;
use tenterhook_core::util::text::clipped;

use super::audit;
use super::batch::{Batch, MANY, Mark, cell_of};
use super::comparison::{Comparison, comparisons};
use super::escape::legible;
use super::grid::{Grid, GridEntry};
use super::notes::{self, IS_A_REPLAY, Note, notes_on, severity_word};
use crate::report::notes::RunKind;
use crate::run::Judged;

/// How every such file begins.
pub const SIGN: &str = "<!-- tenterhook report -->";
// Together these keep a page well below the 1 MiB that a job's summary may have.
const MAX_FINDINGS: usize = 100;
const MAX_TEXT_CHARACTERS: usize = 600;
/// A comment on a pull request may have 64 KiB.
const MAX_BEHAVIOUR_BYTES: usize = 40_000;
const NAMED_IN_A_LINE: usize = 24;

pub fn page(batch: &Batch, kind: RunKind) -> String {
    let grid = Grid::of(batch);
    let mut page = format!(
        "{SIGN}\n## tenterhook: {}\n\n{}.\n",
        batch.worst().word(),
        batch.tally()
    );
    if let Some(commits) = notes::commits(batch.judged.iter().map(|judged| &judged.report)) {
        page += &format!("{}\n", text(&commits));
    }
    if batch.judged.iter().any(Judged::is_an_audit) {
        page += &audit::Table::of(batch).map_or(String::new(), |table| audit_table(&table));
        return page + &findings(batch) + &behaviours(batch) + &limits(batch, kind);
    }
    if !grid.rows.is_empty() {
        page += &grid_table(&grid);
    }
    let observations = observations(batch, &grid);
    for comparison in &observations {
        if observations.len() <= MANY || comparison.differs() {
            page += &comparison_table(comparison);
        }
    }
    page + &findings(batch) + &limits(batch, kind)
}

/// With a few runs on one client there is nothing to compare, and each has a table of its own.
fn observations<'a>(batch: &Batch, grid: &'a Grid) -> Vec<Comparison<'a>> {
    if grid.headings.len() != 1 || batch.size() > MANY {
        return comparisons(batch, grid);
    }
    let mut each_alone = Vec::new();
    for row in &grid.rows {
        let alone = Comparison::of_row(batch, grid, row);
        if !alone.lines.is_empty() {
            each_alone.push(Comparison {
                headings: vec!["observed"],
                ..alone
            });
        }
    }
    each_alone
}

fn audit_table(audits: &audit::Table) -> String {
    let headings = [&["verdict"], &audits.headings[..]].concat();
    let mut table = table_head("", &headings);
    for row in &audits.rows {
        let cells = row.cells.iter().map(|cell| text(&cell.replace('@', " ")));
        table += &table_row(&row.title, [badge(row.mark)].into_iter().chain(cells));
    }
    table
}

/// What each audited plugin did, the worst first, as far as there is room.
fn behaviours(batch: &Batch) -> String {
    let mut audits = Vec::from_iter(batch.judged.iter().filter(|run| run.is_an_audit()));
    audits.sort_by_key(|run| Reverse(Mark::of(run)));
    let mut page = String::new();
    for judged in audits {
        let mut section = format!("\n### {}\n\n", text(&run_name(judged)));
        for block in audit::blocks(&judged.report, NAMED_IN_A_LINE) {
            section += &format!("- **{}** {}\n", text(&block.title), text(&block.detail));
            for line in block.lines {
                section += &format!("  - {} {}\n", line.label, text(&line.text));
            }
        }
        if page.len() + section.len() > MAX_BEHAVIOUR_BYTES {
            return page + "\nThe HTML report and the JSON have the rest.\n";
        }
        page += &section;
    }
    page
}

/// GitHub would take `NAME@VERSION` for an address.
fn run_name(judged: &Judged) -> String {
    let cell = cell_of(judged);
    format!("{} on {}", cell.title, cell.client.replace('@', " "))
}

fn grid_table(grid: &Grid) -> String {
    let mut table = table_head(&grid.corner, &grid.headings);
    for row in &grid.rows {
        table += &table_row(&row.title, row.cells.iter().map(|entries| badges(entries)));
    }
    table
}

fn badges(entries: &[GridEntry]) -> String {
    let badges: Vec<String> = entries.iter().map(|entry| badge(entry.mark)).collect();
    badges.join(", ")
}

fn badge(mark: Mark) -> String {
    if mark == Mark::Pass {
        mark.word().into()
    } else {
        format!("**{}**", mark.word())
    }
}

fn comparison_table(comparison: &Comparison<'_>) -> String {
    let mut table = table_head(comparison.title, &comparison.headings);
    for line in &comparison.lines {
        let values = line
            .values
            .iter()
            .map(|value| text(value.as_deref().unwrap_or("-")));
        table += &table_row(&line.name, values);
    }
    for remark in &comparison.remarks {
        table += &format!("\n**{}**\n\n", text(&remark.about));
        for line in &remark.lines {
            table += &format!("- {}\n", text(line));
        }
    }
    table
}

fn table_head(corner: &str, headings: &[impl AsRef<str>]) -> String {
    let head = table_row(
        corner,
        headings.iter().map(|heading| text(heading.as_ref())),
    );
    format!("\n{head}{}|\n", "|---".repeat(headings.len() + 1))
}

/// `title` is plain text, and `cells` are Markdown.
fn table_row(title: &str, cells: impl Iterator<Item = String>) -> String {
    let mut row = vec![text(title)];
    row.extend(cells);
    format!("| {} |\n", row.join(" | "))
}

fn findings(batch: &Batch) -> String {
    let errors = batch.broken.iter().map(|broken| &broken.error);
    let errors: BTreeSet<_> = errors
        .map(|error| (error.to_string(), error.remedy()))
        .collect();
    let mut list = String::new();
    for (cause, remedy) in errors {
        list += &format!("- **error**: {}\n  - fix: {}\n", text(&cause), text(remedy));
    }

    let mut all = Vec::new();
    for judged in &batch.judged {
        all.extend(
            judged
                .report
                .findings
                .iter()
                .map(|finding| (finding, judged)),
        );
    }
    all.sort_by_key(|(finding, _)| finding.severity != Severity::Error);
    for (finding, judged) in all.iter().take(MAX_FINDINGS) {
        list += &finding_item(finding, judged);
    }
    if all.len() > MAX_FINDINGS {
        list += &format!("- and {} more\n", all.len() - MAX_FINDINGS);
    }
    if list.is_empty() {
        list
    } else {
        format!("\n### Findings\n\n{list}")
    }
}

fn finding_item(finding: &ReportedFinding, judged: &Judged) -> String {
    let run = Note::new("run", run_name(judged));
    let mut item = format!(
        "- **{}** `{}`: {}\n",
        severity_word(finding),
        finding.rule,
        text(&finding.message)
    );
    for note in std::iter::once(run).chain(notes_on(finding, judged)) {
        item += &format!("  - {}: {}\n", note.label, text(&note.text));
    }
    item
}

fn limits(batch: &Batch, kind: RunKind) -> String {
    let with_receipts = batch
        .judged
        .iter()
        .filter(|judged| judged.receipt.is_some());
    let reports: Vec<&Report> = with_receipts.map(|judged| &judged.report).collect();
    if reports.is_empty() {
        return String::new();
    }
    let authorship = notes::authorship(notes::signers(reports.iter().copied()).as_deref());
    let mut limits = vec![authorship.as_str()];
    if kind == RunKind::Replayed {
        limits.push(IS_A_REPLAY);
    }
    limits.extend(notes::distinct(
        reports.iter().flat_map(|report| &report.limits),
    ));
    let list: String = limits
        .iter()
        .map(|limit| format!("- {}\n", text(limit)))
        .collect();
    format!("\n### Limits\n\n{list}")
}

/// Any text as one line that makes no markup, link or table cell.
pub fn text(text: &str) -> String {
    let mut line = String::new();
    for c in clipped(&legible(text.trim()), MAX_TEXT_CHARACTERS).chars() {
        // GitHub makes links of bare addresses.
        let makes_a_link = (c == '.' && line.ends_with("www")) || (c == '/' && line.ends_with(':'));
        match c {
            '\n' => line += "<br>",
            '&' => line += "&amp;",
            '<' => line += "&lt;",
            '>' => line += "&gt;",
            '|' => line += "&#124;",
            _ if makes_a_link || "\\`*_[]#~!$".contains(c) => line.extend(['\\', c]),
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
