//! Several runs at once, for a terminal: clients side by side, the grid, and the differences
//! between two receipts.

use anstyle::Style;
use tenterhook_core::util::text::{clipped, excerpt, printable};

use super::audit;
use super::batch::{Batch, MANY, Mark};
use super::behaviour::Difference;
use super::comparison::{Comparison, comparisons};
use super::grid::{Grid, GridEntry, GridRow};
use super::style::{
    BAD, BOLD, DIM, GOOD, PLAIN, Styled, UNSURE, headings, paint, plain, styled, table,
};

/// Fewer runs on one client are told as well by their own headings.
const MIN_RUNS_FOR_A_GRID: usize = 4;
const MAX_CELL_CHARACTERS: usize = 48;

pub fn style_of(mark: Mark) -> Style {
    match mark {
        Mark::Pass => GOOD,
        Mark::Unsupported => UNSURE,
        Mark::Fail | Mark::Rejected | Mark::Missing | Mark::Error => BAD,
    }
}

pub fn overview(batch: &Batch) -> String {
    let tally = paint(style_of(batch.worst()), &batch.tally());
    if let Some(audits) = audit::Table::of(batch) {
        return format!("\n{}{tally}\n", audit_table(&audits));
    }
    let grid = Grid::of(batch);
    let is_small = grid.headings.len() < 2 && batch.size() < MIN_RUNS_FOR_A_GRID;
    if is_small || grid.rows.is_empty() {
        return String::new();
    }
    let has_room_for_all = batch.size() <= MANY || grid.rows.len() == 1;
    let comparisons = comparisons(batch, &grid);

    // With one subject, its verdicts are one more line of its table.
    if let ([comparison], [row]) = (comparisons.as_slice(), grid.rows.as_slice())
        && comparison.headings == grid.headings
    {
        let mut rows = side_by_side(comparison);
        rows.push(grid_row("verdict", row));
        return format!("\n{}{}{tally}\n", table(&rows), remarks(comparison));
    }
    let mut text = String::new();
    for comparison in &comparisons {
        if has_room_for_all || comparison.differs() {
            text += &format!(
                "\n{}{}",
                table(&side_by_side(comparison)),
                remarks(comparison)
            );
        }
    }
    format!("{text}\n{}{tally}\n", grid_table(&grid))
}

fn remarks(comparison: &Comparison<'_>) -> String {
    let mut text = String::new();
    for remark in &comparison.remarks {
        text += &format!("\n  {}\n", paint(BOLD, &excerpt(&remark.about)));
        for line in &remark.lines {
            text += &format!("    {}\n", printable(line));
        }
    }
    if text.is_empty() { text } else { text + "\n" }
}

fn audit_table(audits: &audit::Table) -> String {
    let mut rows = vec![headings(
        ["", ""].into_iter().chain(audits.headings.clone()),
    )];
    for row in &audits.rows {
        let mut cells = vec![styled(style_of(row.mark), row.mark.word())];
        let texts = [&row.title].into_iter().chain(&row.cells);
        cells.extend(texts.map(|text| plain(shortened(text))));
        rows.push(cells);
    }
    table(&rows)
}

fn grid_table(grid: &Grid) -> String {
    let titles = std::iter::once(&grid.corner).chain(&grid.headings);
    let mut rows = vec![headings(titles.map(String::as_str))];
    rows.extend(grid.rows.iter().map(|row| grid_row(&row.title, row)));
    table(&rows)
}

fn grid_row(title: &str, row: &GridRow) -> Vec<Styled> {
    let mut cells = vec![plain(excerpt(title))];
    cells.extend(row.cells.iter().map(|entries| grid_cell(entries)));
    cells
}

fn grid_cell(entries: &[GridEntry]) -> Styled {
    let Some(worst) = entries.iter().map(|entry| entry.mark).max() else {
        return styled(DIM, "-");
    };
    if entries.len() == 1 {
        return styled(style_of(worst), worst.word());
    }
    let alike = entries.iter().filter(|entry| entry.mark == worst).count();
    styled(
        style_of(worst),
        format!("{} ({alike} of {})", worst.word(), entries.len()),
    )
}

fn side_by_side(comparison: &Comparison<'_>) -> Vec<Vec<Styled>> {
    let mut head = vec![styled(BOLD, excerpt(comparison.title))];
    head.extend(headings(comparison.headings.iter().copied()));
    let mut rows = vec![head];
    for line in &comparison.lines {
        let style = if line.differs() { UNSURE } else { PLAIN };
        let mut cells = vec![plain(shortened(&line.name))];
        for value in &line.values {
            cells.push(match value {
                Some(value) => styled(style, shortened(value)),
                None => styled(DIM, "-"),
            });
        }
        rows.push(cells);
    }
    rows
}

fn shortened(text: &str) -> String {
    clipped(&excerpt(text), MAX_CELL_CHARACTERS)
}

pub fn differences(differences: &[Difference]) -> String {
    let mut text = String::new();
    for Difference { what, old, new } in differences {
        text += &format!("{}\n", paint(BOLD, &excerpt(what)));
        for (style, sign, value) in [(BAD, '-', old), (GOOD, '+', new)] {
            let value = excerpt(value.as_deref().unwrap_or("(none)"));
            text += &format!("{}\n", paint(style, &format!("  {sign} {value}")));
        }
    }
    text
}
