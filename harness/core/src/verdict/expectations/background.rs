//! When each async hook under test was running. While one runs, it may yet write any file.

use std::ops::Range;

use crate::evidence::{Facts, HookRun, RunEnding};
use crate::format::journal::{Entry, RowIndex};

pub struct BackgroundRun<'f, 'a> {
    pub run: &'f HookRun<'a>,
    /// The rows that were written while it ran.
    pub rows: Range<RowIndex>,
}

pub fn background_runs<'f, 'a>(facts: &'f Facts<'a>) -> Vec<BackgroundRun<'f, 'a>> {
    let mut found = Vec::new();
    for run in &facts.runs {
        if run.is_under_test() && run.is_async() {
            let rows = run.first_row()..end_of(facts, run);
            found.push(BackgroundRun { run, rows });
        }
    }
    found
}

fn end_of(facts: &Facts<'_>, run: &HookRun<'_>) -> RowIndex {
    let timeline = &facts.timeline;
    if run.ending == RunEnding::Unfinished {
        // Its client is gone once the next one starts.
        let mut starts = timeline.processes.iter().map(|process| process.start);
        let next_start = starts.find(|start| *start > run.first_row());
        return next_start.unwrap_or(timeline.rows.len());
    }
    // The client may tell of the end a turn later, so the recorder's word comes first.
    let mut last = run.first_row();
    for &row in &run.rows {
        if matches!(timeline.entry(row), Entry::HookEnd(_)) {
            return row;
        }
        last = last.max(row);
    }
    last
}
