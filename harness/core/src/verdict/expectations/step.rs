//! One step whose expectations are being judged, and the runs under test that it caused.

use super::background::BackgroundRun;
use crate::client::PhaseIndex;
use crate::evidence::{Facts, HookRun};
use crate::hook::Role;
use crate::verdict::diagnosis::refusal;

pub struct JudgedStep<'f, 'a> {
    pub facts: &'f Facts<'a>,
    pub phase: PhaseIndex,
    pub runs: Vec<&'f HookRun<'a>>,
    /// Those of the whole run, since an earlier step's may still be going.
    pub background: &'f [BackgroundRun<'f, 'a>],
}

impl<'f, 'a> JudgedStep<'f, 'a> {
    pub fn new(
        facts: &'f Facts<'a>,
        phase: PhaseIndex,
        background: &'f [BackgroundRun<'f, 'a>],
    ) -> Self {
        Self {
            facts,
            phase,
            runs: facts.own_runs(phase),
            background,
        }
    }

    pub fn runs_with(
        &self,
        has_role: impl Fn(Role) -> bool,
    ) -> impl Iterator<Item = &'f HookRun<'a>> {
        self.runs
            .iter()
            .copied()
            .filter(move |run| has_role(run.role))
    }

    /// The reasons for which hooks with such a role refused.
    pub fn refusals(&self, has_role: impl Fn(Role) -> bool) -> Vec<String> {
        let reasons = self
            .runs_with(has_role)
            .filter_map(|run| refusal(self.facts, run));
        reasons.map(String::from).collect()
    }

    /// The reasons for which they refused, or asked the client to halt.
    pub fn reasons_to_stop(&self, has_role: impl Fn(Role) -> bool + Copy) -> Vec<String> {
        let mut reasons = self.refusals(has_role);
        reasons.extend(
            self.runs_with(has_role)
                .filter_map(|run| run.answer.halt.clone()),
        );
        reasons
    }
}
