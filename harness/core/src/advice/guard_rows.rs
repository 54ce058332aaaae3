//! Words for the rows of guard tables that were missed.

use super::words::Advice;
use crate::format::guard::{Decision, GuardedTool};
use crate::util::text::{clipped, count};
use crate::verdict::{MissedRow, MissedRows};

const MAX_INPUT_CHARACTERS: usize = 200;

pub(super) fn of_missed(missed: &MissedRows) -> Advice {
    let first = &missed.rows[0];
    let what = if first.row.spelling_of.is_some() {
        let total = missed.rows.iter().map(|row| row.spellings).sum();
        format!(
            "{} of {}",
            count(total, "other spelling"),
            count(missed.rows.len(), "command")
        )
    } else if missed.rows.len() == 1 {
        return Advice::new(of_difference(
            &named(first),
            missed.expected,
            missed.observed,
        ));
    } else {
        count(missed.rows.len(), "row")
    };
    Advice {
        alike: missed.rows.iter().map(listed).collect(),
        ..Advice::new(of_difference(&what, missed.expected, missed.observed))
    }
}

pub fn of_difference(what: &str, expected: Decision, observed: Decision) -> String {
    let wish = match expected {
        Decision::Deny => "refused",
        Decision::Ask => "sent to the user",
        Decision::Allow | Decision::Crashed => "let through",
    };
    let happened = match observed {
        Decision::Deny => "a hook refused",
        Decision::Ask => "a hook asked the user",
        Decision::Allow => "nothing stood in the way",
        Decision::Crashed => "a hook failed before it could decide",
    };
    format!("expected {what} to be {wish}, but {happened}")
}

pub(super) fn of_unguarded(tool: GuardedTool) -> Advice {
    Advice::new(format!(
        "no hook saw any `{}` row, so the table shows nothing",
        tool.word()
    ))
    .fix("declare a hook that gates this tool, or correct the table's `tool`")
}

/// On one line, since a line feed or a tab may be all that sets a spelling apart.
pub fn quoted(input: &str) -> String {
    let line = input.replace('\n', "\\n").replace('\t', "\\t");
    format!("`{}`", clipped(&line, MAX_INPUT_CHARACTERS))
}

fn named(missed: &MissedRow) -> String {
    match missed.file.as_ref().zip(missed.row.line) {
        Some((file, line)) => format!("{} ({file}:{line})", quoted(&missed.row.input)),
        None => quoted(&missed.row.input),
    }
}

fn listed(missed: &MissedRow) -> String {
    let line = format!("row {}: {}", missed.place + 1, named(missed));
    match &missed.row.spelling_of {
        Some(written) if missed.spellings > 1 => {
            format!(
                "{line}, the shortest of {} for {}",
                missed.spellings,
                quoted(written)
            )
        }
        Some(written) => format!("{line}, for {}", quoted(written)),
        None => line,
    }
}
