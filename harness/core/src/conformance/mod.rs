//! Measures what a client sends on each event, and what it does with each form of answer.
//!
//! An [`Experiment`] gives one answer on one event, once. `script` writes the hook that does so,
//! `observe` finds in a run's facts what came of it, and `result` is what gets stored. None of them
//! asks the client's dialect what an answer means, since the dialect is held to the result.

mod experiment;
mod observe;
mod result;
mod script;

pub use experiment::{COMMAND, Experiment};
pub use observe::{Observation, observe};
pub use result::{ClientResult, Conformance, Effect, EventResult, FORMAT};
pub use script::{hook_command, hook_scripts};
