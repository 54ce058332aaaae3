//! One control, and how to tell whether the gate caught it.

use schemars::JsonSchema;
use serde::Serialize;

use super::sound::SoundReceipt;
use crate::format::inputs::Purpose;
use crate::format::receipt::Receipt;
use crate::gate::Judgement;
use crate::rules::{Group, Rule, Verdict};
use crate::verdict::{Allowance, Problem, Weight, is_told_already};

/// Makes a corrupted copy, or gives `None` if the receipt holds nothing to corrupt in this way.
pub type Corrupt = fn(&SoundReceipt<'_>) -> Option<Receipt>;

/// A corruption, and the rule that must catch it.
pub struct Control {
    pub name: &'static str,
    pub rule: Rule,
    /// What its rule makes of it. `Pass` stands for a warning.
    pub earns: Verdict,
    corrupt: Corrupt,
}

/// What came of one control on one receipt.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ControlResult {
    pub name: &'static str,
    pub rule: &'static str,
    pub outcome: Outcome,
    /// The verdict on the corrupted receipt. Null where the control does not apply.
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Caught,
    Missed,
    /// The receipt holds nothing to corrupt in this way. It never counts as caught.
    NotApplicable,
}

/// A corruption that leaves the evidence incomplete or at odds with itself.
pub const fn rejected(name: &'static str, rule: Rule, corrupt: Corrupt) -> Control {
    Control::new(name, rule, Verdict::Rejected, corrupt)
}

/// A corruption after which the witnesses agree on something bad.
pub const fn failed(name: &'static str, rule: Rule, corrupt: Corrupt) -> Control {
    Control::new(name, rule, Verdict::Fail, corrupt)
}

/// A corruption that only earns a warning.
pub const fn warned(name: &'static str, rule: Rule, corrupt: Corrupt) -> Control {
    Control::new(name, rule, Verdict::Pass, corrupt)
}

/// A corruption after which the run shows nothing about the plugin, for good or ill.
pub const fn unsupported(name: &'static str, rule: Rule, corrupt: Corrupt) -> Control {
    Control::new(name, rule, Verdict::Unsupported, corrupt)
}

impl Control {
    const fn new(name: &'static str, rule: Rule, earns: Verdict, corrupt: Corrupt) -> Self {
        Self {
            name,
            rule,
            earns,
            corrupt,
        }
    }

    pub fn try_on(&self, sound: &SoundReceipt<'_>) -> ControlResult {
        let mut result = ControlResult {
            name: self.name,
            rule: self.rule.id(),
            outcome: Outcome::NotApplicable,
            verdict: None,
        };
        if is_in_force(self.rule, sound)
            && let Some(corrupted) = (self.corrupt)(sound)
        {
            let judgement = sound.gate.judge(&corrupted);
            result.verdict = Some(judgement.verdict());
            result.outcome = if self.is_caught(sound.judgement, &judgement) {
                Outcome::Caught
            } else {
                Outcome::Missed
            };
        }
        result
    }

    /// Whether the control's own rule has something against the corrupted receipt that it does not
    /// have against the sound one.
    pub(super) fn is_caught(&self, sound: &Judgement, corrupted: &Judgement) -> bool {
        // A sound receipt has no breach, so any breach is new.
        let mut rejections = corrupted.rejections.iter();
        if rejections.any(|rejection| rejection.breach.rule() == self.rule) {
            return true;
        }
        // Problems are compared, and not whole findings, since a corruption moves the rows.
        let before = self.problems_that_count(sound);
        let after = self.problems_that_count(corrupted);
        after
            .iter()
            .any(|problem| count(&after, problem) > count(&before, problem))
    }

    /// A warning counts only for a control that is meant to earn no more.
    fn problems_that_count<'j>(&self, judgement: &'j Judgement) -> Vec<&'j Problem> {
        let findings = judgement.findings.iter();
        findings
            .filter(|finding| finding.problem.rule() == self.rule)
            .filter(|finding| finding.weight != Weight::Warning || self.earns == Verdict::Pass)
            .map(|finding| &finding.problem)
            .collect()
    }
}

fn count(problems: &[&Problem], wanted: &Problem) -> usize {
    problems
        .iter()
        .filter(|problem| **problem == wanted)
        .count()
}

/// Whether the gate holds this receipt to the rule. `check --allow` silences a rule, and a run that
/// lacked a tool is not held against its hooks.
fn is_in_force(rule: Rule, sound: &SoundReceipt<'_>) -> bool {
    if !rule.applies_to(sound.spec().format) {
        return false;
    }
    if rule == Rule::PluginLoaded && is_told_already(sound.facts) {
        return false;
    }
    let is_about_hooks =
        matches!(rule.group(), Group::Expectation | Group::Hook) || rule == Rule::ToolsPresent;
    if !is_about_hooks {
        return true;
    }
    let is_allowed = match &sound.spec().inputs.purpose {
        Purpose::Check { allow, .. } => allow
            .iter()
            .any(|written| Allowance::parse(written).rule == rule.id()),
        Purpose::Run {} | Purpose::Try {} => false,
        // These hold no fault against a hook.
        Purpose::Audit { .. } | Purpose::Conformance {} => true,
    };
    !is_allowed && !sound.breaks(Rule::ToolsPresent)
}
