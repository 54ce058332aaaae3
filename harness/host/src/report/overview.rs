//! Several runs at once, for a terminal: clients side by side, the grid, and the differences of two receipts.

use anstyle::Style;

use super::behaviour::{self, Comparison, Difference};
use super::grid::{Batch, Entry, Mark};
use super::terminal::{BAD, BOLD, DIM, GOOD, UNSURE, paint, table};
use crate::text::{clipped, excerpt};

/// Past this many runs, what went as expected is told briefly.
pub const MANY: usize = 6;

fn style_of(mark: Mark) -> Style {
    match mark {
        Mark::Pass => GOOD,
        Mark::Unsupported => UNSURE,
        _ => BAD,
    }
}

/// Nothing for a few runs on one client, which their own headings tell as well.
pub fn overview(batch: &Batch) -> String {
    let grid = batch.grid();
    if grid.clients.len() < 2 && batch.size() < 4 || grid.rows.is_empty() {
        return String::new();
    }
    let is_telling = |comparison: &&Comparison<'_>| {
        batch.size() <= MANY || grid.rows.len() == 1 || comparison.differs()
    };
    let compared: String = behaviour::comparisons(batch, &grid)
        .iter()
        .filter(is_telling)
        .map(side_by_side)
        .collect();

    let (corner, headings) = grid.headings();
    let mut rows = vec![
        [corner]
            .into_iter()
            .chain(headings)
            .map(|heading| (DIM, heading.to_owned()))
            .collect(),
    ];
    let cell = |entries: &[Entry]| match entries.iter().map(|entry| entry.mark).max() {
        Some(worst) if entries.len() == 1 => (style_of(worst), worst.word().into()),
        Some(worst) => {
            let alike = entries.iter().filter(|entry| entry.mark == worst).count();
            (
                style_of(worst),
                format!("{} ({alike} of {})", worst.word(), entries.len()),
            )
        }
        None => (DIM, "-".into()),
    };
    for (title, cells) in grid.lines() {
        rows.push(
            [(Style::new(), excerpt(title))]
                .into_iter()
                .chain(cells.into_iter().map(cell))
                .collect(),
        );
    }
    format!(
        "{compared}\n{}{}\n",
        table(&rows),
        paint(style_of(batch.worst()), &batch.tally())
    )
}

fn side_by_side(comparison: &Comparison<'_>) -> String {
    let headings = comparison
        .headings
        .iter()
        .map(|heading| (DIM, (*heading).to_owned()));
    let mut rows = vec![
        [(BOLD, excerpt(comparison.title))]
            .into_iter()
            .chain(headings)
            .collect::<Vec<_>>(),
    ];
    let brief = |text: &str| clipped(&excerpt(text), 48);
    for line in &comparison.lines {
        let style = if line.differs() { UNSURE } else { Style::new() };
        let values = line.values.iter().map(|value| {
            value
                .as_deref()
                .map_or((DIM, "-".into()), |v| (style, brief(v)))
        });
        rows.push(
            [(Style::new(), brief(&line.what))]
                .into_iter()
                .chain(values)
                .collect(),
        );
    }
    format!("\n{}", table(&rows))
}

pub fn differences(differences: &[Difference]) -> String {
    let side = |style, sign, value: &Option<String>| {
        paint(
            style,
            &format!(
                "  {sign} {}",
                value.as_deref().map_or("(none)".into(), excerpt)
            ),
        )
    };
    let describe = |Difference { what, old, new }: &Difference| {
        format!(
            "{}\n{}\n{}\n",
            paint(BOLD, &excerpt(what)),
            side(BAD, '-', old),
            side(GOOD, '+', new)
        )
    };
    differences.iter().map(describe).collect()
}
