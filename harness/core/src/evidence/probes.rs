//! Checks on probes: the blocker stopped each, and no model was used.
//!
//! Some of these can go wrong in two ways. Where one witness alone tells of it, the run is rejected
//! here. Where they agree, `verdict` fails it, from the same functions.

use super::breach::{Breach, ModelUse};
use super::facts::{Facts, MAX_CITED_ROWS, part_in_phase};
use super::synthetic;
use crate::client::PhaseIndex;
use crate::format::journal::{Entry, RowIndex};
use crate::hook::marker::BLOCKER;
use crate::hook::{HookForm, Role};
use crate::rules::Rejections;

const MAX_SIGNS_NAMED: usize = 5;

pub(super) fn check(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    for phase in facts.timeline.phases_ended() {
        if must_use_no_model(facts, phase) {
            check_no_model_use(facts, phase, rejections);
        }
        if facts.spec.is_synthetic {
            synthetic::check_phase(facts, phase, rejections);
        }
    }
    if facts.spec.is_synthetic {
        synthetic::check_whole_run(facts, rejections);
    }
}

pub fn must_use_no_model(facts: &Facts<'_>, phase: PhaseIndex) -> bool {
    // A user's hook may ask a model at any time. The synthetic plugin's never does.
    facts.is_probe(phase) || (facts.spec.is_synthetic && facts.turn(phase).is_none())
}

fn check_no_model_use(facts: &Facts<'_>, phase: PhaseIndex, rejections: &mut Rejections<Breach>) {
    let seen = model_use(facts, phase);
    let mut entries = facts.timeline.entries_of(phase);
    let first_part = entries.find(|(_, entry)| matches!(entry, Entry::Part { .. }));
    let request_arrived = seen.as_ref().is_some_and(|seen| seen.what.request_arrived);
    if let Some((row, _)) = first_part
        && !request_arrived
    {
        rejections.add(Breach::StrayPart, [row]);
    }
    match seen {
        // The run then fails, and a blocker that did not run is part of that.
        Some(seen) if seen.is_agreed => return,
        Some(seen) => rejections.add(Breach::UnconfirmedModelUse(seen.what), seen.rows),
        None => {}
    }
    if let Some(count) = wrong_blocker_count(facts, phase) {
        let breach = Breach::BlockerRuns {
            step: facts.label(phase).into(),
            count,
        };
        rejections.add(breach, [facts.first_row(phase)]);
    }
}

/// The signs of a model in one phase, and the rows that show them.
pub struct SeenModelUse {
    pub what: ModelUse,
    pub rows: Vec<RowIndex>,
    /// Whether both witnesses tell of it: the guest, which got a request, and the client.
    pub is_agreed: bool,
}

pub fn model_use(facts: &Facts<'_>, phase: PhaseIndex) -> Option<SeenModelUse> {
    let timeline = &facts.timeline;
    let requests = timeline
        .entries_of(phase)
        .filter(|(_, entry)| entry.is_model_request());
    let mut rows: Vec<RowIndex> = requests.map(|(row, _)| row).collect();
    let request_arrived = !rows.is_empty();
    let signs = part_in_phase(&facts.frames.model_signs, phase, |sign| {
        timeline.phase_of[sign.row]
    });
    if !request_arrived && signs.is_empty() {
        return None;
    }
    rows.extend(signs.iter().map(|sign| sign.row));
    rows.truncate(MAX_CITED_ROWS);

    // A `prompt` hook asks a model by its nature, and the client's frames do not tell of it.
    let is_explained = !signs.is_empty() || facts.spec.has_hook_of_form(HookForm::Model);
    let what = ModelUse {
        step: facts.label(phase).into(),
        request_arrived,
        signs: signs
            .iter()
            .take(MAX_SIGNS_NAMED)
            .map(|sign| sign.fact.clone())
            .collect(),
    };
    Some(SeenModelUse {
        what,
        rows,
        is_agreed: request_arrived && is_explained,
    })
}

/// How often the blocker ran in this phase, unless that is right: once for a probe, else never.
pub fn wrong_blocker_count(facts: &Facts<'_>, phase: PhaseIndex) -> Option<usize> {
    let runs = facts.runs_in(phase).iter();
    let count = runs
        .filter(|run| run.marker == Some(BLOCKER) && run.role == Role::GatesPrompt)
        .count();
    let expected = if facts.is_probe(phase) { 1 } else { 0 };
    (count != expected).then_some(count)
}
