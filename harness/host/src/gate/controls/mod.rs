//! Negative controls: corruptions of a receipt, each of which one named rule must catch.
//!
//! A control decides from the sound receipt alone whether it applies, never from what the gate makes of the
//! corruption. Those that need to know a client's frames are in that client's folder.

mod expectations;
mod files;
mod forgery;
mod hooks;
mod journal;
#[cfg(test)]
mod sweep;
#[cfg(test)]
pub mod tests;
mod witnesses;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

pub use self::forgery::{Forgery, put};
use super::outcome::{OwnControl, Report};
use super::{Case, conform};
use crate::brief::Brief;
use crate::journal::HookEnd;
use crate::receipt::{Evidence, Files};
use crate::rules::{self, Findings, Rule, Verdict};

/// Corrupts a copy of the receipt. `None` means that the receipt holds nothing to corrupt in this way.
type Forge = fn(&mut Forgery<'_>) -> Option<()>;

pub struct Control {
    name: &'static str,
    rule: &'static Rule,
    /// What its rule makes of it. `Pass` stands for a warning.
    earns: Verdict,
    forge: Forge,
}

/// A corruption that leaves the evidence incomplete or at odds with itself.
pub const fn rejected(name: &'static str, rule: &'static Rule, forge: Forge) -> Control {
    Control {
        name,
        rule,
        earns: Verdict::Rejected,
        forge,
    }
}

/// One in which the witnesses tell of something bad.
pub const fn failed(name: &'static str, rule: &'static Rule, forge: Forge) -> Control {
    Control {
        name,
        rule,
        earns: Verdict::Fail,
        forge,
    }
}

pub const fn warned(name: &'static str, rule: &'static Rule, forge: Forge) -> Control {
    Control {
        name,
        rule,
        earns: Verdict::Pass,
        forge,
    }
}

/// What the controls need to know of one client's frames.
pub trait Forger: Sync {
    /// The controls that only this client's receipts can have.
    fn catalogue(&self) -> &'static [Control];
    fn is_reply(&self, frame: &Value) -> bool;
    /// The frames that would end this turn, had a model answered once.
    fn after_a_model_turn(&self, end: &Value) -> Vec<Value>;
    /// Makes a hook's completion tell of this ending.
    fn retell(&self, completion: &mut Value, end: &HookEnd);
    /// Gives a copied frame ids of its own.
    fn renew(&self, _frame: &mut Value, _round: u32) {}
    /// A message of a model request.
    fn message(&self, text: &str) -> Value;
}

/// What came of one control on one receipt.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Trial {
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

static GENERAL: [&[Control]; 6] = [
    &OWN,
    files::CONTROLS,
    journal::CONTROLS,
    witnesses::CONTROLS,
    expectations::CONTROLS,
    hooks::CONTROLS,
];

/// Every run records the first of these that applies.
static OWN: [Control; 2] = [
    rejected("result-with-one-model-turn", &rules::NO_MODEL_USE, |f| {
        f.add_model_turn()
    }),
    rejected("result-deleted", &rules::TURNS_COMPLETE, |f| {
        f.delete([f.plain_turn()?.ended?])
    }),
];

fn catalogue(forger: &dyn Forger) -> impl Iterator<Item = &'static Control> + use<> {
    GENERAL.into_iter().flatten().chain(forger.catalogue())
}

/// The whole catalogue on one receipt, whose own verdict is `report`. A rejected receipt gets no controls, since
/// any corruption of it would be rejected too.
pub fn run(files: &Files, evidence: &Evidence, report: &Report) -> Vec<Trial> {
    let all = |sound: &Forgery<'_>| {
        catalogue(sound.forger())
            .map(|control| control.try_on(sound))
            .collect()
    };
    with_sound(files, evidence, report, all).unwrap_or_default()
}

/// The control that every run records: a probe's result is changed to one model turn, or else a turn loses its end.
pub fn own(evidence: &Evidence, report: &Report) -> Option<OwnControl> {
    let first = |sound: &Forgery<'_>| {
        OWN.iter()
            .map(|control| control.try_on(sound))
            .find(|trial| trial.outcome != Outcome::NotApplicable)
    };
    let Trial {
        name,
        rule,
        outcome,
        ..
    } = with_sound(&Files::default(), evidence, report, first)??;
    Some(OwnControl {
        name,
        rule,
        caught: outcome == Outcome::Caught,
    })
}

/// Reads the sound receipt once, so that each control can find its target.
fn with_sound<T>(
    files: &Files,
    evidence: &Evidence,
    report: &Report,
    work: impl Fn(&Forgery<'_>) -> T,
) -> Option<T> {
    let brief = Brief::new(
        evidence
            .inputs
            .as_ref()
            .filter(|_| report.verdict != Verdict::Rejected)?,
    )
    .ok()?;
    let (plan, findings) = (crate::plan::derive(&brief).ok()?, &mut Findings::default());
    let course = conform::lay_out(&brief, &plan, &evidence.rows, findings);
    let reading = brief.client.read(&brief, &course, findings);
    let case = Case::new(&brief, &course, &reading, findings);
    Some(work(&Forgery::of(&case, files, evidence, report)))
}

impl Control {
    fn try_on(&self, sound: &Forgery<'_>) -> Trial {
        let mut forgery = sound.clone();
        let corrupted = sound
            .judges(self.rule)
            .then(|| (self.forge)(&mut forgery))
            .flatten();
        let judged = corrupted
            .and_then(|()| forgery.finish())
            .map(|evidence| super::evaluate(&evidence));
        let outcome = match &judged {
            Some(judged) if self.is_caught(sound.report, judged) => Outcome::Caught,
            Some(_) => Outcome::Missed,
            None => Outcome::NotApplicable,
        };
        Trial {
            name: self.name,
            rule: self.rule.id,
            outcome,
            verdict: judged.map(|judged| judged.verdict),
        }
    }

    /// Its own rule says something new, and that keeps the run from passing unless it is only meant to warn.
    /// Findings are told apart by their words, since a corruption moves the rows.
    fn is_caught(&self, sound: &Report, judged: &Report) -> bool {
        let decides = |verdict: Verdict| self.earns == Verdict::Pass || verdict != Verdict::Pass;
        let mut surplus: BTreeMap<&str, isize> = BTreeMap::new();
        for (report, weight) in [(judged, 1), (sound, -1)] {
            for finding in report
                .findings
                .iter()
                .filter(|f| f.rule == self.rule.id && decides(f.verdict))
            {
                *surplus.entry(&finding.message).or_default() += weight;
            }
        }
        decides(judged.verdict) && surplus.values().any(|count| *count > 0)
    }
}
