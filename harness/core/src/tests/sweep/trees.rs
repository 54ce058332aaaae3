//! The sweep of the observer's rows: no single edit of what a second witness also saw gets past the
//! gate.

use super::edits::{Edit, all_edits};
use crate::format::journal::{Entry, RowIndex};
use crate::format::receipt::Receipt;
use crate::rules::Verdict;
use crate::testing::{in_format_2, judge};

#[test]
fn no_edit_of_a_tree_passes_where_it_has_a_second_witness() {
    let stored = in_format_2("project-codex");
    let sound = &stored.receipt;
    assert_eq!(judge(sound).verdict(), Verdict::Pass);

    let mut tried = 0;
    for edit in all_edits(&stored) {
        if is_of_a_witnessed_fact(sound, &edit)
            && let Some(edited) = edit.apply(sound)
        {
            tried += 1;
            assert_eq!(judge(&edited).verdict(), Verdict::Rejected, "{edit:?}");
        }
    }
    assert!(tried > 20, "{tried}");
}

fn is_of_a_witnessed_fact(sound: &Receipt, edit: &Edit) -> bool {
    let entry = |row: &RowIndex| &sound.rows[*row].entry;
    match edit {
        Edit::Delete(row) => entry(row).tree().is_some(),
        // A request may well be repeated.
        Edit::Duplicate(row) => entry(row).activity().is_some(),
        Edit::SwapWithNext(row) => matches!(entry(row), Entry::Observation(_)),
        Edit::Field(row, change) => {
            let Some(tree) = entry(row).tree() else {
                return false;
            };
            let rows_of_tree = sound
                .rows
                .iter()
                .filter(|row| row.entry.tree() == Some(tree));
            match change.pointer.split('/').nth(1).unwrap() {
                // A number that no other row uses says nothing.
                "tree" => rows_of_tree.count() > 1,
                "kind" | "origin" | "phase" | "argv" => true,
                _ => change.pointer.ends_with("/proxy/host"),
            }
        }
        Edit::Raw(..) | Edit::Inputs(_) | Edit::Sandbox(_) => false,
    }
}
