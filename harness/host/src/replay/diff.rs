//! The command `diff`: what differs in behaviour between two receipts.

use std::path::Path;

use tenterhook_core::rules::Verdict;

use super::stored::StoredReceipts;
use crate::error::{Error, Result};
use crate::report::behaviour::{self, Difference};
use crate::report::shell_word;
use crate::run::Judged;

pub enum Comparison {
    Compared {
        /// The old run and the new.
        runs: Box<[Judged; 2]>,
        differences: Vec<Difference>,
    },
    /// These receipts, one or both, are rejected, so they show no behaviour to compare.
    Rejected(Vec<Judged>),
}

pub fn diff(old: &Path, new: &Path, signers: Option<&Path>) -> Result<Comparison> {
    let old = replay_only(old, signers)?;
    let new = replay_only(new, signers)?;
    if is_rejected(&old) || is_rejected(&new) {
        let rejected = [old, new].into_iter().filter(is_rejected);
        return Ok(Comparison::Rejected(rejected.collect()));
    }
    Ok(Comparison::Compared {
        differences: behaviour::differences(&old.report, &new.report),
        runs: Box::new([old, new]),
    })
}

fn is_rejected(judged: &Judged) -> bool {
    judged.report.verdict == Verdict::Rejected
}

/// The verdict on the one receipt at a path, which it then goes by.
fn replay_only(path: &Path, signers: Option<&Path>) -> Result<Judged> {
    let stored = StoredReceipts::find(&[path], signers)?;
    let found = stored.paths();
    if found.len() > 1 {
        return Err(Error::input(
            format!("{} holds {} receipts", path.display(), found.len()),
            format!("name one of them, such as {}", shell_word(found[0])),
        ));
    }
    Ok(Judged {
        receipt: Some(path.into()),
        ..stored.replay_first()?.judged
    })
}
