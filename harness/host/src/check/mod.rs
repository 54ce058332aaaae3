//! The commands that need no scenario, because tenterhook writes one for them: `check`, `try` and
//! `init`.
//!
//! `steps` chooses what to do with a subject's hooks, with `examples` of what their patterns fit,
//! and `scenarios` and `first_scenario` make scenarios of that.
//! They run like any other, and leave receipts like any other.

mod allowances;
mod components;
mod destination;
mod examples;
mod first_scenario;
mod init;
mod runs;
mod scenarios;
mod steps;
mod stock_table;
mod subjects;
mod task;
mod try_step;
mod verdicts;

pub use init::{InitOutcome, InitStage, init};
pub use scenarios::{whole_life, with_steps};
pub use steps::{greeting, step_for_firing};
pub use subjects::Target;
pub use task::{Progress, Request};
pub use try_step::try_step;
pub use verdicts::check;
