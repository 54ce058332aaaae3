//! Prints the commands that need a client or a sandbox.

mod bisect;
mod conformance;
mod machine;
mod runs;
mod setup;
mod tried_step;

pub use bisect::bisect;
pub use conformance::conformance;
pub use machine::{cache, doctor, pin};
pub use runs::{audit, check, init, run, try_step};
pub use setup::act_inside_sandbox;
