//! The gate's result, before it has any words.

use schemars::JsonSchema;
use serde::Serialize;

use super::interruption;
use crate::client::PhaseIndex;
use crate::evidence::{Breach, Facts};
use crate::format::Format;
use crate::rules::{Rejections, Verdict};
use crate::verdict::{self, Audit, Finding, HookHealth, TrialResult, Weight};

#[derive(Clone, Debug, Default)]
pub struct Judgement {
    pub rejections: Rejections<Breach>,
    pub findings: Vec<Finding>,
    /// How many more there were, which the user allowed.
    pub dropped: usize,
    /// From `check`'s first run: each declared hook, as it was found.
    pub hooks: Vec<HookHealth>,
    pub trials: Vec<TrialResult>,
    pub audit: Option<Audit>,
    pub probes: Vec<Probe>,
    pub(super) faults_stand_alone: bool,
}

/// Whose hooks ran on a probe, or in a step that has a name.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Probe {
    /// As the scenario names it.
    pub name: String,
    /// A build's name, `absent`, `refused`, `crashed`, `mixed` or `unattributed`.
    pub observed: String,
}

impl Probe {
    /// What was observed in this phase, if it is a probe or a named step.
    pub(crate) fn of_phase(facts: &Facts<'_>, phase: PhaseIndex) -> Option<Self> {
        let name = facts.step(phase)?.observation()?;
        Some(Self {
            name: name.into(),
            observed: verdict::observed(facts, phase).as_str().into(),
        })
    }
}

impl Judgement {
    /// Adds to these rejections what the rules make of the facts.
    pub fn of_facts(facts: &Facts<'_>, rejections: Rejections<Breach>) -> Self {
        let assessment = verdict::assess(facts);
        let phases = facts.timeline.phases_ended();
        let mut judgement = Self {
            rejections,
            findings: assessment.findings,
            dropped: assessment.dropped,
            hooks: assessment.hooks,
            trials: assessment.trials,
            audit: assessment.audit,
            probes: phases
                .filter_map(|phase| Probe::of_phase(facts, phase))
                .collect(),
            faults_stand_alone: facts.spec.format >= Format::V2
                && facts.spec.inputs.has_findings_that_stand_alone(),
        };
        judgement.drop_rules_newer_than(facts.spec.format);
        interruption::drop_consequences(facts, &mut judgement);
        judgement
    }

    /// Bad evidence outranks all else, since no finding can then be relied on.
    pub fn verdict(&self) -> Verdict {
        if !self.rejections.is_empty() {
            return Verdict::Rejected;
        }
        self.verdict_of_findings()
    }

    /// `Unsupported` outranks `Fail`, which outranks `Pass`: the order in which they are declared.
    pub(super) fn verdict_of_findings(&self) -> Verdict {
        let mut weights = self.findings.iter().map(|finding| finding.weight);
        if self.faults_stand_alone && weights.any(|weight| weight == Weight::Failure) {
            return Verdict::Fail;
        }
        let verdicts = self.findings.iter().map(|finding| finding.weight.verdict());
        verdicts.max().unwrap_or(Verdict::Pass)
    }

    fn drop_rules_newer_than(&mut self, format: Format) {
        self.rejections
            .retain(|rejection| rejection.breach.rule().applies_to(format));
        self.findings
            .retain(|finding| finding.problem.rule().applies_to(format));
    }
}
