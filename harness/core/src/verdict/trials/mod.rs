//! The rules on trials: the same hook, one change, and a worse result than its own baseline.
//!
//! `direct` judges what the guest fired by itself. That can only warn, or name a suspect. `confirm`
//! judges the further run in which the client itself makes the change, and can fail.

mod confirm;
mod direct;
mod harm;
mod reproduction;

pub use confirm::confirm;
pub use direct::{TrialResult, judge_each};
pub use harm::Harm;
pub use reproduction::reproduction_of;
