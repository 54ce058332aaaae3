//! The control that every run records in its report.
//!
//! It shows that the very gate which passed the run can also reject it.

use crate::controls::control::{Control, Outcome, rejected};
use crate::controls::forgery::Forgery;
use crate::controls::sound::SoundReceipt;
use crate::report::OwnControl;
use crate::rules::Rule;

/// A run records the first of these that applies.
pub static CONTROLS: &[Control] = &[
    rejected("result-with-one-model-turn", Rule::NoModelUse, |sound| {
        let end = sound.probe()?.ended?;
        Forgery::of(sound).add_model_turn(end).finish()
    }),
    rejected("result-deleted", Rule::TurnsComplete, |sound| {
        let end = sound.plain_turn()?.ended?;
        Forgery::of(sound).delete(end).finish()
    }),
];

/// `None` for a run with no turn to corrupt.
pub fn try_own(sound: &SoundReceipt<'_>) -> Option<OwnControl> {
    let mut trials = CONTROLS.iter().map(|control| control.try_on(sound));
    let trial = trials.find(|trial| trial.outcome != Outcome::NotApplicable)?;
    Some(OwnControl {
        name: trial.name,
        rule: trial.rule,
        caught: trial.outcome == Outcome::Caught,
    })
}
