//! The command `show`: one receipt, or one step or row of it, told at length.

use std::path::Path;

use tenterhook_core::replay;
use tenterhook_core::report::StepOrRow;
use tenterhook_core::util::text::count;

use super::stored::StoredReceipts;
use crate::builtin;
use crate::error::{Error, Result};
use crate::report::shell_word;
use crate::run::Judged;

/// The verdict, with as much of its story as was asked for.
pub fn show(path: &Path, step_or_row: Option<StepOrRow>) -> Result<Judged> {
    let stored = StoredReceipts::find(&[path], None)?;
    if let several @ [first, _, ..] = &stored.paths()[..] {
        return Err(Error::input(
            format!(
                "{} holds {}",
                path.display(),
                count(several.len(), "receipt")
            ),
            format!("name one of them, such as {}", shell_word(first)),
        ));
    }
    let run = stored.replay_first()?;
    let mut judged = run.judged;
    judged.story = replay::story(&run.receipt, builtin::released());
    let Some(step_or_row) = step_or_row else {
        // A table may have thousands of rows.
        judged.story.retain(|account| !account.is_a_row_that_held);
        return Ok(judged);
    };
    judged
        .story
        .retain(|account| account.step_or_row == Some(step_or_row));
    if judged.story.is_empty() {
        let (kind, number) = step_or_row.kind_and_number();
        return Err(Error::input(
            format!("this run did not take a {kind} {number}"),
            format!(
                "`tenterhook show {}` has all that it took",
                shell_word(path)
            ),
        ));
    }
    Ok(judged)
}
