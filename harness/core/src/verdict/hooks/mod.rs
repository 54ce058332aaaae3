//! The rules on each hook by itself. `check` applies all of them. In a scenario the expectations
//! decide, and only the plain faults are pointed out.

mod afterwards;
mod doubts;
mod examine;
mod health;
mod in_scenario;
mod repeated;
mod runs;
mod timeout;

pub use examine::examine_each;
pub use health::{HookHealth, HookState};
pub use in_scenario::note_faults;
pub use repeated::compare_with_first_run;
