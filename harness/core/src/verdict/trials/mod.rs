//! The rules on trials: the same hook, one change, and a worse result than its own baseline.
//!
//! `direct` judges what the guest fired by itself. That can only warn, or name a suspect. `confirm`
//! judges the further run in which the client itself makes the change, and can fail. `clues` holds
//! lines of a hook's code against what the client gave it.

mod clues;
mod confirm;
mod direct;
mod harm;

pub use clues::follow_clues;
pub use confirm::confirm;
pub use direct::{TrialResult, judge_each};
pub use harm::Harm;
