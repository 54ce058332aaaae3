//! The steps and rows that a run takes: those for its client, and with `--only` fewer still.

use std::collections::BTreeSet;

use serde_json::json;

use super::checked::{Action, Scenario, Step, applies_to};
use super::file::Act;
use super::guard::inline_rows;
use crate::format::guard::GuardRow;
use crate::format::inputs::Inputs;
use crate::util::json::Lenient;

impl Scenario {
    pub fn takes_row(&self, row: &GuardRow, client: &str, only: Option<&str>) -> bool {
        let table = self.file.guard.get(row.table);
        table.is_some_and(|table| applies_to(table.client.as_deref(), client))
            && only.is_none_or(|text| row.holds(text))
    }

    /// Whether the stored rows are this scenario's, as far as its text can tell.
    pub fn agrees_with_rows(&self, inputs: &Inputs) -> bool {
        let takes =
            |row: &GuardRow| self.takes_row(row, &inputs.pin.client, inputs.only.as_deref());
        let stored = inputs.guard_rows.iter();
        let inline = stored.filter(|row| row.line.is_none() && row.spelling_of.is_none());
        inputs.guard_rows.iter().all(takes)
            && inline
                .cloned()
                .eq(inline_rows(&self.file.guard).filter(takes))
    }

    /// The places of the steps that the run takes.
    pub fn steps_taken(&self, inputs: &Inputs) -> BTreeSet<usize> {
        let steps = Vec::from_iter(self.steps_for(&inputs.pin.client));
        let Some(text) = &inputs.only else {
            return steps.iter().map(|step| step.index).collect();
        };
        // From the end, since a step is needed only by what follows it. The tables come last.
        let mut taken = BTreeSet::new();
        let mut needs_a_conversation = false;
        for step in steps.into_iter().rev() {
            let is_followed = !taken.is_empty() || !inputs.guard_rows.is_empty();
            let is_needed = (is_followed && step.prepares())
                || (needs_a_conversation && step.action.prompts_the_model());
            if is_needed || step.holds(text) {
                taken.insert(step.index);
                needs_a_conversation &= !step.action.prompts_the_model();
                needs_a_conversation |=
                    matches!(step.action, Action::Do(Act::Resume | Act::Compact));
            }
        }
        taken
    }
}

impl Step {
    /// In any of its values.
    pub fn holds(&self, text: &str) -> bool {
        let values = json!(self.written);
        values.strings().iter().any(|value| value.contains(text))
    }

    /// Whether it is there for the sake of later steps.
    fn prepares(&self) -> bool {
        self.written.expect.is_empty() || matches!(self.action, Action::Do(_) | Action::Update(_))
    }
}
