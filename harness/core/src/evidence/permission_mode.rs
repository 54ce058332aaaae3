//! The client's permission mode, which must be the planned one for a run to show what it claims.
//!
//! Where the witnesses differ on it, the run is rejected here. Where they agree on another mode,
//! `verdict` fails it.

use super::breach::Breach;
use super::facts::{Facts, MAX_CITED_ROWS};
use crate::client::Cited;
use crate::format::journal::RowIndex;
use crate::hook::Role;
use crate::rules::Rejections;

pub(super) fn check(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    if let Some(other) = other_mode(facts)
        && !other.is_agreed
    {
        rejections.add(Breach::ModesDisagree { mode: other.mode }, other.rows);
    }
}

/// A permission mode that the run does not account for, as far as the witnesses give it.
pub struct OtherMode {
    /// Empty where a witness that must give the mode gives none.
    pub mode: String,
    pub rows: Vec<RowIndex>,
    /// Whether no witness gives a planned mode.
    pub is_agreed: bool,
}

/// `None` if every witness gives a planned mode.
pub fn other_mode(facts: &Facts<'_>) -> Option<OtherMode> {
    let mut modes = modes_given(facts);
    let witnesses = modes.len();
    modes.retain(|mode| !is_planned(facts, mode));
    let rows = modes.iter().map(|mode| mode.row);
    Some(OtherMode {
        mode: modes.first()?.fact.into(),
        rows: rows.take(MAX_CITED_ROWS).collect(),
        is_agreed: modes.len() == witnesses,
    })
}

/// The scenario's own mode, or one that this process was led to in this step or an earlier one.
fn is_planned(facts: &Facts<'_>, given: &Cited<&str>) -> bool {
    if given.fact == facts.spec.scenario.file.mode.word() {
        return true;
    }
    let timeline = &facts.timeline;
    facts.frames.mode_changes.iter().any(|change| {
        change.fact == given.fact
            && timeline.phase_of[change.row] <= timeline.phase_of[given.row]
            && timeline.process_at(change.row) == timeline.process_at(given.row)
    })
}

/// The mode in each frame and each hook's input that gives it, or should.
fn modes_given<'f>(facts: &'f Facts<'_>) -> Vec<Cited<&'f str>> {
    let mut modes = Vec::new();
    for mode in &facts.frames.modes {
        modes.push(Cited::new(mode.row, mode.fact.as_str()));
    }
    for input in facts.hook_inputs() {
        let mode = input.fact.permission_mode();
        let must_give_it = facts.spec.client.inputs.names_the_mode
            && facts.spec.role_of(facts.spec.event_of(input.fact)) == Role::GatesPrompt;
        if mode.is_some() || must_give_it {
            modes.push(Cited::new(input.row, mode.unwrap_or_default()));
        }
    }
    modes
}
